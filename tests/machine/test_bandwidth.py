import threading

import pytest

from probes.machine import Cpu, Machine, Memory, bandwidth

MIB, GIB = 2**20, 2**30


def machine(threads=2, available_bytes=64 * GIB, cache_bytes=32 * MIB):
    cpu = Cpu(usable_threads=threads, last_level_cache_bytes=cache_bytes)
    return Machine(os="Linux", cpu=cpu, memory=Memory(available_bytes=available_bytes))


@pytest.mark.parametrize(
    ("cpu", "counts"),
    [
        (Cpu(usable_threads=1), [1]),
        (Cpu(usable_threads=16, usable_cores=10, performance_cores=6), [1, 2, 4, 6, 8, 10, 16]),
        (Cpu(usable_threads=3, usable_cores=3, performance_cores=6), [1, 2, 3]),
    ],
)
def test_thread_counts(cpu, counts):
    assert bandwidth.thread_counts(cpu) == counts


def test_buffers_lie_beyond_the_cache_and_within_memory():
    assert bandwidth.buffer_bytes(machine(), 2) == 512 * MIB
    assert bandwidth.buffer_bytes(machine(cache_bytes=768 * MIB), 24) == 256 * MIB
    assert bandwidth.buffer_bytes(machine(), 96) == 128 * MIB
    assert bandwidth.buffer_bytes(machine(available_bytes=GIB), 2) == 256 * MIB
    assert bandwidth.buffer_bytes(machine(available_bytes=200 * MIB), 2) is None


def test_a_real_reading_is_of_a_size_that_memory_can_have():
    result = bandwidth.measured(machine(available_bytes=GIB))
    assert list(result.read_bandwidth_gb_s) == [1, 2]
    assert all(0.1 < speed < 400 for speed in result.read_bandwidth_gb_s.values())
    assert Machine.model_validate_json(result.model_dump_json()) == result


def test_threads_are_summed_over_the_whole_span_of_the_best_round(monkeypatch):
    sweeps = iter([[(1e9, 0, 1, 1), (4e9, 2, 2.5, 0.5)], [(1e9, 0, 1, 1), (2e9, 2.1, 3, 0.4)]])
    monkeypatch.setattr(bandwidth, "_sweeps", lambda *arguments: next(sweeps, [(1e9, 0, 0.5, 0.5)]))
    result = bandwidth.measured(machine())
    assert result.read_bandwidth_gb_s == {1: 2, 2: 6}
    (note,) = result.notes
    assert "count of 2: other work" in note


def test_without_memory_or_time_nothing_is_made_up(monkeypatch):
    starved = bandwidth.measured(machine(available_bytes=None))
    monkeypatch.setattr(bandwidth, "TIME_LIMIT_S", -1)
    threads_before, late = threading.active_count(), bandwidth.measured(machine())
    assert starved.read_bandwidth_gb_s == late.read_bandwidth_gb_s == {}
    assert "1, 2: not measured, as too little memory" in starved.notes[0]
    assert "1, 2: not measured, as time ran out" in late.notes[0]
    assert threading.active_count() == threads_before
