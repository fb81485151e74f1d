"""A table's cells and the row that is their header, and how CSV text becomes them."""

import csv
import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from advisor.domain.base import InputError
from advisor.domain.limits import IMPORT_ROWS, TABLE_CELLS, InputLimit
from advisor.evidence.tables.columns import header_score

DELIMITERS = (",", ";", "\t")
HEADER_WITHIN_ROWS = 50
HEADER_WITHIN_CHARACTERS = 50_000
csv.field_size_limit(2**31 - 1)  # a note may be of any length


class Grid(NamedTuple):
    header: list[Any]  # a blank cell is ""
    header_index: int
    below: Iterable[list[Any]]  # the rows under it, which may be read only once
    delimiter: str | None = None
    sheet: str | None = None

    def place(self, index: int) -> str:
        return f"sheet {self.sheet!r}, row {index + 1}" if self.sheet else f"row {index + 1}"


def csv_rows(
    text: str, delimiter: str, strict: bool = True, limit: InputLimit = IMPORT_ROWS
) -> Iterator[list[str]]:
    TABLE_CELLS.require(text.count(delimiter))
    # StringIO would take 4 bytes a letter.
    lines = io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", newline="")
    rows_read = filled_rows = 0
    try:
        for cells in csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict):
            rows_read += 1
            filled_rows += any(cells)
            if filled_rows > limit.most:
                limit.require(filled_rows - HEADER_WITHIN_ROWS)
            yield cells
    except csv.Error as error:
        raise InputError(f"row {rows_read + 1}: a quotation mark is not paired ({error})") from error


HeaderScore = Callable[[Sequence[object]], int]


def csv_grid(text: str, score_of: HeaderScore = header_score, limit: InputLimit = IMPORT_ROWS) -> Grid | None:
    """None if no row near the top is a header."""
    top = text[:HEADER_WITHIN_CHARACTERS]
    headers = {
        delimiter: find_header(csv_rows(top, delimiter, strict=False), score_of) for delimiter in DELIMITERS
    }
    delimiter = max(headers, key=lambda delimiter: headers[delimiter][0])
    score, index = headers[delimiter]
    rows = islice(csv_rows(text, delimiter, limit=limit), index, None)
    return Grid(next(rows), index, rows, delimiter) if score else None


def find_header(rows: Iterable[list[Any]], score_of: HeaderScore = header_score) -> tuple[int, int]:
    """The score and index of the first row that names the most columns."""
    scores = [score_of(row) for row in islice(rows, HEADER_WITHIN_ROWS)] or [0]
    return max(scores), scores.index(max(scores))
