"""When a move pays back, and the price at which an unpriced option would win."""

import math
from collections.abc import Iterator
from dataclasses import replace

from advisor.decision.cost import PORTING, PURCHASE, RUNNING
from advisor.decision.scores import amount_at
from advisor.decision.search import rounded
from advisor.decision.standings import LIMITS, Standing, priced
from advisor.domain.figure import Figure, assumed, estimated, unknown
from advisor.domain.figure_text import to_digits

NO_PRICE_WINS = "at no price"
ABOVE_ANY_VALUE_LEFT_USD = 1e12  # a typed value left is capped at the purchase, which bends the line below


def payback_months(standing: Standing, baseline: Standing) -> Figure:
    """What it costs more up front, over what it costs less a month. Value left in hardware is not counted."""
    amounts = [
        each.bill.sum_of(names) for names in ((*PURCHASE, PORTING), RUNNING) for each in (standing, baseline)
    ]
    known = [each for each in amounts if each is not None]
    if len(known) < len(amounts):
        return unknown("months", "a price is unknown")
    up_front_usd, saving_usd = known[0] - known[1], known[3] - known[2]
    if saving_usd < 0 or (saving_usd == 0 and up_front_usd > 0):
        return unknown("months", "never: it costs no less to run")
    months = standing.terms.demand.horizon_months * up_front_usd / saving_usd if up_front_usd > 0 else 0.0
    return estimated(to_digits(months, 2), "months", "the further purchase and porting / the monthly saving")


def winning_price(unpriced: Standing, best_priced: Standing) -> Figure | None:
    """Of one device, or of an hour of one. None for one that cannot be bought."""
    terms, site = unpriced.terms, unpriced.site
    if site.device.sold_as == "cloud_only" and not terms.rents:
        return None
    unit, share = "USD/hour" if terms.rents else "USD", terms.shares["tco"]
    if unpriced.total > best_priced.total:
        return unknown(unit, "at any price")
    # Scores are kept to a tenth of a point.
    points = (best_priced.total - unpriced.total) / share + 0.1 if share else math.inf
    most_usd = amount_at(points, unpriced.yardstick_usd)
    price = min(_prices_at_limits(unpriced, most_usd)) if points <= 100 else 0
    if price <= 0:
        return unknown(unit, NO_PRICE_WINS)
    return estimated(rounded(price, math.floor), unit, f"the most at which it outscores {best_priced.name}")


def _prices_at_limits(unpriced: Standing, most_scored_usd: float) -> Iterator[float]:
    """Every cost is linear in the price, so two prices give it."""
    terms, site = unpriced.terms, unpriced.site
    step_usd = 1 if terms.rents else ABOVE_ANY_VALUE_LEFT_USD
    one, two = (
        priced(
            terms,
            replace(
                site,
                usd_per_hour=usd,
                device=site.device.model_copy(update={"price_usd": assumed(usd, "USD")}),
            ),
            unpriced.sized,
        )
        for usd in (step_usd, 2 * step_usd)
    )
    limits = [(one.bill.scored_usd or 0, two.bill.scored_usd or 0, most_scored_usd)]
    for field, (key, *_) in LIMITS.items():
        if (most := getattr(terms.must_have, key)) is not None:
            limits.append(
                (getattr(one.spent, field), getattr(two.spent, field), most - getattr(terms.spent, field))
            )
    for at_one, at_two, most in limits:
        if at_two > at_one:
            yield step_usd * (1 + (most - at_one) / (at_two - at_one))
