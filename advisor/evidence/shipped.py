"""Puts the published runs of data/evidence/ into the store."""

import hashlib
from functools import cache
from pathlib import Path

from duckdb import DuckDBPyConnection

from advisor.catalog.files import DATA_DIR, read_rows
from advisor.catalog.validation import validated
from advisor.domain.base import faults_in
from advisor.domain.measurement import Measurement

SOURCES_PATH = DATA_DIR / "sources" / "evidence.csv"
SHIPPED_CSV = "header = true, delim = ',', quote = '\"', escape = '\"', all_varchar = true"
FROM_SOURCE = ("publisher", "verification", "licence", "url")  # unless a row has its own


def _files() -> list[Path]:
    return sorted((DATA_DIR / "evidence").glob("*.csv"))


@cache
def shipped_digest() -> str:
    return hashlib.sha256(b"".join(path.read_bytes() for path in [SOURCES_PATH, *_files()])).hexdigest()[:12]


def holds_shipped_rows(connection: DuckDBPyConnection) -> bool:
    return connection.execute("FROM shipped_data").fetchall() == [(shipped_digest(),)]


def _check(path: Path) -> None:
    """DuckDB would store a misspelt word, and would not name the file of a misspelt column."""
    for row in read_rows(path):
        with faults_in(f"data/evidence/{path.name}: {row.get('id')}"):
            validated(Measurement, {"source": path.stem, **row})


def replace_shipped_rows(connection: DuckDBPyConnection) -> None:
    for path in _files():
        _check(path)
    connection.execute("DELETE FROM measurements WHERE shipped; DELETE FROM shipped_data")
    connection.execute(
        "INSERT OR IGNORE INTO measurements BY NAME"
        " SELECT * EXCLUDE filename, parse_filename(filename, true) AS source, true AS shipped"
        f" FROM read_csv(?, {SHIPPED_CSV}, union_by_name = true, filename = true)",
        [list(map(str, _files()))],
    )
    inherited = ", ".join(f"{name} = coalesce(m.{name}, s.{name})" for name in FROM_SOURCE)
    connection.execute(
        f"UPDATE measurements m SET {inherited} FROM read_csv(?, {SHIPPED_CSV}) s"
        " WHERE m.shipped AND m.source = s.id",
        [str(SOURCES_PATH)],
    )
    connection.execute("INSERT INTO shipped_data VALUES (?)", [shipped_digest()])
