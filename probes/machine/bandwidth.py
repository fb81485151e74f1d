"""Measures how fast the CPU reads memory, by thread count."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from probes.machine.facts import Cpu, Machine

MIB, GIB = 2**20, 2**30
TIME_LIMIT_S = 14  # no buffer is filled or round started after this
ROUNDS, ROUND_S = 2, 0.4
# A cache that keeps part of a sweep inflates the reading by at most its share of the buffers.
CACHE_MULTIPLE, LEAST_CACHE_MULTIPLE = 8, 4
LEAST_TOTAL_BYTES, LEAST_THREAD_BYTES, MOST_THREAD_BYTES = GIB, 128 * MIB, 4 * GIB
ASSUMED_CACHE_BYTES = 128 * MIB
SLICE_BYTES = 64 * MIB  # long enough that threads seldom wait for the interpreter
UNDISTURBED_SHARE = 0.85


class Sweep(NamedTuple):
    """One thread's part of a round."""

    read_bytes: int
    start_s: float
    end_s: float
    cpu_s: float


class Round(NamedTuple):
    read_gb_s: float
    running_share: float  # of their time, that which the threads spent on a CPU


def measured(machine: Machine) -> Machine:
    """A count that memory or time does not allow is left out, with a note."""
    deadline_s = time.perf_counter() + TIME_LIMIT_S
    speeds, faults = {}, {}
    # The largest count goes first, as estimates rest on it.
    for threads in reversed(thread_counts(machine.cpu)):
        size_bytes = buffer_bytes(machine, threads)
        if size_bytes is None:
            faults[threads] = "not measured, as too little memory is known to be free"
        elif (best := _best_round(threads, size_bytes, deadline_s)) is None:
            faults[threads] = "not measured, as time ran out"
        else:
            speeds[threads] = round(best.read_gb_s, 2)
            if best.running_share < UNDISTURBED_SHARE:
                faults[threads] = "other work held the CPUs, so measure again when the machine is idle"
    notes = [
        "Bandwidth at a thread count of "
        f"{', '.join(str(count) for count in sorted(faults) if faults[count] == fault)}: {fault}."
        for fault in sorted(set(faults.values()))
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


def _best_round(threads: int, size_bytes: int, deadline_s: float) -> Round | None:
    barrier = threading.Barrier(threads)
    with ThreadPoolExecutor(threads) as pool:
        try:
            workers = [pool.submit(_sweeps, size_bytes, barrier, deadline_s) for _ in range(threads)]
            by_thread = [worker.result() for worker in workers]
        finally:
            barrier.abort()
    rounds = []
    for sweeps in zip(*by_thread, strict=False):
        sizes, starts, ends, cpu_times = zip(*sweeps, strict=True)
        span_s = max(ends) - min(starts)
        rounds.append(Round(sum(sizes) / span_s / 1e9, sum(cpu_times) / threads / span_s))
    return max(rounds, default=None)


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
            read_bytes, start_s, cpu_start_s = 0, time.perf_counter(), time.thread_time()
            while (now_s := time.perf_counter()) < start_s + ROUND_S:
                part = slices[turn % len(slices)]
                part.max()  # vectorised, and run without the interpreter's lock
                read_bytes, turn = read_bytes + part.nbytes, turn + 1
            sweeps.append(Sweep(read_bytes, start_s, now_s, time.thread_time() - cpu_start_s))
    except threading.BrokenBarrierError:
        pass  # another thread ran out of time
    finally:
        if len(sweeps) < ROUNDS:
            barrier.abort()
    return sweeps
