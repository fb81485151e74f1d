"""Readers of benchmark results. Each module here without a leading underscore is an `Importer`."""

import pkgutil
from functools import cache
from importlib import import_module
from typing import Protocol, cast

from advisor.catalog.files import line_count
from advisor.domain.base import InputError
from advisor.domain.imports import Conditions
from advisor.domain.limits import FILE_BYTES, FILE_LINES, IMPORT_ROWS
from advisor.evidence.importers._runs import model_label
from advisor.evidence.importers._upload import COUNTED_PARAMETERS, USED_A_GPU, Reading, Upload

__all__ = ["COUNTED_PARAMETERS", "USED_A_GPU", "Reading", "model_label", "read_upload"]


class Importer(Protocol):
    READS: str  # the formats, in words

    def read(self, upload: Upload, given: Conditions) -> Reading | None:
        """None if the file is in another format. `given` is applied afterwards; most need not look at it."""


@cache
def importers() -> list[Importer]:
    names = [module.name for module in pkgutil.iter_modules(__path__) if not module.name.startswith("_")]
    # The table goes first, since its cells may quote any tool's output.
    names.sort(key=lambda name: name != "table")
    return [cast(Importer, import_module(f"{__name__}.{name}")) for name in names]


def read_upload(content: bytes, given: Conditions) -> Reading:
    FILE_BYTES.require(len(content))
    FILE_LINES.require(line_count(content))
    upload = Upload(content)
    for importer in importers():
        if reading := importer.read(upload, given):
            if not reading.rows:
                raise InputError("; ".join(["it holds no measurement", *reading.notes]))
            IMPORT_ROWS.require(len(reading.rows))
            return reading
    if not upload.text.strip():
        raise InputError("it is empty")
    upload.require_valid_json()
    known = "; ".join(importer.READS for importer in importers())
    raise InputError(f"not in a known format. These are read: {known}")
