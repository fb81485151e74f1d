import ctypes
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest
from streamlit.testing.v1 import AppTest

from advisor.evidence.store import Store, store_path

APP_PATH = Path(__file__).parents[2] / "app.py"
CAPABILITY_VERSION_3 = 0x20080522


@pytest.fixture
def no_store(home, tmp_path, monkeypatch):
    """Moves to a folder that does not exist yet. Gives the shipped rows' store."""
    shipped = Store(store_path()).path
    monkeypatch.setenv("ADVISOR_HOME", str(tmp_path / "home"))
    return shipped


@pytest.fixture
def table(tmp_path):
    def write(source, rows=3):
        path = tmp_path / f"{source}.csv"
        lines = [f"{source},local_probe,Qwen/Qwen3-8B,l4,vllm,{70 + row}" for row in range(rows)]
        path.write_text("\n".join(["source,provenance,model,hardware,framework,tpot_ms", *lines]))
        return path

    return write


@pytest.fixture
def store(no_store, run, table):
    """The path of a store that holds an import of three rows, whose source is "earlier"."""
    store_path().parent.mkdir()
    shutil.copy(no_store, store_path())
    assert run("import", table("earlier")).exit_code == 0
    return store_path()


@pytest.fixture
def own_sources():
    return lambda: sorted(row.source for row in Store(store_path()).select("NOT shipped", []))


@pytest.fixture
def page():
    """The text of a page, which must not have crashed."""

    def show(name, app=None):
        app = app or AppTest.from_file(APP_PATH, default_timeout=120).run()
        assert not app.switch_page(f"advisor/ui/views/{name}.py").run().exception
        return " ".join(element.proto.body for element in app.get("html"))

    return show


@pytest.fixture
def app():
    return lambda: AppTest.from_file(APP_PATH, default_timeout=120).run()


@pytest.fixture
def start():
    """Starts the command as a process. `dying_at` is a moment that dying.py knows."""
    started = []

    def command(*arguments, dying_at="never"):
        line = [sys.executable, Path(__file__).with_name("dying.py"), dying_at, *map(str, arguments)]
        started.append(subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True))
        return started[-1]

    yield command
    for process in started:
        process.kill()
        process.wait()


@pytest.fixture
def disk_of(monkeypatch):
    """Within it, no file can grow beyond this size."""
    resource = pytest.importorskip("resource")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)  # Python would keep a .pyc that was cut short

    @contextmanager
    def limited(size_bytes):
        before = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (size_bytes, before[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, before)

    return limited


@pytest.fixture
def with_read_only():
    """Does some work while a folder and all in it are read-only, even for root."""
    if sys.platform != "linux":
        pytest.skip("it drops a thread's capabilities")

    def unprivileged(folder, work):
        # Root ignores permissions only through its capabilities, which each thread holds for itself.
        header, none = (ctypes.c_uint32 * 2)(CAPABILITY_VERSION_3, 0), (ctypes.c_uint32 * 6)()
        assert ctypes.CDLL(None).capset(header, none) == 0
        with pytest.raises(PermissionError):
            (folder / "proof").touch()
        return work()

    def do(folder, work):
        modes = {path: path.stat().st_mode for path in (folder, *folder.rglob("*"))}
        for path, mode in modes.items():
            path.chmod(mode & ~0o222)
        try:
            with ThreadPoolExecutor(1) as thread:
                return thread.submit(unprivileged, folder, work).result()
        finally:
            for path, mode in modes.items():
                path.chmod(mode)

    return do
