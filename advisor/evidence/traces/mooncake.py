"""Mooncake's JSON lines."""

import json
import re
from array import array
from typing import Any

from advisor.domain.base import InputError
from advisor.domain.limits import TRACE_REQUESTS
from advisor.domain.trace import BLOCK_TOKENS
from advisor.evidence.traces._requests import Requests, bad_count, is_count

_LINE = re.compile(r"([^\r\n]*)(?:\r\n?|\n|\Z)")
_LOW_64_BITS = 2**64 - 1


def read_requests(text: str) -> Requests:
    """Line by line, since millions of hash_ids would take a gigabyte as Python's lists."""
    TRACE_REQUESTS.require(text.count('"input_length"'))
    inputs, outputs, block_ids, block_counts = [], [], array("Q"), []
    stamps: dict[int, Any] = {}
    for line, found in enumerate(_LINE.finditer(text), start=1):
        if found[1].strip():
            row = _request(line, found[1])
            inputs.append(row["input_length"])
            outputs.append(row["output_length"])
            block_ids.extend(map(_LOW_64_BITS.__and__, row["hash_ids"]))
            block_counts.append(len(row["hash_ids"]))
            stamps[line] = row.get("timestamp", ...)
    return Requests(inputs, outputs, _times_s(stamps, block_counts), block_ids, block_counts)


def _times_s(stamps: dict[int, Any], block_counts: list[int]) -> list[float]:
    """`stamps` are by line, with an ellipsis where there is none."""
    is_timed = any(stamp is not ... for stamp in stamps.values())
    for (line, stamp), blocks in zip(stamps.items(), block_counts, strict=True):
        if is_timed and not (type(stamp) in (int, float) and abs(stamp) < 1e15):
            raise InputError(f"line {line}: timestamp must be a number of milliseconds, not {_shown(stamp)}")
        if blocks and not is_timed:
            raise InputError(f"line {line}: hash_ids need a timestamp; add it, or leave them out")
    return [stamp / 1000 for stamp in stamps.values() if is_timed]


def _shown(value: Any) -> str:
    return "null or missing" if value in (None, ...) else json.dumps(value)[:60]


def _request(line: int, text: str) -> dict[str, Any]:
    try:
        row = json.loads(text)
    except (ValueError, RecursionError) as error:
        cause = getattr(error, "msg", error)
        raise InputError(f"line {line}: not valid JSON ({cause}); put one whole request on a line") from error
    if not isinstance(row, dict):
        raise InputError(f"line {line}: not a JSON object; put one whole request on a line")
    for name in ("input_length", "output_length"):
        if not is_count(row.get(name)):
            raise bad_count(line, name, _shown(row.get(name)))
    blocks = row["hash_ids"] = [] if row.get("hash_ids") is None else row["hash_ids"]
    if not isinstance(blocks, list) or not set(map(type, blocks)) <= {int}:
        raise InputError(f"line {line}: hash_ids must be a list of whole numbers")
    if blocks and abs(len(blocks) - row["input_length"] / BLOCK_TOKENS) >= 1:
        raise InputError(
            f"line {line}: {len(blocks):,} hash_ids for {row['input_length']:,} tokens; "
            f"each must stand for {BLOCK_TOKENS} tokens"
        )
    return row
