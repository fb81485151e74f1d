"""Numbers as they are written in different countries."""

import re
from collections.abc import Iterable, Sequence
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
_DIGITS_AND_POINTS = re.compile(r"[0-9.]*")


def readings(text: str) -> dict[str, float]:
    """The value under each decimal mark that the text allows: 1,234 is 1.234 or 1234, and 1,5 only 1.5."""
    if text.isascii() and text.isdigit():  # most cells, so it has a short cut
        return dict.fromkeys(_PATTERNS, float(text))
    return {
        mark: float(_NOT_A_DIGIT[mark].sub("", text).replace(mark, "."))
        for mark, pattern in _PATTERNS.items()
        if pattern.fullmatch(text)
    }


def plain_floats(cells: Sequence[Any]) -> list[float | None] | None:
    """A short cut for nearly every column: its values, if it has nothing but digits and points."""
    try:
        if _DIGITS_AND_POINTS.fullmatch("".join(cells)):
            return [float(cell) if cell else None for cell in cells]
    except (TypeError, ValueError):  # a workbook's numbers; or 1.234.567
        pass
    return None


def proves(mark: str, texts: Iterable[str]) -> bool:
    """Whether some text can only be read with this decimal mark."""
    return any(readings(text.strip()).keys() == {mark} for text in texts if not text.isdigit())
