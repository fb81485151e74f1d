"""Puts the audit itself on trial: real runs should pass, and the same runs exaggerated should be caught."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator

import numpy as np

from advisor.catalog.hardware import measured_device
from advisor.decision.audit.grounds import Grounds
from advisor.decision.audit.published import audit_run
from advisor.decision.support import Support
from advisor.domain.accuracy import Score
from advisor.domain.claim import CAUGHT, PASSED, Verdict
from advisor.domain.figure_text import counted
from advisor.domain.measurement import INDEPENDENT, Measurement
from advisor.performance.calibration import Calibration, shipped_calibration
from advisor.performance.held_out import FOLDS
from advisor.performance.refit import fitted, problem_of
from advisor.performance.training_runs import group_of

EXAGGERATION = 3
PASSED_PERCENT, CAUGHT_PERCENT = 90, 95


def by_source(run: Measurement) -> str:
    return run.source


def by_group(run: Measurement) -> str:
    """A tenth of the groups, as in the estimator's own validation."""
    return str(zlib.crc32(repr(group_of(run, measured_device(run.hardware))).encode()) % FOLDS)


def scores(
    measurements: list[Measurement], left_out_of_fit: Callable[[Measurement], str]
) -> tuple[Score, ...]:
    """No run is held against a run of its own source. Only a complete one can pass or be caught."""
    sound = [run for run in measurements if not run.flag]
    real: Counter[Verdict] = Counter()
    caught = 0
    for run, grounds in _grounds_for_each(sound, left_out_of_fit):
        real[verdict := audit_run(run, grounds).verdict] += 1
        caught += verdict != "unverifiable" and audit_run(run, grounds, EXAGGERATION).verdict in CAUGHT
    complete = len(sound) - real["unverifiable"]

    def score(case: str, count: int, runs: int, **target: float) -> Score:
        return Score(case=case, percent=round(100 * count / runs, 2), basis=counted(runs, "run"), **target)

    return (
        score("Real runs that are unverifiable", real["unverifiable"], len(sound)),
        score("Real runs called impossible", real["impossible"], len(sound), highest=0),
        score("Real runs that pass", sum(real[name] for name in PASSED), complete, lowest=PASSED_PERCENT),
        score("Threefold exaggerations caught", caught, complete, lowest=CAUGHT_PERCENT),
    )


def _grounds_for_each(
    sound: list[Measurement], left_out_of_fit: Callable[[Measurement], str]
) -> Iterator[tuple[Measurement, Grounds]]:
    problem, shipped = problem_of(sound), shipped_calibration()
    support = Support({(run.framework, run.hardware, run.precision) for run in sound if run.precision})
    parts: dict[str, dict[str, list[Measurement]]] = defaultdict(lambda: defaultdict(list))
    for run in sound:
        parts[left_out_of_fit(run)][run.source].append(run)
    part_of = np.array([each.run and left_out_of_fit(each.run.measurement) for each in problem.observations])
    for part, sources in parts.items():
        used = part_of != part
        refit = (
            shipped if used.all() else fitted(problem, used).model_copy(update={"factors": shipped.factors})
        )
        for source, runs in sources.items():
            others = [run for run in sound if run.source != source and run.provenance in INDEPENDENT]
            grounds = _grounds(others, refit, support)
            yield from ((run, grounds) for run in runs)


def _grounds(runs: list[Measurement], calibration: Calibration, support: Support) -> Grounds:
    return Grounds(
        runs_on=lambda machines: [run for run in runs if run.hardware in machines],
        pairs=lambda _: [],  # a single run makes no claim of a ratio
        model_names=[],
        calibration_on=lambda _: calibration,
        support=support,
    )
