"""The most that one input may hold. docs/limits.md lists them."""

from typing import NamedTuple

from advisor.domain.base import InputError

MB = 10**6


class InputLimit(NamedTuple):
    most: int
    unit: str
    advice: str

    @property
    def text(self) -> str:
        return f"{self.most // MB} MB" if self.unit == "bytes" else f"{self.most:,} {self.unit}"

    def require(self, count: int) -> None:
        if count > self.most:
            raise InputError(f"it has more than the limit of {self.text}; {self.advice}")


_SPLIT, _SHORTEN, _NO_MODEL = "split it", "keep its busiest hours", "check that it is the right file"

FILE_BYTES = InputLimit(200 * MB, "bytes", _SPLIT)  # also server.maxUploadSize in .streamlit/config.toml
FILE_LINES = InputLimit(5_000_000, "lines", _SPLIT)  # blank ones too
IMPORT_ROWS = InputLimit(500_000, "rows", _SPLIT)
TABLE_CELLS = InputLimit(40_000_000, "cells", "delete its empty rows and columns, or split it")
UNPACKED_WORKBOOK_BYTES = InputLimit(500 * MB, "bytes", "unpacked, it is too large, so save it as CSV")
TRACE_BYTES = InputLimit(FILE_BYTES.most, "bytes", _SHORTEN)
TRACE_REQUESTS = InputLimit(1_000_000, "requests", _SHORTEN)
BATCH_LINES = InputLimit(1_000_000, "lines", _SPLIT)
SCENARIO_BYTES = InputLimit(1 * MB, "bytes", "check that it is a scenario")
MODEL_DESCRIPTION_BYTES = InputLimit(100 * MB, "bytes", _NO_MODEL)  # a JSON file, or a GGUF file's header
GGUF_ENTRIES = InputLimit(50_000, "tensors, keys and list items", _NO_MODEL)
MODULE_PATTERNS = InputLimit(100_000, "characters of patterns", _NO_MODEL)  # with their repeats written out
MOST_WORKLOADS = 20
MOST_HARDWARE_ENTRIES = 100
