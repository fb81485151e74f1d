"""What one part of an answer says, the others and a second question bear out."""

import pytest

L40S, H100 = {"id": "l40s"}, {"id": "h100-sxm"}
VLLM, BOTH = {"frameworks": ["vllm"]}, {"frameworks": ["vllm", "sglang"]}
BUSY_8B = {"model": "meta-llama/Llama-3.1-8B-Instruct", "precisions": None, "requests_per_s": 20}
ONLY_TCO = {"performance": 0, "lock_in": 0, "ops_cost": 0}


@pytest.mark.parametrize("hardware", [L40S | {"owned": 8}, H100 | {"owned": 2, "can_add": True}])
def test_by_tco_alone_the_options_are_in_the_order_of_their_tco(decide, hardware):
    (chat,) = decide(hardware, workload=BUSY_8B | {"requests_per_s": 30}, weights=ONLY_TCO).workloads
    costs = [option.tco_usd.value for option in chat.options]
    assert len(costs) > 4 and costs == sorted(costs)
    names = [option.framework for option in chat.options]
    assert names.index("vllm") < names.index("triton")  # the same bill, and less lock-in


def test_staff_that_is_typed_lower_counts_in_full(decide):
    lines = [{"line": "Staff", "usd": 0, "framework": "sglang"}]
    (chat,) = decide(L40S | {"owned": 8}, workload=BUSY_8B, costs={"lines": lines}, **BOTH).workloads
    assert (chat.verdict, chat.options[0].framework) == ("recommended", "sglang")


def test_assumed_staff_time_alone_does_not_break_a_tie(decide):
    (chat,) = decide(H100 | {"owned": 8}, workload=BUSY_8B | {"requests_per_s": 5}, **BOTH).workloads
    assert chat.verdict == "tie" and chat.options[0].devices == chat.options[1].devices


def test_no_more_value_is_left_than_was_bought(decide):
    costs = {"lines": [{"line": "Value left", "usd": 900_000}]}
    priced, unpriced = decide(L40S, {"id": "mi355x"}, costs=costs, **VLLM).workloads[0].options
    assert priced.cost_lines["Value left"].value == -(8500 + 7500) and unpriced.winning_price


def test_small_instances_replace_a_large_one_that_would_stand_idle(decide):
    (owned,) = decide(H100, workload=BUSY_8B, **VLLM).workloads
    (rented,) = decide(H100, workload=BUSY_8B, costs={"basis": "rent"}, **VLLM).workloads
    assert [(each.options[0].tp, each.options[0].devices) for each in (owned, rented)] == [(2, 2), (1, 2)]
    # AWS rents H100s singly for 6.88 an hour, or in eights.
    assert rented.options[0].cost_lines["Rent"].value == pytest.approx(2 * 6.88 * 3 * 8760)
    way = owned.sourcing.ways[1]
    assert "2 replicas of 1 device" in way.terms and way.tco_usd.value == rented.options[0].tco_usd.value


def test_a_workload_that_would_be_left_without_hardware_chooses_first(decide):
    large = BUSY_8B | {"name": "large", "requests_per_s": 30}
    urgent = BUSY_8B | {"name": "urgent", "requests_per_s": 1, "slo": {"ttft_ms": 1000, "tpot_ms": 7}}
    hardware = H100 | {"owned": 2}, L40S
    assert decide(*hardware, workload=large, **VLLM).workloads[0].options[0].hardware == "h100-sxm"
    answer = decide(*hardware, workload=[large, urgent], **VLLM)
    assert [result.options[0].hardware for result in answer.workloads] == ["l40s", "h100-sxm"]


@pytest.mark.parametrize(("owned", "served"), [(1, 1), (2, 2)])
def test_a_cpu_and_its_integrated_gpu_are_not_counted_twice(decide, owned, served):
    slow = {"requests_per_s": None, "concurrency": 1, "precisions": ["q8_0"], "input_tokens": 50}
    slow["slo"] = {"ttft_ms": 20_000, "tpot_ms": 500}
    hardware = [{"id": each, "owned": owned} for each in ("core-i5-12600k", "uhd-770")]
    answer = decide(*hardware, workload=[slow, slow | {"name": "more"}], frameworks=["llama.cpp"])
    assert sum(bool(result.options) for result in answer.workloads) == served


def test_growth_is_named_where_it_outgrows_the_hardware(decide):
    (chat,) = decide(H100 | {"owned": 4}, workload=BUSY_8B | {"growth_per_year": 1}, **VLLM).workloads
    assert chat.what_would_work[0].startswith("Size for today's load, and not for the 160 requests/s")


def test_a_missed_budget_names_our_staff_time_and_our_margin(decide):
    terms = {"workload": BUSY_8B, "must_have": {"budget_usd": 210_000}, **VLLM}
    (chat,) = decide(L40S, **terms).workloads
    assert "It would fit without the $160,000" in chat.binding_limit.reason
    assert "sizing.confidence = 0.5" in chat.what_would_work[1]
    assert decide(L40S, sizing={"confidence": 0.5}, **terms).workloads[0].options
    assert not any("unknown TCO" in each for each in chat.what_would_work)


def test_a_flip_of_the_load_names_the_option_that_then_comes_first(decide):
    def result(load):
        hardware = [{"id": each} for each in ("l40s", "h100-sxm", "h200-sxm", "mi300x", "a100-80gb-sxm")]
        return decide(*hardware, workload=BUSY_8B | {"requests_per_s": load}, **BOTH).workloads[0]

    flip = next(each for each in result(20).sureness.flips if each.kind == "load")
    first = result(flip.at.value).options[0]
    assert flip.winner == f"{first.framework_name} on {first.hardware_name}"


def test_two_devices_more_are_better_than_a_baseboard_more(decide):
    slo = {"ttft_ms": 1000, "tpot_ms": 40, "availability": 0.999}
    workload = {"model": "Qwen/Qwen3-32B", "precisions": None, "requests_per_s": 35, "slo": slo}
    option = decide(H100, workload=workload, **VLLM).workloads[0].options[0]
    # Single devices would do with 14, but need three servers to outlast the loss of one.
    assert (option.tp, option.devices, option.devices_to_buy) == (2, 16, 16)


def test_a_remedy_says_that_its_option_is_unverified(decide):
    must_have = {"budget_usd": 1000, "os": "windows"}
    (chat,) = decide(L40S, must_have=must_have, frameworks=["sglang"]).workloads
    assert "SGLang (unverified) at" in chat.what_would_work[0]
