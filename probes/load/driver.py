"""Offers one repeat of a load to a server."""

import asyncio
import random
from collections.abc import Awaitable, Callable, Iterator
from itertools import accumulate
from time import perf_counter

from probes.spec import Load

Send = Callable[[float], Awaitable[None]]  # takes the time at which the request was due


async def offer(load: Load, send: Send, last_start_s: float) -> None:
    """Nothing but a closed loop's opening requests is sent after `last_start_s`."""
    start_s = perf_counter()
    async with asyncio.TaskGroup() as tasks:
        if load.concurrency:
            clients = min(load.concurrency, load.requests)
            left = iter(range(load.requests - clients))
            for _ in range(clients):
                tasks.create_task(_client(send, left, perf_counter(), last_start_s))
                await asyncio.sleep(0)  # or each would wait, on its own clock, for all the others to connect
        elif load.requests_per_s:
            for offset_s in arrivals_s(load.requests, load.requests_per_s):
                if offset_s and start_s + offset_s > last_start_s:
                    break
                await asyncio.sleep(start_s + offset_s - perf_counter())
                tasks.create_task(_client(send, iter(()), start_s + offset_s, last_start_s))


async def _client(send: Send, left: Iterator[int], due_s: float, last_start_s: float) -> None:
    await send(due_s)
    while perf_counter() < last_start_s and next(left, None) is not None:
        await send(perf_counter())


def arrivals_s(requests: int, requests_per_s: float) -> list[float]:
    """Poisson arrivals from zero, stretched so that their mean rate is exactly the one asked for."""
    gaps = [random.expovariate(1) for _ in range(requests - 1)]
    scale_s = len(gaps) / requests_per_s / (sum(gaps) or 1)
    return [total * scale_s for total in accumulate(gaps, initial=0)]
