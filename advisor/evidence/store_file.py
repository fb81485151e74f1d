"""A DuckDB file that is never changed in place.

A writer changes a copy, and then renames it. So a killed process or a full disk leaves the file byte for
byte as it was, and readers in other processes, whom DuckDB's own writer would lock out, never wait.
"""

import shutil
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TypeVar

import duckdb
from duckdb import DuckDBPyConnection

from advisor.catalog.files import put_in_place
from advisor.domain.base import InputError

T = TypeVar("T")
State = tuple[int, ...] | None

WAIT_S = 20.0  # for another program to close the file
WRITERS_WAIT_S = 120.0  # for the advisor's own writers, which always end
ELSEWHERE = "set ADVISOR_HOME to another folder"
DAMAGED = (
    "it is damaged, or is not the advisor's. Put a backup in its place, "
    "or move it away and import your files again"
)
NEWER = f"it was written by a newer release. Upgrade the advisor, or {ELSEWHERE}"
IN_USE = "another program keeps it open. Close that, and try again"
FULL = f"the disk is full. Free some space, or {ELSEWHERE}"
FORBIDDEN = f"it or its folder is read-only, or is another user's. Change the permissions, or {ELSEWHERE}"
# DuckDB's errors have few types, so their words tell them apart.
SIGNS = {
    IN_USE: ("Could not set lock", "already open", "The file lock", "[WinError 5]", "[WinError 32]"),
    FULL: ("No space left", "File too large", "quota exceeded", "not enough space"),
    FORBIDDEN: ("Permission denied", "Read-only file system", "Operation not permitted"),
    NEWER: ("newer version of DuckDB", "database file with version number"),
    DAMAGED: ("Corrupt", "not a valid DuckDB", "Could not read enough bytes", "Serialization", "Extension"),
}
# DuckDB shares an open file among a process's threads, who would so miss its replacement.
_TURN = threading.RLock()
_STATES_HELD_OPEN: dict[Path, State] = {}


class UnusableStoreError(InputError):
    def __init__(self, path: Path, cause: str, detail: str = "") -> None:
        more = f" ({detail})" if detail else ""
        super().__init__(f"cannot use the store {path}: {cause}. Nothing was changed.{more}")


def state_of(path: Path) -> State:
    """Of the file that a reader would get. It differs after any change, and is None without a file."""
    with _TURN, suppress(OSError):
        status = path.stat()
        return _STATES_HELD_OPEN.get(path, (status.st_ino, status.st_mtime_ns, status.st_size))
    return None


@contextmanager
def reading(path: Path) -> Iterator[DuckDBPyConnection]:
    """Readers within this one get its file without opening it again, even if it is replaced meanwhile."""
    with _faults_explained(path), _TURN, ExitStack() as stack:
        if path not in _STATES_HELD_OPEN:
            _STATES_HELD_OPEN[path] = state_of(path)
            stack.callback(_STATES_HELD_OPEN.pop, path)
        yield stack.enter_context(_connect(path, read_only=True))


@contextmanager
def changing(path: Path) -> Iterator[DuckDBPyConnection]:
    """All or nothing, one writer at a time. Where there is no file, the connection starts empty."""
    from filelock import FileLock  # slow to import

    with _faults_explained(path):
        file = path.resolve()  # a link to it stays a link
        file.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(_beside(file, ".lock"), timeout=WRITERS_WAIT_S), _copy_of(file) as copy:
            with _connect(copy, read_only=False) as connection:
                yield connection
                connection.execute("CHECKPOINT")  # closing does it too, but hides a failure
            with _TURN:
                _when_free(lambda: put_in_place(copy, file))


def scratch_folder(path: Path) -> Path:
    """The writer's own, until its change ends."""
    return _beside(path.resolve(), ".part")


@contextmanager
def _copy_of(file: Path) -> Iterator[Path]:
    folder = scratch_folder(file)
    shutil.rmtree(folder, ignore_errors=True)  # what a killed writer left
    folder.mkdir(mode=0o700)  # the store may be private
    try:
        if file.exists():
            # Waits for another program that writes to it, and takes in the log of one that was killed.
            with _TURN:
                _connect(file, read_only=not _beside(file, ".wal").exists()).close()
                shutil.copy(file, folder)
        yield folder / file.name
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _beside(file: Path, suffix: str) -> Path:
    return file.with_name(file.name + suffix)


def _connect(path: Path, read_only: bool) -> DuckDBPyConnection:
    return _when_free(lambda: duckdb.connect(path, read_only, {"autoinstall_known_extensions": False}))


def _when_free(attempt: Callable[[], T]) -> T:
    deadline = time.monotonic() + WAIT_S
    while True:
        try:
            return attempt()
        except (duckdb.IOException, OSError) as error:
            if _cause(error) != IN_USE or time.monotonic() > deadline:
                raise
            time.sleep(0.05)


def _cause(error: Exception) -> str | None:
    return next((cause for cause, signs in SIGNS.items() if any(sign in str(error) for sign in signs)), None)


@contextmanager
def _faults_explained(path: Path) -> Iterator[None]:
    try:
        yield
    except (duckdb.Error, OSError) as error:
        detail = str(error).partition("\n")[0]
        raise UnusableStoreError(
            path, _cause(error) or f"mend the fault below, or {ELSEWHERE}", detail
        ) from error
