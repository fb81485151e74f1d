"""What the fit is given: a measured time, with the work behind it."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from typing import Literal, NamedTuple, get_args

import numpy as np

from advisor.performance.calibration import evidence_keys
from advisor.performance.closed_form import Batch, closed_loop, fixed_batch
from advisor.performance.pools import pools_of
from advisor.performance.step_time import Coefficients
from advisor.performance.training_runs import TrainingRun
from advisor.performance.work import StepWork, Term, step_work

Metric = Literal["ttft", "tpot", "e2e"]
METRICS = get_args(Metric)
TPOT, E2E = METRICS.index("tpot"), METRICS.index("e2e")
# Expected scatter of a sound run, in natural logarithms.
NOISE: dict[Metric, float] = {"tpot": 0.06, "e2e": 0.08, "ttft": 0.16}
LOCAL_TTFT_NOISE = 0.1
OLD_RUNS_PER_SERIES = 12  # of an outdated server; more would only slow the fit


class Observation(NamedTuple):
    run: TrainingRun | None  # None for a kernel timed alone
    source: str
    metric: Metric
    seconds: float
    noise: float
    work: StepWork
    batch: Batch
    is_closed_loop: bool
    pools: dict[str, str]
    series: Hashable  # those of one series share their errors
    keys: tuple[str, ...]  # under which it is evidence


def log_seconds(work: StepWork, fit: Coefficients, batch: Batch, is_closed_loop: bool, metric: Term) -> Term:
    ttft_s, tpot_s = (closed_loop if is_closed_loop else fixed_batch)(work, fit.paced(), batch)
    later_tokens = np.where(metric == E2E, batch.output_tokens - 1, metric == TPOT)
    return np.log(ttft_s * (metric != TPOT) + tpot_s * later_tokens)


def log_error(each: Observation, fit: Coefficients) -> float:
    predicted = log_seconds(each.work, fit, each.batch, each.is_closed_loop, METRICS.index(each.metric))
    return float(predicted - np.log(each.seconds))


def run_observations(runs: Iterable[TrainingRun]) -> list[Observation]:
    by_series: dict[str, list[TrainingRun]] = defaultdict(list)
    for run in runs:
        row = run.measurement
        by_series[
            f"{row.source} {row.framework} {row.model} {row.hardware} {run.deployment.precision}"
        ].append(run)
    observations = []
    for series, its_runs in by_series.items():
        is_outdated = its_runs[0].deployment.is_outdated_server
        stride = (len(its_runs) // OLD_RUNS_PER_SERIES) | 1 if is_outdated else 1
        observations += [each for run in its_runs[::stride] for each in _observations(run, series)]
    return observations


def _observations(run: TrainingRun, series: str) -> list[Observation]:
    deployment, row = run.deployment, run.measurement
    pools = pools_of(deployment)
    if deployment.is_gpu_serving:
        pools["series"] = f"series: {series}"
        # What engines tried side by side have in common says nothing of which is faster.
        pools["trial"] = f"trial: {row.source} {row.model} {row.hardware}"
    if row.mode == "saturated":
        pools["setup"] = f"setup: {row.source} {row.hardware}"
    if run.is_closed_loop:
        pools["harness"] = f"harness: {row.harness}"
    times: dict[Metric, float | None] = {"ttft": run.ttft_s, "tpot": run.tpot_s, "e2e": run.e2e_s}
    noise = NOISE if run.is_closed_loop else NOISE | {"ttft": LOCAL_TTFT_NOISE}
    work, keys = step_work(deployment), evidence_keys(deployment)
    return [
        Observation(
            run,
            row.source,
            metric,
            seconds,
            noise[metric],
            work,
            run.batch,
            run.is_closed_loop,
            pools,
            (series, metric),
            keys,
        )
        for metric, seconds in times.items()
        if seconds
    ]
