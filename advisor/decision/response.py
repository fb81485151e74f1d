"""How a sized fleet fares if its engine is faster or slower than estimated."""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from advisor.decision.search import smallest
from advisor.decision.service import Outcomes
from advisor.decision.sizer import Sized, performance_at
from advisor.decision.sizing import INTERVAL_END_Z, MAX_REPLICAS
from advisor.domain.figure import Figure, estimated
from advisor.performance.arrays import Floats
from advisor.performance.serving import INTERVAL_ENDS, Simulator

# Slownesses are in half-widths of the 80% interval. Beyond this, a normal error has under 1% left.
FARTHEST = 2.0
STEP = 1 / 8
# An assumption: a configuration that needs this many times its fleet has failed, and would be replaced.
MOST_GROWTH = 4
# The intervals are checked at 80%, and the simulated tails hardly, so no higher chance is claimed.
HIGHEST_CHANCE = 0.95


@dataclass(frozen=True)
class Response:
    serving: int
    most_serving: int
    breaking_slowness: float  # beyond it, the fleet as sized misses the SLO
    hopeless_slowness: float  # beyond it, so does one request alone
    slownesses: Floats
    log_headrooms: Floats  # the fleet's most load over the peak, at those slownesses
    performance_ends: tuple[float, float]

    def serving_at(self, slowness: Floats) -> NDArray[np.int64]:
        """The replicas that this speed needs, with no margin; 0 where no number is enough."""
        needed = np.ceil(self.serving / np.exp(np.interp(slowness, self.slownesses, self.log_headrooms)))
        holds = slowness <= self.breaking_slowness
        needed = np.where(holds, np.minimum(needed, self.serving), np.maximum(needed, self.serving + 1))
        fails = ~holds & ((slowness > self.hopeless_slowness) | (needed > self.most_serving))
        return np.where(fails, 0, needed).astype(np.int64)

    def performance_at(self, slowness: Floats) -> Floats:
        fast, slow = self.performance_ends
        return np.clip((fast + slow + (slow - fast) * slowness) / 2, 0, 100)


def response_of(sized: Sized, simulator: Simulator, max_load: Figure) -> Response:
    question, serving = sized.question, sized.serving
    fast, slow = (max(load / question.load, 1 / MOST_GROWTH**2) for load in max_load.bounds)
    middle, last_step = sized.headroom, round(FARTHEST / STEP)
    guess = math.log(middle) / max(math.log(middle / slow), 0.01)

    def misses(step: int) -> bool:
        return not simulator.holds_slo(serving, step * STEP)

    first_miss = smallest(misses, 1, last_step, round(guess / STEP))
    breaking = math.inf if first_miss > last_step else (first_miss - 0.5) * STEP
    # Beyond the interval's ends, each step of slowness changes the capacity as the last one did.
    knots = {-FARTHEST: fast**2 / middle, -1: fast, 0: middle, 1: slow, FARTHEST: slow**2 / middle}
    knots |= {breaking: 1} if breaking < FARTHEST else {}
    slownesses = sorted(knots)
    headrooms = [max(knots[each], 1) if each < breaking else min(knots[each], 1) for each in slownesses]
    fast_points, slow_points = (
        performance_at(question, simulator, serving / middle, end) for end in INTERVAL_ENDS
    )
    return Response(
        serving,
        min(question.workload.clients or MAX_REPLICAS, MOST_GROWTH * serving),
        breaking,
        _hopeless_slowness(simulator),
        np.array(slownesses),
        np.minimum.accumulate(np.log(headrooms)),
        (fast_points, slow_points),
    )


def _hopeless_slowness(simulator: Simulator) -> float:
    """A lone request's latencies grow by the same factor with each step of slowness."""
    slo, usual, slow = simulator.workload.slo, simulator.alone(), simulator.alone(1)
    metrics = ((slo.ttft_ms, usual.ttft_ms, slow.ttft_ms), (slo.tpot_ms, usual.tpot_ms, slow.tpot_ms))
    reached = (math.log(limit / now) / math.log(then / now) for limit, now, then in metrics if then > now > 0)
    return min(reached, default=math.inf)


def slo_chance(
    response: Response, simulator: Simulator, outcomes: Outcomes, sources: tuple[str, ...]
) -> Figure:
    """A first token has an error of its own, beyond the engine's speed; the nearer of the two counts."""
    ttft_room = math.log(simulator.workload.slo.ttft_ms / outcomes.estimated.ttft_ms)
    slowness = min(response.breaking_slowness, ttft_room / math.log(simulator.trust.ttft_factor))
    chance = min(NormalDist().cdf(INTERVAL_END_Z * slowness), HIGHEST_CHANCE)
    formula = "that the errors of speed and of TTFT leave this fleet within the SLO at the peak; at most 95%"
    return estimated(5 * round(20 * chance), "%", formula, sources)
