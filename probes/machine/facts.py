"""What is known of a computer. None means that it could not be read. Nothing here identifies its owner."""

import hashlib
from collections.abc import Container
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, PositiveInt

# Those that bear on inference, as Linux spells them.
ISA_NAMES = (
    *("avx2", "avx_vnni", "avx512f", "avx512_vnni", "avx512_bf16", "amx_bf16", "amx_int8"),
    *("asimd", "asimddp", "i8mm", "bf16", "sve", "sve2"),
)
CPU_VENDORS = {"GenuineIntel": "Intel", "AuthenticAMD": "AMD"}
SYSTEM_MEMORY = "system memory"

Bytes = Annotated[int, Field(ge=0, le=2**60)]


class Facts(BaseModel):
    # A later version may have written the file, so unknown keys are passed over.
    model_config = ConfigDict(frozen=True, extra="ignore", allow_inf_nan=False, defer_build=True)


class Cpu(Facts):
    """Counts are over all sockets."""

    name: str | None = None
    vendor: str | None = None
    physical_cores: PositiveInt | None = None
    logical_cores: PositiveInt | None = None
    # Both are None unless the system tells two kinds of core apart.
    performance_cores: PositiveInt | None = None
    efficiency_cores: PositiveInt | None = None
    sockets: PositiveInt | None = None
    numa_nodes: PositiveInt | None = None
    isa: tuple[str, ...] = ()
    last_level_cache_bytes: Bytes | None = None
    is_virtual: bool | None = None
    quota_cpus: PositiveFloat | None = None  # a container's share of CPU time
    usable_threads: PositiveInt  # within the affinity mask and the quota
    usable_cores: PositiveInt | None = None  # physical, within the same limits


class Memory(Facts):
    total_bytes: Bytes | None = None  # within a container's limit
    available_bytes: Bytes | None = None
    is_limited: bool = False


class Accelerator(Facts):
    kind: Literal["gpu", "igpu", "npu"]
    vendor: str
    name: str
    memory_bytes: Bytes | None = None
    available_bytes: Bytes | None = None
    memory_origin: str | None = None
    shares_system_memory: bool = False
    is_set_aside: bool = False  # by the firmware, so that the system does not count it
    driver: str | None = None
    power_limit_w: PositiveFloat | None = None
    peak_bandwidth_gb_s: PositiveFloat | None = None
    pci_device_id: int | None = None  # of the model, not of this card
    compute_capability: str | None = None  # NVIDIA's
    gpu_cores: PositiveInt | None = None  # Apple's
    is_partition: bool = False  # a MIG instance, a virtual GPU or the like

    def in_system_memory(self, memory: Memory) -> "Accelerator":
        return self.model_copy(
            update={
                "memory_bytes": memory.total_bytes,
                "available_bytes": memory.available_bytes,
                "memory_origin": SYSTEM_MEMORY if memory.total_bytes else None,
                "shares_system_memory": True,
            }
        )


class Machine(Facts):
    os: str
    cpu: Cpu
    memory: Memory = Memory()
    accelerators: tuple[Accelerator, ...] = ()
    read_bandwidth_gb_s: dict[PositiveInt, PositiveFloat] = {}  # by thread count
    notes: tuple[str, ...] = ()

    @property
    def fingerprint(self) -> str:
        """The same across reboots and driver updates, which move memory sizes by a few megabytes."""
        cpu = self.cpu
        hardware = (
            (cpu.name, cpu.sockets, cpu.physical_cores, cpu.logical_cores, cpu.isa),
            (cpu.usable_threads, cpu.usable_cores, _whole_gib(self.memory.total_bytes)),
            sorted(
                repr((a.name, a.gpu_cores, _whole_gib(a.memory_bytes), a.power_limit_w))
                for a in self.accelerators
            ),
        )
        return hashlib.sha256(repr(hardware).encode()).hexdigest()[:12]


def _whole_gib(size_bytes: int | None) -> int | None:
    return size_bytes and round(size_bytes / 2**30)


def isa_among(flags: Container[str]) -> tuple[str, ...]:
    return tuple(name for name in ISA_NAMES if name in flags)
