"""The SQL that adds, lists and removes imports, and exports the store."""

from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from pydantic_core import to_json

from advisor.domain.imports import FilePreview, StoredImport
from advisor.domain.measurement import Measurement
from advisor.evidence.store import Store

COLUMNS = tuple(Measurement.model_fields)
_SELECTED = ", ".join(f'"{column}"' for column in COLUMNS)


class StoredRow(NamedTuple):
    is_shipped: bool
    json: str


def stored_rows(store: Store, ids: Iterable[str]) -> dict[str, StoredRow]:
    # DuckDB takes one JSON text far quicker than a Python list.
    query = (
        "SELECT id, shipped, to_json(m) FROM measurements m"
        """ WHERE id IN (SELECT unnest(from_json(?, '["TEXT"]')))"""
    )
    with store.connect(read_only=True) as connection:
        rows = connection.execute(query, [to_json(list(ids)).decode()]).fetchall()
    return {row_id: StoredRow(is_shipped, text) for row_id, is_shipped, text in rows}


def add_imports(store: Store, files: list[FilePreview], added: str, owner: str | None) -> int:
    """In one transaction. Returns the number of rows added, less any that another process has just added."""
    files = [file for file in files if file.new]
    if not files:
        return 0
    count = 0
    with store.connect(read_only=False) as connection, TemporaryDirectory() as folder:
        described = connection.execute(f"DESCRIBE SELECT {_SELECTED} FROM measurements").fetchall()
        types = {name: sql_type for name, sql_type, *_ in described}
        # DuckDB reads a file of JSON lines many times quicker than it takes parameters.
        path = Path(folder) / "rows.jsonl"
        for file in files:
            path.write_bytes(b"\n".join(to_json(row, exclude_none=True) for row in file.new))
            ((inserted,),) = connection.execute(
                "INSERT INTO measurements BY NAME SELECT *, false AS shipped, ? AS import_id"
                " FROM read_json(?, format = 'newline_delimited', columns = ?)"
                " ANTI JOIN measurements USING (id)",
                [file.import_id, str(path), types],
            ).fetchall()
            if inserted:
                connection.execute(
                    "INSERT OR IGNORE INTO imports (id, name, format, added, owner) VALUES (?, ?, ?, ?, ?)",
                    [file.import_id, file.name, file.format, added, owner],
                )
            count += inserted
    return count


def stored_imports(store: Store) -> list[StoredImport]:
    """The newest first."""
    query = (
        "SELECT i.id, i.name, i.format, i.added, count(m.id), i.owner FROM imports i"
        " LEFT JOIN measurements m ON m.import_id = i.id GROUP BY ALL ORDER BY i.added DESC, i.name, i.id"
    )
    with store.connect(read_only=True) as connection:
        return [StoredImport(*row) for row in connection.execute(query).fetchall()]


def delete_import(store: Store, import_id: str) -> None:
    with store.connect(read_only=False) as connection:
        connection.execute("DELETE FROM measurements WHERE import_id = ?", [import_id])
        connection.execute("DELETE FROM imports WHERE id = ?", [import_id])


def every_row(store: Store) -> list[tuple[Any, ...]]:
    """The cells follow COLUMNS."""
    with store.connect(read_only=True) as connection:
        return connection.execute(f"SELECT {_SELECTED} FROM measurements ORDER BY source, id").fetchall()
