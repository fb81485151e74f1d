"""The DuckDB file. A writer locks out every other process, so connections are brief and are retried."""

import hashlib
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import duckdb
from platformdirs import user_data_path

from advisor.catalog.files import DATA_DIR
from advisor.domain.base import InputError
from advisor.domain.measurement import Measurement
from advisor.evidence.migrations import STEPS, migrate, schema_version

SOURCES_PATH = DATA_DIR / "sources" / "evidence.csv"
SHIPPED_CSV = "header = true, delim = ',', quote = '\"', escape = '\"', all_varchar = true"
FROM_SOURCE = ("publisher", "verification", "licence", "url")  # unless a row has its own
LOCK_WAIT_S = 20.0
# One process cannot hold a file both read-only and for writing, so its threads take turns.
_TURN = threading.RLock()


def store_path() -> Path:
    home = os.environ.get("ADVISOR_HOME") or user_data_path("inference-advisor", appauthor=False)
    return Path(home).expanduser() / "evidence.duckdb"


def home_folder(name: str) -> Path:
    folder = store_path().parent / name
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"cannot use {folder}: {error.strerror}. Set ADVISOR_HOME to use another folder."
        ) from error
    return folder


def _shipped_files() -> list[Path]:
    return sorted((DATA_DIR / "evidence").glob("*.csv"))


@cache
def shipped_digest() -> str:
    files = [SOURCES_PATH, *_shipped_files()]
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()[:12]


class Store:
    """Opening fills the store with the shipped rows, or refreshes them; other rows are left alone."""

    def __init__(self, path: Path) -> None:
        self.path = path
        if not self._is_current():
            self._refresh()

    def measurements(self, hardware: list[str] | None = None) -> list[Measurement]:
        return self.select("true", []) if hardware is None else self.select("hardware IN ?", [hardware])

    def select(self, where: str, values: list[Any]) -> list[Measurement]:
        # One JSON text per row is the quickest way from DuckDB into pydantic.
        query = (
            "SELECT to_json(m) FROM"
            f" (SELECT * EXCLUDE (shipped, import_id) FROM measurements WHERE {where}) m ORDER BY id"
        )
        with self.connect(read_only=True) as connection:
            rows = connection.execute(query, values).fetchall()
        return [Measurement.model_validate_json(text) for (text,) in rows]

    def runs_seen(self, independent_only: bool = False) -> list[tuple[str, str, str]]:
        """Each framework, hardware and precision that has a sound run."""
        with self.connect(read_only=True) as connection:
            return connection.execute(
                "SELECT DISTINCT framework, hardware, precision FROM measurements"
                " WHERE flag IS NULL AND precision IS NOT NULL AND NOT (? AND provenance = 'vendor_claim')",
                [independent_only],
            ).fetchall()

    def _is_current(self) -> bool:
        if not os.path.exists(self.path):  # noqa: PTH110 - Path.exists raises on an unreadable folder
            return False
        with self.connect(read_only=True) as connection:
            if schema_version(connection) < len(STEPS):
                return False
            return connection.execute("FROM shipped_data").fetchall() == [(shipped_digest(),)]

    def _refresh(self) -> None:
        with self.connect(read_only=False) as connection:
            connection.begin()
            migrate(connection)
            connection.execute("DELETE FROM measurements WHERE shipped; DELETE FROM shipped_data")
            connection.execute(
                "INSERT OR IGNORE INTO measurements BY NAME"
                " SELECT * EXCLUDE filename, parse_filename(filename, true) AS source, true AS shipped"
                f" FROM read_csv(?, {SHIPPED_CSV}, union_by_name = true, filename = true)",
                [list(map(str, _shipped_files()))],
            )
            inherited = ", ".join(f"{name} = coalesce(m.{name}, s.{name})" for name in FROM_SOURCE)
            connection.execute(
                f"UPDATE measurements m SET {inherited} FROM read_csv(?, {SHIPPED_CSV}) s"
                " WHERE m.shipped AND m.source = s.id",
                [str(SOURCES_PATH)],
            )
            connection.execute("INSERT INTO shipped_data VALUES (?)", [shipped_digest()])
            connection.commit()

    @contextmanager
    def connect(self, read_only: bool) -> Iterator[duckdb.DuckDBPyConnection]:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with _TURN, self._wait_for_lock(read_only) as connection:
                yield connection
        except (duckdb.Error, OSError, InputError) as error:
            advice = "Set ADVISOR_HOME to use another folder."
            raise InputError(f"cannot use the store {self.path}: {error}. {advice}") from error

    def _wait_for_lock(self, read_only: bool) -> duckdb.DuckDBPyConnection:
        deadline = time.monotonic() + LOCK_WAIT_S
        while True:
            try:
                return duckdb.connect(self.path, read_only, {"autoinstall_known_extensions": False})
            except duckdb.IOException as error:
                is_locked = "Could not set lock" in str(error) or "already open" in str(error)
                if not is_locked:
                    raise
                if time.monotonic() > deadline:
                    raise InputError("another program keeps it open; close that and try again") from error
                time.sleep(0.05)
