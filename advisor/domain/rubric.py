"""The lock-in and operations scores of an option, line by line."""

from advisor.domain.base import Record
from advisor.domain.figure import Figure, Provenance
from advisor.domain.framework import Fact


class RubricLine(Record):
    """Its weight and points are assumptions."""

    criterion: str
    label: str
    weight_share: float
    fact: Fact | None  # from the framework's documents
    finding: str  # the fact, or what was worked out from the option and the scenario
    provenance: Provenance | None  # of the finding; None, as are the points, where it is not sourced
    points: float | None


class Rubric(Record):
    lines: tuple[RubricLine, ...]
    lock_in: Figure
    ops_cost: Figure
    leaving_weeks: Figure
