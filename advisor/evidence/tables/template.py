"""The table to fill in."""

import io

from advisor.domain.base import InputError
from advisor.domain.imports import COLUMN_HELP, REQUIRED, WANTED, Fields
from advisor.domain.measurement import METRIC_UNITS
from advisor.evidence.tables.columns import KINDS, column_letters
from advisor.evidence.tables.workbook import GUIDE_SHEET
from advisor.evidence.tables.writing import csv_bytes

_METRICS = [column for column in COLUMN_HELP if column in METRIC_UNITS]
COLUMNS = (*REQUIRED, *WANTED, "statistic", *_METRICS, "source", "url", "note")
EXAMPLE: Fields = {
    "provenance": "third_party",
    "model": "EXAMPLE/replace-this-row",
    "hardware": "l40s",
    "framework": "vllm",
    "precision": "bf16",
    "devices": 1,
    "tp": 1,
    "framework_version": "0.11.0",
    "mode": "closed_loop",
    "concurrency": 16,
    "input_tokens": 1024,
    "output_tokens": 256,
    "date": "2026-01-31",
    "statistic": "mean",
    "ttft_ms": 333.33,
    "tpot_ms": 33.33,
    "output_tokens_per_s": 444.44,
}
ROWS_PREPARED = 1000


def is_example(fields: Fields, place: str) -> bool:
    """A row that is half example is refused: leaving it out could lose a measurement."""
    has_model: bool = fields.get("model") == EXAMPLE["model"]
    if not has_model and fields.get("tpot_ms") != EXAMPLE["tpot_ms"]:
        return False
    has_figures = all(fields.get(metric) == EXAMPLE.get(metric) for metric in _METRICS)
    if has_model != has_figures:
        kept = "model" if has_model else "figures"
        raise InputError(f"{place}: it still has the {kept} of the template's example; replace or delete it")
    return has_model


def template_csv() -> bytes:
    return csv_bytes(COLUMNS, [[EXAMPLE.get(column) for column in COLUMNS]])


def template_xlsx() -> bytes:
    from openpyxl import Workbook  # slow to import
    from openpyxl.styles import Font
    from openpyxl.worksheet.datavalidation import DataValidation

    book = Workbook()
    sheet, guide = book.worksheets[0], book.create_sheet(GUIDE_SHEET)
    sheet.title, sheet.freeze_panes = "Measurements", "A2"
    guide.column_dimensions["A"].width, guide.column_dimensions["B"].width = 24, 90
    for index, column in enumerate(COLUMNS):
        letters, kind = column_letters(index), KINDS[column]
        sheet[f"{letters}1"], sheet[f"{letters}2"] = column, EXAMPLE.get(column)
        sheet[f"{letters}1"].font = Font(bold=True)
        sheet.column_dimensions[letters].width = max(len(column), len(str(EXAMPLE.get(column)))) + 3
        if kind is str:  # or version 0.10 becomes the number 0.1
            sheet.column_dimensions[letters].number_format = sheet[f"{letters}2"].number_format = "@"
        elif isinstance(kind, tuple):
            choices = DataValidation(type="list", formula1=f'"{",".join(kind)}"', allow_blank=True)
            choices.add(f"{letters}2:{letters}{ROWS_PREPARED}")
            sheet.add_data_validation(choices)
        guide.append([column, COLUMN_HELP[column]])
    content = io.BytesIO()
    try:
        book.save(content)
    except OSError as error:  # openpyxl writes each sheet to a temporary file
        raise InputError(f"the template cannot be written: {error.strerror}") from error
    return content.getvalue()
