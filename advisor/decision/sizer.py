"""Sizes each pair of framework and hardware once. A changed price or weight simulates nothing again."""

import math
import os
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, TypeVar

from advisor.decision.candidates import candidates
from advisor.decision.misses import explain_miss
from advisor.decision.question import Question, Site
from advisor.decision.scores import performance_points, yardstick_usd
from advisor.decision.sizing import Fleet, Margin, best_fleet, load_headroom, most_load_scale, sizing_slowness
from advisor.domain.framework import Framework
from advisor.domain.progress import report_progress
from advisor.domain.recommendation import Rejection
from advisor.performance.deployment import Deployment
from advisor.performance.serving import SharedTrials, Simulator

MAX_THREADS = 4  # only the scheduler runs outside the interpreter's lock
Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class Sized:
    """A pair's best configuration. It keeps no simulator, whose arrays would fill the memory."""

    question: Question
    site: Site  # without prices
    deployment: Deployment
    serving: int
    margin: Margin
    headroom: float  # the most load within the SLO at the estimated speed, over the peak
    in_flight: float  # requests on a replica, at the peak
    requests_per_s: float  # at the peak
    performance_points: float
    yardstick_usd: float
    _narrower: dict[int, "Sized | None"] = field(default_factory=dict)

    def within(self, most_devices: int) -> "Sized | None":
        """The pair's best configuration with replicas of at most that size."""
        if most_devices not in self._narrower:
            question, found = self.question, candidates(self.question, self.deployment.framework, self.site)
            layouts = [] if isinstance(found, Rejection) else found
            simulators = [question.simulator(each) for each in layouts if each.devices <= most_devices]
            fleet = best_fleet(question, simulators, self.site.stock)
            # One that has less of a margin is no like offer.
            is_alike = fleet and (fleet.margin.slowness or fleet.margin == self.margin)
            self._narrower[most_devices] = _sized(question, self.site, fleet) if fleet and is_alike else None
        return self._narrower[most_devices]

    @cached_property
    def sized_headroom(self) -> float:
        """The same with its margin. Only growth and the first option need it."""
        simulator, margin = self.question.simulator(self.deployment), self.margin
        most = most_load_scale(simulator, self.serving, margin.slowness, self.headroom, lowest_rung=0)
        return max(most / margin.load_scale, 1)

    def serving_for(self, load_scale: float) -> int:
        """Without simulating again: each replica is taken to carry as much as now."""
        # For the peak itself, one replica fewer was found to be too few.
        at_peak = max(self.serving / self.sized_headroom, self.serving - 1 + 1e-6)
        return max(1, math.ceil(at_peak * load_scale - 1e-9))


def performance_at(question: Question, simulator: Simulator, replicas: float, slowness: float) -> float:
    """`replicas` are needed at the estimated speed: a fraction, so that rounding decides no score."""
    needed = max(1, replicas * simulator.trust.decode_step_factor**slowness)
    return performance_points(question, simulator.alone(slowness), needed * simulator.deployment.devices)


def _sized(question: Question, site: Site, fleet: Fleet) -> Sized:
    simulator, serving, margin = fleet.simulator, fleet.placement.serving, fleet.margin
    headroom, outcome = load_headroom(fleet), simulator.run(serving)
    points = performance_at(question, simulator, serving / headroom, sizing_slowness(question))
    return Sized(
        question,
        site,
        simulator.deployment,
        serving,
        margin,
        headroom,
        outcome.in_flight,
        outcome.requests_per_s,
        round(points, 1),
        yardstick_usd(question),
    )


def in_threads(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    with ThreadPoolExecutor(min(os.cpu_count() or 1, MAX_THREADS)) as pool:
        results = []
        for result in pool.map(work, items) if len(items) > 1 else map(work, items):
            results.append(result)
            report_progress(len(results), len(items))
        return results


def unpriced(site: Site) -> Site:
    """All that sizing depends on. Where more may be added, what is at hand changes only the bill."""
    device = site.device.model_copy(update={"price_usd": None})
    return Site(device, site.stock.emptied) if site.stock.can_add else Site(device, site.stock, site.owned)


class Sizer:
    """Remembers what was simulated for one question."""

    def __init__(self, question: Question) -> None:
        self.question = question
        self._known: dict[Hashable, Any] = {}

    @property
    def has_sized(self) -> bool:
        return any(isinstance(key, Site) for key in list(self._known))

    def knows(self, key: Hashable) -> bool:
        return key in self._known

    def remembered(self, key: Hashable, work: Callable[[], Result]) -> Result:
        if key not in self._known:
            self._known[key] = work()
        result: Result = self._known[key]
        return result

    def variant(self, **changes: Any) -> "Sizer":
        """With a changed workload."""
        if not changes:
            return self
        return self.remembered(tuple(changes.items()), lambda: Sizer(self.question.with_workload(**changes)))

    def size(self, site: Site, frameworks: Sequence[Framework]) -> list[Sized | Rejection]:
        site = unpriced(site)
        known: dict[str, Sized | Rejection] = self.remembered(site, dict)
        unsized = [each for each in frameworks if each.id not in known]
        for engine in {each.engine for each in unsized}:
            shared = SharedTrials()  # only one engine's are held at a time, as a long trace makes them large
            known |= {each.id: self._best(site, each, shared) for each in unsized if each.engine == engine}
        return [known[each.id] for each in frameworks]

    def _best(self, site: Site, framework: Framework, shared: SharedTrials) -> Sized | Rejection:
        question = self.question
        deployments = candidates(question, framework, site)
        if isinstance(deployments, Rejection):
            return deployments
        simulators = [question.simulator(each, shared) for each in deployments]
        fleet = best_fleet(question, simulators, site.stock)
        return _sized(question, site, fleet) if fleet else explain_miss(question, site, simulators)


@lru_cache(maxsize=48)
def sizer_for(question: Question) -> Sizer:
    return Sizer(question)
