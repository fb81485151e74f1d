"""Previews, stores, lists and removes imports; exports the store; makes the table template."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import PurePath

from advisor.domain.access import own_mark, require_own
from advisor.domain.base import InputError, faults_in
from advisor.domain.imports import Conditions, FilePreview, ImportFile, StoredImport, option_name
from advisor.evidence import user_rows
from advisor.evidence.store import Store, store_path
from advisor.evidence.tables.template import template_csv, template_xlsx
from advisor.evidence.tables.writing import csv_bytes
from advisor.services.import_plan import ImportPlan

TEMPLATES = {".csv": template_csv, ".xlsx": template_xlsx}


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Searching 100,000 new rows for cycles takes a fifth of the time, and finds none."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


@_collector_paused()
def preview_imports(files: Sequence[ImportFile], given: Conditions) -> list[FilePreview]:
    """Changes nothing in the store."""
    plan = ImportPlan(Store(store_path()), given)
    previews = []
    for file in files:
        name = file.name.encode(errors="replace").decode()  # a path need not be valid Unicode
        with faults_in(name):
            previews.append(plan.preview(PurePath(name).name, file.content))
    return previews


def require_conditions(previews: Sequence[FilePreview]) -> None:
    faults = [
        f"{preview.name}: {f'{places}: ' if places else ''}{column}: missing; give {option_name(column)}"
        + (" third_party, vendor_claim or local_probe" if column == "provenance" else "")
        for preview in previews
        for column, places in preview.lacking.items()
    ]
    if faults:
        raise InputError("\n".join(faults))


@_collector_paused()
def store_imports(previews: list[FilePreview]) -> int:
    """All or nothing. Returns the number of measurements added."""
    require_conditions(previews)
    now = datetime.now().isoformat(sep=" ", timespec="seconds")
    return user_rows.add_imports(Store(store_path()), previews, now, own_mark())


def list_imports() -> list[StoredImport]:
    return user_rows.stored_imports(Store(store_path()))


def remove_import(import_id: str) -> StoredImport:
    for stored in list_imports():
        if stored.id == import_id:
            require_own(stored.owner)
            user_rows.delete_import(Store(store_path()), import_id)
            return stored
    raise InputError(f"no import has the id {import_id!r}; `advisor evidence imports` lists them")


def export_csv() -> bytes:
    return csv_bytes(user_rows.COLUMNS, user_rows.every_row(Store(store_path())))
