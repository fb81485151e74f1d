"""Every line of the lock-in and operations scores."""

from collections.abc import Sequence
from typing import Protocol

from advisor.domain.figure import Figure
from advisor.domain.figure_text import PROVENANCE_LABELS
from advisor.domain.rubric import RubricLine
from advisor.report.document import Block, Cell, Section, Table, Text

COLUMNS = 4
SCORE_LABELS = {"lock_in": "Lock-in", "ops_cost": "Operations"}
NOTE = (
    "More points are better. Weights and points are assumptions. Each fact names its source. One that is not "
    "sourced counts as 50 points, and as 0 and 100 in the score's range."
)


class Assessed(Protocol):
    @property
    def framework_name(self) -> str: ...
    @property
    def hardware_name(self) -> str: ...
    @property
    def rubric(self) -> tuple[RubricLine, ...]: ...
    @property
    def score_figures(self) -> dict[str, Figure]: ...
    @property
    def leaving_weeks(self) -> Figure: ...


def rubric_section(shown: Sequence[tuple[int, Assessed]], everything: bool = False) -> Section:
    """The best option of each framework; without `everything`, of the leading frameworks only."""
    best = {option.framework_name: (place, option) for place, option in reversed(shown)}
    columns = sorted(best.values(), key=lambda placed: placed[0])[: None if everything else COLUMNS]
    # Desktops and servers are scored on different lines, so they share no table.
    by_lines: dict[tuple[str, ...], list[tuple[int, Assessed]]] = {}
    for place, option in columns:
        by_lines.setdefault(tuple(line.label for line in option.rubric), []).append((place, option))
    blocks: list[Block] = [
        _table(group[start : start + COLUMNS])
        for group in by_lines.values()
        for start in range(0, len(group), COLUMNS)
    ]
    leaving = [
        f"{place}. {option.framework_name}: {option.leaving_weeks.formula or option.leaving_weeks.reason}."
        for place, option in columns
    ]
    notes = [Text(NOTE, "note"), Text(f"Cost of leaving. {' '.join(leaving)}", "note")]
    return Section("Lock-in and operations", [*blocks, *notes])


def _table(columns: list[tuple[int, Assessed]]) -> Table:
    options = [option for _, option in columns]
    rows: list[list[Cell]] = []
    for criterion, name in SCORE_LABELS.items():
        rows.append([f"{name} score", *(option.score_figures[criterion] for option in options)])
        for lines in zip(*(option.rubric for option in options), strict=True):
            if lines[0].criterion == criterion:
                rows.append(
                    [f"{lines[0].label}\n{lines[0].weight_share:.0%} [assumption]", *map(_cell, lines)]
                )
    rows.append(["Work to leave it", *(option.leaving_weeks for option in options)])
    names = [f"{place}. {option.framework_name} on {option.hardware_name}" for place, option in columns]
    sources = tuple(line.fact.source for option in options for line in option.rubric if line.fact)
    return Table(["Line and weight", *names], rows, [1] * (1 + len(names)), sources)


def _cell(line: RubricLine) -> str:
    if line.provenance is None:
        return f"{line.finding}\n0 to 100 points"
    origin = PROVENANCE_LABELS[line.provenance] + (f", {line.fact.source}" if line.fact else "")
    return f"{line.finding}\n{line.points:.0f} points [{origin}]"
