"""Phrases and figures that every kind of check uses."""

from collections.abc import Iterable

from advisor.domain.figure import Figure, Provenance
from advisor.domain.figure_text import listed, number_text


def claimed_figure(value: float, unit: str, source: str | None) -> Figure:
    sources = (source,) if source else ()
    return Figure(value=value, unit=unit, provenance=Provenance.VENDOR_CLAIM, sources=sources)


def times_text(ratio: float) -> str:
    return f"{number_text(ratio, 3 if ratio < 2 else 2)} times"


def change_text(ratio: float) -> str:
    return f"{ratio - 1:+.0%}" if ratio < 3 else times_text(ratio)


def ask_text(missing: Iterable[str]) -> str:
    return f"Ask for {listed(missing)}."
