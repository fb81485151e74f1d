"""Owning, renting and a hosted API side by side; paybacks; and the price at which an unpriced option wins."""

import math
from collections.abc import Iterator
from dataclasses import replace

from advisor.catalog.hosted import PRICES_AS_OF, SOURCE, hosted_prices
from advisor.decision.cost import PORTING, PURCHASE, RUNNING, STAFF
from advisor.decision.draws import draws_of
from advisor.decision.options import million_output_tokens, per_million_tokens, tco_figure
from advisor.decision.rent import providers_of
from advisor.decision.response import STEP, Response
from advisor.decision.scores import POINTS_PER_DOUBLING
from advisor.decision.search import rounded
from advisor.decision.sizing import MAX_REPLICAS
from advisor.decision.standings import LIMITS, Standing, priced, standing_of
from advisor.domain.figure import Figure, assumed, estimated, unknown
from advisor.domain.figure_text import counted
from advisor.domain.outlook import Sourcing, Way
from advisor.domain.terms import MustHave

VOLUME_UNIT = "million tokens"
MOST_VOLUME_SCALE = 1000
ROUNDS = 200


def sourcing(first: Standing, response: Response) -> Sourcing:
    terms, site = replace(first.terms, must_have=MustHave()), first.site
    owned = priced(replace(terms, rents=False), site, first.sized)
    wholly_rented = replace(site, stock=site.stock.emptied)
    rented = [priced(replace(terms, rents=True), wholly_rented, first.sized)]
    ways = [(owned, _own_text(owned))]
    if terms.rents and 0 < first.bill.holdings[-1].rented < first.placement.devices:
        ways.append((priced(terms, site, first.sized), "Use the devices at hand, and rent the rest"))
    ways.append(
        (rented[0], "Rent all, at your price" if site.usd_per_hour else f"Rent all from {terms.provider}")
    )
    elsewhere = [
        priced(
            replace(terms, rents=True, provider=name), replace(wholly_rented, usd_per_hour=None), first.sized
        )
        for name in providers_of(site.device.id)
    ]
    elsewhere = sorted(
        (e for e in elsewhere if e.bill.total_usd is not None), key=lambda e: e.bill.total_usd or 0
    )
    for each, word in zip(elsewhere[:1] + elsewhere[1:][-1:], ("cheapest", "dearest"), strict=False):
        if site.usd_per_hour or each.terms.provider != terms.provider:
            which = f"the {word} of {len(elsewhere)} on record" if elsewhere[1:] else "the only one on record"
            ways.append((each, f"Rent all from {each.terms.provider}, {which}"))
    api = _hosted(first)
    months, api_usd, usd = 12 * terms.demand.horizon_years, api.tco_usd.value, first.bill.total_usd
    work_usd = first.bill.sum_of((STAFF, PORTING)) or 0
    return Sourcing(
        ways=(*(_way(each, text, response, api_usd) for each, text in ways), api),
        output_tokens_per_month=estimated(
            million_output_tokens(first) / months, VOLUME_UNIT, "the mean of the horizon"
        ),
        owning_pays_after_months=payback_months(owned, rented[0]) if owned.bill.sum_of(PURCHASE) else None,
        staff_decides=usd is not None and api_usd is not None and usd - work_usd < api_usd < usd,
    )


def _own_text(owned: Standing) -> str:
    last = owned.bill.holdings[-1]
    if not (last.bought or last.hosts):
        return "Use the devices at hand"
    return f"Buy {counted(last.bought, 'device')}" + (
        f" in {counted(last.hosts, 'server')}" if last.hosts else ""
    )


def _way(standing: Standing, text: str, response: Response, api_usd: float | None) -> Way:
    tco = tco_figure(standing, draws_of(standing, response, 2 * STEP))
    return Way(
        kind="rent" if standing.terms.rents else "own",
        terms=text,
        tco_usd=tco,
        usd_per_million_output_tokens=per_million_tokens(standing, tco),
        break_even_tokens_per_month=_break_even(standing, api_usd)
        if api_usd and tco.value is not None
        else None,
    )


def _hosted(first: Standing) -> Way:
    question, quote = first.sized.question, first.terms.api
    traffic, workload = question.traffic, question.workload
    input_tokens, output_tokens = traffic.mean_input_tokens, traffic.mean_output_tokens
    requests = 1e6 * million_output_tokens(first) / output_tokens
    cached = math.floor(workload.shared_prefix_tokens + workload.cached_prefix_share * input_tokens)
    if first.terms.needs.must_have.offline:
        text, tco = "Hosted API", unknown("USD", "offline use is a must-have")
    elif quote.input_usd_per_million is not None and quote.output_usd_per_million is not None:
        usd = (
            input_tokens * quote.input_usd_per_million + output_tokens * quote.output_usd_per_million
        ) / 1e6
        text, tco = "Hosted API, at your prices", estimated(requests * usd, "USD", "tokens x your prices")
    elif prices := hosted_prices(
        question.model.name, input_tokens, cached, output_tokens, traffic.context_tokens
    ):
        middle = prices[(len(prices) - 1) // 2]
        which = f"the median of {len(prices)} hosts" if prices[1:] else "the only host on record"
        formula = (
            f"input and output tokens x the list price of {middle.model} on {PRICES_AS_OF.date()}; "
            "the range is from the cheapest host to the dearest"
        )
        usd, *ends = (requests * each.usd_per_request for each in (middle, prices[0], prices[-1]))
        text, tco = (
            f"Hosted API from {middle.provider}, {which}",
            estimated(usd, "USD", formula, [SOURCE], ends),
        )
    else:
        text, tco = (
            "Hosted API",
            unknown("USD", "no host of this model is on record; give the workload's api prices"),
        )
    return Way(
        kind="api", terms=text, tco_usd=tco, usd_per_million_output_tokens=per_million_tokens(first, tco)
    )


def _break_even(standing: Standing, api_usd: float) -> Figure:
    """From no load upward: the volume whose API bill equals what the fleet for it costs."""
    terms, sized, scale = standing.terms, standing.sized, 0.0
    site = replace(standing.site, stock=replace(standing.site.stock, can_add=True))
    for _ in range(ROUNDS):
        serving = sized.serving_for(scale)
        is_in_reach = scale <= MOST_VOLUME_SCALE and serving <= MAX_REPLICAS
        if not is_in_reach or (fleet := standing_of(terms, site, sized, serving, scale)) is None:
            break
        if (usd := fleet.bill.total_usd) is None:
            return unknown(VOLUME_UNIT, f"it would take more devices, and {fleet.bill.missing_price}")
        if usd <= api_usd * scale * 1.001:
            volume = scale * million_output_tokens(standing) / (12 * terms.demand.horizon_years)
            formula = (
                "the least mean volume at which it costs no more than the API, "
                f"on {fleet.placement.devices:,} devices"
            )
            return estimated(
                float(f"{volume:.2g}"),
                VOLUME_UNIT,
                formula,
                [SOURCE] * (terms.api.output_usd_per_million is None),
            )
        scale = usd / api_usd
    return unknown(VOLUME_UNIT, "never: the API costs less at any volume")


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
    months = 12 * standing.terms.demand.horizon_years * up_front_usd / saving_usd if up_front_usd > 0 else 0.0
    return estimated(
        float(f"{months:.2g}"), "months", "the further purchase and porting / the monthly saving"
    )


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
    most_usd = unpriced.yardstick_usd * 2 ** ((50 - points) / POINTS_PER_DOUBLING)
    price = min(_prices_at_limits(unpriced, most_usd)) if points <= 100 else 0
    if price <= 0:
        return unknown(unit, "at no price")
    return estimated(rounded(price, math.floor), unit, f"the most at which it outscores {best_priced.name}")


def _prices_at_limits(unpriced: Standing, most_scored_usd: float) -> Iterator[float]:
    """Every cost is linear in the price, so two prices give it."""
    terms, site = unpriced.terms, unpriced.site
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
        for usd in (1, 2)
    )
    limits = [(one.bill.scored_usd or 0, two.bill.scored_usd or 0, most_scored_usd)]
    for field, (key, *_) in LIMITS.items():
        if (most := getattr(terms.must_have, key)) is not None:
            limits.append(
                (getattr(one.spent, field), getattr(two.spent, field), most - getattr(terms.spent, field))
            )
    for at_one, at_two, most in limits:
        if at_two > at_one:
            yield 1 + (most - at_one) / (at_two - at_one)
