"""Real engines, which the Makefile installs into .engines. A missing one fails its tests, and skips none."""

from pathlib import Path

import pytest
from smollm2_gguf import write_gguf

ENGINES_DIR = Path(__file__).parents[2] / ".engines"
HUB_ID = "HuggingFaceTB/SmolLM2-135M-Instruct"


def installed(path):
    assert (ENGINES_DIR / path).exists(), f".engines/{path} is missing; run `make test-engines`"
    return ENGINES_DIR / path


@pytest.fixture(scope="session")
def model_dir():
    from huggingface_hub import snapshot_download

    return Path(
        snapshot_download(
            HUB_ID, allow_patterns=["*.json", "*.txt", "model.safetensors"], ignore_patterns=["*/*"]
        )
    )


@pytest.fixture(scope="session")
def gguf_file(model_dir, tmp_path_factory):
    path = tmp_path_factory.mktemp("a model's folder") / "SmolLM2-135M-Instruct-Q8_0.gguf"
    write_gguf(model_dir, path)
    return path


@pytest.fixture(scope="session")
def llama_server():
    return installed("llama.cpp/bin/llama-server")


@pytest.fixture(scope="session")
def ollama_program():
    return installed("ollama/bin/ollama")


@pytest.fixture(scope="session")
def vllm_program():
    return installed("vllm/bin/vllm")


@pytest.fixture(scope="session")
def exporter():
    return installed("export/bin/optimum-cli")
