"""Estimates of runs that were left out of the fit whole, and the intervals that follow from their errors."""

import math
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple, get_args

import numpy as np

from advisor.catalog.hardware import USUAL_MAKERS
from advisor.domain.figure import Provenance
from advisor.domain.measurement import Measurement, Nearness
from advisor.performance.calibration import NEARNESS, Calibration, evidence_keys, stratum_of
from advisor.performance.deployment import Segment
from advisor.performance.fitting import Problem
from advisor.performance.observations import Observation, log_error
from advisor.performance.pools import chip_of, own_pools
from advisor.performance.refit import calibration_of, fitted, problem_of, tightened
from advisor.performance.training_runs import TrainingRun

FOLDS = 10
INTERVAL_SHARE = 0.8
# An assumption: with no run to go by, an interval is at least this factor either way.
UNMEASURED_MIN_FACTOR = 1.6
MIN_GROUPS = 4
# A stratum's own errors are pooled with those of its whole segment, counted as this many groups.
SEGMENT_GROUPS = 6

Split = Callable[[TrainingRun], Hashable]


def by_group(run: TrainingRun) -> Hashable:
    return run.group


def by_device(run: TrainingRun) -> Hashable:
    return chip_of(run.deployment.device) if run.deployment.device.family else run.measurement.hardware


def by_engine_and_class(run: TrainingRun) -> Hashable:
    return evidence_keys(run.deployment).engine_class


class HeldOut(NamedTuple):
    run: TrainingRun
    metric: str  # "ttft", "tpot" or "reply"
    nearness: Nearness
    log_error: float

    @property
    def key(self) -> str:
        return f"{self.run.deployment.segment} {self.metric} {self.nearness}"

    @property
    def stratum(self) -> str:
        return stratum_of(self.run.deployment)


class Fold(NamedTuple):
    calibration: Calibration
    left_out: list[Observation]


def folds(problem: Problem, split: Split) -> Iterator[Fold]:
    names = [repr(split(each.run)) if each.run else None for each in problem.observations]
    shuffled = sorted(set(filter(None, names)), key=lambda name: zlib.crc32(name.encode()))
    numbers = {name: place % FOLDS for place, name in enumerate(shuffled)}
    fold_of = np.array([numbers.get(name or "", -1) for name in names])
    for number in range(FOLDS):
        used = fold_of != number
        left_out = [each for each, is_used in zip(problem.observations, used, strict=True) if not is_used]
        # An outdated server says nothing of today's error. Local engines have few other runs.
        judged = [each for each in left_out if each.run and not each.run.deployment.is_outdated_server]
        yield Fold(calibration_of(problem, problem.solve(used), used), judged)


def errors_in(fold: Fold) -> list[HeldOut]:
    by_run: dict[str, tuple[TrainingRun, dict[str, float]]] = {}
    for each in fold.left_out:
        if each.run and each.metric != "e2e":
            error = log_error(each, fold.calibration.coefficients(each.run.deployment))
            by_run.setdefault(each.run.measurement.id, (each.run, {}))[1][each.metric] = error
    held_out = []
    for run, errors in by_run.values():
        decoding, prompts = fold.calibration.nearness(run.deployment, run.batch.sequences > 1)
        if run.ttft_s and run.tpot_s:
            # Clients in waves shift time from TPOT to TTFT; the whole reply shows the engine's speed.
            parts_s = np.array([run.ttft_s, run.tpot_s * run.batch.output_tokens])
            errors["reply"] = math.log(parts_s @ np.exp([errors["ttft"], errors["tpot"]]) / parts_s.sum())
        held_out += [
            HeldOut(run, metric, prompts if metric == "ttft" else decoding, error)
            for metric, error in errors.items()
        ]
    return held_out


def errors_without_names(fold: Fold) -> list[HeldOut]:
    """Of the rented CPUs, as if typed in with neither chip nor maker."""
    unnamed = []
    for each in fold.left_out:
        if each.run and (device := each.run.deployment.device).family:
            maker = USUAL_MAKERS.get(device.platform.id, device.platform.vendor)
            deployment = replace(
                each.run.deployment, device=device.model_copy(update={"name": "", "vendor": maker})
            )
            unnamed.append(each._replace(run=each.run._replace(deployment=deployment)))
    return errors_in(Fold(fold.calibration, unnamed))


def errors_after_a_probe(fold: Fold) -> list[HeldOut]:
    """One run of each left-out series plays the user's probe, and the rest of it is estimated."""
    # A user has one set-up, so each engine on a device is played by one source.
    sources = {
        own_pools(each.run.deployment)["own_device"]: each.source for each in fold.left_out if each.run
    }
    series: dict[Hashable, list[TrainingRun]] = defaultdict(list)
    played = []
    for each in fold.left_out:
        if each.run and sources[(pools := own_pools(each.run.deployment))["own_device"]] == each.source:
            series[pools["own_model"], each.metric].append(each.run)
            played.append(each)
    probes = {
        runs[len(runs) // 2].measurement.id: runs[len(runs) // 2] for runs in series.values() if len(runs) > 1
    }
    as_own = {"provenance": Provenance.LOCAL_PROBE}
    calibration = tightened(
        fold.calibration,
        [run._replace(measurement=run.measurement.model_copy(update=as_own)) for run in probes.values()],
    )
    rest = [each for each in played if each.run and each.run.measurement.id not in probes]
    return [each for each in errors_in(Fold(calibration, rest)) if each.nearness == "own"]


def group_weights(entries: Sequence[HeldOut]) -> list[float]:
    """Every group counts the same, however many runs it has."""
    sizes = Counter(entry.run.group for entry in entries)
    return [1 / sizes[entry.run.group] for entry in entries]


def interval_factors(held_out: Sequence[HeldOut]) -> dict[str, float]:
    by_key: dict[str, list[HeldOut]] = defaultdict(list)
    for entry in held_out:
        by_key[entry.key].append(entry)
    factors: dict[str, float] = {}
    for segment in get_args(Segment):
        strata = sorted({entry.stratum for entry in held_out if entry.key.startswith(segment)})
        for metric in ("tpot", "ttft", "reply") if segment == "gpu_serving" else ("tpot", "ttft"):
            keys = [f"{segment} {metric} {nearness}" for nearness in NEARNESS]
            for name in ("", *strata):
                ordered = _in_order([_factor(by_key[key], name) for key in keys])
                factors |= {
                    f"{key} {name}".strip(): factor for key, factor in zip(keys, ordered, strict=True)
                }
    return factors


def _factor(entries: list[HeldOut], stratum: str) -> float | None:
    weights = np.array(group_weights(entries))
    if weights.sum() < MIN_GROUPS - 0.5:
        return None  # too few groups prove nothing
    is_own = np.array([entry.stratum == stratum for entry in entries])
    pooled = weights * (is_own + SEGMENT_GROUPS / weights.sum())
    sizes = np.abs([entry.log_error for entry in entries])
    return round(math.exp(np.quantile(sizes, INTERVAL_SHARE, weights=pooled, method="inverted_cdf")), 2)


def _in_order(factors: list[float | None]) -> list[float]:
    """Farther from the published evidence is never surer. An unknown factor takes the next one's."""
    own, on_device, on_class, unmeasured = factors
    unmeasured = max(unmeasured or 1, on_class or 1, on_device or 1, UNMEASURED_MIN_FACTOR)
    on_class = max(on_class or unmeasured, on_device or 1)
    on_device = on_device or on_class
    return [own or on_device, on_device, on_class, unmeasured]


def calibrate(measurements: Sequence[Measurement]) -> tuple[Calibration, list[Fold]]:
    """With its folds by group, on which it is scored."""
    problem = problem_of(measurements)
    scored = list(folds(problem, by_group))
    farther = (fold for split in (by_device, by_engine_and_class) for fold in folds(problem, split))
    errors = [each for fold in (*scored, *farther) for each in errors_in(fold)]
    for variant in (errors_after_a_probe, errors_without_names):
        errors += [each for fold in scored for each in variant(fold)]
    return fitted(problem).model_copy(update={"factors": interval_factors(errors)}), scored
