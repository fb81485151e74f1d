"""Measures how fast the CPU reads memory, by thread count."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from probes.machine.facts import Cpu, Machine

MIB, GIB = 2**20, 2**30
TIME_LIMIT_S = 14  # no buffer is filled or round started after this
ROUNDS, ROUND_S = 3, 0.25
# A cache that keeps part of a sweep inflates the reading by at most its share of the buffers.
CACHE_MULTIPLE, LEAST_CACHE_MULTIPLE = 8, 4
LEAST_TOTAL_BYTES, LEAST_THREAD_BYTES, MOST_THREAD_BYTES = GIB, 32 * MIB, 4 * GIB
ASSUMED_CACHE_BYTES = 128 * MIB
SLICE_BYTES = 64 * MIB  # long enough that threads seldom wait for the interpreter

Sweep = tuple[int, float, float]  # bytes read, start and end


def measured(machine: Machine) -> Machine:
    """A count that memory or time does not allow is left out, with a note."""
    deadline_s = time.perf_counter() + TIME_LIMIT_S
    speeds, missed = {}, {}
    # The largest count goes first, as estimates rest on it.
    for threads in reversed(thread_counts(machine.cpu)):
        size_bytes = buffer_bytes(machine, threads)
        if size_bytes and (speed := _read_gb_s(threads, size_bytes, deadline_s)):
            speeds[threads] = round(speed, 2)
        else:
            missed[threads] = "time ran out" if size_bytes else "too little memory is known to be free"
    notes = [
        f"Bandwidth was not measured at a thread count of "
        f"{', '.join(str(count) for count in sorted(missed) if missed[count] == cause)}: {cause}."
        for cause in sorted(set(missed.values()))
    ]
    return machine.model_copy(
        update={"read_bandwidth_gb_s": dict(sorted(speeds.items())), "notes": (*machine.notes, *notes)}
    )


def thread_counts(cpu: Cpu) -> list[int]:
    doubling = [2**power for power in range(cpu.usable_threads.bit_length())]
    counts = {*doubling, cpu.performance_cores, cpu.usable_cores, cpu.usable_threads}
    return sorted(count for count in counts if count and count <= cpu.usable_threads)


def buffer_bytes(machine: Machine, threads: int) -> int | None:
    """For each thread. None if half of the free memory would not get well beyond the cache."""
    cache_bytes = machine.cpu.last_level_cache_bytes or ASSUMED_CACHE_BYTES
    wanted_bytes = max(CACHE_MULTIPLE * cache_bytes, LEAST_TOTAL_BYTES, threads * LEAST_THREAD_BYTES)
    total_bytes = min(wanted_bytes, (machine.memory.available_bytes or 0) // 2)
    if total_bytes < LEAST_CACHE_MULTIPLE * cache_bytes:
        return None
    return min(total_bytes // threads, MOST_THREAD_BYTES)


def _read_gb_s(threads: int, size_bytes: int, deadline_s: float) -> float | None:
    """The best round, since other work can only slow one."""
    barrier = threading.Barrier(threads)
    with ThreadPoolExecutor(threads) as pool:
        try:
            workers = [pool.submit(_sweeps, size_bytes, barrier, deadline_s) for _ in range(threads)]
            by_thread = [worker.result() for worker in workers]
        finally:
            barrier.abort()
    speeds = []
    for sweeps in zip(*by_thread, strict=False):
        sizes, starts, ends = zip(*sweeps, strict=True)
        speeds.append(sum(sizes) / (max(ends) - min(starts)) / 1e9)
    return max(speeds, default=None)


def _sweeps(size_bytes: int, barrier: threading.Barrier, deadline_s: float) -> list[Sweep]:
    sweeps: list[Sweep] = []
    try:
        slices = np.array_split(np.empty(size_bytes // 4, np.uint32), -(-size_bytes // SLICE_BYTES))
        # Unwritten pages are all one page of zeros. The thread that first writes one gets it on its own node.
        for part in slices:
            if time.perf_counter() > deadline_s:
                return sweeps
            part.fill(0x5A5A5A5A)
        turn = 0
        while len(sweeps) < ROUNDS and time.perf_counter() < deadline_s:
            barrier.wait()
            read_bytes, start_s = 0, time.perf_counter()
            while (now_s := time.perf_counter()) < start_s + ROUND_S:
                part = slices[turn % len(slices)]
                part.max()  # vectorised, and run without the interpreter's lock
                read_bytes, turn = read_bytes + part.nbytes, turn + 1
            sweeps.append((read_bytes, start_s, now_s))
    except threading.BrokenBarrierError:
        pass  # another thread ran out of time
    finally:
        if len(sweeps) < ROUNDS:
            barrier.abort()
    return sweeps
