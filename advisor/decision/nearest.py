"""The published runs that are most like an option."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from advisor.catalog.frameworks import frameworks
from advisor.catalog.models.catalogue import catalogue_model
from advisor.domain.measurement import Measurement
from advisor.domain.model import Model
from advisor.performance.arrays import Floats

RUNS_KEPT = 2
LIKE_FACTOR = 1.5


class Target(NamedTuple):
    """What is None may be anything."""

    model: Model | None
    precisions: tuple[str, ...]
    devices: int | None
    concurrency: float | None
    input_tokens: int | None
    output_tokens: int | None


# Of parameters, active parameters, devices, concurrency, and the lengths of input and output.
SIZE_WEIGHTS = (2, 2, 1, 0.5, 0.5, 0.2)


def _sizes(run: Measurement) -> tuple[float | None, ...]:
    listed = catalogue_model(run.model)
    counts = (listed.parameters, listed.active_parameters) if listed else (run.dense_parameters,) * 2
    return *counts, run.devices, run.concurrency, run.input_tokens, run.output_tokens


class Columns:
    """The conditions of many runs, so that their distances from a target come at once."""

    def __init__(self, runs: Sequence[Measurement]) -> None:
        sizes = np.array(list(map(_sizes, runs)), dtype=np.float64).reshape(len(runs), len(SIZE_WEIGHTS))
        self.sizes = np.where(sizes > 0, sizes, np.nan).T
        self._precisions = np.array([run.precision for run in runs], dtype=object)
        self._doubts = np.array([2 * run.is_old + 3 * bool(run.flag) for run in runs], dtype=np.float64)

    def distances(self, target: Target) -> Floats:
        """A size that a run does not state counts as a factor of e."""
        model, gaps = target.model, np.zeros_like(self._doubts)
        wanted = (model and model.parameters, model and model.active_parameters, *target[2:])
        for have, want, weight in zip(self.sizes, wanted, SIZE_WEIGHTS, strict=True):
            if want:
                gaps += weight * np.nan_to_num(np.abs(np.log(have / want)), nan=1)
        return gaps + ~np.isin(self._precisions, target.precisions) + self._doubts


class EngineRuns:
    """One engine's runs on one device. They are kept as text, a tenth of their size as records."""

    def __init__(self, runs: Sequence[Measurement]) -> None:
        plain = [run for run in runs if not (run.speculative or run.disaggregated)]
        self._columns = Columns(plain)
        self._tpot_ms = np.array([run.tpot_ms or np.nan for run in plain])
        self._texts = [run.model_dump_json(exclude_none=True) for run in plain]

    def nearest(self, target: Target) -> tuple[Measurement, ...]:
        in_order = np.lexsort((self._tpot_ms, self._columns.distances(target)))
        return self._runs(in_order[~np.isnan(self._tpot_ms[in_order])][:RUNS_KEPT])

    def of_like_sizes(self, model: Model, input_tokens: int, output_tokens: int) -> tuple[Measurement, ...]:
        """With both lengths near those, and a model that is not known to be of another size."""
        ratios = self._columns.sizes[[0, -2, -1]] / [[model.parameters], [input_tokens], [output_tokens]]
        ratios[0] = np.nan_to_num(ratios[0], nan=1)
        is_like = (ratios >= 1 / LIKE_FACTOR) & (ratios <= LIKE_FACTOR)
        return self._runs(np.flatnonzero(is_like.all(axis=0)))

    def _runs(self, rows: Iterable[int]) -> tuple[Measurement, ...]:
        return tuple(Measurement.model_validate_json(self._texts[row]) for row in rows)


RunsOf = Callable[[str, str], EngineRuns]  # by engine, and the evidence's id for a device


def frameworks_of(engine: str) -> list[str]:
    return [key for key, framework in frameworks().items() if framework.engine == engine]
