"""The SQL that adds, lists and removes imports, and exports the store."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

from duckdb import DuckDBPyConnection
from pydantic_core import to_json

from advisor.domain.imports import Fields, FilePreview, StoredImport
from advisor.domain.measurement import Measurement
from advisor.evidence.store import Store
from advisor.evidence.store_file import scratch_folder

COLUMNS = tuple(Measurement.model_fields)
_SELECTED = ", ".join(f'"{column}"' for column in COLUMNS)
# DuckDB takes one JSON text far quicker than a Python list.
_AMONG_IDS = """id IN (SELECT unnest(from_json(?, '["TEXT"]')))"""
ROWS_FETCHED, ROWS_INSERTED = 2000, 50_000  # at a time, which bounds the memory


class StoredRow(NamedTuple):
    is_shipped: bool
    fields: Fields


def _streamed(store: Store, query: str, *values: str) -> Iterator[tuple[Any, ...]]:
    with store.connect(read_only=True) as connection:
        connection.execute(query, values)
        while rows := connection.fetchmany(ROWS_FETCHED):
            yield from rows


def stored_ids(store: Store, ids: Iterable[str]) -> set[str]:
    query = f"SELECT id FROM measurements WHERE {_AMONG_IDS}"
    return {row_id for (row_id,) in _streamed(store, query, to_json(list(ids)).decode())}


def differing_rows(store: Store, rows: dict[str, Fields]) -> dict[str, StoredRow]:
    """By id, the stored rows that have the id of one of these, and other values."""
    query = f"SELECT shipped, {_SELECTED} FROM measurements WHERE {_AMONG_IDS}"
    found = {}
    for is_shipped, *cells in _streamed(store, query, to_json(list(rows)).decode()) if rows else ():
        fields = {column: cell for column, cell in zip(COLUMNS, cells, strict=True) if cell is not None}
        if fields != rows[fields["id"]]:
            found[fields["id"]] = StoredRow(is_shipped, fields)
    return found


def add_imports(store: Store, files: list[FilePreview], added: str, owner: str | None) -> int:
    """All or none. Returns the number of rows added, less any that another process has just added."""
    files = [file for file in files if file.new]
    if not files:
        return 0
    count = 0
    with store.connect(read_only=False) as connection:
        for file in files:
            inserted = _insert(connection, scratch_folder(store.path), file.import_id, file.new)
            if inserted:
                connection.execute(
                    "INSERT OR IGNORE INTO imports (id, name, format, added, owner) VALUES (?, ?, ?, ?, ?)",
                    [file.import_id, file.name, file.format, added, owner],
                )
            count += inserted
    return count


def _insert(connection: DuckDBPyConnection, folder: Path, import_id: str, rows: list[Fields]) -> int:
    described = connection.execute(f"DESCRIBE SELECT {_SELECTED} FROM measurements").fetchall()
    types = {name: sql_type for name, sql_type, *_ in described}

    def insert(path: Path, longest_line: int) -> int:
        ((inserted,),) = connection.execute(
            "INSERT INTO measurements BY NAME SELECT *, false AS shipped, ? AS import_id"
            " FROM read_json(?, format = 'newline_delimited', columns = ?, maximum_object_size = ?)"
            " WHERE id NOT IN (SELECT id FROM measurements)",
            [import_id, str(path), types, longest_line + 2**20],
        ).fetchall()
        path.unlink()
        return int(inserted)

    # DuckDB reads JSON lines many times quicker than it takes parameters, and while the next are written.
    with ThreadPoolExecutor(1) as inserter:
        counts = []
        for start in range(0, len(rows), ROWS_INSERTED):
            with (path := folder / f"{start}.jsonl").open("wb") as file:
                sizes = [file.write(to_json(row) + b"\n") for row in rows[start : start + ROWS_INSERTED]]
            counts.append(inserter.submit(insert, path, max(sizes)))
        return sum(count.result() for count in counts)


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


def every_row(store: Store) -> Iterator[tuple[Any, ...]]:
    """The cells follow COLUMNS."""
    return _streamed(store, f"SELECT {_SELECTED} FROM measurements ORDER BY source, id")
