import json
import shlex
import subprocess

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from advisor.catalog.frameworks import frameworks
from advisor.catalog.hardware import devices
from advisor.catalog.models.lookup import find_model
from advisor.catalog.sources import sources
from advisor.decision.invocation import literal, shell_word
from advisor.decision.launch import launch_plan
from advisor.domain.needs import MustHaves
from advisor.performance.deployment import Deployment

MODEL = "Qwen/Qwen3-8B"
AWKWARD_PATH = "/models/it's {mine}: $HOME ${X:-y} $$ `id` #1"
SERVERS = [each for each in frameworks().values() if each.launch]


def plan(deployment, clients=None, context=4000, sequences=24, **must_have):
    return launch_plan(deployment, context, sequences, clients, MustHaves(**must_have))


def after(flag, command):
    words = shlex.split(command)
    return words[words.index(flag) + 1]


def service(launched):
    return yaml.safe_load(launched.compose_file)["services"]["llm"]


def local(path):
    return find_model(MODEL).model_copy(update={"path": path})


def test_a_recommended_command_matches_its_option(example):
    option = next(each for each in example("h100-chat").workloads[0].options if each.framework == "vllm")
    command = option.launch_command
    assert after("--tensor-parallel-size", command) == str(option.tp)
    assert after("--max-model-len", command) == str(option.context_tokens)
    assert after("--host", command) == "127.0.0.1"
    assert after("serve", command) == "$MODEL" and "in fp8" in option.preparation  # bf16 weights would not do


@pytest.mark.parametrize("name", ["vllm", "vllm-gaudi", "sglang", "tensorrt-llm", "lmdeploy"])
def test_the_sizing_goes_to_the_flags_on_record(deploy, name):
    hardware = "gaudi3" if name == "vllm-gaudi" else "h100-sxm"
    deployment = deploy(MODEL, hardware, name, tp=2, kv_precision="fp8")
    command = plan(deployment).command
    found = {
        key: after(deployment.framework.fact(f"flag.{key}").split()[0], command)
        for key in ("tensor_parallel", "max_context", "max_seqs", "kv_dtype")
    }
    assert found.pop("kv_dtype").startswith("fp8")
    assert found == {"tensor_parallel": "2", "max_context": "4000", "max_seqs": "24"}


def test_pipeline_stages_share_one_batch_limit_in_vllm_but_not_in_tensorrt(deploy):
    assert after("--max-num-seqs", plan(deploy(MODEL, pp=2)).command) == "48"
    assert after("--max_batch_size", plan(deploy(MODEL, framework="tensorrt-llm", pp=2)).command) == "24"


def test_a_half_precision_checkpoint_is_run_in_the_precision_that_was_sized(deploy):
    assert after("--dtype", plan(deploy("meta-llama/Llama-2-7b-hf", precision="bf16")).command) == "bfloat16"
    assert after("--dtype", plan(deploy(MODEL, precision="fp16")).command) == "float16"


@pytest.mark.parametrize(("clients", "slots"), [(1, 1), (2.5, 3), (100, 24), (None, 24)])
def test_llama_cpp_starts_no_more_slots_than_clients(deploy, clients, slots):
    command = plan(deploy(MODEL, framework="llama.cpp", precision="q8_0"), clients).command
    assert (after("--parallel", command), after("--ctx-size", command)) == (str(slots), str(4000 * slots))


def test_llama_cpp_takes_only_the_gpus_that_were_sized(deploy):
    one, three = (plan(deploy(MODEL, framework="llama.cpp", pp=count)).command for count in (1, 3))
    assert after("--split-mode", one) == "none" and "--tensor-split" not in one
    assert after("--tensor-split", three) == "1,1,1" and "--split-mode" not in three


def test_vllm_on_a_cpu_asks_for_the_cache_that_its_clients_can_fill(deploy):
    command = plan(deploy(MODEL, "xeon-6980p"), clients=10).command
    bytes_per_token = 2 * 36 * 8 * 128 * 2
    assert int(after("--kv-cache-memory-bytes", command)) == 10 * (4000 + 2048) * bytes_per_token
    assert "--kv-cache-memory-bytes" not in plan(deploy(MODEL), clients=10).command


def test_must_haves_reach_the_command(deploy):
    plain, asked = plan(deploy(MODEL)), plan(deploy(MODEL), tool_calling=True, offline=True, lora=True)
    assert after("serve", plain.command) == MODEL and "tool" not in plain.command
    assert after("--tool-call-parser", asked.command) == "$TOOL_PARSER"
    assert "HF_HUB_OFFLINE=1" in asked.command and after("serve", asked.command) == "$MODEL"
    assert asked.preparation.startswith("Set MODEL") and "--enable-lora" in " ".join(asked.notes)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.text("a $'\"\\{}`;*\n#~é:?", max_size=12))
def test_a_shell_gets_back_the_text(text):
    script = f"printf %s {shell_word(literal(text) + '${NAME:?a name}' + literal(text))}"
    printed = subprocess.check_output(["/bin/sh", "-c", script], env={"NAME": "x  y"})
    assert printed.decode() == f"{text}x  y{text}"


def test_a_path_stays_text_in_the_command_and_the_compose_file(deploy):
    launched = plan(deploy(local(AWKWARD_PATH)))
    assert after("serve", launched.command) == AWKWARD_PATH
    assert service(launched)["volumes"][0]["source"] == "/models/it's {mine}: $$HOME $${X:-y} $$$$ `id` #1"


def test_a_snapshot_is_mounted_with_the_blobs_that_it_links_to(deploy):
    found = service(plan(deploy(local("/hub/models--a--b/snapshots/0f3"))))
    assert found["volumes"][0]["source"] == "/hub/models--a--b"
    assert found["command"][0] == "/models/snapshots/0f3"


def test_tritons_command_writes_the_sizing_to_its_model_repository(deploy, tmp_path):
    command = plan(deploy(local(AWKWARD_PATH), framework="triton", tp=2)).command
    subprocess.run(["/bin/sh", "-c", command.rpartition(" && ")[0]], cwd=tmp_path, check=True)
    written = json.loads((tmp_path / after("--model-repository", command) / "model/1/model.json").read_text())
    assert written == {
        "model": AWKWARD_PATH,
        "dtype": "bfloat16",
        "tensor_parallel_size": 2,
        "max_model_len": 4000,
        "max_num_seqs": 24,
        "max_num_batched_tokens": 8192,
    }


@pytest.mark.parametrize(
    ("hardware", "name", "image", "expected"),
    [
        ("mi300x", "vllm", "vllm-openai-rocm", {"devices": ["/dev/kfd", "/dev/dri"]}),
        ("uhd-770", "openvino-model-server", "latest-gpu", {"devices": ["/dev/dri"]}),
        ("gaudi3", "vllm-gaudi", "vault.habana.ai", {"runtime": "habana"}),
        ("xeon-6980p", "llama.cpp", "llama.cpp:server", {}),
    ],
)
def test_each_vendor_gets_its_image_and_devices(deploy, hardware, name, image, expected):
    found = service(plan(deploy(MODEL, hardware, name)))
    assert image in found["image"]
    assert {key: found[key] for key in ("devices", "runtime", "deploy") if key in found} == expected


def test_a_container_gets_as_many_nvidia_gpus_as_the_replica(deploy):
    [reserved] = service(plan(deploy(MODEL, tp=4)))["deploy"]["resources"]["reservations"]["devices"]
    assert reserved == {"driver": "nvidia", "device_ids": ["0", "1", "2", "3"], "capabilities": ["gpu"]}


def test_there_is_no_compose_file_without_an_image_or_across_servers(deploy):
    assert plan(deploy(MODEL, "mi355x", "llama.cpp")).compose_file is None
    spanning = plan(deploy(MODEL, tp=8, pp=2))
    assert spanning.compose_file is None and "VLLM_HOST_IP" not in spanning.command


@pytest.mark.parametrize("framework", SERVERS, ids=lambda each: each.id)
def test_every_server_listens_on_loopback_with_telemetry_off(framework):
    switches = {"vllm": "VLLM_NO_USAGE_STATS", "tensorrt-llm": "TRTLLM_NO_USAGE_STATS"}
    switch = "OLLAMA_NO_CLOUD" if framework.id == "ollama" else switches.get(framework.engine)
    by_platform = {device.platform.id: device for device in devices().values()}
    supported = [device for name, device in by_platform.items() if framework.documented_precisions(name)]
    assert supported
    for device in supported:
        as_run = framework.as_run_on(device.platform.hardware_class)
        launched = plan(Deployment(find_model(MODEL), device, as_run, "bf16"), tool_calling=True, lora=True)
        assert "127.0.0.1" in launched.command and "0.0.0.0" not in launched.command
        assert not switch or f"{switch}=1" in launched.command
        if launched.compose_file:
            found, port = service(launched), as_run.launch.port
            assert found["ports"] == [f"127.0.0.1:{port}:{port}"]
            assert not switch or found["environment"][switch] == "1"


def test_a_framework_with_an_official_container_on_record_has_sourced_images():
    on_record = {each.id for each in SERVERS if each.fact("official_container")}
    containers = {each.id: each.launch.container for each in SERVERS if each.launch.container}
    assert containers.keys() == on_record
    assert {source for each in containers.values() for source in each.sources} <= sources().keys()


def test_one_user_gets_one_slot(example):
    options = [
        each for each in example("office-desktop").workloads[0].options if each.framework == "llama.cpp"
    ]
    assert {after("--parallel", option.launch_command) for option in options} == {"1"}
