"""How fast a replica's steps are, whatever its traffic. Kept, since a changed workload asks for it again."""

from functools import cache, cached_property, lru_cache

import numpy as np

from advisor.performance.arrays import Floats
from advisor.performance.calibration import Calibration, Trust
from advisor.performance.deployment import Deployment
from advisor.performance.step_time import Coefficients, weights_s, weights_with_prompt_s
from advisor.performance.work import StepWork, step_work

# A step's time is smooth in its tokens, so it is worked out at this many sizes and interpolated.
STEP_SIZES = 400
PACES_KEPT = 2048  # a search of the catalogue meets about 600 for each model, of up to 15 kB


@cache
def _step_sizes(most_tokens: int) -> tuple[Floats, Floats]:
    """Every size, and those that are worked out."""
    knots = np.unique(np.rint(np.geomspace(1, most_tokens, STEP_SIZES)))
    return np.arange(most_tokens + 1.0), knots


class Pace:
    """The tables of times are indexed by the tokens in a step."""

    def __init__(self, deployment: Deployment, calibration: Calibration) -> None:
        self.deployment, self.calibration = deployment, calibration
        self._trusts: dict[bool, Trust] = {}

    def trust(self, is_batched: bool) -> Trust:
        if is_batched not in self._trusts:
            self._trusts[is_batched] = self.calibration.trust(self.deployment, is_batched)
        return self._trusts[is_batched]

    @cached_property
    def fit(self) -> Coefficients:
        return self.calibration.coefficients(self.deployment)

    @cached_property
    def work(self) -> StepWork:
        return step_work(self.deployment)

    @cached_property
    def decode_step_s(self) -> Floats:
        step_s: Floats = weights_s(self.work, self.fit, np.arange(self.deployment.max_sequences + 1.0))
        return step_s

    def prompt_step_s(self) -> Floats:
        """Made afresh, as it is too large to keep."""
        return np.interp(*_step_sizes(self.deployment.chunk_tokens), self._prompt_knots_s)

    @cached_property
    def _prompt_knots_s(self) -> Floats:
        step_s: Floats = weights_with_prompt_s(
            self.work, self.fit, _step_sizes(self.deployment.chunk_tokens)[1]
        )
        return step_s

    @cached_property
    def least_slowdowns(self) -> tuple[float, float]:
        """Of decode steps and of steps with a prompt: these bring them to the device's peak."""
        work = self.work
        read_s = work.dense_read_s + work.expert_read_s * work.expert_share
        compute_s = (work.dense_s_per_token + work.expert_s_per_token) * self.deployment.chunk_tokens
        return float(read_s / self.decode_step_s[1]), float(compute_s / self._prompt_knots_s[-1])


pace_of = lru_cache(PACES_KEPT)(Pace)
