"""A line of a bill. Sweeps price thousands of fleets, so a line is worded only when it is shown."""

from typing import NamedTuple

from advisor.domain.figure import Figure, assumed, estimated, sources_of, unknown
from advisor.domain.figure_text import tagged_text


class Doubt(NamedTuple):
    """Lines with one name err together, in every option. 80% lie within the factor."""

    name: str
    factor: float


class Line(NamedTuple):
    usd: float | None  # None: a price is unknown, and the formula says which
    formula: str
    terms: tuple[object, ...] = ()  # for the formula's braces
    doubt: Doubt | None = None
    sources: tuple[str, ...] = ()
    is_typed: bool = False

    @property
    def cited(self) -> tuple[str, ...]:
        return (*self.sources, *sources_of(*(each for each in self.terms if isinstance(each, Figure))))

    def figure(self) -> Figure:
        text = self.formula.format(*(tagged_text(x) if isinstance(x, Figure) else x for x in self.terms))
        if self.usd is None:
            return unknown("USD", text)
        if self.is_typed:
            return assumed(self.usd, "USD")
        return estimated(float(self.usd), "USD", text, self.cited)
