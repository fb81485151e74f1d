"""Every line of the lock-in and operations scores."""

from collections.abc import Iterable
from itertools import chain

from advisor.decision.rubrics import UNSOURCED_POINTS
from advisor.domain.figure import assumed
from advisor.domain.figure_text import PROVENANCE_LABELS, listed
from advisor.domain.recommendation import CRITERION_LABELS, Option
from advisor.domain.rubric import RubricLine
from advisor.domain.sentence import Sentence, sourced
from advisor.report.document import Block, Cell, Section, Table, Text
from advisor.report.naming import placed_name

COLUMNS = 3
NOTE = (
    "More points are better. Facts without a tag are from their makers' and sellers' documents, "
    "so they are vendor claims. One that is not sourced is not taken as a no: it widens the score's range."
)


def rubric_section(shown: list[Option], everything: bool = False) -> Section:
    """The best option of each framework; without `everything`, of the leading frameworks only."""
    columns = _best_of_each_framework(shown)[: None if everything else COLUMNS]
    # Desktops and servers are scored on different lines, so they share no table.
    by_lines: dict[tuple[str, ...], list[Option]] = {}
    for option in columns:
        by_lines.setdefault(tuple(line.label for line in option.rubric), []).append(option)
    blocks: list[Block] = [
        _table(group[start : start + COLUMNS])
        for group in by_lines.values()
        for start in range(0, len(group), COLUMNS)
    ]
    by_workings: dict[str | None, list[str]] = {}
    for option in columns:
        weeks = option.leaving_weeks
        by_workings.setdefault(weeks.formula or weeks.reason, []).append(option.framework_name)
    leaving = " ".join(f"Leaving {listed(names, 'or')}: {how}." for how, names in by_workings.items())
    return Section("Lock-in and operations", [*blocks, Text(NOTE, "note"), Text(leaving, "note")])


def weakest_table(shown: list[Option]) -> Table:
    """The leading frameworks' two scores, each with the line that costs it the most points."""
    rows: list[list[Cell]] = [
        [
            f"{option.place}. {option.framework_name}",
            option.score_figures["lock_in"],
            _weakest(option, "lock_in"),
            option.leaving_weeks,
            option.score_figures["ops_cost"],
            _weakest(option, "ops_cost"),
        ]
        for option in _best_of_each_framework(shown)[:COLUMNS]
    ]
    header = ["Framework", "Lock-in\n100 is freest", "Weakest point", "Work to leave it"]
    return Table([*header, "Operations\n100 is easiest", "Weakest point"], rows, [0.9, 0, 1.2, 0, 0, 1.2])


def _weakest(option: Option, criterion: str) -> str:
    def points_lost(line: RubricLine) -> float:
        return line.weight_share * (100 - (UNSOURCED_POINTS if line.points is None else line.points))

    line = max((each for each in option.rubric if each.criterion == criterion), key=points_lost)
    if not points_lost(line):
        return "none"
    return sourced(f"{line.label}\n{_cells(line)[0]}", [line.fact.source if line.fact else None])


def _best_of_each_framework(shown: list[Option]) -> list[Option]:
    best = {option.framework_name: option for option in reversed(shown)}
    return sorted(best.values(), key=lambda option: option.place)


def _table(options: list[Option]) -> Table:
    rows: list[list[Cell]] = []
    for criterion in ("lock_in", "ops_cost"):
        for lines in zip(*(option.rubric for option in options), strict=True):
            if lines[0].criterion == criterion:
                label = Sentence(f"{lines[0].label}\n", assumed(round(100 * lines[0].weight_share), "%"))
                rows.append(_row(label, map(_cells, lines)))
        scores = (("", option.score_figures[criterion]) for option in options)
        rows.append(_row(f"{CRITERION_LABELS[criterion]} score", scores))
    rows.append(_row("Work to leave it", ((option.leaving_weeks, "") for option in options)))
    header = ["Line and weight"]
    for option in options:
        header += [placed_name(option), "Points"]
    return Table(header, rows, [1, *[1, 0] * len(options)])


def _row(label: str, pairs: Iterable[tuple[Cell, Cell]]) -> list[Cell]:
    return [label, *chain.from_iterable(pairs)]


def _cells(line: RubricLine) -> tuple[str, Cell]:
    if line.points is None or line.provenance is None:
        return line.finding, assumed(UNSOURCED_POINTS, "points").model_copy(update={"low": 0, "high": 100})
    points = assumed(line.points, "points")
    if line.fact:
        return line.finding, points.model_copy(update={"sources": (line.fact.source,)})
    return sourced(f"{line.finding} [{PROVENANCE_LABELS[line.provenance]}]", ()), points
