"""A detected computer: what was read, and the scenario entries that stand for it."""

from typing import Any

from advisor.domain.base import Record
from advisor.domain.figure import Figure
from advisor.domain.hardware import DeviceKind
from advisor.domain.scenario import HardwareEntry


class Detected(Record):
    """The CPU, or one model of accelerator."""

    kind: DeviceKind
    name: str  # as the system gives it
    count: int  # cards or sockets; a CPU outside the catalogue is one device, however many sockets it has
    hardware_id: str  # what a measurement's `hardware` must be, to recalibrate a scenario with this entry
    entry: HardwareEntry | None  # None while a fact is lacking
    known: dict[str, Any]  # the keys of the entry that could be filled in
    lacking: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


class CpuFacts(Record):
    name: str | None
    isa: tuple[str, ...]
    is_virtual: bool | None
    sockets: Figure
    numa_nodes: Figure
    physical_cores: Figure
    logical_cores: Figure
    performance_cores: Figure
    efficiency_cores: Figure
    usable_threads: Figure
    quota_cpus: Figure | None  # None where there is none
    last_level_cache_mib: Figure


class MemoryFacts(Record):
    total_gib: Figure
    available_gib: Figure
    is_limited: bool  # by a container


class AcceleratorFacts(Record):
    kind: DeviceKind
    vendor: str
    name: str
    driver: str | None
    memory_gib: Figure
    available_gib: Figure
    memory_origin: str | None
    shares_system_memory: bool
    power_limit_w: Figure


class MachineReport(Record):
    os: str
    fingerprint: str
    cpu: CpuFacts
    memory: MemoryFacts
    accelerators: tuple[AcceleratorFacts, ...]
    read_bandwidth_gb_s: dict[int, Figure]  # by thread count
    hardware: tuple[Detected, ...]
    notes: tuple[str, ...]
