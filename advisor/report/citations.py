"""One number for every figure of a memo, which leads to its source or to its workings."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from advisor.catalog.sources import source_of
from advisor.domain.figure import Figure, Provenance, Source, sources_of
from advisor.domain.figure_text import capitalised, number_text, value_text
from advisor.domain.sentence import Sourced, parts_of, sourced
from advisor.report.document import (
    Block,
    Bullets,
    Cell,
    Chart,
    CurveChart,
    IntervalChart,
    KeyFigures,
    Section,
    StackChart,
    Table,
    Text,
)

UNSOURCED = {
    Provenance.ASSUMPTION: "Assumed: typed in the scenario, or one of the advisor's defaults",
    Provenance.ESTIMATE: "Computed for this scenario",
    Provenance.LOCAL_PROBE: "Measured on your own hardware",
}


@dataclass(frozen=True)
class Workings:
    how: str
    sources: tuple[str, ...]


@dataclass(frozen=True)
class Mark:
    """A figure as printed. Without a provenance it is unknown, or the citation of words."""

    value: str
    provenance: Provenance | None
    basis: str | Workings  # a source's id


@dataclass(frozen=True)
class Entry:
    """Workings, as they are listed."""

    number: int
    how: str
    same_as: int | None  # the earlier entry that spells out this formula
    runs: list[tuple[int, int]]  # of consecutive source numbers, first and last


def _basis(provenance: Provenance | None, sources: Iterable[str], formula: str | None) -> str | Workings:
    ids = tuple(sorted(set(sources)))
    if len(ids) == 1 and not formula and provenance is not Provenance.ESTIMATE:
        return ids[0]
    plain = UNSOURCED.get(provenance, "Quoted") if provenance else "The grounds of a chart or a passage"
    return Workings(capitalised(formula or plain).rstrip("."), ids)


def _mark_of(figure: Figure) -> Mark:
    basis = _basis(figure.provenance, figure.sources, figure.reason or figure.formula)
    return Mark(value_text(figure), None if figure.value is None else figure.provenance, basis)


def spans_of(cell: Cell) -> list[str | Mark]:
    if isinstance(cell, Figure):
        return [_mark_of(cell)]
    sources = cell.sources if isinstance(cell, Sourced) else ()
    spans: list[str | Mark] = []
    for part in parts_of(cell):
        if isinstance(part, Provenance):
            spans.append(_bare_mark(part, () if part is Provenance.ASSUMPTION else sources))
        else:
            spans.append(part if isinstance(part, str) else _mark_of(part))
    if sources and not _has_bare_tags(cell):
        spans.append(Mark("", None, _basis(None, sources, None)))
    return spans


def _bare_mark(provenance: Provenance, sources: tuple[str, ...]) -> Mark:
    """For a figure that came as text, of which only its passage's sources are known."""
    basis = _basis(provenance, sources, None)
    if isinstance(basis, Workings) and sources:
        basis = replace(basis, how=f"{basis.how}; the sources are those of the whole passage")
    return Mark("", provenance, basis)


def _has_bare_tags(text: str) -> bool:
    return any(isinstance(part, Provenance) for part in parts_of(text))


def with_sources(section: Section, sources: tuple[str, ...]) -> Section:
    """Figures that came as text cite their table's sources, or else those given.

    A list's estimates may be of any option, so they cite none.
    """

    def text(each: str, of_table: tuple[str, ...] = ()) -> str:
        is_bare = not isinstance(each, Sourced) and _has_bare_tags(each)
        return sourced(each, of_table or sources) if is_bare else each

    def block(each: Block) -> Block:
        match each:
            case Text():
                return replace(each, text=text(each.text))
            case Bullets():
                return Bullets([x if Provenance.ESTIMATE in parts_of(x) else text(x) for x in each.items])
            case Table():
                cited = each.cited
                rows = [[text(x, cited) if isinstance(x, str) else x for x in row] for row in each.rows]
                return replace(each, rows=rows)
        return each

    return replace(section, blocks=list(map(block, section.blocks)))


def curve_table(chart: CurveChart) -> Table:
    rows: list[list[Cell]] = []
    for curves in zip(*(panel.curves for panel in chart.panels), strict=True):
        for at, load in enumerate(curves[0].xs):
            rows.append([curves[0].label, number_text(load, 3), *(each.figures[at] for each in curves)])
    for column, panel in enumerate(chart.panels):
        for curve in panel.curves:
            for load, figure, statistic in curve.measured:
                cells: list[Cell] = [figure if each == column else "" for each in range(len(chart.panels))]
                rows.append([f"{curve.label}\nmeasured {statistic}", number_text(load, 3), *cells])
    header = ["Option", chart.x_label, *(panel.title for panel in chart.panels)]
    return Table(header, rows, [1] * len(header))


def caption_of(chart: Chart) -> str:
    match chart:
        case IntervalChart():
            figures = [each for panel in chart.panels for each in panel.figures]
        case StackChart():
            figures = [each for part in chart.parts.values() for each in part]
        case CurveChart():
            curves = [curve for panel in chart.panels for curve in panel.curves]
            figures = [each for curve in curves for each in (*curve.figures, *(x[1] for x in curve.measured))]
    return sourced(chart.caption, sources_of(*figures))


def _cells_of(block: Block) -> Iterator[Cell]:
    match block:
        case Text():
            yield from [block.text] * (block.style != "code")
        case Bullets():
            yield from block.items
        case KeyFigures():
            yield from block.figures.values()
        case Table():
            yield from block.header
            yield from (cell for row in block.rows for cell in row)
        case _:
            yield caption_of(block)
            if isinstance(block, CurveChart):
                yield from _cells_of(curve_table(block))


class Citations:
    """Published sources are numbered first, then workings; each in the order of its first use."""

    def __init__(self, sections: Iterable[Section]) -> None:
        cells = (cell for section in sections for block in section.blocks for cell in _cells_of(block))
        bases = dict.fromkeys(x.basis for cell in cells for x in spans_of(cell) if isinstance(x, Mark))
        ids = dict.fromkeys(
            key for basis in bases for key in (basis.sources if isinstance(basis, Workings) else (basis,))
        )
        self._workings = [basis for basis in bases if isinstance(basis, Workings)]
        self._numbers = {basis: number for number, basis in enumerate([*ids, *self._workings], start=1)}
        self.sources: dict[int, Source] = {self._numbers[key]: source_of(key) for key in ids}

    def number(self, mark: Mark) -> int:
        return self._numbers[mark.basis]

    def entries(self) -> Iterator[Entry]:
        first_use: dict[str, int] = {}
        for each in self._workings:
            number = self._numbers[each]
            first = first_use.setdefault(each.how, number)
            is_repeat = first != number and len(each.how) > max(map(len, UNSOURCED.values()))
            runs = _runs(sorted(self._numbers[key] for key in each.sources))
            yield Entry(number, each.how, first if is_repeat else None, runs)


def _runs(numbers: list[int]) -> list[tuple[int, int]]:
    firsts = [each for each in numbers if each - 1 not in numbers]
    return list(zip(firsts, [each for each in numbers if each + 1 not in numbers], strict=True))
