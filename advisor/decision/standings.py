"""Prices, filters and scores the sized pairs. This is cheap, so sweeps and plans repeat it freely."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from advisor.decision.candidates import barred, reject
from advisor.decision.cost import PORTING, PURCHASE, STAFF, Bill, bill_for, holdings_of
from advisor.decision.placement import Placement
from advisor.decision.question import Question, Site
from advisor.decision.rent import snugger_size
from advisor.decision.rubrics import assess
from advisor.decision.scores import cost_yardstick_usd, points_against, weighted
from advisor.decision.sizer import Sized, Sizer, in_threads
from advisor.decision.terms import Spent, Terms
from advisor.domain.figure import assumed, estimated
from advisor.domain.figure_text import tagged_text
from advisor.domain.framework import Framework
from advisor.domain.recommendation import Limit, Rejection
from advisor.domain.rubric import Rubric

# By field of Spent: the key of [must_have], the kind of limit, its unit, and what it limits.
LIMITS: dict[str, tuple[str, Limit, str, str]] = {
    "tco_usd": ("budget_usd", "budget", "USD", "Its TCO"),
    "purchase_usd": ("purchase_budget_usd", "budget", "USD", "Its purchase"),
    "power_kw": ("power_kw", "power", "kW", "Its rated power"),
}


@dataclass(frozen=True)
class Case:
    """One workload, ready to be decided."""

    sizer: Sizer
    sites: tuple[Site, ...]
    frameworks: tuple[Framework, ...]
    terms: Terms

    @property
    def question(self) -> Question:
        return self.sizer.question

    def with_workload(self, **changes: object) -> "Case":
        return replace(self, sizer=self.sizer.variant(**changes))


@dataclass(frozen=True, eq=False)
class Standing:
    terms: Terms
    site: Site
    sized: Sized
    rubric: Rubric
    bill: Bill

    @property
    def framework(self) -> Framework:
        return self.sized.deployment.framework

    @property
    def pair(self) -> tuple[str, str]:
        return self.framework.id, self.site.device.id

    @property
    def engine_pair(self) -> tuple[str, str]:
        """Options with the same one share their error of speed."""
        return self.framework.engine, self.site.device.id

    @property
    def name(self) -> str:
        return f"{self.framework.name} on {self.site.device.name}"

    @property
    def placement(self) -> Placement:
        return self.bill.holdings[-1].placement

    @property
    def yardstick_usd(self) -> float:
        return cost_yardstick_usd(self.sized.yardstick_usd, self.terms.demand.horizon_years, self.terms.rents)

    @cached_property
    def points(self) -> dict[str, float]:
        usd = self.bill.scored_usd
        return {
            "performance": self.sized.performance_points,
            "lock_in": self.rubric.lock_in.known,
            "ops_cost": self.rubric.ops_cost.known,
            "tco": 0 if usd is None else round(points_against(usd, self.yardstick_usd), 1),
        }

    @cached_property
    def total(self) -> float:
        return weighted(self.points, self.terms.shares)

    @property
    def spent(self) -> Spent:
        """At least this much, where a price is unknown."""
        amounts = {name: line.usd or 0 for name, line in self.bill.lines.items()}
        known_usd = sum(amounts.values())
        if self.bill.total_usd is None:
            known_usd -= amounts.get("Hosts", 0)  # part of that would be left at the horizon
        return Spent(known_usd, sum(amounts.get(name, 0) for name in PURCHASE), self.bill.peak_kw)

    def breach(self) -> Rejection | None:
        """Of a budget or the power limit."""
        for field, (key, limit, unit, subject) in LIMITS.items():
            most, taken = getattr(self.terms.must_have, key), getattr(self.terms.spent, field)
            if most is not None and (amount := getattr(self.spent, field)) > max(most - taken, 0):
                at_least = "at least " * (self.bill.total_usd is None and unit == "USD")
                amounts = [tagged_text(estimated(float(each), unit, "")) for each in (amount, taken)]
                reason = (
                    f"{subject} is {at_least}{amounts[0]}, and {key} is {tagged_text(assumed(most, unit))}"
                )
                reason += f", of which other workloads take {amounts[1]}." if taken else "."
                reason += self._work_decides(amount, most - taken) if field == "tco_usd" else ""
                rejection = reject(self.framework, self.site.device, limit, reason)
                is_unpriced = self.bill.total_usd is None
                return rejection.model_copy(update={"needs": None if is_unpriced else amount})
        return None

    def _work_decides(self, tco_usd: float, budget_usd: float) -> str:
        lines = (self.bill.lines[name] for name in (STAFF, PORTING))
        work_usd = sum(line.usd or 0 for line in lines if not line.is_typed)
        if self.bill.total_usd is None or tco_usd - work_usd > budget_usd:
            return ""
        work = tagged_text(estimated(float(work_usd), "USD", ""))
        return f" It would fit without the {work} of assumed staff and porting time."


def standing_of(
    terms: Terms, site: Site, sized: Sized, serving: int | None = None, load_scale: float = 1
) -> Standing | None:
    """With other `serving` replicas than were sized, None where the devices at hand cannot hold them."""
    holdings = holdings_of(terms, site, sized, serving or sized.serving)
    if holdings is None:
        return None
    # The rubric counts nodes as full servers, and spares may leave some half empty.
    slots = holdings[-1].placement.servers * site.device.devices_per_server
    rubric = assess(sized.deployment.framework, site.device, slots, sized.deployment.devices, terms.needs)
    bill = bill_for(terms, site, sized, holdings, rubric.ops_cost.known, load_scale)
    return Standing(terms, site, sized, rubric, bill)


def priced(terms: Terms, site: Site, sized: Sized) -> Standing:
    standing = standing_of(terms, site, sized)
    if standing is None:
        raise ValueError(f"{sized.deployment.framework.id} was sized for other stock")
    return standing


def best_priced(terms: Terms, site: Site, sized: Sized) -> Standing:
    """More devices in small instances may cost far less than fewer in a large one that stands half idle."""
    standing = priced(terms, site, sized)
    if not standing.bill.holdings[-1].rented or site.usd_per_hour:
        return standing
    size = snugger_size(terms.provider, site.device.id, standing.placement)
    other = sized.within(size) if size else None
    return min(standing, priced(terms, site, other), key=tco_or_inf) if other else standing


def tco_or_inf(standing: Standing) -> float:
    return math.inf if standing.bill.total_usd is None else standing.bill.total_usd


def ordered(standings: Iterable[Standing]) -> list[Standing]:
    """By weighted score, and among equals the cheaper first, then the better on what has no weight."""

    def key(each: Standing) -> tuple[float, float, float]:
        return -each.total, tco_or_inf(each), -sum(each.points.values())

    return sorted(standings, key=key)


def best_on_each_device(standings: Sequence[Standing]) -> list[Standing]:
    best: dict[str, Standing] = {}
    for each in standings:
        best.setdefault(each.site.device.id, each)
    return list(best.values())


def contest(case: Case) -> tuple[list[Standing], list[Rejection]]:
    """Every pair, either ranked or rejected."""

    def sized_on(site: Site) -> list[Sized | Rejection]:
        bars = [barred(each, site.device, case.terms.needs.must_have) for each in case.frameworks]
        allowed = [each for each, bar in zip(case.frameworks, bars, strict=True) if bar is None]
        results = iter(case.sizer.size(site, allowed))
        return [bar or next(results) for bar in bars]

    # Threads would only slow the look-up of what is known.
    by_site = map(sized_on, case.sites) if case.sizer.has_sized else in_threads(sized_on, case.sites)
    results = [
        judged(case.terms, site, each)
        for site, found in zip(case.sites, by_site, strict=True)
        for each in found
    ]
    rejected = [each for each in results if isinstance(each, Rejection)]
    return ordered(each for each in results if isinstance(each, Standing)), rejected


def judged(terms: Terms, site: Site, sized: Sized | Rejection) -> Standing | Rejection:
    if isinstance(sized, Rejection):
        return sized
    standing = best_priced(terms, site, sized)
    return standing.breach() or standing
