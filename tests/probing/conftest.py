import json
import shlex
import sys
import time
from pathlib import Path

import psutil
import pytest
import scripted_server

from advisor.evidence.store import Store, store_path


@pytest.fixture(autouse=True)
def own_store(home, tmp_path, monkeypatch):
    """Probes add runs, which would move the estimates of other tests."""
    shipped = Store(store_path()).path
    monkeypatch.setenv("ADVISOR_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    store_path().parent.mkdir()
    store_path().write_bytes(shipped.read_bytes())


@pytest.fixture
def stored():
    return lambda: Store(store_path()).select("NOT shipped", [])


@pytest.fixture
def serve():
    servers = []

    def start(*arguments, **options):
        servers.append(scripted_server.ScriptedServer(*arguments, **options))
        return servers[-1]

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def probe_endpoint(run):
    """Later options replace the first ones."""

    def probe(server, *options, status=0):
        load = ["--concurrency", "2", "--requests", 4, "--input-tokens", 100, "--output-tokens", 10]
        result = run("probe", "endpoint", "--url", server.url, "--model", "m", "--json", *load, *options)
        assert result.exit_code == status, result.output
        return result.stderr if status else json.loads(result.stdout)["measurements"]

    return probe


class FakeEngine:
    def __init__(self, folder):
        self.folder, self.program, self.model = folder, folder / "llama-server", folder / "tiny.gguf"
        self.program.write_text(
            f'#!/bin/sh\nexec {shlex.join([sys.executable, scripted_server.__file__])} "$@"\n'
        )
        self.program.chmod(0o755)
        self.model.touch()
        self.arguments = [
            "probe",
            "llama.cpp",
            self.model,
            "--program",
            self.program,
            "--json",
            "--concurrency",
            "1,2",
            "--requests",
            3,
            "--output-tokens",
            10,
        ]

    @property
    def starts(self):
        return [json.loads(line) for line in (self.folder / "starts.jsonl").read_text().splitlines()]

    def survivors(self):
        pids = [pid for start in self.starts for pid in start["pids"]]
        states = {each.pid: each.info["status"] for each in psutil.process_iter(["status"])}
        return [pid for pid in pids if states.get(pid, psutil.STATUS_ZOMBIE) != psutil.STATUS_ZOMBIE]

    def wait_until(self, condition):
        for _ in range(1200):
            if condition():
                return
            time.sleep(0.05)
        pytest.fail("it never happened")

    def wait_until_hanging(self):
        self.wait_until(Path(self.folder / "hanging").exists)


@pytest.fixture
def fake_engine(tmp_path, monkeypatch):
    def make(behaviour):
        monkeypatch.setenv("FAKE_ENGINE", behaviour)
        monkeypatch.setenv("FAKE_ENGINE_DIR", str(tmp_path))
        return FakeEngine(tmp_path)

    return make
