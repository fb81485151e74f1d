"""Moves one input at a time: how far the lead swings, and the smallest change that ends it."""

import math
from collections.abc import Iterator, Sequence
from functools import partial

from advisor.catalog.assumptions import default_assumptions
from advisor.decision import levers
from advisor.decision.levers import Lever, Totals
from advisor.decision.response import Response
from advisor.decision.search import rounded, smallest
from advisor.decision.standings import Case, Standing
from advisor.domain.figure import Figure, assumed, estimated, unknown
from advisor.domain.figure_text import tagged_text, to_digits, value_text
from advisor.domain.outlook import Flip, Swing

HALVINGS = 5
LOAD_HALVINGS = 2
NEXT_TO_NOTHING = 0.001
LEAST_SWING_POINTS = 0.05
# What is left out to see whether it alone decides.
OUR_COSTS = {
    "staff time": ("datacentre_engineers", "desktop_engineers"),
    "staff time and porting work": ("wage_usd_per_year",),
    "the price of datacentre space": ("space_usd_per_kw_month",),
    "the price of host servers": ("baseboard_server_usd", "server_usd", "server_usd_per_card", "desktop_usd"),
}


def lead_of(first: str, totals: Totals) -> Figure:
    others = [total for name, total in totals.items() if name != first]
    if first not in totals or not others:
        return unknown("score points", "it drops out" if first not in totals else "no rival is left")
    return estimated(
        round(totals[first] - max(others), 1), "score points", "its weighted score, less the best other's"
    )


def _overtaken(first: str, totals: Totals) -> bool:
    return first not in totals or totals[first] < max(totals.values()) - 1e-9


def _best(totals: Totals) -> str | None:
    return max(totals, key=totals.__getitem__, default=None)


def _moved(lever: Lever, factor: float) -> Figure:
    value = lever.now.known * factor
    is_whole = lever.now.unit in ("users", "at once")
    value = math.ceil(value - 1e-9) if is_whole else to_digits(value, 3)
    return lever.now.model_copy(update={"value": value, "sources": ()})


def _flip(first: str, lever: Lever) -> Flip | None:
    """Outward in both directions. Whole servers make scores jump, so a narrow window may be stepped over."""
    # Only the load moves a lead both ways, so for the rest the farthest step tells whether there is a flip.
    signs = [
        sign
        for sign in (1, -1)
        if lever.steps and (lever.kind == "load" or _overtaken(first, lever.totals(lever.steps[-1] ** sign)))
    ]
    for inner, outer in zip((1, *lever.steps), lever.steps, strict=False):
        found = [
            _narrowed(first, lever, inner**sign, outer**sign)
            for sign in signs
            if _overtaken(first, lever.totals(outer**sign))
        ]
        if found:
            return _flip_at(lever, min(found, key=lambda factor: abs(math.log(factor))))
    if lever.kind == "weight" and _overtaken(first, lever.totals(NEXT_TO_NOTHING)):
        return _flip_at(lever, _narrowed(first, lever, 1 / lever.steps[-1], NEXT_TO_NOTHING))
    return None


def _flips_from_zero(standings: Sequence[Standing]) -> Iterator[Flip]:
    """No factor moves a weight of 0, so it is raised by whole steps, up to the sum of the others."""
    first, weights = standings[0].name, dict(standings[0].terms.weights)
    unit = sum(weights.values()) / 100

    def flips(criterion: str, steps: int) -> bool:
        return _overtaken(first, levers.reweighted(standings, weights | {criterion: steps * unit}))

    for criterion in (name for name, weight in weights.items() if not weight):
        if (steps := smallest(partial(flips, criterion), 1, 100, 100)) <= 100:
            winner = _best(levers.reweighted(standings, weights | {criterion: steps * unit}))
            now, at = assumed(0, ""), assumed(round(steps * unit, 6), "")
            yield Flip(input=levers.weight_name(criterion), kind="weight", now=now, at=at, winner=winner)


def _narrowed(first: str, lever: Lever, holding: float, flipping: float) -> float:
    """To a value that, as it is shown, still flips."""
    for _ in range(LOAD_HALVINGS if lever.kind == "load" else HALVINGS):
        middle = math.sqrt(holding * flipping)
        holding, flipping = (
            (holding, middle) if _overtaken(first, lever.totals(middle)) else (middle, flipping)
        )
    if lever.kind == "load":  # it is tried as it is shown
        return flipping
    shown = rounded(lever.now.known * flipping, math.ceil if flipping > 1 else math.floor) / lever.now.known
    return shown if _overtaken(first, lever.totals(shown)) else flipping


def _flip_at(lever: Lever, factor: float) -> Flip:
    at, winner = _moved(lever, factor), _best((lever.fuller or lever.totals)(factor))
    return Flip(input=lever.name, kind=lever.kind, now=lever.now, at=at, winner=winner)


def _distance(flip: Flip) -> float:
    return abs(math.log(flip.at.known / flip.now.known)) if flip.now.known else math.inf


def _width(swing: Swing, lead: Figure) -> float:
    if any(each.value is None for each in swing.leads):
        return math.inf
    values = [each.known for each in (lead, *swing.leads)]
    return max(values) - min(values)


def sweep(
    case: Case, standings: Sequence[Standing], rivals: Sequence[Standing], responses: Sequence[Response]
) -> tuple[tuple[Swing, ...], tuple[Flip, ...]]:
    """`rivals` are the leaders, the first included, and `responses` are theirs."""
    first, lead = standings[0].name, lead_of(standings[0].name, levers.totals_of(standings))
    moved = [
        *levers.weight_levers(standings),
        *levers.price_levers(rivals),
        *levers.assumption_levers(rivals),
        levers.load_lever(case, rivals),
    ]
    flips = sorted(
        [*filter(None, (_flip(first, each) for each in moved)), *_flips_from_zero(standings)], key=_distance
    )
    if lead.value is None:
        return (), tuple(flips)
    swings = [
        Swing(
            input=each.name,
            settings=(value_text(_moved(each, 1 / each.swing)), value_text(_moved(each, each.swing))),
            leads=(lead_of(first, each.totals(1 / each.swing)), lead_of(first, each.totals(each.swing))),
        )
        for each in moved
    ]
    swings += _speed_swings(rivals, responses)
    wide = [each for each in swings if _width(each, lead) >= LEAST_SWING_POINTS]
    return tuple(sorted(wide, key=lambda each: -_width(each, lead))), tuple(flips)


def _speed_swings(rivals: Sequence[Standing], responses: Sequence[Response]) -> Iterator[Swing]:
    first = rivals[0]
    others = [each for each in rivals if each.engine_pair != first.engine_pair]
    for moved in (first, *others[:1]):
        slow, fast = (
            lead_of(first.name, levers.totals_at_speed(rivals, responses, moved, end)) for end in (1, -1)
        )
        yield Swing(input=f"Speed of {moved.name}", settings=("slow end", "fast end"), leads=(slow, fast))


def decided_by_assumptions(standings: Sequence[Standing], rivals: Sequence[Standing]) -> Iterator[str]:
    """Only defaults count: what the user typed is theirs."""
    first, terms = standings[0], standings[0].terms
    named: set[str | None] = {first.name}
    for label, keys in OUR_COSTS.items():
        without = terms
        for key in (key for key in keys if terms.assumptions[key] is default_assumptions()[key].figure):
            without = without.assuming(key, 0)
        totals = levers.repriced(rivals, without)
        if _overtaken(first.name, totals) and (winner := _best(totals)) not in named:
            named.add(winner)
            yield f"Our assumption for {label} alone decides the winner: without it, {winner} comes first."
    weights = terms.weights
    if weights.performance or weights.tco:
        totals = levers.reweighted(standings, {"performance": weights.performance, "tco": weights.tco})
        if _overtaken(first.name, totals):
            yield (
                "Our points for lock-in and operations decide the winner: on performance and TCO alone, "
                f"{_best(totals)} comes first, by {max(max(totals.values()) - totals[first.name], 0.1):.1f} "
                "points [estimate]."
            )
    yield from _cheapest_by_staff(standings)


def _cheapest_by_staff(standings: Sequence[Standing]) -> Iterator[str]:
    def without_work(each: Standing) -> float:
        return (each.bill.total_usd or 0) - each.bill.work_usd

    first, *others = standings
    others = [each for each in others if each.bill.total_usd is not None]
    if not others or (usd := first.bill.total_usd) is None:
        return
    rival = min(others, key=without_work)
    saving = without_work(first) - without_work(rival)
    if usd < min(each.bill.total_usd or 0 for each in others) and saving > -0.01 * without_work(first):
        is_less = saving > 0.01 * without_work(first)
        gap = f"{tagged_text(estimated(saving, 'USD', ''))} less" if is_less else "the same"
        yield (
            "It has the lowest TCO only through assumed staff and porting time: "
            f"without that, {rival.name} costs {gap}."
        )
