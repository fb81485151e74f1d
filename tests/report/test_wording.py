"""What the verdict and the comparison of scenarios say."""

import pytest

from advisor.catalog.assumptions import default_assumptions
from advisor.report.differences import differences_section
from advisor.report.input_labels import DESCRIPTIVE, LABELS
from advisor.report.outline import workload_reports
from advisor.services.memo import make_markdown

OWNED = {"id": "h100-sxm", "owned": 8}


def verdict_of(answer):
    """By label, with the lead under its style."""
    blocks = workload_reports(answer)[0].decision.blocks
    return {each.label or each.style: each.text for each in blocks if hasattr(each, "text")}


@pytest.mark.parametrize(("factor", "standing"), [(0.8, "less"), (1.0001, "about the same"), (1.2, "more")])
def test_an_api_is_told_apart_only_by_costs_that_print_differently(decide, factor, standing):
    def answer(usd):
        api = {"input_usd_per_million": 0, "output_usd_per_million": usd}
        return decide(OWNED, workload={"api": api}, frameworks=["vllm"])

    priced = answer(factor * answer(1).workloads[0].options[0].usd_per_million_output_tokens.value)
    assert f"Your hosted API would cost {standing}: " in verdict_of(priced)["Spend"]
    assert f"A hosted API would cost {standing}: " in make_markdown(priced).decode()


def moved(decide, today, horizon_years=3, **tables):
    costs = {"horizon_years": horizon_years}
    return decide(OWNED, current={"framework": today}, frameworks=["vllm"], costs=costs, **tables)


def test_a_move_that_pays_back_after_the_horizon_says_so_and_why_it_is_advised(decide):
    answer = moved(decide, "tensorrt-llm")
    first, today = answer.workloads[0].options
    assert first.payback_months.value > 36
    verdict = verdict_of(answer)
    assert verdict["lead"].endswith("TensorRT-LLM on H100 SXM does not pay back within the horizon.")
    assert "does not pay back within the 3-year horizon" in verdict["Today"]
    assert (
        f"Staying would save ${round(first.tco_usd.value - today.tco_usd.value, -2):,.0f}" in verdict["Today"]
    )
    assert "better lock-in score, and not to save money" in verdict["Today"]
    assert today.ties_with_first and "staying is as sound a choice" in verdict["Today"]


def test_the_same_move_pays_back_within_a_longer_horizon(decide):
    verdict = verdict_of(moved(decide, "tensorrt-llm", horizon_years=8))
    assert "pay back" not in verdict["lead"] and "and pays back in" in verdict["Today"]


def test_a_move_from_a_barred_stack_gives_that_reason(decide):
    text = verdict_of(moved(decide, "tgi", horizon_years=1))["Today"]
    assert "does not pay back" in text and "is ruled out" in text and "maintenance mode" in text


def test_the_first_page_for_several_workloads_has_the_move(decide):
    answer = moved(decide, "tgi", horizon_years=1, workload=[{}, {"name": "other"}])
    assert "does not pay back" in make_markdown(answer).decode().partition("## 1.")[0]


def test_two_scenarios_differ_in_the_words_of_the_form(decide):
    first = decide(OWNED, frameworks=["vllm"])
    terms = {"costs": {"horizon_years": 5}, "must_have": {"lora": True, "budget_usd": 9e6}}
    second = decide(OWNED | {"owned": 16}, workload={"input_tokens": 1500}, frameworks=["vllm"], **terms)
    assert differences_section({"One": first, "Two": second}).blocks[-1].rows == [
        ["Hardware 1: Owned", "8", "16"],
        ["Workload 1: Input tokens, mean", "1,000", "1,500"],
        ["Must-have: LoRA adapters", "no", "yes"],
        ["Horizon", "3 years", "5 years"],
        ["Budget for the TCO (USD)", "not set", "9,000,000"],
    ]


def test_every_input_has_a_label(scenario_keys):
    assumed = {f"{each.table}.{key}" for key, each in default_assumptions().items()}
    paths = {path.rpartition("[].")[2] for path in scenario_keys if path.split(".")[0] not in DESCRIPTIVE}
    assert paths - assumed == LABELS.keys()
