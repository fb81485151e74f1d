"""The modules that a quantization_config names. Its patterns are a stranger's, so their cost is bounded."""

import math
import re
import time
from collections.abc import Collection
from itertools import combinations
from typing import TYPE_CHECKING

from advisor.domain.base import InputError, faults_in
from advisor.domain.limits import MODULE_PATTERNS

if TYPE_CHECKING:
    from regex import Pattern

MATCHING_S = 3.0  # for a whole model
REPEAT = re.compile(r"\{0*(\d{1,9})|\)\+")
SKIPS_SPACES = re.compile(r"\(\?[\w-]*x")  # which would hide a repeat


class Modules:
    """A name is a regular expression after "re:", else a run of dotted segments with * as a wildcard."""

    def __init__(self, names: Collection[str]) -> None:
        patterns = dict.fromkeys(name for name in names if name.startswith("re:") or "*" in name)
        self._plain = {name for name in names if name not in patterns}
        with faults_in("quantization_config"):
            self._pattern = _compiled(patterns) if patterns else None

    def hold_any(self, modules: list[str], deadline: float) -> bool:
        try:
            return any(self._hold(module, deadline - time.monotonic()) for module in modules)
        except (TimeoutError, MemoryError):
            raise InputError(
                f"quantization_config: its modules take over {MATCHING_S:g} s to match; simplify them"
            ) from None

    def _hold(self, module: str, left_s: float) -> bool:
        if left_s <= 0:
            raise TimeoutError
        if self._plain:
            segments = module.split(".")
            spans = combinations(range(len(segments) + 1), 2)
            if any(".".join(segments[start:end]) in self._plain for start, end in spans):
                return True
        return bool(self._pattern and self._pattern.match(module, timeout=left_s))


def _compiled(names: Collection[str]) -> "Pattern[str]":
    import regex  # unlike re, it can time out; unlike RE2, it has lookaheads

    MODULE_PATTERNS.require(sum(map(len, names)))
    MODULE_PATTERNS.require(sum(map(_length_written_out, names)))
    try:
        # Engines read them with re, which also refuses regex's recursion.
        return regex.compile(re.compile("|".join(map(_expression, names))).pattern)
    except Exception as error:  # the parsers let errors of many types out
        raise InputError(f"it holds a bad regular expression: {error}") from error


def _expression(name: str) -> str:
    if name.startswith("re:"):
        return f"(?:{name.removeprefix('re:')})"
    return r"(?:.*\.)?" + re.escape(name).replace(r"\*", ".*") + r"(?:\.|$)"


def _length_written_out(name: str) -> int:
    """At most. Compiling writes out a{9} and (a)+, and no timeout stops that."""
    if SKIPS_SPACES.search(name):
        raise InputError("it holds a regular expression with the flag x; write it without")
    return len(name) * math.prod(int(count or 1) + 1 for count in REPEAT.findall(name))
