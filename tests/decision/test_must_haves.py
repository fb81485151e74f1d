import dataclasses

import pytest

from advisor.catalog.frameworks import find_framework, frameworks
from advisor.catalog.hardware import find_device
from advisor.catalog.models.families import FAMILIES
from advisor.catalog.models.lookup import find_model
from advisor.catalog.sources import sources
from advisor.decision.must_haves import unmet_must_have, unverified_must_haves
from advisor.decision.unverified import sighting, unverified
from advisor.domain.model import ModelSize
from advisor.domain.needs import MustHaves
from advisor.services.published import published


@pytest.mark.parametrize(
    ("name", "hardware", "must_have", "standing"),
    [
        ("openvino-genai", "xeon-6980p", {}, "met"),
        ("openvino-genai", "xeon-6980p", {"openai_api": True}, "ruled out"),
        ("openvino-genai", "xeon-6980p", {"tool_calling": True}, "unverified"),
        ("openvino-model-server", "xeon-6980p", {"lora": True}, "unverified"),
        ("mlx-lm", "apple-m4-max", {"structured_output": True}, "ruled out"),
        ("nim", "h100-sxm", {"open_source": True}, "ruled out"),
        ("nim", "h100-sxm", {"offline": True}, "met"),
        ("triton", "h100-sxm", {"open_source": True}, "met"),
        ("triton", "h100-sxm", {"offline": True}, "unverified"),
        ("vllm", "h100-sxm", {"os": "linux", "lora": True, "tool_calling": True}, "met"),
        ("vllm", "h100-sxm", {"os": "windows"}, "ruled out"),
        ("sglang", "h100-sxm", {"os": "windows"}, "unverified"),  # it lists others, and refuses none
        ("tensorrt-llm", "h100-sxm", {"os": "linux"}, "met"),  # by its official image
        ("tensorrt-llm", "h100-sxm", {"os": "windows"}, "unverified"),
        ("llama.cpp", "rtx-4090", {"os": "windows"}, "met"),
        ("llama.cpp", "mi300x", {"os": "windows"}, "unverified"),
        ("llama.cpp", "apple-m4-max", {"os": "macos"}, "met"),
        ("llama.cpp", "apple-m4-max", {"os": "linux"}, "ruled out"),
        ("llama.cpp", "h100-sxm", {"os": "macos"}, "ruled out"),
    ],
)
def test_only_a_sourced_no_rules_out(name, hardware, must_have, standing):
    asked = find_framework(name), find_device(hardware), MustHaves(**must_have)
    found = (
        "ruled out" if unmet_must_have(*asked) else "unverified" if unverified_must_haves(*asked) else "met"
    )
    assert found == standing


def test_a_refusal_names_its_fact():
    check = unmet_must_have(find_framework("nim"), find_device("h100-sxm"), MustHaves(open_source=True))
    assert "proprietary" in check.reason and check.attribute == "licence"


def doubts(deployment, *seen):
    as_run = deployment.framework.as_run_on(deployment.device.platform.hardware_class)
    return unverified(dataclasses.replace(deployment, framework=as_run), MustHaves(), frozenset(seen))


def test_an_architecture_needs_a_list_or_a_run(deploy):
    assert doubts(deploy("google/gemma-2-9b")) == doubts(deploy("google/gemma-2-9b", framework="nim")) == ()
    unlisted = deploy("google/gemma-2-9b", framework="tensorrt-llm")
    assert doubts(unlisted, "vllm") == ("Nothing shows that it runs the model's architecture, gemma2.",)
    assert doubts(unlisted, "tensorrt-llm") == ()


def test_a_port_to_other_hardware_does_not_inherit_the_engines_list(deploy):
    assert doubts(deploy("deepseek-ai/DeepSeek-V4-Flash", "gaudi3", "vllm-gaudi"), "vllm")
    assert doubts(deploy("deepseek-ai/DeepSeek-V4-Flash", "apple-m4-max", "sglang"), "sglang")
    on_tpu = deploy("Qwen/Qwen3-8B", "tpu-v6e")
    assert doubts(on_tpu, "vllm") and not doubts(on_tpu, sighting("vllm", "tpu"))


def test_an_architecture_may_be_offered_on_some_hardware_only(deploy):
    assert doubts(deploy("deepseek-ai/DeepSeek-V4-Flash", "h200-sxm", "tensorrt-llm"), "tensorrt-llm")
    assert not doubts(deploy("deepseek-ai/DeepSeek-V4-Flash", "b200", "tensorrt-llm"))


def test_a_model_known_by_its_size_is_unverified(deploy):
    model = find_model(ModelSize(name="mine", parameters=3e9))
    assert published(False).seen_running(model) == frozenset()
    assert "not known" in doubts(deploy(model))[0]


def test_the_store_proves_an_architecture_by_any_model_that_has_it(measurements):
    def ran(prefix):
        return {run.framework for run in measurements if run.model.startswith(prefix)}

    sibling = find_model("openai/gpt-oss-20b").model_copy(update={"name": "my fine-tune"})
    seen = published(False).seen_running(sibling)
    assert seen & frameworks().keys() == ran("openai/gpt-oss") & frameworks().keys()
    assert {"tensorrt-llm", sighting("tensorrt-llm", "nvidia-gpu")} <= seen and "lmdeploy" not in seen


def test_every_active_framework_has_a_sourced_list_of_known_architectures():
    for framework in frameworks().values():
        if not framework.inactive_status:
            listed = frameworks()[framework.architectures_of or framework.id].architectures
            assert listed.source in sources() and {"llama"} < listed.model_types <= FAMILIES.keys()


def test_a_scenarios_must_haves_reject_and_mark_options(answer_to, run, edited):
    changes = {"meta-llama/Llama-3.3-70B-Instruct": "google/gemma-2-9b"}
    asked = "\n[must_have]\nopen_source = true\noffline = true\n"
    result = answer_to("h100-chat", changes, asked).workloads[0]
    [refused] = [entry for entry in result.rejected if entry.limit == "must_have"]
    assert refused.framework == "nim" and refused.sources == (frameworks()["nim"].facts["licence"].source,)
    marks = {option.framework: len(option.unverified) for option in result.options}
    assert marks.items() >= {"triton": 1, "tensorrt-llm": 2, "vllm": 0, "sglang": 0, "lmdeploy": 0}.items()
    printed = run("recommend", edited("h100-chat", changes, asked)).stdout
    assert "unverified" in printed and "proprietary" in printed
