"""Seeded properties of sizing and ranking."""

import math
import random
from itertools import pairwise

import pytest

from advisor.catalog.assumptions import default_assumptions
from advisor.catalog.scenarios import example_paths, read_scenario
from advisor.decision.placement import Stock
from advisor.decision.question import Question
from advisor.decision.sizing import Margin, size_fleet, sizing_slowness
from advisor.decision.support import Support
from advisor.performance.calibration import shipped_calibration

CHAT = read_scenario(example_paths()["h100-chat"]).workloads[0]
DEVICES = ["l4", "l40s", "a100-80gb-sxm", "h100-sxm", "h200-sxm", "mi300x", "h100-pcie"]
CRITERIA = ["performance", "lock_in", "ops_cost", "tco"]


def drawn_configuration(draw, deploy):
    """A function from a load and an SLO's tightness to the replicas of one configuration."""
    deployment = deploy(
        "Qwen/Qwen3-8B", draw.choice(DEVICES[1:]), draw.choice(["vllm", "sglang"]), tp=draw.choice((1, 2))
    )
    lengths = {"input_tokens": draw.randint(200, 3000), "output_tokens": draw.randint(30, 400)}
    has_users, availability = draw.random() < 0.4, draw.choice((None, 0.999))
    assumptions = {key: each.figure.known for key, each in default_assumptions().items()}

    def replicas(load, ttft_ms=2000, tpot_ms=60):
        slo = CHAT.slo.model_copy(
            update={"ttft_ms": ttft_ms, "tpot_ms": tpot_ms, "percentile": 95, "availability": availability}
        )
        users = {"requests_per_s": None, "users": round(20 * load), "seconds_between_requests": 10}
        workload = CHAT.model_copy(
            update={"slo": slo, **lengths, **(users if has_users else {"requests_per_s": load})}
        )
        question = Question(workload, deployment.model, assumptions, Support([]), shipped_calibration())
        margin = Margin(sizing_slowness(question))
        fleet = size_fleet(question, question.simulator(deployment), Stock(8, True), margin)
        return fleet.placement.serving if fleet else math.inf

    return replicas


def assert_never_fewer(counts):
    """Than any before it; simulation noise may move a count by one."""
    assert all(count >= max(counts[:index]) - 1 for index, count in enumerate(counts) if index), counts
    assert counts[-1] > counts[0]


@pytest.mark.parametrize("seed", range(12))
def test_more_load_never_needs_fewer_replicas(deploy, seed):
    replicas = drawn_configuration(draw := random.Random(seed), deploy)
    assert_never_fewer(
        [replicas(load) for load in [0.5, *sorted(draw.uniform(1, 80) for _ in range(8)), 200]]
    )


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize(("limit", "loosest_ms"), [("ttft_ms", 4000), ("tpot_ms", 100)])
def test_a_tighter_slo_never_needs_fewer_replicas(deploy, seed, limit, loosest_ms):
    replicas = drawn_configuration(draw := random.Random(seed), deploy)
    load, shares = (
        draw.uniform(5, 30),
        [1, *sorted((draw.uniform(0.05, 1) for _ in range(7)), reverse=True), 0.001],
    )
    assert_never_fewer([replicas(load, **{limit: loosest_ms * share}) for share in shares])


def drawn_terms(draw):
    return {
        "workload": {"requests_per_s": draw.choice((2, 60)), "growth_per_year": draw.choice((0, 0.5))},
        "costs": {"basis": draw.choice(("own", "rent"))},
        "frameworks": ["vllm", "sglang", "tensorrt-llm", "nim"],
        "weights": {name: draw.randint(1, 60) for name in CRITERIA},
    }


def order(answer):
    return [(option.framework, option.hardware) for option in answer.workloads[0].options]


@pytest.mark.parametrize("seed", range(8))
def test_adding_options_never_reorders_the_rest(decide, seed):
    draw = random.Random(seed)
    terms, (*kept, added) = (
        drawn_terms(draw),
        [{"id": each} for each in draw.sample(DEVICES[:5], 2) + DEVICES[5 + seed % 2 :][:1]],
    )
    before = order(decide(*kept, **terms | {"frameworks": terms["frameworks"][:-1]}))
    after = order(decide(added, *kept, **terms))
    assert len(after) > len(before) > 1 and [pair for pair in after if pair in before] == before


@pytest.mark.parametrize("seed", range(8))
def test_a_heavier_weight_never_demotes_the_best_on_that_criterion(decide, seed):
    draw = random.Random(seed)
    terms, hardware, criterion = (
        drawn_terms(draw),
        [{"id": each} for each in draw.sample(DEVICES, 3)],
        CRITERIA[seed % 4],
    )
    answers = [
        decide(*hardware, **terms | {"weights": terms["weights"] | {criterion: weight}})
        for weight in (0, 10, 80, 1000)
    ]
    best = max(answers[0].workloads[0].options, key=lambda option: option.scores[criterion])
    places = [order(answer).index((best.framework, best.hardware)) for answer in answers]
    assert all(later <= earlier for earlier, later in pairwise(places)), places
