"""Owning, renting and a hosted API side by side."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from advisor.catalog.hosted import PRICES_AS_OF, SOURCE, hosted_prices
from advisor.decision.cost import PURCHASE
from advisor.decision.draws import draws_of
from advisor.decision.options import million_output_tokens, per_million_tokens, services_of, tco_figure
from advisor.decision.rent import providers_of
from advisor.decision.response import STEP, Response
from advisor.decision.sizer import Sizer
from advisor.decision.sizing import MAX_REPLICAS
from advisor.decision.standings import (
    Standing,
    best_on_each_device,
    best_priced,
    priced,
    standing_of,
    tco_or_inf,
)
from advisor.decision.thresholds import payback_months
from advisor.domain.figure import Figure, estimated, unknown
from advisor.domain.figure_text import counted, to_digits
from advisor.domain.outlook import Sourcing, Way
from advisor.domain.terms import MustHave

VOLUME_UNIT = "million tokens"
MOST_VOLUME_SCALE = 1000
ROUNDS = 200


def sourcing(sizer: Sizer, standings: Sequence[Standing]) -> Sourcing:
    """For the first option; and for the best on other hardware, where that is the cheaper to rent."""
    first = standings[0]
    terms, site = replace(first.terms, must_have=MustHave()), first.site
    owned, rented = priced(replace(terms, rents=False), site, first.sized), _rented(first, terms.provider)
    ways = [(owned, _own_text(owned))]
    if 0 < first.bill.holdings[-1].rented < first.placement.devices:
        ways.append((priced(terms, site, first.sized), "Use the devices at hand, and rent the rest"))
    ways += [(rented, f"Rent all {_rent_text(rented)}"), *_other_providers(first)]
    if not terms.rents:
        ways += _other_hardware(standings, rented)
    services = services_of(sizer, [each for each, _ in ways])
    api = _hosted(first)
    months, api_usd, usd = terms.demand.horizon_months, api.tco_usd.value, first.bill.total_usd
    work_usd = first.bill.work_usd
    own_and_rent = [
        _way(each, text + _layout_text(each, first), service.response, api)
        for (each, text), service in zip(ways, services, strict=True)
    ]
    return Sourcing(
        ways=(*own_and_rent, api),
        output_tokens_per_month=estimated(
            million_output_tokens(first) / months, VOLUME_UNIT, "the mean of the horizon"
        ),
        owning_pays_after_months=payback_months(owned, rented) if owned.bill.sum_of(PURCHASE) else None,
        staff_decides=usd is not None and api_usd is not None and usd - work_usd < api_usd < usd,
    )


def _rented(standing: Standing, provider: str, at_list_price: bool = False) -> Standing:
    """With nothing at hand."""
    site = replace(standing.site, stock=standing.site.stock.emptied)
    terms = replace(standing.terms, rents=True, provider=provider, must_have=MustHave())
    return best_priced(terms, replace(site, usd_per_hour=None) if at_list_price else site, standing.sized)


def _rent_text(rented: Standing) -> str:
    return "at your price" if rented.site.usd_per_hour else f"from {rented.terms.provider}"


def _layout_text(standing: Standing, first: Standing) -> str:
    if standing.pair != first.pair or standing.sized is first.sized:
        return ""
    deployment = standing.sized.deployment
    return (
        f", as {counted(standing.placement.replicas, 'replica')} of "
        f"{counted(deployment.devices, 'device')} in {deployment.precision}"
    )


def _other_providers(first: Standing) -> Iterator[tuple[Standing, str]]:
    offers = (_rented(first, name, at_list_price=True) for name in providers_of(first.site.device.id))
    known = sorted((each for each in offers if each.bill.total_usd is not None), key=tco_or_inf)
    for each, word in zip(known[:1] + known[1:][-1:], ("cheapest", "dearest"), strict=False):
        if first.site.usd_per_hour or each.terms.provider != first.terms.provider:
            which = f"the {word} of {len(known)} on record" if known[1:] else "the only one on record"
            yield each, f"Rent all from {each.terms.provider}, {which}"


def _other_hardware(standings: Sequence[Standing], rented: Standing) -> list[tuple[Standing, str]]:
    """What is best to own may be a poor thing to rent."""
    others = [_rented(each, each.terms.provider) for each in best_on_each_device(standings)[1:]]
    best = min(others, key=tco_or_inf, default=None)
    if best is None or tco_or_inf(best) >= tco_or_inf(rented):
        return []
    return [
        (
            best,
            f"Rent {_rent_text(best)} for {best.name} instead, {counted(best.placement.devices, 'device')}",
        )
    ]


def _own_text(owned: Standing) -> str:
    last = owned.bill.holdings[-1]
    if not (last.bought or last.hosts):
        return "Use the devices at hand"
    return f"Buy {counted(last.bought, 'device')}" + (
        f" in {counted(last.hosts, 'server')}" if last.hosts else ""
    )


def _way(standing: Standing, text: str, response: Response, api: Way) -> Way:
    # Under a closed loop, each fleet has a volume of its own.
    api_usd = (api.usd_per_million_output_tokens.value or 0) * million_output_tokens(standing)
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
            volume = scale * million_output_tokens(standing) / terms.demand.horizon_months
            formula = (
                "the least mean volume at which it costs no more than the API, "
                f"on {fleet.placement.devices:,} devices"
            )
            return estimated(
                to_digits(volume, 2),
                VOLUME_UNIT,
                formula,
                [SOURCE] * (terms.api.output_usd_per_million is None),
            )
        scale = usd / api_usd
    return unknown(VOLUME_UNIT, "never: the API costs less at any volume")
