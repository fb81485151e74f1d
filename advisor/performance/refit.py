"""Makes a calibration from runs: whole, or by adjusting the shipped one to the user's own."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from advisor.domain.figure import Provenance
from advisor.domain.measurement import PROBE_HARNESS, Measurement
from advisor.performance.arrays import Floats
from advisor.performance.calibration import Calibration, Phase, probe_key
from advisor.performance.fitting import Mask, Problem
from advisor.performance.kernel_timings import kernel_observations
from advisor.performance.observations import Observation, log_error, run_observations
from advisor.performance.pools import OWN_LEVELS, own_pools
from advisor.performance.training_runs import TrainingRun, training_runs

PROBES_HELD = 0.9


def problem_of(measurements: Sequence[Measurement]) -> Problem:
    """The kernel timings are a vendor's, so they come in only with vendors' runs."""
    has_vendors = any(row.provenance == Provenance.VENDOR_CLAIM for row in measurements)
    return Problem(
        run_observations(training_runs(measurements)) + (kernel_observations() if has_vendors else [])
    )


def fitted(problem: Problem, used: Mask | None = None) -> Calibration:
    """Without interval factors, which take held-out runs."""
    used = np.ones(len(problem.observations), dtype=bool) if used is None else used
    return calibration_of(problem, problem.solve(used), used).model_copy(update={"inputs": problem.inputs()})


def calibration_of(problem: Problem, offsets: Floats, used: Mask) -> Calibration:
    kept = [each for each, is_used in zip(problem.observations, used, strict=True) if is_used]
    runs = [each.run.measurement for each in kept if each.run and each.run.measurement.framework_version]
    versions = {(row.framework, str(row.framework_version), row.is_old) for row in runs}
    dated: dict[str, list[str]] = defaultdict(list)
    for framework, version, is_old in sorted(versions):
        if is_old and (framework, version, False) not in versions:
            dated[framework].append(version)
    return Calibration(
        offsets=problem.offsets_by_pool(offsets),
        evidence=_evidence((each, each.keys) for each in kept),
        factors={},
        inputs={},
        dated_versions={framework: tuple(names) for framework, names in dated.items()},
    )


def phases(observation: Observation) -> list[Phase]:
    found: list[Phase] = [] if observation.metric == "tpot" else ["prefill"]
    if observation.metric != "ttft":
        found += ["decode", "batch"] if observation.batch.sequences > 1 else ["decode"]
    return found


def _evidence(keyed: Iterable[tuple[Observation, Iterable[str]]]) -> dict[str, tuple[str, ...]]:
    sources: dict[str, set[str]] = defaultdict(set)
    for observation, keys in keyed:
        for key in keys:
            for phase in phases(observation):
                sources[f"{phase} {key}"].add(observation.source)
    return {key: tuple(sorted(ids)) for key, ids in sorted(sources.items())}


def tightened(calibration: Calibration, runs: Sequence[TrainingRun]) -> Calibration:
    """Only offsets of the measured engine on the measured device move, so this takes a moment."""
    observations = run_observations(runs)
    if not observations:
        return calibration
    packagings: dict[str, set[str]] = defaultdict(set)
    for run in runs:
        if run.measurement.provenance == Provenance.LOCAL_PROBE:
            packagings[own_pools(run.deployment)["own_model"]].add(run.deployment.framework.id)
    own, keyed, start = [], [], []
    for each in observations:
        if each.run is None:
            continue
        deployment, pools = each.run.deployment, own_pools(each.run.deployment)
        keys = [*each.keys, pools["own_device"]]
        # Someone else's run has a set-up of its own. The user's set-up is the very thing to estimate.
        if each.run.measurement.provenance != Provenance.LOCAL_PROBE:
            pools["series"] = f"series: {each.series}"
        else:
            keys.append(probe_key(deployment))
            if len(packagings[pools["own_model"]]) > 1:
                pools["own_packaging"] = probe_key(deployment)
        own.append(each._replace(pools=pools))
        keyed.append((each, keys))
        start.append(calibration.coefficients(deployment))
    problem = Problem(own, (*OWN_LEVELS, "own_packaging", "series"), start)
    # However far off a user's run is, it is not an outlier: it is what they measured.
    offsets = problem.offsets_by_pool(problem.solve(np.ones(len(own), dtype=bool), is_robust=False))
    evidence = {key: (*calibration.evidence.get(key, ()), *ids) for key, ids in _evidence(keyed).items()}
    changes = {"offsets": calibration.offsets | offsets, "evidence": calibration.evidence | evidence}
    moved = calibration.model_copy(update=changes | {"probed_threads": _probed_threads(runs)})
    return moved.model_copy(update={"factors": calibration.factors | _misses(moved, own)})


def _probed_threads(runs: Sequence[TrainingRun]) -> dict[str, int]:
    """Those of the quickest probe, for each engine and CPU."""
    probed = [
        run
        for run in runs
        if run.measurement.harness == PROBE_HARNESS and run.deployment.device.platform.kind == "cpu"
    ]
    return {
        own_pools(run.deployment)["own_device"]: run.deployment.threads or 0
        for run in sorted(probed, key=lambda run: run.tpot_s or math.inf, reverse=True)
    }


def _misses(calibration: Calibration, observations: list[Observation]) -> dict[str, float]:
    """Where probes conflict with each other or with the physics, the interval must still hold them."""
    sizes: dict[str, list[float]] = defaultdict(list)
    for each in observations:
        if each.run and each.run.measurement.provenance == Provenance.LOCAL_PROBE:
            size = abs(log_error(each, calibration.coefficients(each.run.deployment)))
            for metric in ("ttft", "tpot") if each.metric == "e2e" else (each.metric,):
                sizes[f"{each.pools['own_model']} {metric}"].append(size)
    factors = {
        key: math.exp(np.quantile(found, PROBES_HELD, method="higher")) for key, found in sizes.items()
    }
    for key, factor in list(factors.items()):
        reply = f"{key.rpartition(' ')[0]} reply"
        factors[reply] = max(factors.get(reply, 1), factor if key.endswith("tpot") else math.sqrt(factor))
    return factors
