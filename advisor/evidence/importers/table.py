"""A CSV or XLSX table with a row for each measurement. The export and the template are such tables."""

import sys
from collections.abc import Iterator
from itertools import islice
from typing import Any, NoReturn

from advisor.domain.base import InputError, faults_in
from advisor.domain.imports import Conditions, Fields
from advisor.domain.limits import TABLE_CELLS
from advisor.evidence.importers._upload import Reading, Upload
from advisor.evidence.tables.cells import CellReader
from advisor.evidence.tables.columns import KINDS, column_letters, header_columns
from advisor.evidence.tables.grid import Grid, csv_grid
from advisor.evidence.tables.template import is_example
from advisor.evidence.tables.text import refuse_summary
from advisor.evidence.tables.workbook import is_workbook, workbook_grids

READS = "a CSV or XLSX table with columns such as model and ttft_ms (see `advisor evidence template`)"
ROWS_AT_ONCE = 500


def read(upload: Upload, given: Conditions) -> Reading | None:
    if is_workbook(upload.content):
        name, (grids, notes) = "XLSX table", workbook_grids(upload.content)
    elif grid := csv_grid(upload.text):
        name, grids, notes = "CSV table", [grid], []
    else:
        return None
    rows: dict[str, Fields] = {}
    for grid in grids:
        for place, fields in _rows(grid, notes):
            if is_example(fields, place):
                notes.append(f"{place} is the template's example, and is left out")
            else:
                rows[place] = fields
    return Reading(name, rows, notes)


def _rows(grid: Grid, notes: list[str]) -> Iterator[tuple[str, Fields]]:
    with faults_in(grid.place(grid.header_index)):
        columns = header_columns(grid.header)
    places, cells_by_column = _by_column(grid, columns)
    reader = CellReader(cells_by_column, places, is_comma_separated=grid.delimiter == ",")
    values = {column: reader.values(column) for column in cells_by_column}
    notes += reader.notes
    del reader, cells_by_column  # to make room for the rows
    for place, row in zip(places, zip(*values.values(), strict=True), strict=False):
        if fields := {column: value for column, value in zip(values, row, strict=True) if value is not None}:
            yield place, fields


def _by_column(grid: Grid, columns: list[str | None]) -> tuple[list[str], dict[str, list[Any]]]:
    """The rows' places, and the cells of each column that is not blank."""
    body, places = _body(grid, columns), list[str]()
    found: dict[int, list[Any]] = {}
    # In parts, since a whole file's rows would take twice the memory of its columns.
    while part := dict(islice(body, ROWS_AT_ONCE)):
        TABLE_CELLS.require((len(places) + len(part)) * len(columns))
        for index, cells in enumerate(zip(*part.values(), strict=True)):
            if cells.count("") == len(cells):
                if index in found:
                    found[index] += cells
            elif column := columns[index]:
                repeats = grid.delimiter and KINDS[column] is not float
                if index not in found:
                    found[index] = [""] * len(places)
                found[index] += map(sys.intern, cells) if repeats else cells
            elif (filled := _first_filled(cells)) is not None:
                place, letters = list(part)[filled], column_letters(index)
                raise InputError(f"{place}: column {letters} has a value but no name in the header")
        places += part
    return places, {column: found[index] for index, column in enumerate(columns) if column and index in found}


def _body(grid: Grid, columns: list[str | None]) -> Iterator[tuple[str, list[Any]]]:
    """The rows below the header, each as wide as the header, without blank ones and comments."""
    width, widths, too_wide = len(columns), set(), None
    for index, cells in enumerate(grid.below, start=grid.header_index + 1):
        first = _first_filled(cells)
        if first is None or cells == grid.header:
            continue
        place, opening = grid.place(index), str(cells[first]).strip()
        if opening.startswith("#") and _first_filled(cells[first + 1 :]) is None:
            continue
        if columns[first : first + 1] != ["statistic"]:
            refuse_summary(place, opening)
        widths.add(len(cells))
        if len(cells) > width:
            if _first_filled(cells[width:]) is not None:
                _refuse_width(grid, place, len(cells))
            too_wide = too_wide or (place, len(cells))
        yield place, cells if len(cells) == width else (cells + [""] * width)[:width]
    # An unquoted comma pushes the cells to its right along, even where that only leaves a blank over.
    if too_wide and grid.delimiter == "," and len(widths) > 1:
        _refuse_width(grid, *too_wide)


def _refuse_width(grid: Grid, place: str, cell_count: int) -> NoReturn:
    advice = "put a value with a comma in quotes" if grid.delimiter == "," else "name each column"
    raise InputError(f"{place}: it has {cell_count} cells, and the header {len(grid.header)}; {advice}")


def _first_filled(cells: list[Any] | tuple[Any, ...]) -> int | None:
    for index, cell in enumerate(cells):
        if str(cell).strip():
            return index
    return None
