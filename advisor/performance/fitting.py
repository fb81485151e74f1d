"""Fits coefficient offsets to observations, with partial pooling: a pool with few stays near its parents."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, aslinearoperator, cg

from advisor.performance.arrays import Floats
from advisor.performance.closed_form import Batch
from advisor.performance.observations import METRICS, Observation, log_seconds
from advisor.performance.pools import LEVELS, NAMES, PECULIAR
from advisor.performance.step_time import Coefficients
from advisor.performance.work import StepWork

Mask = NDArray[np.bool_]

RUNS_PER_SERIES = 8  # a long series counts as this many runs, since its errors are shared
ROBUST_DEGREES = 4
ITERATIONS = 18
MAX_STEP = 0.5
STEP_SHARE = 0.7
NEGLIGIBLE = 0.003
DAMPING = 1.5
STEP_TOLERANCE = 0.02


class Problem:
    """Observations as arrays. `start` gives each one's coefficients before the offsets of `levels`."""

    def __init__(
        self,
        observations: Sequence[Observation],
        levels: Collection[str] = LEVELS,
        start: Sequence[Coefficients] = (Coefficients(),),
    ) -> None:
        self.observations = observations
        self.start: Floats = np.array(start).T
        self.metrics = np.array([METRICS.index(each.metric) for each in observations])
        self.log_measured = np.log([each.seconds for each in observations])
        self.noise = np.array([each.noise for each in observations])
        sizes = Counter(each.series for each in observations)
        self.weights = np.array([min(1, RUNS_PER_SERIES / sizes[each.series]) for each in observations])
        work = np.array([each.work for each in observations]).T
        batch = np.array([each.batch for each in observations]).T
        is_served = np.array([each.is_closed_loop for each in observations])
        self._loads = [
            (is_closed_loop, rows, StepWork(*work[:, rows].copy()), Batch(*batch[:, rows].copy()))
            for is_closed_loop, rows in ((True, is_served), (False, ~is_served))
        ]
        self._index_offsets(levels)

    def _index_offsets(self, levels: Collection[str]) -> None:
        """Rows in the same pools share their offsets: a cell. `design` maps offsets to cells."""
        cells: dict[tuple[tuple[str, str], ...], int] = {}
        self.cells = np.array(
            [cells.setdefault(tuple(each.pools.items()), len(cells)) for each in self.observations]
        )
        columns: dict[tuple[str, str, float, tuple[str, ...]], int] = {}
        entries = [
            (
                cell * len(NAMES) + NAMES.index(name),
                columns.setdefault((level, pool, scale, names), len(columns)),
            )
            for pools, cell in cells.items()
            for level, pool in pools
            if level in levels
            for scale, names in LEVELS[level]
            for name in names
        ]
        self.columns = list(columns)
        self.scales = np.array([scale for _, _, scale, _ in columns])
        shape = (len(cells) * len(NAMES), len(columns))
        self.design = sparse.csr_array((np.ones(len(entries)), tuple(np.array(entries).T)), shape=shape)

    def _linearised(self, offsets: Floats) -> tuple[Floats, Floats]:
        """Each row's error, and its slopes by its coefficients, all in logarithms."""
        nudge = 1e-5
        values = self.start * np.exp(self.design @ offsets).reshape(-1, len(NAMES))[self.cells].T
        predicted = np.empty((1 + len(NAMES), len(self.cells)))
        for is_closed_loop, rows, work, batch in self._loads:
            own, metrics = list(np.ascontiguousarray(values[:, rows])), self.metrics[rows]
            for case in range(len(predicted)):
                nudged = (value * (1 + nudge) if at == case - 1 else value for at, value in enumerate(own))
                predicted[case, rows] = log_seconds(
                    work, Coefficients(*nudged), batch, is_closed_loop, metrics
                )
        return predicted[0] - self.log_measured, (predicted[1:] - predicted[0]).T / nudge

    def _jacobian(self, slopes: Floats) -> LinearOperator:
        """By offsets in units of their scales, in which conjugate gradients converge quickly."""
        rows, names = np.nonzero(slopes)
        positions = (rows, self.cells[rows] * len(NAMES) + names)
        by_cell = sparse.csr_array((slopes[rows, names], positions), (len(slopes), self.design.shape[0]))
        live = np.unique(positions[1])
        return aslinearoperator(by_cell[:, live]) @ aslinearoperator(
            self.design[live] @ sparse.diags_array(self.scales)
        )

    def _precision(self, errors: Floats, tolerance: float) -> Floats:
        """Under a Student-t loss, so that a mislabelled run pulls little."""
        robust = 1 / (1 + (errors / (tolerance * self.noise)) ** 2 / ROBUST_DEGREES)
        return np.asarray(self.weights * robust / self.noise**2)

    def solve(self, used: Mask, is_robust: bool = True) -> Floats:
        """Damped Gauss-Newton."""
        offsets = np.zeros(len(self.columns))
        for iteration in range(ITERATIONS):
            errors, slopes = self._linearised(offsets)
            # Early on everything is far off, and must not be taken for an outlier.
            root = np.sqrt(used * self._precision(errors * is_robust, max(1, 8 / (1 + iteration))))
            jacobian = self._jacobian(slopes * root[:, None])
            identity = aslinearoperator(sparse.eye_array(len(offsets)))
            slope = jacobian.T @ (root * errors) + offsets / self.scales
            step = self.scales * cg(jacobian.T @ jacobian + DAMPING * identity, slope, rtol=STEP_TOLERANCE)[0]
            offsets = offsets - np.clip(step, -MAX_STEP, MAX_STEP) * STEP_SHARE
        return offsets

    def inputs(self) -> dict[str, float]:
        """They change with any run, any term of a step's time, and any pool or its scale."""
        errors, slopes = self._linearised(np.zeros(len(self.columns)))
        sums = {
            "errors": errors,
            "slopes": slopes,
            "weights": self.weights / self.noise,
            "offsets": self.design @ self.scales,
        }
        return {name: float(np.abs(values).sum()) for name, values in sums.items()}

    def offsets_by_pool(self, offsets: Floats) -> dict[str, dict[str, float]]:
        by_pool: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
        for (level, pool, _, names), offset in zip(self.columns, offsets.tolist(), strict=True):
            for name in names if level not in PECULIAR else ():
                by_pool[pool][name] += offset
        kept = {
            pool: {name: round(offset, 3) for name, offset in by_name.items() if abs(offset) > NEGLIGIBLE}
            for pool, by_name in sorted(by_pool.items())
        }
        return {pool: by_name for pool, by_name in kept.items() if by_name}
