"""Continuous batching with chunked prefill, step by step. It only schedules: all times come in as arrays."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from advisor.performance.arrays import Floats, Ints
from advisor.performance.compiling import compiled

# An ending is one number: its step, above these many bits for its request.
REQUEST_BITS = 22


class Requests(NamedTuple):
    """The first row of a prompt is for an evicted history, and the last for one that is still cached."""

    prompt_tokens: Ints
    prompt_attention_s: Floats
    output_tokens: Ints
    decode_s: Floats  # what it adds to each step while it decodes
    cache_bytes: Floats
    intake_s: Floats  # from its sending to the engine's queue
    cache_draws: Floats  # uniform: it finds its history if its draw is below the share that memory holds


class Engine(NamedTuple):
    """The tables are indexed by the tokens in a step. Their lengths set the largest batch and step."""

    decode_step_s: Floats
    prompt_step_s: Floats
    budget_bytes: float
    history_bytes: float  # of one user
    decode_slowdown: float = 1.0
    prefill_slowdown: float = 1.0


class Feed(NamedTuple):
    """With clients, a gap is the pause after a reply; with none, it is the time to the next arrival."""

    rows: Ints  # of Requests, in the order of their arrival
    unit_gaps: Floats
    gap_s: float
    clients: int = 0
    histories: float = 0.0  # that want memory: the clients', or with none, those of the users between turns


class Limits(NamedTuple):
    """The run stops once too many of the requests from `first` up to `end` have missed a limit."""

    first: int = 0
    end: int = 0
    ttft_s: float = math.inf
    tpot_s: float = math.inf
    ttft_misses: int = 0
    tpot_misses: int = 0


@compiled
def _push(heap: NDArray[Any], size: int, value: Any) -> None:
    """The root is at 1, under a first cell that is below every value."""
    place = np.uint64(size + 1)
    while heap[place >> np.uint64(1)] > value:
        heap[place] = heap[place >> np.uint64(1)]
        place >>= np.uint64(1)
    heap[place] = value


@compiled
def _pop(heap: NDArray[Any], size: int, never: Any) -> None:
    """Cells beyond the size hold `never`. The hole sinks without a branch, which no CPU could predict."""
    last, heap[size] = heap[size], never
    if size > 1:
        place = np.uint64(1)
        while place + place < np.uint64(size):
            child = place + place
            child += np.uint64(heap[child + np.uint64(1)] < heap[child])
            heap[place], place = heap[child], child
        _push(heap, int(place) - 1, last)


@compiled
def _empty_heap(room: int, never: Any) -> NDArray[Any]:
    heap = np.full(room + 2, never)
    heap[0] = -never
    return heap


@compiled
def run_schedule(requests: Requests, engine: Engine, feed: Feed, limits: Limits) -> tuple[bool, Floats]:
    """Whether the limits held; and by request its sending, first token and end, and the prompt row used.

    It is one long loop, because handing its state to helpers costs more than the work in them.
    """
    prompt_tokens, prompt_attention_s, output_tokens, decode_s, cache_bytes, intake_s, draws = requests
    decode_step_s, prompt_step_s, budget_bytes, history_bytes, decode_slow, prefill_slow = engine
    rows, unit_gaps, gap_s, clients, histories = feed
    count, max_sequences, max_tokens = len(rows), len(decode_step_s) - 1, len(prompt_step_s) - 1
    times = np.empty((4, count))
    arrivals, endings = _empty_heap(max(clients, 1), math.inf), _empty_heap(max_sequences, 2**62)
    for client in range(max(clients, 1)):
        _push(arrivals, client, unit_gaps[count - 1 - client] * gap_s)
    now_s = held_bytes = sequences_s = attention_s_per_token = 0.0
    step = admitted = started = ended = prompt_left = ttft_misses = tpot_misses = 0
    while ended < count:
        decoding = step_tokens = started - ended
        attention_s = 0.0
        while step_tokens < max_tokens:
            if prompt_left == 0:
                if admitted == count or arrivals[1] > now_s:
                    break
                row, running = rows[admitted], admitted - ended
                if running == max_sequences or (running and held_bytes + cache_bytes[row] > budget_bytes):
                    break
                # Idle histories have only the memory that running requests leave.
                idle_bytes = (histories - (running if clients else 0)) * history_bytes
                is_cached = len(prompt_tokens) > 1 and draws[row] * idle_bytes < budget_bytes - held_bytes
                prompt_left = prompt_tokens[int(is_cached), row]
                attention_s_per_token = prompt_attention_s[int(is_cached), row] / prompt_left
                times[0, admitted], times[3, admitted] = arrivals[1] - intake_s[row], is_cached
                if clients:
                    _pop(arrivals, clients - running, math.inf)
                else:
                    arrivals[1] += unit_gaps[admitted] * gap_s
                held_bytes += cache_bytes[row]
                admitted += 1
            chunk = min(prompt_left, max_tokens - step_tokens)
            attention_s += attention_s_per_token * chunk
            step_tokens += chunk
            prompt_left -= chunk

        if step_tokens > decoding:
            now_s += (prompt_step_s[step_tokens] + attention_s) * prefill_slow + sequences_s * decode_slow
            step += 1
        elif decoding:
            # Nothing changes until a request ends or arrives, so jump there.
            step_s = (decode_step_s[decoding] + sequences_s) * decode_slow
            steps = (endings[1] >> REQUEST_BITS) - step
            if now_s < arrivals[1] < now_s + steps * step_s:
                steps = min(steps, math.ceil((arrivals[1] - now_s) / step_s))
            now_s += steps * step_s
            step += steps
        else:
            now_s = arrivals[1]

        while started < admitted - (prompt_left > 0):
            row, times[1, started] = rows[started], now_s
            _push(endings, started - ended, (step + output_tokens[row] - 1) << REQUEST_BITS | started)
            sequences_s += decode_s[row]
            if now_s - times[0, started] > limits.ttft_s:
                ttft_misses += limits.first <= started < limits.end
            started += 1
        while endings[1] >> REQUEST_BITS <= step:
            request = endings[1] & (2**REQUEST_BITS - 1)
            row, times[2, request] = rows[request], now_s
            _pop(endings, started - ended, 2**62)
            sequences_s -= decode_s[row]
            held_bytes -= cache_bytes[row]
            if now_s - times[1, request] > limits.tpot_s * (output_tokens[row] - 1):
                tpot_misses += limits.first <= request < limits.end
            if clients:
                next_s = now_s + unit_gaps[request] * gap_s + intake_s[row]
                _push(arrivals, clients - admitted + ended, next_s)
            ended += 1
        if ttft_misses > limits.ttft_misses or tpot_misses > limits.tpot_misses:
            return False, times
    return True, times
