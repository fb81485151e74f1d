"""Deals a trace's requests to lanes, and finds the prefixes that a lane's cache still holds."""

from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from advisor.domain.trace import BLOCK_TOKENS, Trace
from advisor.performance.arrays import Floats, Ints
from advisor.performance.compiling import compiled

# Whole lanes are replayed until they hold this many requests; the other lanes are taken to fare alike.
ENOUGH_REQUESTS = 30_000
# Lanes are simulated one after another, with time between them for the last one's queue to drain.
DRAIN_S = 1e5
# Assumptions: a block in more than this share and number of prompts is a common prefix, not a conversation.
COMMON_SHARE, COMMON_PROMPTS = 0.01, 10
DEALS_KEPT = 128


class Deal(NamedTuple):
    rows: Ints  # lane by lane
    gaps_s: Floats
    lanes: Ints


class Reuse(NamedTuple):
    """Runs of a prompt's first blocks that one earlier request on its lane was the last to use."""

    rows: Ints
    blocks: Ints
    newer_blocks: Ints  # used since, and so evicted later


class Replay:
    def __init__(self, trace: Trace, arrivals_s: Floats) -> None:
        self.trace, self.arrivals_s = trace, arrivals_s

    @cached_property
    def users(self) -> Ints:
        """Numbered as they first appear. A trace without blocks does not say, so they are drawn."""
        blocks, starts, count = self.trace.blocks, self.trace.block_starts, len(self.arrivals_s)
        if not len(blocks):
            return np.random.default_rng(0).permutation(count)
        is_own = np.bincount(blocks)[blocks] <= max(COMMON_PROMPTS, COMMON_SHARE * count)
        places = np.append(np.flatnonzero(is_own), len(blocks))
        first_own = places[np.searchsorted(places, starts[:-1])]
        keys = np.where(first_own < starts[1:], np.append(blocks, 0)[first_own], -1 - np.arange(count))
        _, first_rows, users = np.unique(keys, return_index=True, return_inverse=True)
        return np.argsort(np.argsort(first_rows))[users]

    def cached_tokens(self, lanes: int, prompts_kept: float) -> Ints:
        """Of each request, where a lane's memory holds `prompts_kept` prompts of the mean length."""
        count, reuse = len(self.arrivals_s), _reuse(self, lanes)
        room_blocks = np.floor(prompts_kept * len(self.trace.blocks) / count)
        found = np.bincount(reuse.rows, np.clip(room_blocks - reuse.newer_blocks, 0, reuse.blocks), count)
        return found.astype(np.int64) * BLOCK_TOKENS


@lru_cache(maxsize=DEALS_KEPT)
def deal(replay: Replay, lanes: int, keeps_users: bool) -> Deal:
    arrivals_s = replay.arrivals_s
    lane_of = (replay.users if keeps_users else np.arange(len(arrivals_s))) % lanes
    rows = np.argsort(lane_of, kind="stable")
    rows = rows[lane_of[rows] <= lane_of[rows[:ENOUGH_REQUESTS][-1]]]
    times_s = arrivals_s[rows] + lane_of[rows] * (2 * arrivals_s[-1] + DRAIN_S)
    return Deal(rows, np.diff(times_s, append=times_s[-1]), lane_of[rows])


@lru_cache(maxsize=DEALS_KEPT)
def _reuse(replay: Replay, lanes: int) -> Reuse:
    """The least recently used block goes first, so this answers for a memory of any size."""
    dealt = deal(replay, lanes, True)
    return Reuse(*_reused_runs(replay.trace.blocks, replay.trace.block_starts, dealt.rows, dealt.lanes))


@compiled
def _reused_runs(blocks: Ints, starts: Ints, rows: Ints, lanes: Ints) -> Ints:
    """A prompt's end is evicted before its start. `tree` counts blocks by the request that last used them."""
    runs, found = np.empty((3, len(blocks)), np.int64), 0
    last_user, tree = np.full(blocks.max() + 1, -1), np.zeros(len(rows) + 1, np.int64)
    lane_start = 0
    for index, row in enumerate(rows):
        lane_start = index if lanes[index] != lanes[lane_start] else lane_start
        prompt = blocks[starts[row] : starts[row + 1]]
        place = newer = 0
        while place < len(prompt) and last_user[prompt[place]] >= lane_start:
            run_start, user = place, last_user[prompt[place]]
            while place < len(prompt) and last_user[prompt[place]] == user:
                place += 1
            newer = max(newer, _sum_before(tree, index) - _sum_before(tree, user + 1))
            runs[0, found], runs[1, found], runs[2, found] = row, place - run_start, newer
            found, newer = found + 1, newer + place - run_start
        for block in prompt:
            if last_user[block] >= lane_start:
                _add(tree, last_user[block], -1)
            last_user[block] = index
        _add(tree, index, len(prompt))
    return runs[:, :found].copy()


@compiled
def _add(tree: Ints, index: int, count: int) -> None:
    """In a Fenwick tree."""
    place = index + 1
    while place < len(tree):
        tree[place] += count
        place += place & -place


@compiled
def _sum_before(tree: Ints, index: int) -> int:
    total = 0
    while index:
        total += tree[index]
        index &= index - 1
    return total
