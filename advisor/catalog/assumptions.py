"""Defaults that a user can change, and the assumed shapes of a load."""

from functools import cache
from typing import NamedTuple

from advisor.catalog.files import read_toml
from advisor.catalog.prices import price_facts
from advisor.domain.base import Record, unknown_name
from advisor.domain.figure import Figure, Provenance, assumed
from advisor.domain.scenario import Scenario

DEFAULT_SPREAD = "azure-conversation"


class Assumption(NamedTuple):
    table: str
    label: str
    figure: Figure


class LengthSpread(Record):
    label: str
    source: str
    input: tuple[float, ...]
    output: tuple[float, ...]


@cache
def default_assumptions() -> dict[str, Assumption]:
    defaults = {}
    for table, entries in read_toml("assumptions.toml").items():
        for key, entry in entries.items():
            fact = price_facts().get(entry.get("fact") or entry.get("grounds"))
            figure = Figure(
                value=entry["value"] if "value" in entry else price_facts()[entry["fact"]].value,
                unit=entry["unit"],
                provenance=Provenance.ASSUMPTION,
                sources=fact.sources if fact else (),
            )
            defaults[key] = Assumption(table, entry["label"], figure)
    return defaults


def assumptions_of(scenario: Scenario) -> dict[str, Figure]:
    figures = {}
    for key, default in default_assumptions().items():
        typed = getattr(getattr(scenario, default.table), key)
        figures[key] = default.figure if typed is None else assumed(typed, default.figure.unit)
    return figures


@cache
def length_spreads() -> dict[str, LengthSpread]:
    return {name: LengthSpread(**table) for name, table in read_toml("length_spread.toml").items()}


def length_spread(name: str | None) -> LengthSpread:
    if name and name not in length_spreads():
        raise unknown_name("spread", name, length_spreads())
    return length_spreads()[name or DEFAULT_SPREAD]


@cache
def daily_shapes() -> dict[str, tuple[float, ...]]:
    return {name: tuple(hours) for name, hours in read_toml("daily_shapes.toml").items()}


def daily_shares(shape: str | tuple[float, ...] | None) -> tuple[float, ...]:
    """The load in equal parts of a day, over its peak."""
    if isinstance(shape, str):
        if shape not in daily_shapes():
            raise unknown_name("shape", shape, daily_shapes())
        shape = daily_shapes()[shape]
    return tuple(load / max(shape) for load in shape) if shape else (1,)
