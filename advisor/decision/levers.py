"""The inputs that a sweep moves, one at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from advisor.catalog.assumptions import default_assumptions
from advisor.decision.question import scaled_load
from advisor.decision.response import Response
from advisor.decision.scores import weighted
from advisor.decision.sizer import Sized
from advisor.decision.sizing import sizing_slowness
from advisor.decision.standings import Case, Standing, best_on_each_device, judged, standing_of
from advisor.decision.terms import Terms
from advisor.domain.figure import Figure, assumed, estimated
from advisor.domain.figure_text import to_digits
from advisor.domain.outlook import InputKind
from advisor.domain.recommendation import CRITERION_WORDS, Rejection
from advisor.domain.units import HOURS_PER_YEAR

Totals = dict[str, float]  # weighted scores by option name, without those that drop out
# How far each is moved, as factors. Loads are simulated again, so they take fewer steps.
STEPS = (1.05, 1.1, 1.25, 1.5, 2, 3, 5, 10)
LOAD_STEPS = (1.1, 1.25, 1.5, 2, 3)
USUAL_SWING = 2
RESIZED_RIVALS = 2
SWEPT_ASSUMPTIONS: dict[str, InputKind] = {
    "electricity_usd_per_kwh": "price",
    "space_usd_per_kw_month": "price",
    "wage_usd_per_year": "price",
    "baseboard_server_usd": "price",
    "server_usd": "price",
    "licence_usd_per_gpu_year": "price",
    "horizon_years": "assumption",
    "depreciation_years": "assumption",
}
MOST_YEARS = 20


@dataclass(frozen=True)
class Lever:
    name: str
    kind: InputKind
    now: Figure
    totals: Callable[[float], Totals]  # with the input multiplied by a factor
    swing: float = USUAL_SWING  # the factor for the tornado chart, either way
    steps: tuple[float, ...] = STEPS
    fuller: Callable[[float], Totals] | None = None  # with more rivals, to name the winner at a flip


def totals_of(results: Sequence[Standing | Rejection]) -> Totals:
    return {each.name: each.total for each in results if isinstance(each, Standing)}


def repriced(rivals: Sequence[Standing], terms: Terms) -> Totals:
    return totals_of([judged(terms, each.site, each.sized) for each in rivals])


def reweighted(standings: Sequence[Standing], weights: dict[str, float]) -> Totals:
    whole = sum(weights.values())
    shares = {criterion: weight / whole for criterion, weight in weights.items() if weight}
    return {each.name: weighted(each.points, shares) for each in standings}


def weight_name(criterion: str) -> str:
    return f"Weight of {CRITERION_WORDS[criterion]}"


def weight_levers(standings: Sequence[Standing]) -> Iterator[Lever]:
    weights = dict(standings[0].terms.weights)

    def totals(criterion: str, base: float, factor: float) -> Totals:
        return reweighted(standings, weights | {criterion: base * factor})

    for criterion, weight in weights.items():
        if weight and weight < sum(weights.values()):
            yield Lever(
                weight_name(criterion),
                "weight",
                assumed(weight, ""),
                cache(partial(totals, criterion, weight)),
            )


def assumption_levers(rivals: Sequence[Standing]) -> Iterator[Lever]:
    terms = rivals[0].terms
    cited = {id(term) for each in rivals for line in each.bill.lines.values() for term in line.terms}

    def totals(key: str, factor: float) -> Totals:
        return repriced(rivals, terms.assuming(key, terms.assume(key) * factor))

    for key, kind in SWEPT_ASSUMPTIONS.items():
        now = terms.assumptions[key]
        # With growth, another horizon would need another fleet.
        is_used = id(now) in cited if key != "horizon_years" else not terms.demand.growth_per_year
        if is_used and now.known:
            steps = tuple(each for each in STEPS if kind == "price" or each * now.known <= MOST_YEARS)
            yield Lever(default_assumptions()[key].label, kind, now, cache(partial(totals, key)), steps=steps)


def price_levers(rivals: Sequence[Standing]) -> Iterator[Lever]:
    def totals(device_id: str, factor: float) -> Totals:
        return totals_of(
            [
                judged(each.terms, replace(each.site, price_scale=factor), each.sized)
                if each.site.device.id == device_id
                else each
                for each in rivals
            ]
        )

    paying = [each for each in rivals if _unit_price(each)]
    for each in best_on_each_device(paying)[: 1 + RESIZED_RIVALS]:
        device, terms = each.site.device, each.terms
        if now := _unit_price(each):
            name = f"{'Rent' if terms.rents else 'Price'} of one {device.name}"
            yield Lever(
                name, "price", now, cache(partial(totals, device.id)), 1 + terms.assume("price_spread")
            )


def _unit_price(standing: Standing) -> Figure | None:
    """What this option pays for a device, or for an hour of one."""
    bill, terms = standing.bill, standing.terms
    line = bill.lines.get("Rent" if terms.rents else "Devices")
    if line is None or not line.usd or line.is_typed:
        return None
    if not terms.rents:
        return estimated(line.usd / bill.holdings[-1].bought, "USD", "the Devices line / devices", line.cited)
    years = sum(
        each.rented * period.years for each, period in zip(bill.holdings, terms.demand.periods, strict=True)
    )
    return estimated(
        line.usd / years / HOURS_PER_YEAR, "USD/hour", "the Rent line / device hours", line.cited
    )


def load_lever(case: Case, rivals: Sequence[Standing]) -> Lever:
    """The first and its nearest rivals, on its hardware and on other, are sized anew in any layout."""
    question = case.question
    alongside = [each for each in rivals if each.site is rivals[0].site][:2]
    resized = list(
        dict.fromkeys([*rivals[:2], *alongside, *best_on_each_device(rivals)[: 1 + RESIZED_RIVALS]])
    )
    by_id = {each.id: each for each in case.frameworks}
    now = assumed(question.workload.clients or to_digits(question.load, 4), question.load_unit)

    def totals(resized: Sequence[Standing], factor: float) -> Totals:
        shown = factor if question.workload.clients else to_digits(now.known * factor, 3) / question.load
        sizer = case.sizer.variant(**scaled_load(question.workload, shown))
        results: list[Standing | Rejection] = []
        for site in {each.site.device.id: each.site for each in resized}.values():
            frameworks = [by_id[each.framework.id] for each in resized if each.site is site]
            found: list[Sized | Rejection] = sizer.size(site, frameworks)
            results += [judged(case.terms, site, each) for each in found]
        return totals_of(results)

    name = "Load at the horizon's end" if case.terms.demand.growth_per_year else "Load"
    return Lever(
        name, "load", now, cache(partial(totals, resized)), steps=LOAD_STEPS, fuller=partial(totals, rivals)
    )


def totals_at_speed(
    rivals: Sequence[Standing], responses: Sequence[Response], moved: Standing, shift: float
) -> Totals:
    """If the estimate for one engine on one device lay at an end of its interval, and were sized as usual."""
    totals = totals_of(rivals)
    for each, response in zip(rivals, responses, strict=True):
        if each.engine_pair != moved.engine_pair:
            continue
        sized_for = sizing_slowness(each.sized.question)
        before, after = response.performance_at(np.array([sized_for, sized_for + shift]))
        counts = response.serving_at(np.array([sized_for + shift, shift]))
        fleets = (standing_of(each.terms, each.site, each.sized, int(count)) for count in counts if count)
        fleet = next((found for found in fleets if found and not found.breach()), None)
        del totals[each.name]
        if fleet:
            totals[each.name] = fleet.total + each.terms.shares["performance"] * float(after - before)
    return totals
