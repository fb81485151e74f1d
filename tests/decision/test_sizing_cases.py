"""Faults reported against similar tools, each with its answer worked out by hand.

Those that concern reading a config.json are in models/.
"""

import pytest

from advisor.catalog.hardware import find_device
from advisor.catalog.models.lookup import find_model
from advisor.decision.launch import launch_plan
from advisor.domain.figure import assumed
from advisor.domain.hardware import CustomDevice
from advisor.domain.model import Parameters
from advisor.domain.needs import MustHaves
from advisor.domain.units import GB, GIB, gb_text, gib_text
from advisor.performance.estimate import memory_fault
from advisor.performance.memory import (
    kv_budget_bytes,
    kv_room_bytes,
    sequence_bytes,
    sequences_that_fit,
    weight_bytes_per_device,
)
from advisor.performance.work import ceiling_tokens_per_s, peak_flops, step_work

MIB = 2**20


@pytest.mark.parametrize(
    ("model", "bytes_per_token"),
    [
        ("meta-llama/Meta-Llama-3.1-8B", 131_072),
        ("Qwen/Qwen3-32B", 262_144),
        ("deepseek-ai/DeepSeek-V3", 70_272),
    ],
    ids=["grouped-query", "explicit head size", "MLA"],
)
def test_cache_per_token(deploy, model, bytes_per_token):
    assert sequence_bytes(deploy(model), 1000) == 1000 * bytes_per_token


def test_every_device_holds_the_whole_latent_cache(deploy):
    assert sequence_bytes(deploy("deepseek-ai/DeepSeek-V3", tp=8), 1) == 70_272


def test_sliding_layers_are_charged_their_window(deploy):
    assert sequence_bytes(deploy("google/gemma-4-26B-A4B", framework="ollama"), 32_768) == 840 * MIB


def test_the_window_saving_depends_on_the_engine(deploy):
    windowed, reserved = (
        32 * sequence_bytes(deploy("openai/gpt-oss-20b", framework=name), 8192)
        for name in ("vllm", "lmdeploy")
    )
    assert windowed == 12 * 2048 * (8192 + 128) * 32
    assert reserved == 12 * GIB


def test_an_engine_of_unknown_window_handling_says_so(example):
    options = example("tiered").workloads[0].options
    said = {option.framework: any("Sliding-window" in text for text in option.caveats) for option in options}
    assert said["tensorrt-llm"]
    assert not said["vllm"]


def test_linear_attention_layers_keep_state_not_cache(deploy):
    state_bytes = sequence_bytes(deploy("Qwen/Qwen3.5-27B"), 262_144) - 16 * GIB
    assert state_bytes == pytest.approx(150 * MIB, rel=0.03)


def test_the_workloads_context_is_sized_not_the_advertised_one(answer_to):
    changes = {"3.3-70B": "3.1-8B", "input_tokens = 1024": "input_tokens = 7936\nfixed_lengths = true"}
    option = answer_to("h100-chat", changes).workloads[0].options[0]
    assert option.context_tokens == 8192
    assert option.memory["Longest request"].value * option.tp == 1


def test_a_length_that_cannot_start_is_refused(deploy):
    model = "meta-llama/Meta-Llama-3.1-70B"
    weights_bytes = weight_bytes_per_device(deploy(model))
    memory = assumed((weights_bytes / GIB + 4 + 1) / 0.92, "GiB")
    tight = deploy(model, find_device("b200").model_copy(update={"memory_gib": memory}))
    assert kv_budget_bytes(tight) == pytest.approx(GIB)
    assert memory_fault(tight, 3276) is None
    assert memory_fault(tight, 3277)
    assert "40.0 GiB of cache" in memory_fault(tight, 131_072)


@pytest.mark.parametrize("name", ["h100-chat", "thousand-agents", "tiered", "which-accelerator"])
def test_every_offered_length_fits(example, name):
    for option in example(name).workloads[0].options:
        assert option.memory["Longest request"].value <= option.memory["Room for KV cache"].value


def test_expert_models_read_only_their_active_weights(deploy):
    parts = Parameters(embedding=0, head=0, head_is_tied=False, attention=0, dense=0, experts=30 * 10**9)
    changes = {"parts": parts, "experts": 10, "active_experts": 1, "weight_bytes": {"int4": 15 * GB}}
    model = find_model("Qwen/Qwen3-30B-A3B").model_copy(update=changes)
    assert ceiling_tokens_per_s(deploy(model, "a10", precision="int4")) == pytest.approx(400)


def test_a_files_size_is_not_discounted_again(deploy):
    model = find_model("Qwen/Qwen3-32B").model_copy(update={"weight_bytes": {"int4": 25_100_000_000}})
    deployment = deploy(model, "rtx-4090", precision="int4")
    assert weight_bytes_per_device(deployment) == pytest.approx(25.1 * GB)
    assert memory_fault(deployment, 1)


def test_a_checkpoint_that_quantises_only_its_experts(deploy):
    # 36 layers x 128 experts x 3 x 2880 x 2880 at 4.25 bits, and 2.1 billion others at 16.
    expected_bytes = 36 * 128 * 3 * 2880**2 * 4.25 / 8 + 2.13e9 * 2
    held_bytes = weight_bytes_per_device(deploy("openai/gpt-oss-120b", precision="mxfp4"))
    assert held_bytes == pytest.approx(expected_bytes, rel=0.005)


def test_gguf_size_is_near_the_real_files(deploy):
    deployment = deploy("Qwen/Qwen2.5-14B", framework="llama.cpp", precision="q4_k_m")
    assert weight_bytes_per_device(deployment) == pytest.approx(8_988_110_688, rel=0.01)


def test_a_device_keeps_at_least_one_kv_head(deploy):
    assert sequence_bytes(deploy("Qwen/Qwen3-30B-A3B", tp=8), 1) == 24_576


def test_each_device_pays_its_own_overhead(deploy):
    assert 4 * kv_room_bytes(21 * GB, 0.9, 16 * GB / 4, 5 * GB) == pytest.approx(39.6 * GB)
    four = deploy("meta-llama/Meta-Llama-3.1-8B", tp=4)
    assert kv_budget_bytes(four) == pytest.approx((80 * 0.92 - 4) * GIB - 8_030_261_248 * 2 / 4)


def test_gib_and_gb_are_told_apart():
    assert (gib_text(48_318_382_080), gb_text(48_318_382_080)) == ("45.0 GiB", "48.3 GB")


def test_peak_flops_are_dense(deploy):
    assert 2 * 8e9 * 2000 / peak_flops(find_device("h200-sxm"), "bf16") == pytest.approx(0.0323, rel=0.005)
    # A real 8B model multiplies 7.0 billion weights per prompt token: not its embedding, nor its head.
    work = step_work(deploy("meta-llama/Meta-Llama-3.1-8B", "h200-sxm"))
    assert 2000 * work.dense_s_per_token == pytest.approx(2 * 6.98e9 * 2000 / 989e12, rel=0.005)


def test_llama_cpp_is_given_context_for_every_slot(deploy):
    deployment = deploy("Qwen/Qwen3-8B", "rtx-4090", "llama.cpp", "q4_k_m")
    assert "--ctx-size 24000 --parallel 4" in launch_plan(deployment, 6000, 4, None, MustHaves()).command


def test_sequences_that_fit(deploy):
    card = CustomDevice(
        kind="gpu", name="x", vendor="NVIDIA", memory_gib=100, peak_bandwidth_gb_s=1, bf16_tflops=1
    )
    # 92 GiB usable, less 4 of workspace and 14.96 of weights, at 1 GiB a sequence.
    assert sequences_that_fit(deploy("meta-llama/Meta-Llama-3.1-8B", find_device(card)), 8192) == 73
