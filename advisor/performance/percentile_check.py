"""Sets simulated P99 latencies against measured ones, with each benchmark run as its harness ran it."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from advisor.catalog.assumptions import length_spread
from advisor.domain.measurement import Measurement
from advisor.performance.arrays import Floats, Ints
from advisor.performance.calibration import Calibration
from advisor.performance.lane import Lane
from advisor.performance.pace import Pace
from advisor.performance.scheduler import Feed, Limits, run_schedule
from advisor.performance.traffic import Mix
from advisor.performance.training_runs import TrainingRun
from advisor.performance.trials import latencies_ms

METRICS = ("ttft_ms", "tpot_ms")
USUAL_REQUESTS_PER_CLIENT = 10  # InferenceX's, whose rows do not state a count
# Lengths are uniform between this share of a bound and the bound. Other harnesses fix them.
SHORTEST_SHARES = {"inferencex": 0.8, "sglang-bench-serving": 0.0}
# A short run's P99 depends on the lengths drawn, which are not published, so draws are averaged.
DRAWS = 5


class PercentileError(NamedTuple):
    """Mean absolute percentages, with every model and device counting the same; None without a run."""

    p99_percent: float | None
    ratio_percent: float | None  # of the P99 over the mean, or over the median where a run gives that
    groups: int


def percentile_errors(runs: list[TrainingRun], calibration: Calibration) -> dict[str, PercentileError]:
    """By "ttft_ms" and "tpot_ms". The ratio shows the simulation's own error, apart from the fit's."""
    errors: dict[str, dict[tuple[str, str], list[Floats]]] = {metric: defaultdict(list) for metric in METRICS}
    for run in filter(_is_comparable, runs):
        for metric, (p99_ms, centre_ms) in zip(METRICS, simulated_ms(run, calibration), strict=True):
            measured_p99_ms, measured_centre_ms = map(run.measurement.value, (f"p99_{metric}", metric))
            if measured_p99_ms and measured_centre_ms:
                over_measured = p99_ms / measured_p99_ms * np.array([1, measured_centre_ms / centre_ms])
                errors[metric][run.group].append(over_measured)
    return {metric: _by_group(list(groups.values())) for metric, groups in errors.items()}


def _by_group(groups: list[list[Floats]]) -> PercentileError:
    if not groups:
        return PercentileError(None, None, 0)
    p99, ratio = 100 * np.mean([abs(np.array(group) - 1).mean(axis=0) for group in groups], axis=0)
    return PercentileError(float(p99), float(ratio), len(groups))


def _is_comparable(run: TrainingRun) -> bool:
    row = run.measurement
    has_lengths = bool(row.input_tokens) and (row.output_tokens or 0) > 1 and not row.cached_tokens
    return row.mode == "closed_loop" and has_lengths and bool(row.p99_ttft_ms or row.p99_tpot_ms)


def simulated_ms(run: TrainingRun, calibration: Calibration) -> Floats:
    """A row for TTFT and one for TPOT: the P99, and the run's own statistic. All clients start at once."""
    row, lanes = run.measurement, run.deployment.lanes
    concurrency, random = row.concurrency or 1, np.random.default_rng(0)
    clients = max(1, round(concurrency / lanes))
    count = max(
        clients, round(clients * (row.requests or USUAL_REQUESTS_PER_CLIENT * concurrency) / concurrency)
    )
    spread, total = length_spread(None), count * DRAWS
    inputs = _lengths(row, row.input_tokens or 1, spread.input, total, random)
    outputs = np.maximum(_lengths(row, row.output_tokens or 1, spread.output, total, random), 2)
    lane = Lane(Pace(run.deployment, calibration), Mix(inputs, outputs, int((inputs + outputs).max())))
    centre, found = np.median if row.statistic == "median" else np.mean, []
    for rows in np.arange(total).reshape(DRAWS, count):
        _, times = run_schedule(
            lane.requests, lane.engine, Feed(rows, np.zeros(count), 0.0, clients), Limits()
        )
        # The harnesses interpolate their percentiles, as NumPy does.
        found.append(
            [(np.percentile(each, 99), centre(each)) for each in latencies_ms(times, outputs[rows])[:2]]
        )
    means: Floats = np.mean(found, axis=0)
    return means


def _lengths(
    row: Measurement, mean_tokens: int, spread: tuple[float, ...], count: int, random: np.random.Generator
) -> Ints:
    if row.dataset:  # real conversations, whose spread is taken to be the default one
        shares = random.choice(spread, count)
    else:
        shares = random.uniform(SHORTEST_SHARES.get(row.harness or "", 1), 1, count)
    lengths: Ints = np.maximum(np.rint(mean_tokens * shares / shares.mean()), 1).astype(np.int64)
    return lengths
