"""Cheap readings of GPU memory, utilisation and power, to take during a load test."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from probes.machine import nvidia, pci
from probes.machine.host import Host, number_in, text_of

Clock = Callable[[], float]
SHORTEST_SPAN_S = 0.05  # energy counters move about once a millisecond


class GpuReading(NamedTuple):
    """Of the whole device, whichever process uses it."""

    memory_bytes: float | None
    utilisation_share: float | None
    power_w: float | None


class Reading(NamedTuple):
    gpus: tuple[GpuReading, ...]  # in the order of Machine.accelerators, without NPUs
    cpu_power_w: float | None  # over all packages


class EnergyCounter:
    """Mean power since the last reading, from a file of microjoules."""

    def __init__(self, path: Path, clock: Clock, wraps_at_uj: int | None = None) -> None:
        self._path, self._clock, self._wraps_at_uj = path, clock, wraps_at_uj
        self._last = number_in(path), clock()

    def power_w(self) -> float | None:
        (before_uj, before_s), now_s = self._last, self._clock()
        if now_s - before_s < SHORTEST_SPAN_S:
            return None
        now_uj = number_in(self._path)
        self._last = now_uj, now_s
        if before_uj is None or now_uj is None:
            return None
        spent_uj = now_uj - before_uj + (self._wraps_at_uj or 0) * (now_uj < before_uj)
        # A virtual machine's counter stands still.
        return spent_uj / 1e6 / (now_s - before_s) if spent_uj > 0 else None


class Meters:
    def __init__(self, host: Host | None = None, clock: Clock = time.monotonic) -> None:
        host = host or Host()
        self._gpus: list[Callable[[], GpuReading]] = [
            *(partial(_nvidia_reading, handle) for handle in nvidia.visible_handles(host)),
            *(_SysfsGpu(each, clock).read for each in pci.usable_devices(host) if each.kind != "npu"),
        ]
        # AMD's processors have the same folders. Other zones are parts of a package, or the whole board.
        self._packages = [
            EnergyCounter(zone / "energy_uj", clock, number_in(zone / "max_energy_range_uj"))
            for zone in host.root.glob("sys/class/powercap/intel-rapl:*")
            if text_of(zone / "name").startswith("package")
        ]

    def read(self) -> Reading:
        watts = [package.power_w() for package in self._packages]
        cpu_power_w = sum(filter(None, watts)) if watts and all(watts) else None
        return Reading(tuple(read() for read in self._gpus), cpu_power_w)


def _scaled(count: int | None, per_unit: float) -> float | None:
    return None if count is None else count / per_unit


def _nvidia_reading(handle: Any) -> GpuReading:
    sizes, rates = (nvidia.ask(f"DeviceGet{query}", handle) for query in ("MemoryInfo", "UtilizationRates"))
    return GpuReading(
        memory_bytes=sizes.used if sizes and sizes.total else None,
        utilisation_share=rates.gpu / 100 if rates else None,
        power_w=_scaled(nvidia.ask("DeviceGetPowerUsage", handle), 1000),
    )


class _SysfsGpu:
    """amdgpu gives all three figures. Intel's drivers give only a card's energy."""

    def __init__(self, device: pci.Device, clock: Clock) -> None:
        pools = ("vram", "gtt") if device.kind == "igpu" else ("vram",)
        self._memory_files = [device.folder / f"mem_info_{pool}_used" for pool in pools]
        self._busy_file = device.folder / "gpu_busy_percent"
        # An integrated GPU's sensor covers the whole chip, which the CPU's power already counts.
        sensor = device.sensor if device.kind == "gpu" else lambda name: None
        self._power_file = sensor("power1_average") or sensor("power1_input")
        energy_file = sensor("energy1_input") or sensor("energy2_input")
        self._energy = energy_file and EnergyCounter(energy_file, clock)

    def read(self) -> GpuReading:
        used = [size for path in self._memory_files if (size := number_in(path)) is not None]
        if self._power_file:
            power_w = _scaled(number_in(self._power_file), 1e6)
        else:
            power_w = self._energy.power_w() if self._energy else None
        return GpuReading(sum(used) if used else None, _scaled(number_in(self._busy_file), 100), power_w)
