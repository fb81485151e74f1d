"""Works out, file by file, which rows are new."""

import hashlib
from collections import Counter
from dataclasses import dataclass, field

from advisor.domain.access import Right, may, own_mark
from advisor.domain.base import InputError
from advisor.domain.figure_text import counted
from advisor.domain.imports import Conditions, Fields, FilePreview
from advisor.evidence import user_rows
from advisor.evidence.importers import read_upload
from advisor.evidence.store import Store
from advisor.services.import_checks import check_rows, soundness_notes
from advisor.services.import_conditions import (
    complete_rows,
    given_fields,
    lacking_conditions,
    names_outside_the_catalogue,
    unknown_conditions,
)

REPEATED, SHIPPED, UNFILLED = (
    "left out for repeating an earlier row of this import",
    "left out for having the id of a shipped row with other values",
    "already stored, and left without the conditions given; remove the import to change them",
)


@dataclass
class ImportPlan:
    store: Store
    given: Conditions
    seen: dict[str, Fields] = field(default_factory=dict)

    def preview(self, name: str, content: bytes) -> FilePreview:
        reading = read_upload(content, self.given)
        rows = reading.rows
        named = {place: row["id"] for place, row in rows.items() if isinstance(row.get("id"), str)}
        stored = user_rows.stored_ids(self.store, named.values())
        as_read = {place: dict(rows[place]) for place, row_id in named.items() if row_id in stored}
        if not may(Right.EVIDENCE):
            # A visitor's run would keep out any later one of its id, so it is named by its content and flag.
            for place in named.keys() - as_read.keys():
                del rows[place]["id"], named[place]
        notes = complete_rows(reading, self.given)
        lacking = lacking_conditions(rows)
        checked = {} if lacking else rows
        unchecked = check_rows(checked)
        hashed = (row["id"] for place, row in checked.items() if place not in named)
        new, skip_notes = self._new(checked, stored | user_rows.stored_ids(self.store, hashed), as_read)
        # An export is mostly rows that are stored under their ids. They call for no remark, and come last.
        familiar = {place: checked[place] for place in as_read if checked}
        fresh = [row for place, row in rows.items() if place not in familiar]
        notes += names_outside_the_catalogue(fresh)
        notes += soundness_notes([] if lacking else fresh, len(unchecked - familiar.keys()))
        import_id = self._import_id(content)
        new, earlier = self._after_earlier_imports(import_id, new, len(checked))
        return FilePreview(
            name=name,
            format=reading.format,
            import_id=import_id,
            rows=[*fresh, *familiar.values()],
            lacking=lacking,
            unknown=unknown_conditions(fresh),
            checked=list({row["id"]: row for row in checked.values()}.values()),
            new=new,
            notes=[*earlier, *reading.notes, *notes, *skip_notes],
        )

    def _import_id(self, content: bytes) -> str:
        """Its first part is the same for a file under any conditions."""
        terms = repr(given_fields(self.given)) + (own_mark() or "")
        return f"{hashlib.sha256(content).hexdigest()[:8]}-{hashlib.sha256(terms.encode()).hexdigest()[:6]}"

    def _after_earlier_imports(
        self, import_id: str, new: list[Fields], row_count: int
    ) -> tuple[list[Fields], list[str]]:
        """The rows to add, and a note on each earlier import of this file."""
        notes = []
        for stored in user_rows.stored_imports(self.store) if new else ():
            if stored.id == import_id:
                # Rows get other ids when a release spells a name otherwise, and must not count twice.
                if stored.measurements + len(new) > row_count:
                    return [], [f"this file is stored as {import_id}; remove that import to read it afresh"]
            elif stored.id.startswith(import_id.partition("-")[0]):
                notes.append(
                    f"this file was imported before with other conditions, as {stored.id}; "
                    "remove that import unless both are to count"
                )
        return new, notes

    def _new(
        self, rows: dict[str, Fields], stored: set[str], as_read: dict[str, Fields]
    ) -> tuple[list[Fields], list[str]]:
        """`as_read` has those that bring a stored id. A hash of the content needs no comparing."""
        compared = {rows[place]["id"]: rows[place] for place in as_read if rows}
        differing = user_rows.differing_rows(self.store, compared)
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
                reason := _difference(row, differing[row_id], place, as_read.get(place, {}))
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
