"""A table with a header, such as Azure's traces."""

import math
import re
import sys
from collections.abc import Sequence
from datetime import datetime
from functools import cache

from advisor.domain.base import InputError
from advisor.domain.limits import TRACE_REQUESTS
from advisor.evidence.tables.columns import spelling_key
from advisor.evidence.tables.grid import csv_grid
from advisor.evidence.tables.numbers import readings
from advisor.evidence.tables.text import refuse_summary
from advisor.evidence.traces._requests import Requests, bad_count, is_count

COLUMN_NAMES = {
    "input": ("ContextTokens", "input_length", "num_prefill_tokens", "input_tokens", "prompt_tokens"),
    "output": ("GeneratedTokens", "output_length", "num_decode_tokens", "output_tokens", "completion_tokens"),
    "time": ("TIMESTAMP", "timestamp_s", "timestamp_ms"),
}
_ROLES = {spelling_key(name): role for role, names in COLUMN_NAMES.items() for name in names}
_SECONDS_PER_UNIT = {"timestamps": 1, "timestampms": 0.001}
_HAS_SECONDS = re.compile(r"\d:\d\d:\d\d")

_Cells = list[tuple[int, str]]  # of one column, each with its line


def _header_score(cells: Sequence[object]) -> int:
    roles = {_ROLES.get(spelling_key(cell)) for cell in cells}
    return len(roles - {None}) if {"input", "output"} <= roles else 0


def read_requests(text: str) -> Requests:
    grid = csv_grid(text, _header_score, TRACE_REQUESTS)
    if grid is None:
        names = (", ".join(COLUMN_NAMES[role]) for role in ("input", "output"))
        raise InputError(
            f"no header names both an input column ({next(names)}) and an output ({next(names)})"
        )
    header = [cell.strip() for cell in grid.header]
    rows = [
        (line, tuple(map(sys.intern, row)))  # most cells repeat one above them
        for line, row in enumerate(grid.below, start=grid.header_index + 2)
        # Files that were joined repeat their header.
        if "".join(row).strip() and row != grid.header
    ]
    TRACE_REQUESTS.require(len(rows))
    for line, row in rows:
        refuse_summary(f"line {line}", row[0])
        if len(row) > len(header) and "".join(row[len(header) :]).strip():
            raise InputError(f"line {line}: {len(row)} cells under {len(header)} headings")
    columns: dict[str, tuple[str, _Cells]] = {}
    for index, name in enumerate(header):
        if (role := _ROLES.get(spelling_key(name))) in columns:
            raise InputError(f"line {grid.header_index + 1}: {name} repeats {columns[role][0]}; keep one")
        if role:
            columns[role] = (
                name,
                [(line, row[index].strip() if index < len(row) else "") for line, row in rows],
            )
    times_s = _times_s(*columns["time"]) if "time" in columns else []
    return Requests(_counts(*columns["input"]), _counts(*columns["output"]), times_s)


def _numbers(name: str, cells: _Cells, are_counts: bool) -> list[float]:
    """Under the one decimal mark that suits the whole column."""
    is_valid = is_count if are_counts else math.isfinite

    @cache
    def valid_readings(cell: str) -> dict[str, float]:
        return {mark: value for mark, value in readings(cell).items() if is_valid(value)}

    marks, found = {".", ","}, []
    for line, cell in cells:
        values = valid_readings(cell)
        marks.intersection_update(values)
        if not marks:
            fault = InputError(f"line {line}: {name} must be a number, not {cell[:60]!r}")
            raise bad_count(line, name, repr(cell)) if are_counts else fault
        found.append(values)
    if not are_counts or len(marks) == 1 or not any(cell.isdigit() for _, cell in cells):
        for (line, cell), values in zip(cells, found, strict=True):
            if len({values[mark] for mark in marks}) > 1:
                low, high = sorted(values.values())
                raise InputError(f"line {line}: {name} {cell!r} may be {low:g} or {high:g}; write it plainly")
    # A column of counts that is written without decimals can only be grouping its thousands.
    return [max(values[mark] for mark in marks) for values in found]


def _counts(name: str, cells: _Cells) -> list[int]:
    return list(map(int, _numbers(name, cells, are_counts=True)))


def _times_s(name: str, cells: _Cells) -> list[float]:
    if unit_s := _SECONDS_PER_UNIT.get(spelling_key(name)):
        return [unit_s * value for value in _numbers(name, cells, are_counts=False)]
    moments = [_moment(line, name, cell) for line, cell in cells]
    for (line, _), moment in zip(cells, moments, strict=True):
        if (moment.tzinfo is None) != (moments[0].tzinfo is None):
            raise InputError(f"line {line}: give every {name} a time zone, or none")
    return [(moment - moments[0]).total_seconds() for moment in moments]


def _moment(line: int, name: str, cell: str) -> datetime:
    try:
        # Spreadsheets drop the seconds, which would turn each minute's requests into one burst.
        if _HAS_SECONDS.search(cell):
            return datetime.fromisoformat(cell)
    except ValueError:
        pass
    if readings(cell):
        raise InputError(
            f"line {line}: {name} {cell[:60]!r} has no unit; name it timestamp_s or timestamp_ms"
        )
    raise InputError(f"line {line}: {name} must be written like 2023-11-16 18:15:46.68, not {cell[:60]!r}")
