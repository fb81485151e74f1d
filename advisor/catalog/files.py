"""Where the shipped data lives, and how a user's file is read and written."""

import csv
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
    return tomli.loads((DATA_DIR / name).read_text(encoding="utf-8"))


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


def write_whole(path: Path, content: bytes) -> None:
    """An older file at `path` survives a failed write."""
    unfinished = path.parent / f".{uuid4().hex}.part"  # two sessions may write one file at once
    try:
        unfinished.write_bytes(content)
        unfinished.replace(path)
    except OSError as error:
        with suppress(OSError):
            unfinished.unlink()
        raise InputError(f"{path}: cannot be written: {error.strerror}") from error
