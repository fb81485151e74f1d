"""The cells of an .xlsx workbook's sheets."""

import io
import warnings
import zipfile
from collections.abc import Iterator
from typing import Any

from advisor.domain.base import InputError
from advisor.domain.limits import FILE_LINES, IMPORT_ROWS, TABLE_CELLS, UNPACKED_WORKBOOK_BYTES
from advisor.evidence.tables.columns import column_letters
from advisor.evidence.tables.grid import HEADER_WITHIN_ROWS, Grid, find_header

GUIDE_SHEET = "Columns"  # of the template


def is_workbook(content: bytes) -> bool:
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError("an .xls or password-protected workbook; save it as a plain .xlsx or as CSV")
    return content.startswith(b"PK\x03\x04")


def workbook_grids(content: bytes) -> tuple[list[Grid], list[str]]:
    """Each sheet that has a header, and a note on each other one."""
    grids, notes = [], []
    for name, rows in _sheets(content).items():
        score, index = find_header(rows)
        if score:
            grids.append(Grid(rows[index], index, rows[index + 1 :], sheet=name))
        elif name != GUIDE_SHEET and any(cell != "" for row in rows for cell in row):
            notes.append(f"sheet {name!r} has no header with columns such as model, and is left out")
    return grids, notes


def _sheets(content: bytes) -> dict[str, list[list[Any]]]:
    sheets: dict[str, list[list[Any]]] = {}
    formulas: dict[tuple[str, int], list[int]] = {}  # their columns, by sheet and row
    filled_rows = 0
    for sheet, index, cells in _rows(content, formula_results=False):
        sheets.setdefault(sheet, []).append(values := [_value(cell) for cell in cells])
        filled_rows += values.count("") < len(values)
        IMPORT_ROWS.require(filled_rows - HEADER_WITHIN_ROWS)
        if columns := [column for column, cell in enumerate(cells) if cell.data_type == "f"]:
            formulas[sheet, index] = columns
    for sheet, index, cells in _rows(content, formula_results=True) if formulas else ():
        for column in formulas.get((sheet, index), ()):
            if (cells[column].value, cells[column].data_type) == (None, "n"):
                raise InputError(
                    f"sheet {sheet!r}, row {index + 1}, column {column_letters(column)}: the formula has no "
                    "saved result; open the workbook in a spreadsheet and save it"
                )
            sheets[sheet][index][column] = _value(cells[column])
    return sheets


def _value(cell: Any) -> Any:
    return "" if cell.value is None else cell.value


def _rows(content: bytes, formula_results: bool) -> Iterator[tuple[str, int, tuple[Any, ...]]]:
    """Each with its sheet and index. openpyxl makes up those rows and cells that the file skips."""
    import openpyxl  # slow to import

    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            UNPACKED_WORKBOOK_BYTES.require(sum(member.file_size for member in archive.infolist()))
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=formula_results)
            row_count = cell_count = 0
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # some writers state a wrong size
                for index, cells in enumerate(sheet.rows):
                    FILE_LINES.require(row_count := row_count + 1)
                    TABLE_CELLS.require(cell_count := cell_count + len(cells))
                    yield sheet.title, index, cells
    except InputError:
        raise
    except Exception as error:  # a damaged workbook makes openpyxl raise errors of any type
        raise InputError(f"not a readable .xlsx workbook ({error}); save it as .xlsx or as CSV") from error
