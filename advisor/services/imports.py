"""Previews, stores, lists and removes imports; exports the store; makes the table template."""

import gc
import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import PurePath

from advisor.domain.access import Right, may, own_mark, require_own
from advisor.domain.base import InputError, faults_in
from advisor.domain.figure_text import counted
from advisor.domain.imports import Conditions, Fields, FilePreview, ImportFile, StoredImport, option_name
from advisor.evidence import user_rows
from advisor.evidence.importers import read_upload
from advisor.evidence.store import Store, store_path
from advisor.evidence.tables.template import template_csv, template_xlsx
from advisor.evidence.tables.writing import csv_bytes
from advisor.services.import_checks import check_rows, soundness_notes
from advisor.services.import_conditions import (
    completed_rows,
    given_fields,
    lacking_conditions,
    names_outside_the_catalogue,
    unknown_conditions,
)

TEMPLATES = {".csv": template_csv, ".xlsx": template_xlsx}
REPEATED, SHIPPED, UNFILLED = (
    "left out for repeating an earlier row of this import",
    "left out for having the id of a shipped row with other values",
    "already stored, and left without the conditions given; remove the import to change them",
)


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
    plan = _Plan(Store(store_path()), given)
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


@dataclass
class _Plan:
    """Works out, file by file, which rows are new."""

    store: Store
    given: Conditions
    seen: dict[str, Fields] = field(default_factory=dict)

    def preview(self, name: str, content: bytes) -> FilePreview:
        reading = read_upload(content, self.given)
        if not may(Right.EVIDENCE):
            self._clear_free_ids(reading.rows.values())
        rows, notes = completed_rows(reading, self.given)
        lacking = lacking_conditions(rows)
        checked = {} if lacking else rows
        unchecked = check_rows(checked)
        new, skip_notes = self._new(checked, reading.rows)
        # An export is mostly rows that are stored under their ids. They call for no remark, and come last.
        new_ids = {row["id"] for row in new}
        familiar = {
            place: row
            for place, row in checked.items()
            if row["id"] not in new_ids and "id" in reading.rows[place]
        }
        fresh = [row for place, row in rows.items() if place not in familiar]
        notes += names_outside_the_catalogue(fresh)
        notes += soundness_notes([] if lacking else fresh, len(unchecked - familiar.keys()))
        import_id, earlier = self._import_id(content)
        return FilePreview(
            name=name,
            format=reading.format,
            import_id=import_id,
            rows=[*fresh, *familiar.values()],
            lacking=lacking,
            unknown=unknown_conditions(fresh),
            checked=list({row["id"]: row for row in checked.values()}.values()),
            new=new,
            notes=[*(earlier if new else ()), *reading.notes, *notes, *skip_notes],
        )

    def _clear_free_ids(self, rows: Iterable[Fields]) -> None:
        """A visitor's run would keep out any later one of its id, so it is named by its content and flag."""
        named = [row for row in rows if isinstance(row.get("id"), str)]
        stored = user_rows.stored_ids(self.store, (row["id"] for row in named))
        for row in named:
            if row["id"] not in stored:
                del row["id"]

    def _import_id(self, content: bytes) -> tuple[str, list[str]]:
        """And a note on each other import of this file, whose id has the same first part."""
        file_id = hashlib.sha256(content).hexdigest()[:8]
        terms = repr(given_fields(self.given)) + (own_mark() or "")
        import_id = f"{file_id}-{hashlib.sha256(terms.encode()).hexdigest()[:6]}"
        return import_id, [
            f"this file was imported before with other conditions, as {stored.id}; "
            "remove that import unless both are to count"
            for stored in user_rows.stored_imports(self.store)
            if stored.id.startswith(file_id) and stored.id != import_id
        ]

    def _new(self, rows: dict[str, Fields], as_read: dict[str, Fields]) -> tuple[list[Fields], list[str]]:
        stored = user_rows.stored_ids(self.store, (row["id"] for row in rows.values()))
        # An id that is a hash of the content needs no comparing.
        named = {
            row["id"]: row for place, row in rows.items() if row["id"] in stored and "id" in as_read[place]
        }
        differing = user_rows.differing_rows(self.store, named)
        new = []
        skipped: Counter[str] = Counter()
        for place, row in rows.items():
            row_id = row["id"]
            if earlier := self.seen.get(row_id):
                if earlier != row:
                    raise InputError(f"{place}: id {row_id!r} is that of an earlier row with other values")
                skipped[REPEATED] += 1
            elif row_id not in stored:
                new.append(row)
            elif row_id in differing and (
                reason := _difference(row, differing[row_id], place, as_read[place])
            ):
                skipped[reason] += 1
            self.seen[row_id] = row
        return new, [f"{counted(count, 'measurement')} {reason}" for reason, count in skipped.items()]


def _difference(row: Fields, stored: user_rows.StoredRow, place: str, as_read: Fields) -> str | None:
    """Why a row that differs from the stored one is skipped. None if it is the same."""
    kept = stored.fields
    differing = [column for column in user_rows.COLUMNS if kept.get(column) != row.get(column)]
    if "flag" in differing and kept.get("flag") == as_read.get("flag"):
        differing.remove("flag")  # ours: a visitor's, or from a ceiling that has since moved
    if not differing:
        return None
    for column in differing:
        if column in as_read or column in kept:
            if stored.is_shipped:
                return SHIPPED
            raise InputError(
                f"{place}: id {row['id']!r} is stored with {column} {kept.get(column)!r}, not "
                f"{row.get(column)}; remove its import first, or clear the id to add the row"
            )
    return UNFILLED
