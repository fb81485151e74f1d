"""The user's folder, and the store in it: filled on first use, and kept up to date."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

from duckdb import DuckDBPyConnection
from platformdirs import user_data_path

from advisor.domain.base import InputError
from advisor.domain.measurement import Measurement
from advisor.evidence.migrations import STEPS, migrate, schema_version
from advisor.evidence.shipped import holds_shipped_rows, replace_shipped_rows
from advisor.evidence.store_file import DAMAGED, NEWER, State, UnusableStoreError, changing, reading, state_of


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


class Store:
    """Opening fills the store with the shipped rows, or refreshes them; other rows are left alone."""

    def __init__(self, path: Path) -> None:
        self.path = path
        if not _is_current(path, self.state):
            with self.connect(read_only=False) as connection:
                connection.begin()  # one commit is quicker than many
                migrate(connection)
                if not holds_shipped_rows(connection):
                    replace_shipped_rows(connection)
                connection.commit()

    @property
    def state(self) -> State:
        return state_of(self.path)

    def connect(self, read_only: bool) -> AbstractContextManager[DuckDBPyConnection]:
        """What is written takes effect at the end of the block, or not at all."""
        return reading(self.path) if read_only else _checked_change(self.path)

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


@lru_cache(maxsize=8)
def _is_current(path: Path, state: State) -> bool:
    if state is None:
        return False
    with reading(path) as connection:
        version = schema_version(connection)
        if not 0 < version <= len(STEPS):
            raise UnusableStoreError(path, NEWER if version else DAMAGED)
        return version == len(STEPS) and holds_shipped_rows(connection)


@contextmanager
def _checked_change(path: Path) -> Iterator[DuckDBPyConnection]:
    with changing(path) as connection:
        # Damage shows only where it is read, and nothing new should be put into a damaged file.
        for (table,) in connection.execute("SELECT table_name FROM duckdb_tables()").fetchall():
            connection.table(table).aggregate("bit_xor(hash(COLUMNS(*)))").fetchall()
        yield connection
