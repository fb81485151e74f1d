"""Refits the estimator, scores it, and adjusts it to the user's runs."""

import json
from collections.abc import Iterator
from functools import cache, lru_cache
from pathlib import Path

from advisor.catalog.files import DATA_DIR, write_whole
from advisor.domain.accuracy import Accuracy, Score
from advisor.domain.base import Record
from advisor.domain.hardware import Device
from advisor.domain.measurement import INDEPENDENT, Measurement
from advisor.evidence import queries
from advisor.evidence.store import Store, store_path
from advisor.performance.calibration import Calibration, calibration_name, shipped_calibration

ACCURACY_NAME = "accuracy.json"
OWN_RUNS_FITTED = 2000  # the newest, on each machine that is asked about


def calibration_for(
    store: Store, machines: tuple[Device, ...], independent_only: bool = False
) -> Calibration:
    """The shipped fit, tightened by the user's imports and probes on these machines."""
    unpriced = tuple(each.model_copy(update={"price_usd": None}) for each in machines)
    return _calibration(store.path, queries.fingerprint(store), unpriced, independent_only)


@lru_cache(maxsize=128)
def _calibration(
    path: Path, _fingerprint: int, machines: tuple[Device, ...], independent_only: bool
) -> Calibration:
    by_name = {name: device for device in machines for name in (device.id, device.evidence_id)}
    own = queries.own_runs(Store(path), list(by_name), OWN_RUNS_FITTED)
    trusted = [row for row in own if row.provenance in INDEPENDENT or not independent_only]
    if not trusted:
        return shipped_calibration(independent_only)
    from advisor.performance.refit import tightened  # SciPy is slow to import
    from advisor.performance.training_runs import training_runs

    return tightened(shipped_calibration(independent_only), training_runs(trusted, by_name))


@cache
def shipped_accuracy() -> Accuracy:
    return Accuracy.model_validate_json((DATA_DIR / ACCURACY_NAME).read_bytes())


def _shipped_rows() -> list[Measurement]:
    return Store(store_path()).select("shipped", [])


def validate() -> Accuracy:
    from advisor.performance.held_out import by_group, folds
    from advisor.performance.refit import problem_of
    from advisor.performance.validation import accuracy

    return accuracy(list(folds(problem_of(_shipped_rows()), by_group)))


def validate_audit() -> dict[str, tuple[Score, ...]]:
    from advisor.decision.audit import trial

    rows = _shipped_rows()
    return {
        "The fit leaves out each run's group": trial.scores(rows, trial.by_group),
        "The fit leaves out each run's whole source": trial.scores(rows, trial.by_source),
    }


def write_fits(folder: Path) -> Iterator[Path]:
    """One to all the shipped evidence, with its accuracy, and one to the independent part."""
    from advisor.performance.held_out import calibrate
    from advisor.performance.validation import accuracy

    rows = _shipped_rows()
    for independent_only in (False, True):
        calibration, by_group = calibrate(
            [row for row in rows if row.provenance in INDEPENDENT or not independent_only]
        )
        yield _write(folder / calibration_name(independent_only), calibration)
        if not independent_only:
            yield _write(folder / ACCURACY_NAME, accuracy(by_group))


def _write(path: Path, record: Record) -> Path:
    """A line per entry, so that a refit reads well as a diff."""
    tables = [
        f'"{name}": {{\n'
        + ",\n".join(
            f"{json.dumps(key)}: {json.dumps(value, separators=(',', ':'))}" for key, value in table.items()
        )
        + "\n}"
        for name, table in record.model_dump().items()
    ]
    write_whole(path, ("{\n" + ",\n".join(tables) + "\n}\n").encode())
    return path
