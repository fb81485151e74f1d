"""The files, commands and environment that the readers see. Tests replace them."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

COMMAND_TIMEOUT_S = 30
LARGEST_NUMBER = 2**50  # cgroup v1 spells "no limit" as nearly 2**63


def output_of(*command: str) -> str:
    """Empty if the command is missing or hangs. Some print what they can and still fail."""
    import subprocess

    try:
        return subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=COMMAND_TIMEOUT_S,
            env=os.environ | {"LC_ALL": "C"},
        ).stdout
    except (OSError, subprocess.TimeoutExpired):
        return ""


def _allowed_cpus() -> set[int]:
    if hasattr(os, "sched_getaffinity"):
        return os.sched_getaffinity(0)
    return set(range(os.cpu_count() or 1))


@dataclass(frozen=True)
class Host:
    root: Path = Path("/")
    run: Callable[..., str] = output_of
    environ: Mapping[str, str] = field(default_factory=lambda: os.environ)
    allowed_cpus: set[int] = field(default_factory=_allowed_cpus)


def text_of(path: Path) -> str:
    """Empty if it cannot be read."""
    try:
        return path.read_text(encoding="utf-8", errors="replace").strip()
    except OSError:
        return ""


def whole_number(text: object, base: int = 10) -> int | None:
    """The first word, if it is a number that a count or a size can be."""
    try:
        number = int(str(text).split()[0], base)
    except (ValueError, IndexError):
        return None
    return number if 0 <= number < LARGEST_NUMBER else None


def number_in(path: Path, base: int = 10) -> int | None:
    return whole_number(text_of(path), base)


def fields_of(text: str, separator: str = ":") -> dict[str, str]:
    """Of lines such as `key: value`. The first of each key counts."""
    pairs = (line.partition(separator) for line in reversed(text.splitlines()))
    return {key.strip(): value.strip() for key, found, value in pairs if found}


def visible_indices(listed: str, ids: list[str]) -> list[int]:
    """The devices that a variable such as CUDA_VISIBLE_DEVICES names. An invalid entry ends the list."""
    indices = []
    for entry in map(str.strip, listed.split(",")):
        named = [
            i for i, each in enumerate(ids) if entry == str(i) or ("-" in entry and each.startswith(entry))
        ]
        if len(named) != 1:
            break
        indices += named
    return list(dict.fromkeys(indices))
