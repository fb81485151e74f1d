import math

import pytest

from advisor.services.recommend import recommend

ROUTING_ONLY = {
    "meta-llama/Llama-3.3-70B-Instruct": "Qwen/Qwen3-1.7B",
    ", availability = 0.999": "",
    "_s = 12": "_s = 2",
}


def option_of(answer, framework, workload=0):
    return next(option for option in answer.workloads[workload].options if option.framework == framework)


def test_an_unknown_price_is_not_zero(answer_to):
    answer = answer_to("which-accelerator", {"gaudi3": "mi355x"})
    unpriced = [option for option in answer.workloads[0].options if option.hardware == "mi355x"]
    assert unpriced and answer.workloads[0].options[0] not in unpriced
    for option in unpriced:
        assert option.tco_usd.value is None and "price_usd" in option.tco_usd.reason
        assert option.caveats[0].startswith("Ranked provisionally")


def test_weights_decide_the_order(answer_to):
    weights = "[weights]\nperformance = 1\nlock_in = 0\nops_cost = 0\ntco = 0"
    scores = [
        option.scores["performance"]
        for option in answer_to("thousand-agents", {}, weights).workloads[0].options
    ]
    assert scores == sorted(scores, reverse=True)


def test_scores_do_not_depend_on_the_other_options(example, answer_to):
    alone = answer_to(
        "which-accelerator", {'[[hardware]]\nid = "h200-sxm"': "", '[[hardware]]\nid = "mi300x"': ""}
    )
    assert (
        option_of(alone, "vllm-gaudi").scores == option_of(example("which-accelerator"), "vllm-gaudi").scores
    )


def test_close_options_tie_and_distant_ones_do_not(example, answer_to):
    assert example("h100-chat").workloads[0].verdict == "tie"
    apart = answer_to("h100-chat", {"requests_per_s": 'frameworks = ["vllm", "nim"]\nrequests_per_s'})
    assert apart.workloads[0].verdict == "recommended"


def test_more_load_needs_more_devices(answer_to):
    changes = [
        {"owned = 16": "", "requests_per_s = 12": f"requests_per_s = {rate}"} for rate in (3, 30, 3000)
    ]
    few, some, many = (option_of(answer_to("h100-chat", change), "vllm").devices for change in changes)
    assert few < some < many
    assert many * 1978e12 > 3000 * 1280 * 2 * 68e9  # enough compute at the FP8 peak


def test_too_few_owned_devices_are_the_reason(answer_to):
    (chat,) = answer_to("h100-chat", {"owned = 16": "owned = 4"}).workloads
    assert chat.verdict == "none_feasible" and "4 are at hand" in chat.binding_limit.reason
    assert chat.what_would_work[0].startswith("Add 16 devices")


def test_owned_devices_are_not_counted_twice(edited, answer_to):
    text = edited("h100-chat").read_text(encoding="utf-8")
    second = text[text.index("[[workloads]]") :].replace('"chat"', '"more"')
    first, more = answer_to("h100-chat", {}, second).workloads
    assert first.options[0].devices > 8 and more.verdict == "none_feasible"


def test_a_model_too_big_for_one_server_spans_two(answer_to):
    changes = {
        "meta-llama/Llama-3.3-70B-Instruct": "deepseek-ai/DeepSeek-V3",
        "owned = 16": "",
        "= 40": "= 100",
    }
    option = option_of(answer_to("h100-chat", changes | {"= 1000": "= 5000"}), "vllm")
    assert option.tp * option.pp == 16 and "--pipeline-parallel-size 2" in option.launch_command


def test_an_integrated_gpu_has_its_hosts_memory(answer_to):
    answer = answer_to("office-desktop", {"memory_gib = 32": "memory_gib = 2"})
    reasons = {
        entry.hardware: entry.reason for entry in answer.workloads[0].rejected if entry.limit == "memory"
    }
    assert "does not fit" in reasons["uhd-770"]


def test_a_tighter_slo_never_needs_fewer_devices(answer_to):
    changes = [
        {"owned = 16": "", "tpot_ms = 40": f"tpot_ms = {limit}"} for limit in (40, 20, 14, 12, 11, 10, 9)
    ]
    options = [answer_to("h100-chat", change).workloads[0].options for change in changes]
    devices = [
        next((each.devices for each in found if each.framework == "vllm"), math.inf) for found in options
    ]
    assert devices == sorted(devices) and devices[0] < devices[3] < math.inf


def test_the_most_load_does_not_depend_on_the_stated_load(answer_to):
    changes = [ROUTING_ONLY | {"requests_per_s = 2": f"concurrency = {clients}"} for clients in (2, 16)]
    few, more = (option_of(answer_to("h100-chat", change), "vllm").max_load.value for change in changes)
    assert few == pytest.approx(more, rel=0.1) and few > 16


def test_one_token_replies_have_no_tpot_to_miss(answer_to):
    changes = {"output_tokens = 256": "output_tokens = 1", "tpot_ms = 40": "tpot_ms = 0.001"}
    option = option_of(answer_to("h100-chat", changes), "vllm")
    assert option.tpot_ms.value is None and "one token" in option.tpot_ms.reason


def test_on_a_mac_sglang_is_no_faster_than_mlx_and_no_interval_beats_the_bandwidth(answer_to):
    changes = {'"h100-sxm"\nowned = 16': '"apple-m2"\nowned = 1', "3.3-70B": "3.1-8B", ', "fp8"': ', "int8"'}
    changes |= {"requests_per_s = 12": "concurrency = 1", "= 1000": "= 1e5", "= 40": "= 500"}
    answer = answer_to("h100-chat", changes | {", availability = 0.999": ""})
    assert option_of(answer, "sglang").ttft_ms.value == option_of(answer, "mlx-lm").ttft_ms.value
    assert option_of(answer, "sglang").measured_on == "none"
    for option in answer.workloads[0].options:
        # 7.5 billion weights are read for a token, at 100 GB/s.
        assert option.tpot_ms.low >= {"bf16": 150, "int8": 75}[option.precision]


def test_a_layer_split_takes_any_number_of_cards(answer_to):
    changes = {'"h100-sxm"\nowned = 16': '"rtx-3090"\nowned = 3', '"bf16", "fp8"': '"q6_k"', "= 40": "= 300"}
    changes |= {"requests_per_s = 12": "concurrency = 1", "= 1000": "= 1e5", ", availability = 0.999": ""}
    assert option_of(answer_to("h100-chat", changes), "llama.cpp").devices == 3


def test_a_long_tail_that_does_not_fit_is_named_and_a_cap_is_offered(answer_to):
    changes = {'"h100-sxm"\nowned = 16': '"rtx-4090"\nowned = 1', "3.3-70B": "3.1-8B", ', "fp8"': ""}
    changes |= {"requests_per_s = 12": "concurrency = 1", "= 1024": "= 16000", "= 1000": "= 30000"}
    (result,) = answer_to("h100-chat", changes | {", availability = 0.999": ""}).workloads
    assert "one request of 68,608 tokens" in result.binding_limit.reason
    assert any("max_context_tokens = 20320" in remedy for remedy in result.what_would_work)


@pytest.mark.parametrize("name", ["h100-chat", "which-accelerator", "office-desktop"])
def test_independent_evidence_only(example, measurements, name):
    usual = example(name)
    independent = recommend(usual.scenario.model_copy(update={"independent_only": True}))
    vendors = {row.source for row in measurements if row.provenance == "vendor_claim"}
    assert vendors & usual.sources.keys() and not vendors & independent.sources.keys()
    (before,), (after,) = usual.workloads, independent.workloads
    assert before.with_vendors is None and after.with_vendors.first == before.options[0]
    choices = [
        (
            each.verdict,
            *(getattr(each.options[0], key) for key in ("framework", "hardware", "precision", "devices")),
        )
        for each in (before, after)
    ]
    assert after.with_vendors.answer_changes == (choices[0] != choices[1])
    assert after.options[0].tpot_ms != before.options[0].tpot_ms


def test_leaving_out_the_options_far_behind_changes_nothing_else(example):
    whole = example("tiered")
    short = recommend(whole.scenario, every_option=False)
    assert short.tiers == whole.tiers
    for kept, full in zip(short.workloads, whole.workloads, strict=True):
        assert [each.place for each in full.options] == list(range(1, kept.option_count + 1))
        assert len(kept.options) < kept.option_count / 2
        assert [full.options[each.place - 1] for each in kept.options] == list(kept.options)
        assert {each.hardware for each in kept.options} == {each.hardware for each in full.options}
        assert sum(each.first_chance.value or 0 for each in kept.options) == sum(
            each.first_chance.value or 0 for each in full.options
        )
        assert kept.model_copy(update={"options": full.options}) == full
