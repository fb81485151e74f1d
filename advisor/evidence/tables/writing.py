"""Writes measurements as CSV that a spreadsheet opens safely and that reads back exactly."""

import codecs
import csv
import io
from collections.abc import Iterable, Sequence
from functools import lru_cache

from advisor.evidence.tables.columns import KINDS
from advisor.evidence.tables.text import guarded


def csv_bytes(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    # Without the byte-order mark, Excel takes the file for a legacy encoding.
    content = io.BytesIO()
    content.write(codecs.BOM_UTF8)
    text = io.TextIOWrapper(content, "utf-8", newline="")
    writer = csv.writer(text)
    writer.writerow(columns)
    guard = lru_cache(maxsize=10_000)(guarded)
    text_indexes = [index for index, column in enumerate(columns) if KINDS[column] is str]
    for row in rows:
        cells = list(row)
        for index in text_indexes:
            if cells[index] is not None:
                cells[index] = guard(cells[index])
        writer.writerow(cells)
    text.flush()
    return content.getvalue()
