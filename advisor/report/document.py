"""The parts that a report is made of. Every renderer draws these, so all show the same numbers."""

from dataclasses import dataclass
from typing import Literal

from advisor.domain.figure import Figure, sources_of

Cell = str | Figure


@dataclass(frozen=True)
class Text:
    text: str
    style: Literal["lead", "body", "note", "code", "subheading"] = "body"
    label: str = ""  # a run-in heading


@dataclass(frozen=True)
class Bullets:
    items: list[str]


@dataclass(frozen=True)
class KeyFigures:
    figures: dict[str, Figure]

    def as_table(self) -> "Table":
        return Table(list(self.figures), [list(self.figures.values())], [])


@dataclass(frozen=True)
class Table:
    header: list[str]
    rows: list[list[Cell]]
    widths: list[float]  # relative; 0 is as narrow as the content allows
    text_sources: tuple[str, ...] = ()  # of the cells that are text

    @property
    def cited(self) -> tuple[str, ...]:
        figures = [cell for row in self.rows for cell in row if isinstance(cell, Figure)]
        return tuple(dict.fromkeys((*sources_of(*figures), *self.text_sources)))


@dataclass(frozen=True)
class Panel:
    title: str
    figures: list[Figure]  # one per label of the chart
    limit: float | None = None
    is_tornado: bool = False  # its figures share one value, and their ranges are the bars

    @property
    def axis_start(self) -> float:
        return 1.05 * min(0, *(figure.bounds[0] for figure in self.figures)) if self.is_tornado else 0

    @property
    def axis_end(self) -> float:
        """One overloaded option's interval may run off the axis, so that it does not flatten the rest."""
        known = [figure for figure in self.figures if figure.value is not None]
        largest = max([self.limit or 0, *(figure.known for figure in known)])
        widest = max([largest, *(figure.bounds[1] for figure in known)])
        return 1.05 * (widest if self.is_tornado else min(widest, 2.5 * largest)) or 1


@dataclass(frozen=True)
class IntervalChart:
    """Side-by-side panels of figures with their intervals, a row per label."""

    key: str
    labels: list[str]
    panels: list[Panel]
    caption: str


@dataclass(frozen=True)
class Curve:
    label: str
    xs: list[float]
    figures: list[Figure]  # their intervals make a band
    measured: list[tuple[float, Figure, str]]  # x, y, and the statistic that it is


@dataclass(frozen=True)
class CurvePanel:
    title: str
    curves: list[Curve]
    limit: float

    @property
    def axis_end(self) -> float:
        """An overloaded fleet's latency has no bound, so the SLO sets the scale."""
        highest = max(figure.bounds[1] for curve in self.curves for figure in curve.figures)
        return max(1.15 * self.limit, min(highest, 2 * self.limit))


@dataclass(frozen=True)
class CurveChart:
    """Side-by-side panels over one x axis. A curve has the same colour in each."""

    key: str
    x_label: str
    x_mark: float  # the stated load
    panels: list[CurvePanel]
    caption: str


@dataclass(frozen=True)
class StackChart:
    """A bar for each label, made of the same parts."""

    key: str
    labels: list[str]
    parts: dict[str, list[Figure]]  # each with a figure for every label
    x_label: str
    caption: str


Chart = IntervalChart | CurveChart | StackChart
Block = Text | Bullets | KeyFigures | Table | Chart


@dataclass(frozen=True)
class Section:
    title: str
    blocks: list[Block]
    is_essential: bool = False  # kept in a short report
