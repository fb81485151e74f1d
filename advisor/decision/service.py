"""The service that a fleet gives, as figures: latencies, goodput and the most load within the SLO."""

import math
from typing import NamedTuple

from advisor.catalog.assumptions import length_spread
from advisor.decision.question import Question, load_unit
from advisor.decision.sizing import most_load_scale
from advisor.domain.figure import Figure, estimated
from advisor.domain.recommendation import Option
from advisor.performance.closed_form import batch_of
from advisor.performance.deployment import Deployment
from advisor.performance.estimate import NO_TPOT, sources_behind
from advisor.performance.explanation import time_shares
from advisor.performance.pace import pace_of
from advisor.performance.serving import INTERVAL_ENDS, Simulator
from advisor.performance.trials import PERCENTILES, Outcome

SIMULATED = "a step-level simulation on the serving replicas"
END_RUNGS = 4  # an interval's ends are found to 7%


class Outcomes(NamedTuple):
    """At the estimated speed, and at the ends of its interval."""

    estimated: Outcome
    fast: Outcome
    slow: Outcome


def outcomes_of(simulator: Simulator, replicas: int | None) -> Outcomes:
    """With no replicas given, of one request at a time."""
    return Outcomes(
        *(
            simulator.run(replicas, each) if replicas else simulator.alone(each)
            for each in (0, *INTERVAL_ENDS)
        )
    )


def speed_sources(simulator: Simulator) -> tuple[str, ...]:
    deployment, workload = simulator.deployment, simulator.workload
    spread = (
        () if workload.fixed_lengths or workload.trace else (length_spread(workload.length_spread).source,)
    )
    return (*sources_behind(deployment, simulator.trust), *spread)


def latency_ends_ms(metric: str, values_ms: list[float], simulator: Simulator) -> list[float]:
    """More than a slow engine delays a first token, so its interval also spans its own measured error."""
    return [*values_ms, values_ms[0] * simulator.trust.ttft_factor] if metric == "ttft_ms" else values_ms


def latency(values_ms: list[float], formula: str, sources: tuple[str, ...]) -> Figure:
    """Only a TPOT can be 0, where replies have one token."""
    return estimated(values_ms[0], "ms", formula, sources, values_ms[1:]) if values_ms[0] else NO_TPOT


def percentile_figures(
    simulator: Simulator, outcomes: Outcomes, sources: tuple[str, ...]
) -> dict[str, dict[str, Figure]]:
    return {
        metric: {
            f"p{percentile}": latency(
                latency_ends_ms(metric, [each.percentiles_ms[metric][index] for each in outcomes], simulator),
                f"P{percentile} of {SIMULATED}",
                sources,
            )
            for index, percentile in enumerate(PERCENTILES)
        }
        for metric in outcomes.estimated.percentiles_ms
    }


def goodput(outcomes: Outcomes, sources: tuple[str, ...]) -> Figure:
    rate, *ends = (each.requests_per_s * each.good_share for each in outcomes)
    return estimated(rate, "requests/s", f"requests within both limits, in {SIMULATED}", sources, ends)


def most_load(simulator: Simulator, replicas: int, scale: float, sources: tuple[str, ...]) -> Figure:
    """`scale` is the most at the estimated speed, over the stated load."""
    workload, factor = simulator.workload, simulator.trust.decode_step_factor
    ends = [
        most_load_scale(simulator, replicas, end, scale * factor**-end, rungs_apart=END_RUNGS)
        for end in INTERVAL_ENDS
    ]
    loads = [simulator.traffic.load * each for each in (scale, *ends)]
    if workload.clients:
        loads = [math.floor(load) for load in loads]
    formula = "the highest simulated load within the SLO, at the estimated speed and at its interval's ends"
    return estimated(loads[0], load_unit(workload), formula, sources, loads[1:])


def time_shares_of(question: Question, deployment: Deployment, option: Option) -> dict[str, Figure]:
    """For a request of the mean lengths, in a batch of the mean size."""
    traffic, median_ms = question.traffic, option.percentiles["tpot_ms"]["p50"].value
    if median_ms is None:
        return {}
    running = min(option.requests_in_flight, deployment.max_sequences * deployment.lanes)
    batch = batch_of(deployment, running, traffic.mean_input_tokens, traffic.mean_output_tokens)
    pace = pace_of(deployment, question.calibration)
    return time_shares(pace.work, pace.fit, batch, median_ms / 1000)
