"""Uploads, previews, stores and removes imports, and offers the template and the export."""

from collections.abc import Sequence
from typing import Any, get_args

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from advisor.catalog.spellings import NAMED_COLUMNS, listed_ids
from advisor.catalog.validation import validated
from advisor.domain.access import Right, may
from advisor.domain.figure import Provenance
from advisor.domain.figure_text import PROVENANCE_LABELS, counted
from advisor.domain.imports import COLUMN_HELP, REQUIRED, Conditions, FilePreview, ImportFile, Origin
from advisor.domain.measurement import MODE_LABELS
from advisor.report.document import Bullets
from advisor.report.imports import preview_cells, preview_heading
from advisor.services import imports
from advisor.ui.blocks import errors_shown, show_block, show_error, show_text, unless_anothers, why_not
from advisor.ui.grid import show_grid

ROWS_SHOWN = 200
FIELDS_IN_A_ROW = 4
IMPORTS_SHOWN = 50
XLSX_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
LABELS = {"tp": "TP", "pp": "PP", "dp": "DP", "ep": "EP", "url": "URL", "kv_precision": "KV precision"}
CHOICES: dict[str, dict[Any, str]] = {
    "provenance": {origin: PROVENANCE_LABELS[Provenance(origin)] for origin in get_args(Origin)},
    "mode": MODE_LABELS,
    "speculative": {True: "yes", False: "no"},
}
COUNTS = ("devices", "tp", "pp", "dp", "ep", "threads", "concurrency", "input_tokens", "output_tokens")
KEPT_FLAGGED = 'What you import is stored flagged: tick "Include flagged runs" to see it under Runs.'
# Keys of the session's state.
ROUND, PREVIEWS, OPEN_COLUMNS, OUTCOME = "import round", "import previews", "import columns", "import outcome"


def import_form() -> None:
    # Each round has its own widgets, so that one import's conditions never slip into the next.
    uploads = st.file_uploader(
        "Benchmark results, or a table",
        accept_multiple_files=True,
        key=_key("files"),
        help="vllm bench, GuideLLM, aiperf, llama-bench, llama-batched-bench, Ollama, probe results, "
        "or a CSV or XLSX table. The format is found from the content.",
    )
    if not may(Right.EVIDENCE):
        show_text(f"{why_not(Right.EVIDENCE)} {KEPT_FLAGGED}", "note")
    if outcome := st.session_state.pop(OUTCOME, None):
        show_text(outcome, "subheading")
    if uploads:
        with errors_shown():
            _review(uploads)
    else:
        st.session_state.pop(PREVIEWS, None)
    _downloads()
    with errors_shown():
        _stored_imports()


def _key(name: str) -> str:
    return f"import {name} {st.session_state.get(ROUND, 0)}"


def _label(column: str) -> str:
    return LABELS.get(column) or column.replace("_", " ").capitalize()


def _previews(uploads: Sequence[UploadedFile], given: Conditions) -> list[FilePreview]:
    """Kept until an import comes or goes, since any widget reruns this and a large file is slow."""
    key = _file_ids(uploads), given, imports.list_imports()
    if st.session_state.get(PREVIEWS, (None,))[0] != key:
        st.session_state.pop(PREVIEWS, None)  # two would take twice the memory
        files = [ImportFile(upload.name, upload.getvalue()) for upload in uploads]
        st.session_state[PREVIEWS] = key, imports.preview_imports(files, given)
    previews: list[FilePreview] = st.session_state[PREVIEWS][1]
    return previews


def _file_ids(uploads: Sequence[UploadedFile]) -> list[str]:
    return [upload.file_id for upload in uploads]


def _open_columns(uploads: Sequence[UploadedFile]) -> set[str]:
    """The conditions that the files lack as they were uploaded."""
    file_ids, columns = st.session_state.get(OPEN_COLUMNS, (None, None))
    if file_ids != _file_ids(uploads):
        previews = _previews(uploads, Conditions())
        columns = {column for preview in previews for column in (*preview.lacking, *preview.unknown)}
        if any(preview.lacking for preview in previews):
            columns.add("model")  # a tool's name for it is often an alias
        st.session_state[OPEN_COLUMNS] = _file_ids(uploads), columns
    return set(columns)


def _review(uploads: Sequence[UploadedFile]) -> None:
    previews = _previews(uploads, _ask(_open_columns(uploads)))
    for preview in previews:
        _show_preview(preview)
    is_lacking = any(preview.lacking for preview in previews)
    new = sum(len(preview.new) for preview in previews)
    if not is_lacking and not new:
        show_text("Every measurement here is already stored.", "body")
    if st.button("Import", type="primary", disabled=is_lacking or not new):
        added = imports.store_imports(previews)
        st.session_state[ROUND] = st.session_state.get(ROUND, 0) + 1
        _finish(f"Added {counted(added, 'measurement')}.")


def _ask(open_columns: set[str]) -> Conditions:
    asked = [column for column in Conditions.model_fields if column in open_columns]
    if asked:
        show_text("Give the conditions that the files lack. A blank stays unknown.", "note")
    values = _fields(asked)
    with st.expander("Other conditions"):
        values |= _fields([column for column in Conditions.model_fields if column not in open_columns])
    return validated(Conditions, values)


def _fields(columns: list[str]) -> dict[str, Any]:
    values = {}
    for start in range(0, len(columns), FIELDS_IN_A_ROW):
        for column, place in zip(columns[start:], st.columns(FIELDS_IN_A_ROW), strict=False):
            with place:
                values[column] = _field(column)
    return values


def _field(column: str) -> object:
    label = _label(column)
    common: dict[str, Any] = {"key": _key(column), "help": COLUMN_HELP[column], "placeholder": "not given"}
    if choices := CHOICES.get(column):
        return st.selectbox(label, choices, index=None, format_func=choices.__getitem__, **common)
    if column in NAMED_COLUMNS:
        return st.selectbox(label, list(listed_ids(column)), index=None, accept_new_options=True, **common)
    if column in COUNTS:
        return st.number_input(label, min_value=1, value=None, step=1, **common)
    return (st.text_input(label, **common) or "").strip() or None


def _show_preview(preview: FilePreview) -> None:
    with st.container(border=True):
        show_text(preview_heading(preview), "subheading")
        shared, columns = preview_cells(preview, ROWS_SHOWN)
        if shared:
            show_text(shared, "body")
        show_grid(columns)
        if len(preview.rows) > ROWS_SHOWN:
            show_text(f"The first {ROWS_SHOWN} are shown.", "note")
        if preview.notes:
            show_block(Bullets(preview.notes))
        if preview.unknown:
            show_text(
                f"Unknown: {', '.join(map(_label, preview.unknown))}. That may keep these runs out "
                "of comparisons, audits and estimates.",
                "note",
            )
        needed = [
            _label(column) + (f" ({preview.lacking[column]})" if preview.lacking[column] else "")
            for column in REQUIRED
            if column in preview.lacking
        ]
        if needed:
            show_error(f"Needed before importing: {', '.join(needed)}.")


def _downloads() -> None:
    downloads = (
        ("Template, XLSX", imports.TEMPLATES[".xlsx"], "template.xlsx", XLSX_TYPE),
        ("Template, CSV", imports.TEMPLATES[".csv"], "template.csv", "text/csv"),
        ("Export every measurement", imports.export_csv, "measurements.csv", "text/csv"),
    )
    with st.container(horizontal=True):
        for label, make, name, media_type in downloads:
            st.download_button(label, make, name, media_type, on_click="ignore")


def _stored_imports() -> None:
    stored = imports.list_imports()
    if stored:
        show_text("Imported", "subheading")
    shows_all = len(stored) > IMPORTS_SHOWN and st.toggle(f"Show all {len(stored):,}")
    for each in stored if shows_all else stored[:IMPORTS_SHOWN]:
        text, button = st.columns([6, 1], vertical_alignment="center")
        with text:
            rows = counted(each.measurements, "measurement")
            show_text(f"{each.name}: {each.format}, {rows}, added {each.added} as {each.id}", "body")
        if button.button("Remove", key=f"remove import {each.id}", **unless_anothers(each.owner)):
            imports.remove_import(each.id)
            _finish(f"Removed {rows} of {each.name}.")


def _finish(outcome: str) -> None:
    """Draws the whole page again, since the store has changed."""
    st.session_state[OUTCOME] = outcome
    st.session_state.pop(PREVIEWS, None)
    st.rerun()
