"""Reads a trace of requests: a table with a header, or Mooncake's JSON lines."""

import re
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from advisor.catalog.files import line_count, utf8_text
from advisor.domain.base import InputError
from advisor.domain.limits import FILE_LINES, TRACE_BYTES
from advisor.domain.trace import Trace
from advisor.evidence.tables.workbook import is_workbook
from advisor.evidence.traces import mooncake, table
from advisor.evidence.traces._requests import Requests
from advisor.evidence.traces.table import COLUMN_NAMES

__all__ = ["COLUMN_NAMES", "read_trace"]

MIN_SPAN_S, MAX_SPAN_DAYS = 1e-6, 366
_JSON_LINE = re.compile(r"^[\s\[]*\{", re.MULTILINE)

Ints = NDArray[np.int64]


@lru_cache(maxsize=4)
def read_trace(content: bytes) -> Trace:
    requests = _requests_in(content)
    times_s = np.array(requests.times_s, dtype=np.float64)
    order = np.argsort(times_s, kind="stable") if len(times_s) else np.arange(len(requests.input_tokens))
    arrivals_s = times_s[order] - times_s.min() if len(times_s) else None
    if arrivals_s is not None and not MIN_SPAN_S <= arrivals_s[-1] <= MAX_SPAN_DAYS * 86_400:
        span = (
            f"span over {MAX_SPAN_DAYS} days" if arrivals_s[-1] > 1 else "are all the same, so it has no rate"
        )
        raise InputError(f"its times {span}; mend them, or leave them out and give a load")
    inputs, outputs = (np.array(each, dtype=np.int64)[order] for each in requests[:2])
    return Trace(content, inputs, outputs, arrivals_s, *_blocks(requests, order))


def _requests_in(content: bytes) -> Requests:
    TRACE_BYTES.require(len(content))
    FILE_LINES.require(line_count(content))
    if is_workbook(content):
        raise InputError("a workbook; save it as CSV")
    text = utf8_text(content)
    requests = (mooncake.read_requests if _JSON_LINE.search(text[:1000]) else table.read_requests)(text)
    if not requests.input_tokens:
        raise InputError("holds no request")
    return requests


def _blocks(requests: Requests, order: Ints) -> tuple[Ints, Ints]:
    """The blocks and their starts, as a Trace has them."""
    counts = np.array(requests.block_counts or [0] * len(order), dtype=np.int64)
    starts = np.append(0, np.cumsum(counts[order]))
    places = np.repeat((np.cumsum(counts) - counts)[order] - starts[:-1], counts[order])
    places += np.arange(len(places))
    ids = np.asarray(requests.block_ids, dtype=np.uint64)
    # np.unique would number them too, in twice the memory.
    ranked = np.sort(ids)
    distinct = np.append(ranked[:1], ranked[1:][ranked[1:] != ranked[:-1]])
    return np.searchsorted(distinct, ids)[places], starts
