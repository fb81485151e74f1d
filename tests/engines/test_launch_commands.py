"""Starts the commands that the advisor recommends, and has Docker Compose read its files."""

import json
import os
import subprocess
import time
from contextlib import contextmanager, suppress

import psutil
import pytest
import requests

from advisor.catalog.frameworks import frameworks
from advisor.catalog.hardware import devices
from advisor.catalog.models.lookup import find_model
from advisor.decision.launch import launch_plan
from advisor.domain.needs import MustHaves
from advisor.domain.scenario import Scenario
from advisor.performance.deployment import Deployment
from advisor.services.recommend import recommend
from probes.bench import free_port
from probes.families import apart, end_family, family

START_S = 900
CONTEXT_TOKENS = 1000
USERS = 2
CPU = {"kind": "cpu", "name": "test", "memory_gib": 8, "cores": 2, "isa": ["avx2"], "peak_bandwidth_gb_s": 30}


def recommended(model_path, framework, precision):
    workload = {
        "name": "chat",
        "model": str(model_path),
        "precisions": [precision],
        "concurrency": USERS,
        "input_tokens": 200,
        "output_tokens": 50,
        "max_context_tokens": CONTEXT_TOKENS,
        "slo": {"ttft_ms": 60_000, "tpot_ms": 2000},
    }
    scenario = Scenario(hardware=[CPU | {"owned": 1}], workloads=[workload], frameworks=[framework])
    [option] = recommend(scenario).workloads[0].options
    assert option.preparation is None and option.context_tokens == CONTEXT_TOKENS
    return option


@contextmanager
def serving(option, program, tmp_path, further="", **variables):
    """Runs the command in a shell, as a user would, but on a free port. Yields a caller of the server."""
    port, usual = free_port(), f"--port {frameworks()[option.framework].launch.port}"
    assert usual in option.launch_command
    command = option.launch_command.replace(usual, f"--port {port}") + further
    environment = os.environ | variables | {"PATH": f"{program.parent}{os.pathsep}{os.environ['PATH']}"}
    session, log_path = requests.Session(), tmp_path / "server.log"
    session.trust_env = False

    def call(path, **body):
        url = f"http://127.0.0.1:{port}{path}"
        return session.post(url, json=body, timeout=300) if body else session.get(url, timeout=30)

    with log_path.open("wb") as log:
        server = subprocess.Popen(command, shell=True, env=environment, stdout=log, stderr=log, **apart())
    try:
        deadline_s = time.monotonic() + START_S
        while True:
            assert server.poll() is None and time.monotonic() < deadline_s, log_path.read_text()[-4000:]
            with suppress(requests.ConnectionError):
                if call("/health").ok:
                    break
            time.sleep(0.5)
        sockets = [each for process in family(server.pid) for each in process.net_connections()]
        listening = {each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN}
        assert {address.removeprefix("::ffff:") for address in listening} == {"127.0.0.1"}
        yield call
    finally:
        end_family(server.pid)
        server.wait()


def check_that_it_answers_up_to_the_context(call):
    model = call("/v1/models").json()["data"][0]["id"]
    messages = [{"role": "user", "content": "What is the capital of France?"}]
    reply = call("/v1/chat/completions", model=model, messages=messages, max_tokens=20, temperature=0)
    assert "Paris" in reply.json()["choices"][0]["message"]["content"]

    def complete(prompt_tokens):
        return call(
            "/v1/completions", model=model, prompt=[500] * prompt_tokens, max_tokens=8, ignore_eos=True
        )

    assert complete(CONTEXT_TOKENS - 8).json()["usage"]["total_tokens"] == CONTEXT_TOKENS
    assert complete(2 * CONTEXT_TOKENS).status_code == 400


@pytest.mark.engines
def test_llama_cpps_command_serves_as_sized(gguf_file, llama_server, tmp_path):
    with serving(recommended(gguf_file, "llama.cpp", "q8_0"), llama_server, tmp_path) as call:
        check_that_it_answers_up_to_the_context(call)
        assert call("/props").json()["total_slots"] == USERS
        assert call("/metrics").ok


@pytest.mark.more_engines
def test_vllms_command_serves_as_sized(model_dir, vllm_program, tmp_path):
    option = recommended(model_dir, "vllm", "bf16")
    # Compiling takes minutes on two cores, and vLLM would keep one of them in reserve.
    threads = {"VLLM_CPU_OMP_THREADS_BIND": "nobind", "OMP_NUM_THREADS": "2", "PYTHONDONTWRITEBYTECODE": ""}
    with serving(option, vllm_program, tmp_path, " --enforce-eager", **threads) as call:
        check_that_it_answers_up_to_the_context(call)
        assert call("/v1/models").json()["data"][0]["max_model_len"] == CONTEXT_TOKENS


@pytest.fixture(scope="module")
def read_by_compose(tmp_path_factory):
    """What Docker Compose makes of a file. This needs no Docker engine."""
    prefix = tmp_path_factory.mktemp("compose") / "program"
    subprocess.run(
        ["micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", "docker-compose"], check=True
    )

    def read(text, **variables):
        command = [prefix / "bin/docker-compose", "-p", "test", "-f", "-", "config", "--format", "json"]
        environment = {"HOME": "/home/someone"} | variables
        return subprocess.run(
            command, input=text, env=environment, capture_output=True, text=True, check=False
        )

    return read


@pytest.mark.more_engines
def test_compose_accepts_every_image_on_every_platform(read_by_compose):
    variables = {"MODEL": "/m", "MODEL_DIR": "/m", "MODEL_FILE": "m.gguf", "IMAGE": "i", "RENDER_GID": "9"}
    files = {
        launch_plan(deployment, 4096, 8, None, must_have).compose_file
        for device in {each.platform.id: each for each in devices().values()}.values()
        for framework in frameworks().values()
        if framework.documented_precisions(device.platform.id)
        for deployment in [Deployment(find_model("Qwen/Qwen3-8B"), device, framework, "bf16")]
        for must_have in (MustHaves(), MustHaves(offline=True, tool_calling=True))
    } - {None}
    assert len(files) > 50
    for text in files:
        result = read_by_compose(text, TOOL_PARSER="hermes", **variables)
        assert (result.returncode, result.stderr) == (0, ""), text
        assert [port["host_ip"] for port in json.loads(result.stdout)["services"]["llm"]["ports"]] == [
            "127.0.0.1"
        ]


@pytest.mark.more_engines
def test_compose_keeps_a_path_as_text_and_asks_for_missing_weights(read_by_compose, deploy):
    path = "/it's: $HOME ${X:?no} #1/a $b.gguf"
    model = find_model("Qwen/Qwen3-8B").model_copy(update={"path": path})
    text = launch_plan(deploy(model, framework="llama.cpp"), 4096, 8, None, MustHaves()).compose_file
    service = json.loads(read_by_compose(text).stdout.replace("$$", "$"))["services"][
        "llm"
    ]  # it escapes again
    assert service["volumes"][0]["source"] == "/it's: $HOME ${X:?no} #1"
    assert service["command"][:2] == ["--model", "/models/a $b.gguf"]

    unconverted = launch_plan(deploy("Qwen/Qwen3-8B", precision="fp8"), 4096, 8, None, MustHaves())
    refused = read_by_compose(unconverted.compose_file)
    assert refused.returncode and "the folder with the weights" in refused.stderr
