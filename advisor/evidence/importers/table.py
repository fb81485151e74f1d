"""A CSV or XLSX table with a row for each measurement. The export and the template are such tables."""

from typing import Any

from advisor.domain.base import InputError, faults_in
from advisor.domain.imports import Conditions, Fields
from advisor.domain.limits import TABLE_CELLS
from advisor.evidence.importers._upload import Reading, Upload
from advisor.evidence.tables.cells import CellReader
from advisor.evidence.tables.columns import column_letters, header_columns
from advisor.evidence.tables.grid import Grid, csv_grid
from advisor.evidence.tables.template import is_example
from advisor.evidence.tables.text import refuse_summary
from advisor.evidence.tables.workbook import is_workbook, workbook_grids

READS = "a CSV or XLSX table with columns such as model and ttft_ms (see `advisor evidence template`)"


def read(upload: Upload, given: Conditions) -> Reading | None:
    if is_workbook(upload.content):
        name, (grids, notes) = "XLSX table", workbook_grids(upload.content)
    elif grid := csv_grid(upload.text):
        name, grids, notes = "CSV table", [grid], []
    else:
        return None
    rows: dict[str, Fields] = {}
    for grid in grids:
        for place, fields in _rows(grid, notes).items():
            if is_example(fields, place):
                notes.append(f"{place} is the template's example, and is left out")
            else:
                rows[place] = fields
    return Reading(name, rows, notes)


def _rows(grid: Grid, notes: list[str]) -> dict[str, Fields]:
    header = grid.rows[grid.header_index]
    with faults_in(grid.place(grid.header_index)):
        columns = header_columns(header)
    body = _body(grid, columns)
    places = list(body)
    cells_by_column = {}
    for index, cells in enumerate(zip(*body.values(), strict=True)):
        if column := columns[index]:
            cells_by_column[column] = cells
        elif (filled := _first_filled(cells)) is not None:
            raise InputError(
                f"{places[filled]}: column {column_letters(index)} has a value but no name in the header"
            )
    reader = CellReader(cells_by_column, places, is_comma_separated=grid.delimiter == ",")
    values = {column: reader.values(column) for column in cells_by_column}
    values = {column: each for column, each in values.items() if each.count(None) < len(each)}
    notes += reader.notes
    rows = (
        {column: value for column, value in zip(values, row, strict=True) if value is not None}
        for row in zip(*values.values(), strict=True)
    )
    return {place: fields for place, fields in zip(places, rows, strict=False) if fields}


def _body(grid: Grid, columns: list[str | None]) -> dict[str, list[Any]]:
    """The rows below the header, each as wide as the header, without blank ones and comments."""
    header, width = grid.rows[grid.header_index], len(columns)
    body = {}
    for index, cells in enumerate(grid.rows[grid.header_index + 1 :], start=grid.header_index + 1):
        first = _first_filled(cells)
        if first is None or cells == header:
            continue
        place, opening = grid.place(index), str(cells[first]).strip()
        if opening.startswith("#") and _first_filled(cells[first + 1 :]) is None:
            continue
        if columns[first : first + 1] != ["statistic"]:
            refuse_summary(place, opening)
        body[place] = cells
    TABLE_CELLS.require(len(body) * width)
    # An unquoted comma pushes the cells to its right along, even where that only leaves a blank over.
    may_have_shifted = grid.delimiter == "," and len(set(map(len, body.values()))) > 1
    for place, cells in body.items():
        if len(cells) > width and (may_have_shifted or _first_filled(cells[width:]) is not None):
            advice = "put a value with a comma in quotes" if grid.delimiter == "," else "name each column"
            raise InputError(f"{place}: it has {len(cells)} cells, and the header {width}; {advice}")
        if len(cells) != width:
            body[place] = (cells + [""] * width)[:width]
    return body


def _first_filled(cells: list[Any] | tuple[Any, ...]) -> int | None:
    for index, cell in enumerate(cells):
        if str(cell).strip():
            return index
    return None
