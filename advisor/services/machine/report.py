"""A detected machine as tagged figures, and as tables for a scenario."""

import tomli_w

from advisor.domain.figure import Figure, Provenance
from advisor.domain.machine import AcceleratorFacts, CpuFacts, Detected, MachineReport, MemoryFacts
from advisor.domain.units import GIB
from advisor.services.machine import baseline
from probes.machine import Accelerator, Cpu, Machine

MIB = GIB // 1024


def describe(machine: Machine) -> MachineReport:
    memory = machine.memory
    return MachineReport(
        os=machine.os,
        fingerprint=machine.fingerprint,
        cpu=_cpu_facts(machine.cpu),
        memory=MemoryFacts(
            total_gib=_size(memory.total_bytes),
            available_gib=_size(memory.available_bytes),
            is_limited=memory.is_limited,
        ),
        accelerators=tuple(map(_accelerator_facts, machine.accelerators)),
        read_bandwidth_gb_s={
            threads: _read(speed, "GB/s") for threads, speed in sorted(machine.read_bandwidth_gb_s.items())
        },
        hardware=tuple(baseline(machine)),
        notes=machine.notes,
    )


def hardware_toml(report: MachineReport) -> str:
    """A table that lacks a fact is commented out, so that the rest can be pasted as it is."""
    notes = "".join(f"# {' '.join(note.split())}\n" for note in report.notes)
    return notes + "\n".join(map(_table, report.hardware))


def _table(detected: Detected) -> str:
    lines = ["[[hardware]]", *tomli_w.dumps(detected.known).split("\n")[:-1]]
    if detected.lacking:
        lines = [f"# {line}" for line in (*lines, *(f"{key} = ?" for key in detected.lacking))]
    return "\n".join(lines) + "\n"


def _read(value: float | None, unit: str = "", reason: str = "the system does not report it") -> Figure:
    return Figure(
        value=value, unit=unit, provenance=Provenance.LOCAL_PROBE, reason=reason if value is None else None
    )


def _size(size_bytes: int | None, unit: str = "GiB") -> Figure:
    return _read(size_bytes and round(size_bytes / {"GiB": GIB, "MiB": MIB}[unit], 2), unit)


def _cpu_facts(cpu: Cpu) -> CpuFacts:
    one_kind = "the system reports one kind of core"
    return CpuFacts(
        name=cpu.name,
        isa=cpu.isa,
        is_virtual=cpu.is_virtual,
        sockets=_read(cpu.sockets),
        numa_nodes=_read(cpu.numa_nodes),
        physical_cores=_read(cpu.physical_cores),
        logical_cores=_read(cpu.logical_cores),
        performance_cores=_read(cpu.performance_cores, reason=one_kind),
        efficiency_cores=_read(cpu.efficiency_cores, reason=one_kind),
        usable_threads=_read(cpu.usable_threads),
        quota_cpus=_read(cpu.quota_cpus, "CPUs") if cpu.quota_cpus else None,
        last_level_cache_mib=_size(cpu.last_level_cache_bytes, "MiB"),
    )


def _accelerator_facts(card: Accelerator) -> AcceleratorFacts:
    return AcceleratorFacts(
        **card.model_dump(
            include={"kind", "vendor", "name", "driver", "memory_origin", "shares_system_memory"}
        ),
        memory_gib=_size(card.memory_bytes),
        available_gib=_size(card.available_bytes),
        power_limit_w=_read(card.power_limit_w, "W"),
    )
