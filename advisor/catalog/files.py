"""Where the shipped data lives, and how a user's file is read and written."""

import csv
import os
import re
import stat
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO
from uuid import uuid4

import tomli  # tomllib, compiled: it takes under half the time

from advisor.domain.base import InputError
from advisor.domain.limits import FILE_BYTES, InputLimit

_PACKAGE_DIR = Path(__file__).resolve().parents[1]
# A wheel carries data/ inside the package; a checkout has it beside the package.
DATA_DIR = _PACKAGE_DIR / "data" if (_PACKAGE_DIR / "data").is_dir() else _PACKAGE_DIR.parent / "data"
_SHELL_PIPE = re.compile(r"/dev/stdin|/(dev|proc/self)/fd/\d+")  # as in `advisor import <(zcat runs.gz)`


def read_toml(name: str) -> dict[str, Any]:
    try:
        return tomli.loads((DATA_DIR / name).read_text(encoding="utf-8"))
    except tomli.TOMLDecodeError as error:
        raise InputError(f"data/{name}: not valid TOML: {error}") from error


def read_rows(path: Path) -> list[dict[str, Any]]:
    """The rows of a shipped CSV file, without their empty cells."""
    with path.open(encoding="utf-8", newline="") as file:
        return [{key: cell for key, cell in row.items() if cell} for row in csv.DictReader(file)]


def require_regular_file(path: Path) -> None:
    """A device may never end, and opening a named pipe waits for a writer."""
    if not stat.S_ISREG(path.stat().st_mode):
        raise InputError("cannot be read: it is a folder, a device or a pipe, not a file")


def file_bytes(path: Path, limit: InputLimit = FILE_BYTES) -> bytes:
    try:
        if not _SHELL_PIPE.fullmatch(str(path)):
            require_regular_file(path)
        with path.open("rb") as file:
            return stream_bytes(file, limit)
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}") from error


def stream_bytes(stream: BinaryIO, limit: InputLimit = FILE_BYTES) -> bytes:
    content = stream.read(limit.most + 1)
    limit.require(len(content))
    return content


def line_count(content: bytes) -> int:
    return max(content.count(b"\n"), content.count(b"\r"))


def utf8_text(content: bytes) -> str:
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError("not UTF-8 text; save it as UTF-8") from error


def put_in_place(finished: Path, file: Path) -> None:
    """A rename that keeps the older file's owner and permissions. A power cut leaves one or the other."""
    with finished.open("r+b") as written:
        os.fsync(written)
    if file.is_file():
        older = file.stat()
        with suppress(OSError, AttributeError):  # only root gives a file away, and Windows has no chown
            os.chown(finished, -1, older.st_gid)
            os.chown(finished, older.st_uid, -1)
        finished.chmod(stat.S_IMODE(older.st_mode))
    finished.replace(file)
    with suppress(OSError):  # Windows cannot open a folder
        folder = os.open(file.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def write_whole(path: Path, content: bytes) -> None:
    """An older file at `path` survives a failed write."""
    # A link stays a link. Unlike Path.is_file, this does not raise on a name that is too long.
    file = path.resolve() if os.path.isfile(path) else path  # noqa: PTH113
    unfinished = file.parent / f".{uuid4().hex}.part"  # two sessions may write one file at once
    try:
        unfinished.write_bytes(content)
        put_in_place(unfinished, file)
    except OSError as error:
        with suppress(OSError):
            unfinished.unlink()
        raise InputError(f"{path}: cannot be written: {error.strerror}") from error
