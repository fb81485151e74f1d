"""Numbers as they are written in different countries."""

import re
from collections.abc import Sequence
from itertools import filterfalse
from typing import Any

_GROUPING_SPACES = r"[ '\u00a0\u2009\u202f\u2019]"


def _pattern(mark: str, grouping: str) -> re.Pattern[str]:
    groups = "|".join(
        rf"[1-9]\d{{0,2}}(?:{each}\d{{3}})+" for each in (re.escape(grouping), _GROUPING_SPACES)
    )
    return re.compile(
        rf"[+-]?(?=[.,]?\d)(?:\d*|{groups})(?:{re.escape(mark)}\d*)?(?:[eE][+-]?\d+)?", re.ASCII
    )


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_NOT_A_DIGIT = {mark: re.compile(rf"[^\deE+\-{mark}]") for mark in _PATTERNS}
_UNGROUPED = {mark: re.compile(rf"[0-9]+(?:[{mark}][0-9]+)?") for mark in _PATTERNS}


def readings(text: str) -> dict[str, float]:
    """The value under each decimal mark that the text allows: 1,234 is 1.234 or 1234, and 1,5 only 1.5."""
    if text.isascii() and text.isdigit():  # most cells, so it has a short cut
        return dict.fromkeys(_PATTERNS, float(text))
    return {
        mark: float(_NOT_A_DIGIT[mark].sub("", text).replace(mark, "."))
        for mark, pattern in _PATTERNS.items()
        if pattern.fullmatch(text)
    }


def ungrouped(cells: Sequence[Any], mark: str) -> list[float | None] | None:
    """A short cut for nearly every column: its readings, if it has digits and this decimal mark alone."""
    if set(map(type, cells)) != {str} or not all(map(_UNGROUPED[mark].fullmatch, filter(None, cells))):
        return None
    return [float(cell.replace(",", ".")) if cell else None for cell in cells]


def proven_marks(texts: set[str]) -> set[str]:
    """The decimal marks that some text can only be read by."""
    # For speed, texts that the other mark plainly fits are not looked at.
    return {
        mark
        for mark, other in (".,", ",.")
        if any(
            readings(text.strip()).keys() == {mark}
            for text in filterfalse(_UNGROUPED[other].fullmatch, texts)
        )
    }
