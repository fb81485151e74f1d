"""Cloud prices and other published cost figures."""

from collections import defaultdict
from functools import cache

from advisor.catalog.files import DATA_DIR, read_rows
from advisor.domain.figure import Figure
from advisor.domain.hardware import CloudOffer


@cache
def cloud_offers() -> tuple[CloudOffer, ...]:
    return tuple(CloudOffer(**row) for row in read_rows(DATA_DIR / "cloud_prices.csv"))


@cache
def offers_by_provider() -> dict[str, dict[str, list[CloudOffer]]]:
    """Whole devices of the catalogue, by provider and device. Providers of the most kinds come first."""
    offers: dict[str, dict[str, list[CloudOffer]]] = defaultdict(dict)
    for offer in cloud_offers():
        if offer.hardware and (offer.devices or 0) >= 1:
            offers[offer.provider].setdefault(offer.hardware, []).append(offer)
    return dict(sorted(offers.items(), key=lambda item: -len(item[1])))


@cache
def price_facts() -> dict[str, Figure]:
    return {
        row["key"]: Figure(
            value=float(row["value"]),
            unit=row["unit"],
            provenance=row["provenance"],
            sources=(row["source"],),
        )
        for row in read_rows(DATA_DIR / "price_facts.csv")
    }
