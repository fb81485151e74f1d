"""Watches the engine, the machine and the client itself while a level runs."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from time import perf_counter, process_time

import psutil

from probes.families import family
from probes.load.metrics import mean_of
from probes.machine import Machine
from probes.machine.meters import Meters, Reading
from probes.state import Usage

SAMPLE_S = 0.5
TICK_S, STALL_S = 0.05, 0.02  # Windows' timers are late by up to 16 ms
IN_USE_BYTES = 2**27  # a GPU whose memory grew by less is not the engine's


def _busy_s() -> float:
    """Time stolen by a hypervisor counts, since it slows the engine as another program does."""
    times = psutil.cpu_times()._asdict()
    return float(sum(s for name, s in times.items() if name not in ("idle", "iowait", "guest", "guest_nice")))


async def other_cores(duration_s: float) -> float:
    """For a server that is idle, and whose own processes are not known."""
    start_s, others_s = perf_counter(), _busy_s() - process_time()
    await asyncio.sleep(duration_s)
    return max(_busy_s() - process_time() - others_s, 0) / (perf_counter() - start_s)


def of_gpus(before: Reading, readings: list[Reading]) -> dict[str, float | None]:
    """The fields of a Usage."""
    by_gpu = zip(before.gpus, zip(*(reading.gpus for reading in readings), strict=True), strict=True)
    used = [
        (idle, series, peak_bytes)
        for idle, series in by_gpu
        if (peak_bytes := max(each.memory_bytes or 0 for each in series) - (idle.memory_bytes or 0))
        > IN_USE_BYTES
    ]
    powers_w = [mean_of(each.power_w for each in series) for _, series, _ in used]
    return {
        "gpu_memory_bytes": sum(peak_bytes for *_, peak_bytes in used) or None,
        "gpu_utilisation": mean_of(each.utilisation_share for _, series, _ in used for each in series),
        "gpu_utilisation_before": mean_of(idle.utilisation_share for idle, *_ in used),
        "power_w": None if None in powers_w else sum(filter(None, powers_w)) or None,
    }


class Watch:
    """Make it before the engine starts."""

    def __init__(self, machine: Machine, starts_engine: bool) -> None:
        self._threads = machine.cpu.usable_threads
        self._meters = Meters() if starts_engine else None
        self._before = self._meters.read() if self._meters else None
        self._engine: list[psutil.Process] = []
        self._readings: list[Reading] = []
        self._resident_bytes: list[int] = []
        self._engine_s: dict[int, float] = {}
        self._stalled_s = 0.0

    @asynccontextmanager
    async def running(self, engine_pid: int | None) -> AsyncIterator[None]:
        self._engine = family(engine_pid) if engine_pid else []
        self._sample()
        self._readings, self._stalled_s, self._start = [], 0.0, self._clocks()
        self._resident_bytes = self._resident_bytes[-1:]
        tasks = [asyncio.create_task(self._time_the_loop()), asyncio.create_task(self._keep_sampling())]
        try:
            yield
        finally:
            for task in tasks:
                task.cancel()

    def usage(self, is_on_cpu: bool) -> Usage:
        """Of the last `running`."""
        self._sample()
        wall_s, client_s, engine_s, busy_s = (b - a for a, b in zip(self._start, self._clocks(), strict=True))
        own = Usage(client_cpu_share=client_s / wall_s, client_stalled_share=self._stalled_s / wall_s)
        if not (self._engine and self._before):
            return own
        of_engine = {
            "other_cores": max(busy_s - engine_s - client_s, 0) / wall_s,
            "peak_memory_bytes": max(self._resident_bytes) or None,
            "cpu_utilisation": min(engine_s / wall_s / self._threads, 1) if self._threads else None,
        }
        on_cpu = {"power_w": mean_of(reading.cpu_power_w for reading in self._readings)}
        return own.model_copy(
            update=of_engine | (on_cpu if is_on_cpu else of_gpus(self._before, self._readings))
        )

    def _clocks(self) -> tuple[float, float, float, float]:
        return perf_counter(), process_time(), sum(self._engine_s.values()), _busy_s()

    def _sample(self) -> None:
        resident_bytes = 0
        for process in self._engine:
            with suppress(psutil.Error), process.oneshot():
                resident_bytes += process.memory_info().rss
                self._engine_s[process.pid] = sum(process.cpu_times()[:2])
        self._resident_bytes.append(resident_bytes)
        if self._meters:
            self._readings.append(self._meters.read())

    async def _keep_sampling(self) -> None:
        while self._engine:
            await asyncio.sleep(SAMPLE_S)
            await asyncio.to_thread(self._sample)

    async def _time_the_loop(self) -> None:
        """While the loop is stalled, chunks wait for their timestamps."""
        while True:
            due_s = perf_counter() + TICK_S
            await asyncio.sleep(TICK_S)
            if (late_s := perf_counter() - due_s) > STALL_S:
                self._stalled_s += late_s
