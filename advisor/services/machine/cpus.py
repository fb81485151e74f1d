"""A detected CPU as a chip of the catalogue, or else as a custom device."""

import re

from advisor.catalog.hardware import devices
from advisor.domain.figure_text import counted
from advisor.domain.hardware import Device
from advisor.domain.machine import Detected
from advisor.services.machine.entries import catalogued, custom, gib_of
from advisor.services.machine.names import namesakes, plain_name
from probes.machine import Cpu, Machine

DESKTOP_CPUS = re.compile(r"Core (i\d|Ultra|\d)|Ryzen (?!Threadripper)|Apple|Snapdragon", re.I)
LOW_BANDWIDTH_SHARE = 0.5  # of the catalogue's peak; an assumption


def all_threads_gb_s(machine: Machine) -> float | None:
    """The estimator was fitted on readings with a thread on every logical CPU."""
    return machine.read_bandwidth_gb_s.get(machine.cpu.usable_threads)


def is_unlimited(cpu: Cpu) -> bool:
    return cpu.usable_cores == cpu.physical_cores and (
        cpu.quota_cpus is None or cpu.usable_threads == cpu.logical_cores
    )


def detected_cpu(machine: Machine) -> Detected:
    cpu, name = machine.cpu, machine.cpu.name or "Unknown CPU"
    chips = [devices().get(each) for each in namesakes(name)]
    chip = next((each for each in chips if each and each.platform.kind == "cpu"), None)
    if chip and cpu.sockets and _is_whole(cpu, chip):
        memory_gib = gib_of((machine.memory.total_bytes or 0) / cpu.sockets)
        notes = _bandwidth_notes(chip, all_threads_gb_s(machine), cpu.sockets)
        return catalogued("cpu", name, cpu.sockets, chip, memory_gib, notes)
    notes = []
    if chip:
        notes.append(f"This is not known to be a whole {chip.name}, so it does not stand as {chip.id}.")
    elif (cpu.sockets or 1) > 1 and not cpu.is_virtual:
        notes.append("The sockets stand as one device, as those of the measured cloud machines do.")
    if not cpu.isa:
        notes.append("Neither AVX2 nor Arm's NEON was found, and no estimate covers a CPU without them.")
    size = counted(cpu.usable_cores, "core") if cpu.usable_cores else counted(cpu.usable_threads, "thread")
    fields = {
        "kind": "cpu",
        "name": f"{plain_name(name)[:150]} ({size})",
        "vendor": cpu.vendor,
        "cores": cpu.usable_cores,
        "isa": cpu.isa or None,
        "memory_gib": gib_of(machine.memory.total_bytes),
        "measured_bandwidth_gb_s": all_threads_gb_s(machine),
        "market": "desktop" if DESKTOP_CPUS.search(plain_name(name)) else None,
    }
    return custom("cpu", name, 1, fields, ("cores", "isa", "memory_gib", "measured_bandwidth_gb_s"), notes)


def _is_whole(cpu: Cpu, chip: Device) -> bool:
    # A hypervisor may show each thread as a core, so that half a chip looks like a whole one.
    may_be_threads = cpu.is_virtual and cpu.logical_cores == cpu.physical_cores
    has_all_cores = chip.cores is not None and cpu.physical_cores == chip.cores.known * (cpu.sockets or 0)
    return has_all_cores and is_unlimited(cpu) and not may_be_threads


def _bandwidth_notes(chip: Device, measured_gb_s: float | None, sockets: int) -> list[str]:
    peak_gb_s = chip.bandwidth_gb_s.known * sockets
    if measured_gb_s is None or LOW_BANDWIDTH_SHARE <= measured_gb_s / peak_gb_s <= 1:
        return []
    cause = "faster memory" if measured_gb_s > peak_gb_s else "empty channels, slower memory or other work"
    return [
        f"Memory reads at {measured_gb_s / peak_gb_s:.0%} of the catalogue's peak, which suggests {cause}. "
        "Set peak_bandwidth_gb_s to that of the fitted memory, per socket."
    ]
