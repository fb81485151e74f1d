"""A trace's requests in the file's order, as each format's reader gives them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from advisor.domain.base import InputError
from advisor.domain.scenario import MAX_TOKENS


class Requests(NamedTuple):
    input_tokens: Sequence[int]
    output_tokens: Sequence[int]
    times_s: Sequence[float]  # empty for lengths alone
    block_ids: Sequence[int] = ()  # of every prompt, one after another, in 64 bits
    block_counts: Sequence[int] = ()


def is_count(value: Any) -> bool:
    return type(value) in (int, float) and 1 <= value <= MAX_TOKENS and value % 1 == 0


def bad_count(line: int, name: str, shown: str) -> InputError:
    return InputError(
        f"line {line}: {name} must be a whole number from 1 to {MAX_TOKENS:,}, not {shown[:60]}"
    )
