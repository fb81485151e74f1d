"""Turns a table's cells into typed values. What can be read in two ways is settled by the other cells."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from functools import lru_cache
from itertools import chain
from typing import Any

from advisor.domain.base import InputError
from advisor.evidence.tables import dates, numbers
from advisor.evidence.tables.columns import KINDS, spelling_key
from advisor.evidence.tables.text import unguarded

TRUTH_WORDS = {
    **dict.fromkeys(("true", "yes", "y", "1", "wahr", "vrai", "verdadero"), True),
    **dict.fromkeys(("false", "no", "n", "0", "falsch", "faux", "falso"), False),
}


class CellReader:
    def __init__(
        self, cells: Mapping[str, Sequence[Any]], places: list[str], is_comma_separated: bool
    ) -> None:
        self.notes: list[str] = []
        self._cells, self._places, self._is_comma_separated = cells, places, is_comma_separated
        numeric = [column for column in cells if KINDS[column] in (int, float)]
        self._plain = {
            column: numbers.plain_floats(cells[column]) for column in numeric if KINDS[column] is float
        }
        plain = [column for column, values in self._plain.items() if values]
        others = self._texts(set(numeric) - set(plain))
        # A plain column cannot prove a decimal comma.
        suspects = {".": chain(others, *(filter(None, cells[column]) for column in plain)), ",": others}
        self._marks = {mark for mark, texts in suspects.items() if numbers.proves(mark, texts)}
        orders = (dates.readings(text.strip()) for text in self._texts(cells.keys() & {"date"}))
        self._date_orders = {order for each in orders if len(each) == 1 for order in each}

    def values(self, column: str) -> list[Any]:
        cells = self._cells[column]
        if self._marks == {"."} and (plain := self._plain.get(column)):
            return plain

        # Columns repeat themselves. In a workbook, True must not be taken for 1.
        @lru_cache(maxsize=None, typed=not self._is_comma_separated)
        def value(cell: object) -> Any:
            return self._text_value(column, cell) if type(cell) is str else self._typed_value(column, cell)

        values: list[Any] = []
        try:
            values.extend(map(value, cells))
        except InputError as error:
            shown = str(cells[len(values)])[:60]
            raise InputError(f"{self._places[len(values)]}, column {column}: {shown!r} {error}") from error
        return values

    def _texts(self, columns: Iterable[str]) -> set[str]:
        return {cell for column in columns for cell in set(self._cells[column]) if isinstance(cell, str)}

    def _typed_value(self, column: str, cell: object) -> Any:
        """A workbook's number, date or truth value."""
        kind = KINDS[column]
        if isinstance(cell, date) and column == "date":
            return cell.isoformat()[:10]
        if not isinstance(cell, int | float):
            raise InputError("is a date or time; the spreadsheet may have converted what was typed")
        if kind in (int, float):
            if isinstance(cell, bool) or abs(cell) > 1e300:
                raise InputError("is not a number")
            return _as_kind(float(cell), kind)
        return self._text_value(column, str(cell))

    def _text_value(self, column: str, cell: str) -> Any:
        kind = KINDS[column]
        if kind in (int, float) and (number := self._number(column, cell)) is not None:
            return _as_kind(number, kind)
        text = unguarded(cell)
        if text is None:
            return None
        if column == "date":
            return self._date(cell)
        if kind is str:
            return text
        if kind is bool or isinstance(kind, tuple):
            return _choice(text, kind if isinstance(kind, tuple) else None)
        raise InputError("is not a number; write it without a unit, or leave the cell blank")

    def _number(self, column: str, cell: str) -> float | None:
        readings = numbers.readings(cell.strip())
        values = set(readings.values())
        if len(values) <= 1:
            return next(iter(values), None)
        # A file that is separated by commas has decimal points, unless a cell shows otherwise.
        marks = self._marks or ({"."} if self._is_comma_separated and "." in cell else set())
        if len(marks) != 1:
            decimal, grouped = sorted(values, key=abs)
            raise InputError(f"may be {decimal:g} or {grouped:.0f}; write {cell.strip()}0 or {grouped:.0f}")
        (mark,) = marks
        if not self.notes and (mark not in cell or not self._marks):
            self.notes.append(
                f"the decimal mark is taken to be {mark!r}, so {cell!r} in {column} is {readings[mark]:g}"
            )
        return readings[mark]

    def _date(self, cell: str) -> str:
        readings = dates.readings(cell.strip())
        days = sorted(set(readings.values()))
        if len(days) == 1:
            return days[0]
        if not days:
            raise InputError("is not a date; write it as YYYY-MM-DD")
        if len(self._date_orders) != 1:
            raise InputError(f"may be {days[0]} or {days[1]}; write it as one of those")
        return readings[next(iter(self._date_orders))]


def _as_kind(value: float, kind: object) -> float | int:
    if kind is float:
        return value
    if not value.is_integer():
        raise InputError("is not a whole number; round it, and write it without a separator")
    return int(value)


def _choice(text: str, words: tuple[str, ...] | None) -> str | bool:
    """One of `words`, or a truth value."""
    choices: Mapping[str, str | bool] = {spelling_key(word): word for word in words} if words else TRUTH_WORDS
    # Without its sign and point, -1 or 1. would pass for a truth value.
    key = spelling_key(text) if words else text.lower()
    if key not in choices:
        raise InputError(f"is none of {', '.join(words or ('true', 'false'))}")
    return choices[key]
