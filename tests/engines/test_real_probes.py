"""`advisor probe` on real engines and SmolLM2-135M-Instruct."""

import json
import os
from contextlib import chdir

import psutil
import pytest

from advisor.evidence.store import Store, store_path

HUB_ID = "HuggingFaceTB/SmolLM2-135M-Instruct"
LOAD = ["--concurrency", "1,4", "--requests", 8, "--input-tokens", 64, "--output-tokens", 16, "--json"]


@pytest.fixture(autouse=True)
def own_folders(tmp_path, monkeypatch, model_dir):
    monkeypatch.setenv("ADVISOR_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("HF_HUB_CACHE", str(model_dir.parents[2]))


@pytest.fixture
def probe(run, tmp_path):
    def measure(*arguments, status=0):
        with chdir(tmp_path):  # which every process of the probe inherits
            result = run("probe", *arguments[:2], *LOAD, *arguments[2:])
        assert [each for each in psutil.process_iter(["cwd"]) if each.info["cwd"] == str(tmp_path)] == []
        assert result.exit_code == status, result.output
        return result.stderr if status else json.loads(result.stdout)

    return measure


def assert_measured(printed, framework, precision, is_full_length=True):
    levels = printed["measurements"]
    assert [(each["concurrency"], each["completed"], each["failed"]) for each in levels] == [
        (1, 8, 0),
        (4, 8, 0),
    ]
    for level in levels:
        assert (level["framework"], level["precision"], level["devices"]) == (framework, precision, 1)
        assert level["framework_version"] and level["engine_flags"] and level["machine"]
        assert level["input_tokens"] == pytest.approx(64, abs=2)
        assert level["output_tokens"] == 16 or not is_full_length
        assert 80e6 < level["weight_bytes"] < level["peak_memory_gib"]["value"] * 2**30
        ttft_ms, tpot_ms, e2e_ms = (level[name]["value"] for name in ("ttft_ms", "tpot_ms", "e2e_ms"))
        assert e2e_ms == pytest.approx(ttft_ms + 15 * tpot_ms) or not is_full_length
        assert level["predicted"]["tpot_ms"]["value"] > 0
        assert level["most_in_flight"] == level["concurrency"]
    stored = Store(store_path()).select("NOT shipped", [])
    assert {(row.id, row.provenance) for row in stored} == {(each["id"], "local_probe") for each in levels}
    return levels


@pytest.mark.engines
def test_openvino_on_a_gguf_file(probe, gguf_file):
    one, many = assert_measured(probe("openvino", gguf_file), "openvino-genai", "q8_0")
    assert ("LLMPipeline" in one["engine_flags"], "ContinuousBatchingPipeline" in many["engine_flags"]) == (
        True,
        True,
    )
    assert many["settings"] is None  # it did generate for several at once


@pytest.mark.engines
def test_openvino_names_a_device_that_it_lacks(probe, gguf_file):
    assert "OpenVINO has no device NPU.7; it sees CPU" in probe(
        "openvino", gguf_file, "--device", "npu.7", status=1
    )


@pytest.mark.engines
def test_llama_cpp_with_a_thread_sweep(probe, gguf_file, llama_server):
    printed = probe("llama.cpp", gguf_file, "--program", llama_server)
    for level in assert_measured(printed, "llama.cpp", "q8_0"):
        assert "LLAMAFILE" in level["cpu_features"]
        assert str(level["threads"]) in printed["thread_trials"]


@pytest.mark.engines
def test_llama_cpp_on_half_a_file(probe, gguf_file, llama_server, tmp_path):
    (half := tmp_path / "half.gguf").write_bytes(gguf_file.read_bytes()[:70_000_000])
    assert "Likely cause: the model file is damaged" in probe(
        "llama.cpp", half, "--program", llama_server, status=1
    )


@pytest.mark.engines
def test_nothing_is_downloaded_before_its_size_is_agreed(probe, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
    assert "needs a download of 272 MB" in probe("openvino", HUB_ID, status=2)
    assert [
        path for path in (tmp_path / "hub").rglob("*") if path.is_file() and path.stat().st_size > 1e5
    ] == []


@pytest.mark.more_engines
def test_openvino_downloads_and_exports_a_hub_model(probe, exporter, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setenv("PATH", f"{exporter.parent}{os.pathsep}{os.environ['PATH']}")
    printed = probe("openvino", HUB_ID, "--precision", "int4", "--download")
    levels = assert_measured(printed, "openvino-genai", "int4")
    assert (levels[0]["model"], levels[0]["weight_bytes"] < 100e6) == (
        HUB_ID,
        True,
    )  # 201 MB if left partly in float
    assert printed["notes"][0] == "Downloaded 272 MB into the Hugging Face cache."
    (folder,) = (tmp_path / "cache").rglob("int4-*")
    (level,) = probe("openvino", folder, "--concurrency", 1)["measurements"]
    assert (level["precision"], level["completed"]) == ("int4", 8)


@pytest.mark.more_engines
def test_ollama_on_a_gguf_file(probe, gguf_file, ollama_program):
    printed = probe("ollama", gguf_file, "--program", ollama_program)
    assert all(
        level["cpu_features"] for level in assert_measured(printed, "ollama", "q8_0", is_full_length=False)
    )


@pytest.mark.more_engines
def test_ollama_pulls_nothing(probe, ollama_program, tmp_path, monkeypatch):
    monkeypatch.setenv("OLLAMA_MODELS", str(tmp_path / "models"))
    assert "Ollama has no llama3.1:8b; it has none" in probe(
        "ollama", "llama3.1:8b", "--program", ollama_program, status=2
    )


@pytest.mark.more_engines
def test_vllm_from_another_environment(probe, vllm_program):
    printed = probe("vllm", HUB_ID, "--program", vllm_program, "--engine-arg=--enforce-eager")
    for level in assert_measured(printed, "vllm", "bf16"):
        assert (level["settings"], level["cache_hit_tokens"]["value"]) == ("--enforce-eager", 0)
