"""Chances, sweeps, tiers and next steps. What they promise is checked by asking again."""

import shlex

import numpy as np
import pytest
from typer.main import get_command

from advisor.catalog.frameworks import frameworks
from advisor.catalog.scenarios import example_paths
from advisor.cli.main import app
from advisor.decision import sizer
from advisor.decision.draws import slowness_draws
from advisor.domain.figure_text import value_text
from advisor.report.outline import joint_sections, workload_reports
from advisor.services.recommend import recommend
from probes.engines import engines
from probes.engines._engine import ENGINE_OPTIONS

L40S, H100 = {"id": "l40s"}, {"id": "h100-sxm"}
LARGE = {"model": "meta-llama/Llama-3.3-70B-Instruct", "precisions": ["fp8"], "requests_per_s": 6}
VLLM = {"frameworks": ["vllm"]}


def name_of(option):
    return f"{option.framework_name} on {option.hardware_name}"


def changed(scenario, table, **values):
    return scenario.model_copy(update={table: getattr(scenario, table).model_copy(update=values)})


def test_errors_are_shared_by_device_and_engine():
    ours = slowness_draws("vllm", "h100-sxm")
    others = [("sglang", "h100-sxm"), ("vllm", "mi300x"), ("sglang", "mi300x")]
    correlations = [np.corrcoef(ours, slowness_draws(*pair))[0, 1] for pair in others]
    assert correlations == pytest.approx([0.5, 0.25, 0], abs=0.07)
    assert np.mean(np.abs(ours) < 1) == pytest.approx(0.8, abs=0.03)


@pytest.mark.parametrize("name", ["h100-chat", "which-accelerator", "thousand-agents", "office-desktop"])
def test_chances_are_whole_and_a_tie_says_what_breaks_it(example, name):
    (result,) = example(name).workloads
    chances = [option.first_chance.value for option in result.options]
    assert 85 <= sum(chances) <= 103 and max(chances) < 70
    assert all(50 <= option.slo_chance.value <= 95 for option in result.options)
    assert result.verdict == "tie" and result.sureness.tie_breakers
    assert result.sureness.rival in [name_of(each) for each in result.options if each.ties_with_first]


def test_a_shared_error_cancels_between_packagings_of_one_engine(decide):
    (result,) = decide(H100, workload=LARGE, frameworks=["vllm", "nim"]).workloads
    vllm, nim = result.options
    assert vllm.tco_usd.high > nim.tco_usd.low  # the ranges overlap, and yet
    assert (result.verdict, nim.first_chance.value) == ("recommended", 0)


def test_the_chance_of_the_slo_follows_the_room_that_is_left(decide):
    def option(rate):
        return (
            decide(H100 | {"owned": 4}, workload=LARGE | {"requests_per_s": rate}, **VLLM)
            .workloads[0]
            .options[0]
        )

    light = decide(H100, **VLLM).workloads[0].options[0]
    most = option(6).max_load
    assert light.slo_chance.value == 95 and 50 <= option(0.98 * most.value).slo_chance.value <= 60
    assert 85 <= option(0.98 * most.low).slo_chance.value <= 95


def test_a_changed_price_weight_or_shape_simulates_nothing_again(decide, monkeypatch):
    decide(L40S, H100, **VLLM)
    monkeypatch.setattr(sizer, "best_fleet", None)
    terms = {"weights": {"tco": 60}, "costs": {"pue": 1.2, "basis": "rent"}, "team": {"size": 5}}
    answer = decide(
        L40S | {"price_usd": 9000}, H100, workload={"daily_shape": "office-hours"}, **terms, **VLLM
    )
    assert len(answer.workloads[0].options) == 2


def test_each_kind_of_flip_does_flip_and_a_smaller_change_does_not(example):
    answer = example("thousand-agents")
    scenario, (result,) = answer.scenario, answer.workloads
    flips = {flip.input: flip for flip in result.sureness.flips}
    xeon, l40s, h100 = scenario.hardware
    asked = {
        "Weight of TCO": lambda value: changed(scenario, "weights", tco=value),
        "Electricity": lambda value: changed(scenario, "costs", electricity_usd_per_kwh=value),
        "Price of one L40S": lambda value: scenario.model_copy(
            update={"hardware": (xeon, l40s.model_copy(update={"price_usd": value}), h100)}
        ),
        "Load": lambda value: scenario.model_copy(
            update={"workloads": (scenario.workloads[0].model_copy(update={"users": round(value)}),)}
        ),
    }
    for name, with_value in asked.items():
        flip = flips[name]
        values = (flip.at.value, flip.now.value + (flip.at.value - flip.now.value) / 2)
        winners = [name_of(recommend(with_value(value)).workloads[0].options[0]) for value in values]
        assert winners == [flip.winner, name_of(result.options[0])], name


def test_a_tornado_bar_is_the_lead_that_asking_again_gives(example):
    answer = example("which-accelerator")
    (result,) = answer.workloads
    swing = next(each for each in result.sureness.swings if each.input == "Weight of performance")
    for setting, lead in zip(swing.settings, swing.leads, strict=True):
        again = (
            recommend(changed(answer.scenario, "weights", performance=float(setting))).workloads[0].options
        )
        totals = {name_of(option): option.total_score.value for option in again}
        ours = totals.pop(name_of(result.options[0]))
        assert lead.value == pytest.approx(ours - max(totals.values()), abs=0.15)


def test_an_assumption_that_alone_decides_is_named_unless_the_user_typed_it(decide):
    def notes(**team):
        today = {"current": {"framework": "triton"}, "frameworks": ["vllm"], "team": team}
        (result,) = decide(H100 | {"owned": 8}, **today).workloads
        assert result.options[0].framework == "triton"
        return [each for each in result.sureness.decided_by_assumptions if "alone decides" in each]

    (note,) = notes()
    assert "porting work" in note and "vLLM on H100 SXM comes first" in note
    assert notes(wage_usd_per_year=150_000) == []


@pytest.mark.parametrize(
    ("framework", "hardware", "precision", "probe"),
    [
        ("vllm", "l40s", "bf16", "vllm"),
        ("vllm", "l40s", "fp8", "vllm"),
        ("sglang", "l40s", "bf16", "endpoint"),
        ("triton", "l40s", "bf16", "endpoint"),
        ("llama.cpp", "rtx-4090", "q8_0", "llama.cpp"),
        ("ollama", "rtx-4090", "q8_0", "ollama"),
        ("openvino-genai", "arc-b580", "int8", "openvino"),
    ],
)
def test_the_probes_command_is_one_that_the_probe_takes(decide, framework, hardware, precision, probe):
    (result,) = decide(
        {"id": hardware}, workload={"precisions": [precision]}, frameworks=[framework]
    ).workloads
    advice, option = result.sureness.probe, result.options[0]
    program, verb, *words = shlex.split(
        advice.command.replace('"$MODEL"', "weights").replace('"$NAME"', "served")
    )
    given = get_command(app).commands[verb].make_context(verb, words).params
    assert (program, given["engine"], given["hardware"], given["input_tokens"]) == (
        "advisor",
        probe,
        hardware,
        1000,
    )
    assert ("$" in advice.command) == bool(advice.preparation)
    if probe == "endpoint":
        assert (
            advice.start_first == option.launch_command
            and given["url"].rpartition(":")[2] in advice.start_first
        )
    assert {key for key in ENGINE_OPTIONS if given.get(key)} <= set(engines()[probe].options)


def test_the_proof_of_concept_checks_what_the_option_relies_on(example, decide):
    def gates(answer):
        return {gate.name: gate for gate in answer.workloads[0].proof_of_concept}

    chat, agents = gates(example("h100-chat")), gates(example("thousand-agents"))
    assert list(chat) == ["Speed", "Quality", "Failover"] and "quantised to fp8" in chat["Quality"].test
    assert "6 requests/s" in chat["Speed"].test and "P99 TTFT at most 1,000 ms" in chat["Speed"].passes
    assert list(agents) == ["Speed", "Sticky routing", "Price"]
    converted = decide({"id": "rtx-4090"}, frameworks=["llama.cpp"])
    assert "converted to" in gates(converted)["Quality"].test
    unheard_of = decide(L40S, workload={"model": {"name": "ours", "parameters": 2e9}}, **VLLM)
    assert "architecture is not known" in gates(unheard_of)["Support"].test


@pytest.mark.parametrize(
    "load", [{}, {"requests_per_s": None, "users": 5000, "seconds_between_requests": 20}]
)
def test_the_owned_hardware_serves_the_load_that_is_shown_and_no_more(decide, load):
    def result(**changes):
        return decide(
            H100 | {"owned": 8}, workload=LARGE | (load or {"requests_per_s": 500}) | changes, **VLLM
        ).workloads[0]

    assert result().verdict == "none_feasible"
    (capacity,) = result().owned_capacity
    key, whole = ("users", round) if load else ("requests_per_s", float)
    most = getattr(capacity, key).value
    assert result(**{key: capacity.load_to_plan_on.value}).options[0].slo_chance.value >= 75
    assert result(**{key: whole(0.98 * most)}).options and not result(**{key: whole(1.1 * most)}).options
    # Little's law: a pause, and a reply of 250 tokens at no more than 40 ms each.
    pause_s = 20 if load else 30
    assert pause_s < capacity.users.value / capacity.requests_per_s.value < pause_s + 11


def test_the_relaxation_that_is_offered_is_the_smallest(example, answer_to):
    limit_ms = float(example("cpu-too-slow").workloads[0].what_would_work[0].split()[3])
    assert not answer_to("cpu-too-slow", {"tpot_ms = 40": f"tpot_ms = {0.9 * limit_ms}"}).workloads[0].options


def test_eight_bits_are_offered_before_four_and_a_must_have_can_be_dropped(decide):
    tight = LARGE | {"precisions": ["bf16"], "requests_per_s": 0.2}
    remedies = decide({"id": "h200-sxm", "owned": 1}, workload=tight, **VLLM).workloads[0].what_would_work
    assert [each[:11] for each in remedies if each.startswith("Allow")] == ["Allow 8-bit"]
    (closed,) = decide(
        L40S, frameworks=["nim"], must_have={"open_source": True, "openai_api": True}
    ).workloads
    assert closed.binding_limit.limit == "must_have"
    assert [each.partition(":")[0] for each in closed.what_would_work] == [
        "Drop a must-have (Open-source licence)"
    ]


def test_one_owned_server_cannot_outlast_its_own_loss(decide):
    highly = {"slo": {"ttft_ms": 1000, "tpot_ms": 40, "availability": 0.999}}
    (one,) = decide(L40S | {"owned": 2}, workload=highly, **VLLM).workloads
    assert "taken to be in 1 server" in one.binding_limit.reason
    (two,) = decide(L40S | {"owned": 2, "devices_per_server": 1}, workload=highly, **VLLM).workloads
    assert (two.options[0].servers, value_text(two.options[0].availability)) == (2, "99.994%")


def test_tiers_pay_once_for_servers_and_staff_in_whichever_order_they_are_listed(decide):
    large, small = LARGE | {"name": "large"}, {"name": "small"}
    answers = [
        decide(H100, L40S, workload=each, frameworks=["vllm", "sglang"])
        for each in ([large, small], [small, large])
    ]
    assert answers[0].tiers == answers[1].tiers
    first, second = (result.options[0] for result in answers[0].workloads)
    alone = decide(H100, L40S, workload=large, frameworks=["vllm", "sglang"]).workloads[0].options[0]
    assert first.tco_usd == alone.tco_usd and first.devices + second.devices <= first.devices_to_buy
    assert [name for name, line in second.cost_lines.items() if line.value] == ["Power"]
    plan = answers[0].tiers.plans[0]
    assert plan.is_as_ranked and plan.tco_usd.value == pytest.approx(
        first.tco_usd.value + second.tco_usd.value
    )


def test_a_card_goes_into_a_host_that_another_workload_buys(decide):
    first, second = (
        each.options[0] for each in decide(L40S, workload=[{}, {"name": "more"}], **VLLM).workloads
    )
    assert [each.cost_lines["Hosts"].value for each in (first, second)] == [7500, 1500]


def test_a_small_model_goes_on_an_owned_cpu(decide):
    routing = {"name": "routing", "requests_per_s": 0.5, "input_tokens": 300, "output_tokens": 10}
    routing["slo"] = {"ttft_ms": 1500, "tpot_ms": 100}
    hardware = H100 | {"owned": 4}, {"id": "xeon-6980p", "owned": 2}
    answer = decide(*hardware, workload=[LARGE, routing], **VLLM)
    assert [(tier.hardware, tier.devices_to_buy) for tier in answer.tiers.plans[0].tiers] == [
        ("h100-sxm", 0),
        ("xeon-6980p", 0),
    ]


def test_one_framework_for_all_replaces_the_best_for_each_where_a_second_stack_costs_more(decide):
    large = LARGE | {"frameworks": ["tensorrt-llm", "vllm"]}
    terms = {"weights": {"lock_in": 0, "ops_cost": 0}}
    terms["costs"] = {"lines": [{"line": "Licences", "usd": 20_000, "framework": "vllm", "workload": "chat"}]}
    answer = decide(H100, workload=[large, {"name": "small", **VLLM}], **terms)
    assert [result.options[0].framework for result in answer.workloads] == ["tensorrt-llm", "vllm"]
    one, two = answer.tiers.plans
    assert (one.labels, two.labels, two.is_as_ranked) == (("vLLM for all",), ("The best for each",), True)
    assert one.further_stacks_usd.value == 0 and two.further_stacks_usd.value > 0.25 * 144_570 * 1.3 * 3
    finding = joint_sections(answer)[0].blocks[0].text
    assert finding.startswith("Taken together, run vLLM on H100 SXM for chat")
    assert workload_reports(answer)[0].decision.blocks[1].text == finding


def test_a_budget_is_for_all_workloads_together(decide):
    first, second = decide(
        L40S, workload=[{}, {"name": "more"}], must_have={"purchase_budget_usd": 20_000}, **VLLM
    ).workloads
    assert first.options and "other workloads take $16,000" in second.binding_limit.reason
    assert second.what_would_work[0].startswith(
        "Raise the budget for purchases (purchase_budget_usd) to 26,000 USD"
    )


def test_the_terminal_shows_the_new_sections(run):
    text = " ".join(run("recommend", example_paths()["h100-chat"]).stdout.split())
    expected = [
        "chat: Cost",
        "Hosted API from",
        "chat: How sure",
        "advisor probe vllm",
        "What your hardware can serve",
    ]
    assert [each for each in expected if each not in text] == []


def test_a_weight_of_zero_is_raised_until_it_flips(decide):
    def result(lock_in):
        weights = {"performance": 50, "tco": 50, "ops_cost": 0, "lock_in": lock_in}
        terms = {"frameworks": ["vllm", "tensorrt-llm"], "team": {"wage_usd_per_year": 0}, "weights": weights}
        return decide(H100, workload=LARGE, **terms).workloads[0]

    flip = next(each for each in result(0).sureness.flips if each.input == "Weight of lock-in")
    winners = [name_of(result(weight).options[0]) for weight in (flip.at.value - 1, flip.at.value)]
    assert winners == ["TensorRT-LLM on H100 SXM", flip.winner]


@pytest.mark.parametrize(("options", "probe"), [(("precision", "tp"), "vllm"), (("precision",), "endpoint")])
def test_a_new_frameworks_probe_measures_the_layout_that_was_sized(decide, monkeypatch, options, probe):
    new = frameworks()["vllm"].model_copy(update={"id": f"new-{probe}", "probe_options": options})
    monkeypatch.setitem(frameworks(), new.id, new)
    workload = {"model": "Qwen/Qwen3-32B", "slo": {"ttft_ms": 9000, "tpot_ms": 200}}
    (result,) = decide({"id": "l40s"}, workload=workload, frameworks=[new.id]).workloads
    command, tp = result.sureness.probe.command, result.options[0].tp
    assert tp > 1 and command.startswith(f"advisor probe {probe} ") and f" --tp {tp} " in command
