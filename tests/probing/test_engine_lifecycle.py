"""Whatever ends a probe, no process is left and the finished levels are kept."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from advisor.evidence.store import store_path
from probes.environment import TELEMETRY_OFF
from probes.machine import detect
from probes.sweep import thread_counts

ADVISOR = [sys.executable, "-c", "from advisor.cli.main import app; app()"]


def started(engine):
    command = [*ADVISOR, *map(str, engine.arguments), "--threads", "1"]
    process = subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, start_new_session=True
    )
    engine.wait_until_hanging()
    return process


def test_a_sound_run_sweeps_threads_and_leaves_nothing(fake_engine, run, stored, monkeypatch, tmp_path):
    likeliest, *others = thread_counts(detect())
    monkeypatch.setenv("FAKE_SLOW_THREADS", str(likeliest))
    monkeypatch.setenv("LLAMA_API_KEY", "a secret of the user's")
    monkeypatch.setenv("OPENVINO_TELEMETRY_OPTOUT", "0")
    engine = fake_engine("sound")
    result = run(*engine.arguments)
    assert result.exit_code == 0, result.output
    assert sorted(map(int, json.loads(result.stdout)["thread_trials"])) == (
        sorted([likeliest, *others]) if others else []
    )
    rows = sorted(stored(), key=lambda row: row.concurrency)
    assert [(row.concurrency, row.framework_version, row.machine) for row in rows] == [
        (each, "b1-fake", detect().fingerprint) for each in (1, 2)
    ]
    assert all(row.threads in (others or [likeliest]) and "built for SSE3 AVX2" in row.note for row in rows)
    assert "--model tiny.gguf --parallel 2" in rows[1].engine_flags
    last = engine.starts[-1]
    assert int(last["options"]["--ctx-size"]) >= 2 * (512 + 10)
    assert last["options"]["--host"] == "127.0.0.1"
    assert TELEMETRY_OFF.items() <= last["environment"].items()
    assert "LLAMA_API_KEY" not in last["environment"]
    assert str(tmp_path) not in Path(json.loads(result.stdout)["results_file"]).read_text()
    assert (engine.survivors(), list((tmp_path / "cache").rglob("probe-*"))) == ([], [])


def test_tuning_through_the_environment_makes_a_trial(fake_engine, run, stored, monkeypatch):
    monkeypatch.setenv("LLAMA_ARG_UBATCH", "1")
    run(
        *fake_engine("sound").arguments,
        "--threads",
        1,
        "--concurrency",
        1,
        "--engine-arg=-b",
        "--engine-arg=8",
    )
    assert [row.settings for row in stored()] == ["LLAMA_ARG_UBATCH=1 -b 8"]


def test_a_failed_start_shows_the_log_and_a_cause_but_no_secret(fake_engine, run, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_not_to_be_seen")
    engine = fake_engine("no memory")
    result = run(*engine.arguments)
    assert result.exit_code == 1
    assert "Likely cause: the model and its cache do not fit" in result.stderr
    assert "token ***\n  ggml_backend_cpu_buffer: failed to allocate 99 GiB" in result.stderr
    assert engine.survivors() == []


def test_an_engine_that_is_never_ready_is_given_up(fake_engine, run):
    engine = fake_engine("never ready")
    result = run(*engine.arguments, "--start-seconds", 3)
    assert (result.exit_code, "not ready within 3 s" in result.stderr, engine.survivors()) == (1, True, [])


def test_a_crash_keeps_the_finished_level_and_ends_the_orphans(fake_engine, run, stored):
    engine = fake_engine("crashes")
    result = run(*engine.arguments, "--threads", 1)
    assert (result.exit_code, "for want of memory" in result.stderr) == (1, True)
    assert [each["concurrency"] for each in json.loads(result.stdout)["measurements"]] == [1]
    assert ([row.concurrency for row in stored()], engine.survivors()) == ([1], [])


@pytest.mark.parametrize(("stop", "behaviour"), [(signal.SIGINT, "stubborn"), (signal.SIGTERM, "hangs")])
def test_ctrl_c_keeps_the_finished_level_and_ends_the_engine(fake_engine, stored, stop, behaviour):
    process = started(engine := fake_engine(behaviour))
    os.killpg(process.pid, stop)  # as a terminal sends it
    printed = json.loads(process.communicate(timeout=60)[0])
    assert (process.returncode, printed["outcome"], engine.survivors()) == (130, "cancelled", [])
    assert [row.concurrency for row in stored()] == [1]


def test_killing_the_command_ends_the_engine_and_leaves_a_file_to_import(fake_engine, run):
    process = started(engine := fake_engine("hangs"))
    engine.wait_until(lambda: list(store_path().parent.glob("probes/*llama.cpp.json")))
    process.kill()
    process.communicate()
    engine.wait_until(lambda: not engine.survivors())
    (kept,) = store_path().parent.glob("probes/*llama.cpp.json")
    assert json.loads(run("import", kept, "--json").stdout)["added"] == 1


def test_killing_the_probes_own_process_ends_the_engine(fake_engine, stored):
    process = started(engine := fake_engine("hangs"))
    (child,) = psutil.Process(process.pid).children()
    child.kill()
    assert "The probe stopped with exit status -9" in process.communicate(timeout=60)[1]
    assert (process.returncode, engine.survivors(), len(stored())) == (1, [], 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--engine-arg=--host=0.0.0.0"], "--host cannot be given"),
        (["--engine-arg", "--api-key"], "--api-key cannot be given"),
        (["--device", "gpu"], "it sees the CPU only"),
        (["--program", "no-such-program"], "not a program that can be run"),
        (["--tp", 2], "tp: llama.cpp does not take it"),
    ],
)
def test_what_the_engine_cannot_do_is_bad_input(fake_engine, run, options, message):
    result = run(*fake_engine("sound").arguments, *options)
    assert (result.exit_code, message in result.stderr, result.stdout) == (2, True, ""), result.output


def test_a_missing_engine_names_its_install_command(run, monkeypatch):
    monkeypatch.setenv("PATH", "")
    result = run("probe", "ollama", "llama3.1:8b")
    assert (result.exit_code, "Install it with `conda install" in result.stderr) == (2, True)


def test_a_cache_folder_that_cannot_be_made_is_named(fake_engine, run, tmp_path):
    (tmp_path / "cache").touch()
    result = run(*fake_engine("sound").arguments)
    assert (result.exit_code, f"cannot start: {tmp_path / 'cache'}" in result.stderr) == (2, True)


def test_an_option_that_the_hardware_probe_would_ignore_is_refused(run):
    result = run("probe", "hardware", "--threads", 4)
    assert (result.exit_code, "no option but --output" in result.stderr) == (2, True)
