"""Scores a fit on held-out runs against the targets."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import combinations
from statistics import fmean

from advisor.catalog.frameworks import framework_name
from advisor.catalog.hardware import devices
from advisor.domain.accuracy import Accuracy, Score
from advisor.domain.figure_text import counted, to_digits
from advisor.domain.likeness import ENGINE, differences
from advisor.performance import held_out
from advisor.performance.calibration import measured_factor
from advisor.performance.held_out import Fold, HeldOut, errors_in, group_weights, interval_factors
from advisor.performance.percentile_check import percentile_errors

# The highest mean error aimed at, in percent.
TARGETS = {
    "GPU serving, TPOT": ("gpu_serving", "tpot", 8),
    "GPU serving, TTFT": ("gpu_serving", "ttft", 17),
    "One stream on GPUs, Macs and iGPUs, decoding": ("local_gpu", "tpot", 10),
    "One stream on GPUs, Macs and iGPUs, prefill": ("local_gpu", "ttft", 20),
    "CPUs outside the catalogue, decoding": ("cpu", "tpot", 12),
    "CPUs outside the catalogue, prefill": ("cpu", "ttft", 20),
}
WINNER_TARGET_PERCENT = 95
CLEAR_WIN = 1.1
COVERAGE_TARGET_PERCENT = (72, 90)
POINTS_KEPT = 600


def accuracy(by_group: Sequence[Fold]) -> Accuracy:
    by_fold = [errors_in(fold) for fold in by_group]
    errors = [each for entries in by_fold for each in entries if each.metric != "reply"]
    probed = [each for fold in by_group for each in held_out.errors_after_a_probe(fold)]
    unnamed = [each for fold in by_group for each in held_out.errors_without_names(fold)]
    cases = {case: _of_case(errors, segment, metric) for case, (segment, metric, _) in TARGETS.items()}
    scores = {
        "Mean error": [_mean_error(case, entries, TARGETS[case][2]) for case, entries in cases.items()],
        "The faster of two engines is named rightly": _winners(
            [each for entries in by_fold for each in entries]
        ),
        "Measurements inside the 80% interval": _coverage(by_fold),
        "Mean error of CPUs typed in without their chip's name": [
            _mean_error(case, _of_case(unnamed, segment, metric), highest)
            for case, (segment, metric, highest) in TARGETS.items()
            if segment == "cpu"
        ],
        "Mean error of the simulated P99": _tails(by_group),
        "Mean error after one run of your own": [
            _mean_error(case, _of_case(probed, segment, metric), None)
            for case, (segment, metric, _) in TARGETS.items()
        ],
    }
    return Accuracy(
        scores={heading: tuple(each) for heading, each in scores.items()},
        points={
            case: tuple(map(_point, entries[:: len(entries) // POINTS_KEPT + 1]))
            for case, entries in cases.items()
        },
    )


def _of_case(errors: list[HeldOut], segment: str, metric: str) -> list[HeldOut]:
    def is_of_case(entry: HeldOut) -> bool:
        deployment = entry.run.deployment
        if segment == "local_gpu" and entry.run.batch.sequences > 1:
            return False
        return deployment.segment == segment and (segment != "cpu" or deployment.device.id not in devices())

    return [entry for entry in errors if entry.metric == metric and is_of_case(entry)]


def _point(entry: HeldOut) -> tuple[float, float]:
    measured_ms = 1000 * ((entry.run.ttft_s if entry.metric == "ttft" else entry.run.tpot_s) or 0)
    return to_digits(measured_ms, 3), to_digits(measured_ms * math.exp(entry.log_error), 3)


def _group_mean(entries: Sequence[HeldOut], value: Callable[[HeldOut], float]) -> tuple[float | None, str]:
    weights = group_weights(entries)
    mean = round(100 * fmean(map(value, entries), weights), 1) if entries else None
    return mean, counted(round(sum(weights)), "group")


def _mean_error(case: str, entries: list[HeldOut], highest: float | None) -> Score:
    percent, basis = _group_mean(entries, lambda entry: abs(math.expm1(entry.log_error)))
    return Score(case=case, percent=percent, basis=basis, highest=highest)


def _winners(errors: list[HeldOut]) -> Iterator[Score]:
    """By the whole reply where both latencies were measured. Both runs of a pair are left out together."""
    rivals: dict[Hashable, dict[str, HeldOut]] = defaultdict(dict)
    for entry in errors:
        row = entry.run.measurement
        if entry.metric != "ttft":  # a reply comes after its TPOT, and replaces it
            rivals[entry.run.group, row.source, row.devices, row.concurrency, row.input_tokens][row.id] = (
                entry
            )

    def seconds(entry: HeldOut) -> float:
        return (entry.run.ttft_s or 0) + (entry.run.tpot_s or 0) * int(entry.run.batch.output_tokens)

    right: dict[str, list[bool]] = defaultdict(list)
    for entries in rivals.values():
        for faster, slower in combinations(sorted(entries.values(), key=seconds), 2):
            unlike = {each.condition for each in differences(faster.run.measurement, slower.run.measurement)}
            margin = math.log(seconds(slower) / seconds(faster))
            if "framework" in unlike and unlike <= set(ENGINE) and margin > math.log(CLEAR_WIN):
                for case in (
                    "All pairs",
                    f"Where {framework_name(faster.run.measurement.framework)} is faster",
                ):
                    right[case].append(margin + slower.log_error - faster.log_error > 0)
    for case, outcomes in sorted(right.items()):
        basis = counted(len(outcomes), "pair")
        yield Score(
            case=case, percent=round(100 * fmean(outcomes), 1), basis=basis, lowest=WINNER_TARGET_PERCENT
        )


def _tails(by_group: Sequence[Fold]) -> Iterator[Score]:
    by_fold = [
        percentile_errors(
            list({each.run.measurement.id: each.run for each in fold.left_out if each.run}.values()),
            fold.calibration,
        )
        for fold in by_group
    ]
    for metric, label in (("tpot_ms", "TPOT"), ("ttft_ms", "TTFT")):
        found = [each[metric] for each in by_fold if each[metric].groups]
        weights = [each.groups for each in found]
        cases = {
            f"P99 of {label}": [each.p99_percent or 0 for each in found],
            f"P99 of {label} over its mean": [each.ratio_percent or 0 for each in found],
        }
        for case, percents in cases.items():
            yield Score(
                case=case,
                percent=round(fmean(percents, weights), 1) if found else None,
                basis=counted(sum(weights), "group"),
            )


def _coverage(by_fold: list[list[HeldOut]]) -> Iterator[Score]:
    """Each fold is judged by intervals that were set from the other folds' errors."""
    inside: dict[int, bool] = {}
    by_class: dict[str, list[HeldOut]] = defaultdict(list)
    for entries in by_fold:
        factors = interval_factors([each for others in by_fold if others is not entries for each in others])
        for entry in (each for each in entries if each.metric != "reply"):
            factor = measured_factor(factors, entry.key, entry.stratum)
            inside[id(entry)] = abs(entry.log_error) <= math.log(factor)
            by_class[entry.stratum].append(entry)
    lowest, highest = COVERAGE_TARGET_PERCENT
    for name, entries in sorted(by_class.items()):
        if sum(group_weights(entries)) < held_out.MIN_GROUPS - 0.5:
            continue  # a share of so few says nothing
        percent, basis = _group_mean(entries, lambda entry: inside[id(entry)])
        yield Score(case=name, percent=percent, basis=basis, lowest=lowest, highest=highest)
