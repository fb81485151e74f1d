"""What a fleet costs to rent, at one provider's prices."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence

from advisor.catalog.prices import offers_by_provider
from advisor.catalog.sources import source_of
from advisor.decision.lines import Doubt, Line
from advisor.decision.placement import Placement
from advisor.decision.question import Site
from advisor.decision.terms import Terms
from advisor.domain.figure_text import listed
from advisor.domain.hardware import CloudOffer
from advisor.domain.units import HOURS_PER_YEAR


def usual_provider(device_ids: Iterable[str]) -> str:
    """The one with the widest range, among those that rent any of these devices."""
    wanted, offers = set(device_ids), offers_by_provider()
    return next((name for name in offers if wanted & offers[name].keys()), next(iter(offers)))


def providers_of(device_id: str) -> list[str]:
    return [name for name, offers in offers_by_provider().items() if device_id in offers]


def _instances(offers: list[CloudOffer], placement: Placement, per_server: int) -> Counter[CloudOffer] | None:
    """Each server's replicas get instances of their own, and none is split that one server would hold."""
    size, chosen = placement.devices // placement.replicas, Counter[CloudOffer]()
    span = math.ceil(size / per_server)
    for group in (each for each in placement.groups if each.is_new):
        counts = {
            offer: span * math.ceil(group.replicas / fitting)
            for offer in offers
            if (fitting := int(offer.devices or 0) // (size // span))
        }
        if not counts:
            return None
        cheapest = min(
            counts, key=lambda offer: (round(counts[offer] * offer.usd_per_hour, 2), counts[offer])
        )
        chosen[cheapest] += counts[cheapest] * group.servers
    return chosen


def snugger_size(provider: str, device_id: str, placement: Placement) -> int | None:
    """The largest instance that is too small for a replica, where the next leaves devices idle."""
    sizes = {int(offer.devices or 0) for offer in offers_by_provider()[provider].get(device_id, [])} - {0}
    size = placement.devices // placement.replicas
    fitting = min((each for each in sizes if each >= size), default=None)
    if not fitting or not any(each.replicas * size % fitting for each in placement.groups if each.is_new):
        return None
    return max((each for each in sizes if each < size), default=None)


def rent(terms: Terms, site: Site, fleets: Sequence[Placement]) -> Line:
    """`fleets` are by period. Instances run around the clock, busy or not."""
    device, provider = site.device, terms.provider
    hours = [HOURS_PER_YEAR * period.years for period in terms.demand.periods]
    growing = ", and fewer in the earlier years" * (fleets[0] != fleets[-1])
    if site.usd_per_hour:
        usd = site.usd_per_hour * sum(each.devices_on_new * h for each, h in zip(fleets, hours, strict=True))
        return Line(
            usd * site.price_scale, "{:,} x your hourly price x hours{}", (fleets[-1].devices_on_new, growing)
        )
    offers = offers_by_provider()[provider].get(device.id, [])
    usd, instances = 0.0, Counter[CloudOffer]()
    for fleet, period_hours in zip(fleets, hours, strict=True):
        if (found := _instances(offers, fleet, site.stock.per_server)) is None:
            others = [name for name in providers_of(device.id) if name != provider]
            advice = f", or take the rents of {listed(others, 'or')} (costs.provider)" if others else ""
            missing = "large enough instance of" if offers else "rent for"
            return Line(
                None,
                "no {} {} is listed by {}; type in its rent (usd_per_hour){}",
                (missing, device.name, provider, advice),
            )
        instances = found
        usd += period_hours * sum(offer.usd_per_hour * count for offer, count in instances.items())
    rented = listed(
        f"{count:,} x {provider} {offer.instance_type} at ${offer.usd_per_hour:,.2f} an hour [vendor claim] "
        f"({', '.join(filter(None, (offer.region, source_of(offer.source).date or 'undated')))})"
        for offer, count in instances.items()
    )
    discount = terms.assume("rent_discount")
    return Line(
        usd * site.price_scale * (1 - discount),
        "{}, on demand and around the clock{}{}",
        (rented, growing, f", less {100 * discount:g}%" if discount else ""),
        Doubt(f"rent of {device.id}", 1 + terms.assume("price_spread")),
        tuple(offer.source for offer in instances),
    )
