"""A workload's requests, replayed or drawn with a fixed seed, so that every option meets the same ones."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from advisor.catalog.assumptions import length_spread
from advisor.domain.scenario import Workload
from advisor.domain.trace import Trace
from advisor.performance.arrays import Floats, Ints
from advisor.performance.replay import Replay

SEED = 0
MIN_REQUESTS = 4000
REQUESTS_BEYOND_PERCENTILE = 40
MAX_REQUESTS_FOR_BURSTS = 40_000
DRAWS_PER_GAP = 8
CONTEXT_STEP_TOKENS = 1024


class Mix(NamedTuple):
    """The requests' sizes, without their timing."""

    input_tokens: Ints
    output_tokens: Ints
    context_tokens: int  # what an engine must allow per request
    shared_prefix_tokens: int = 0
    cached_prefix_share: float = 0


@dataclass(frozen=True)
class Traffic:
    workload: Workload
    mix: Mix
    mean_input_tokens: int
    mean_output_tokens: int
    requests_per_s: float | None  # None for a closed loop
    is_narrowed: bool = False
    replay: Replay | None = None
    too_long: int = 0  # requests of a trace that exceed the context, and are turned away

    @property
    def context_tokens(self) -> int:
        return self.mix.context_tokens

    @property
    def load(self) -> float:
        """Requests a second, or clients."""
        return self.requests_per_s or self.workload.clients or 0

    @property
    def has_blocks(self) -> bool:
        return self.replay is not None and len(self.replay.trace.blocks) > 0

    @property
    def has_prefixes(self) -> bool:
        return bool(self.has_blocks or self.mix.shared_prefix_tokens or self.mix.cached_prefix_share)


class Shuffles(NamedTuple):
    inputs: Ints
    outputs: Ints
    gaps: Ints
    caches: Ints


@lru_cache(maxsize=8)
def shuffles(count: int) -> Shuffles:
    random = np.random.default_rng(SEED)
    return Shuffles(*(random.permutation(count) for _ in Shuffles._fields))


def even_quantiles(count: int) -> Floats:
    """Samples are these, shuffled: their means are the stated ones, whatever the seed."""
    return (np.arange(count) + 0.5) / count


@lru_cache(maxsize=8)
def cache_draws(count: int) -> Floats:
    return even_quantiles(count)[shuffles(count).caches]


@lru_cache(maxsize=256)
def unit_gaps(count: int, scatter: float) -> Floats:
    """Gamma gaps with a mean of 1 and a deviation of `scatter`. Any scatter has its long gaps alike."""
    if scatter == 1:
        gaps = -np.log1p(-even_quantiles(count))
    elif scatter == 0:
        gaps = np.ones(count)
    else:
        draws = np.sort(np.random.default_rng(SEED).gamma(scatter**-2, size=count * DRAWS_PER_GAP))
        gaps = draws.reshape(count, DRAWS_PER_GAP).mean(axis=1) / draws.mean()
    return gaps[shuffles(count).gaps]


def draw_traffic(workload: Workload, max_context_tokens: int | None, trace: Trace | None = None) -> Traffic:
    limit_tokens = min(max_context_tokens or 2**62, workload.max_context_tokens or 2**62)
    return _traced(workload, trace, limit_tokens) if trace else _spread(workload, limit_tokens)


def _request_count(workload: Workload) -> int:
    for_percentile = REQUESTS_BEYOND_PERCENTILE / (1 - workload.slo.percentile / 100)
    # A burst's requests share one fate, so it takes more of them to see as many bursts.
    for_bursts = min(MIN_REQUESTS * (workload.burstiness or 1) ** 2, MAX_REQUESTS_FOR_BURSTS)
    return 100 * math.ceil(max(MIN_REQUESTS, for_percentile, for_bursts) / 100)


def _mix(workload: Workload, inputs: Ints, outputs: Ints, context_tokens: int) -> Mix:
    return Mix(inputs, outputs, context_tokens, workload.shared_prefix_tokens, workload.cached_prefix_share)


def _context_tokens(longest_tokens: float, limit_tokens: int) -> int:
    return min(CONTEXT_STEP_TOKENS * math.ceil(longest_tokens / CONTEXT_STEP_TOKENS), limit_tokens)


def _spread(workload: Workload, limit_tokens: int) -> Traffic:
    count, spread = _request_count(workload), length_spread(workload.length_spread)
    mean_input, mean_output = workload.input_tokens, workload.output_tokens
    if mean_input is None or mean_output is None:
        raise ValueError("a workload without lengths needs its trace")

    def offsets(varying_tokens: int, quantiles: tuple[float, ...], order: Ints) -> Floats:
        """From the mean."""
        shares: Floats = np.array(quantiles) / np.mean(quantiles)
        return np.resize((shares - 1) * varying_tokens, count)[order]

    own_tokens = mean_input - workload.shared_prefix_tokens - 1
    input_offsets = offsets(own_tokens, spread.input, shuffles(count).inputs)
    output_offsets = offsets(mean_output - 1, spread.output, shuffles(count).outputs)
    mean_tokens = mean_input + mean_output
    tail_tokens = 0 if workload.fixed_lengths else input_offsets.max() + output_offsets.max()
    context_tokens = _context_tokens(mean_tokens + tail_tokens, limit_tokens)
    # Under a context limit the spread narrows; cutting its tail would shrink the load.
    spread_share = min(1, max(context_tokens - mean_tokens - 1, 0) / tail_tokens) if tail_tokens else 0
    is_narrowed = bool(tail_tokens) and mean_tokens + tail_tokens > limit_tokens
    inputs = np.rint(mean_input + spread_share * input_offsets).astype(np.int64)
    outputs = np.rint(mean_output + spread_share * output_offsets).astype(np.int64)
    mix = _mix(workload, inputs, outputs, context_tokens)
    return Traffic(workload, mix, mean_input, mean_output, workload.requests_per_s, is_narrowed)


@lru_cache(maxsize=4)
def _within(whole: Trace, limit_tokens: int) -> tuple[Trace, Replay | None, int]:
    """The requests that fit, their replay, and how many do not. Kept, so that other loads share its deals."""
    fits = whole.input_tokens + whole.output_tokens <= limit_tokens
    # Where nothing fits, every option is rejected before it is simulated.
    trace = whole.only(fits) if fits.any() and not fits.all() else whole
    return trace, None if trace.arrivals_s is None else Replay(trace, trace.arrivals_s), int((~fits).sum())


def _traced(workload: Workload, whole: Trace, limit_tokens: int) -> Traffic:
    trace, replay, too_long = _within(whole, limit_tokens)
    inputs, outputs = trace.input_tokens, trace.output_tokens
    means = round(inputs.mean()), round(outputs.mean())
    context_tokens = _context_tokens((inputs + outputs).max(), limit_tokens)
    rate = workload.requests_per_s
    if whole.gaps_s is None:
        count = _request_count(workload)
        evenly = (even_quantiles(count) * len(inputs)).astype(np.int64)
        rows = np.lexsort((inputs, outputs))[evenly][shuffles(count).inputs]
        inputs, outputs = inputs[rows], outputs[rows]
    else:
        rate = (workload.load_multiplier or 1) / whole.gaps_s.mean()
    if rate:
        rate = float(rate * len(trace.input_tokens) / len(whole.input_tokens))
    mix = _mix(workload, inputs, outputs, context_tokens)
    return Traffic(workload, mix, *means, rate, replay=replay, too_long=too_long)
