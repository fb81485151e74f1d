"""Reads a Windows machine from CIM, the registry and the kernel's list of processors."""

import re
import struct
import sys
from collections import Counter
from collections.abc import Callable, Iterator

from probes.machine import nvidia
from probes.machine.cim import Cim, Part, read_cim
from probes.machine.facts import CPU_VENDORS, Accelerator, Cpu, Machine, Memory, isa_among
from probes.machine.host import Host, whole_number
from probes.machine.pci_ids import NVIDIA, VENDORS, gpu_kind

# HypervisorPresent is true on most real PCs too, as Windows runs its own security under Hyper-V.
VIRTUAL_SYSTEMS = re.compile(r"virtual|vmware|kvm|qemu|xen|parallels|amazon ec2|google compute", re.I)
CORE, NUMA_NODE, CACHE, PACKAGE, ALL_RELATIONS = 0, 1, 2, 3, 0xFFFF
LLVM_ISA_NAMES = {
    "avxvnni": "avx_vnni",
    "avx512vnni": "avx512_vnni",
    "avx512bf16": "avx512_bf16",
    "amx-bf16": "amx_bf16",
    "amx-int8": "amx_int8",
    "neon": "asimd",
    "dotprod": "asimddp",
}


def processor_records() -> bytes:
    """SYSTEM_LOGICAL_PROCESSOR_INFORMATION_EX records, end to end."""
    if sys.platform != "win32":
        return b""
    import ctypes

    query, size = ctypes.windll.kernel32.GetLogicalProcessorInformationEx, ctypes.c_ulong(0)
    query(ALL_RELATIONS, None, ctypes.byref(size))
    records = ctypes.create_string_buffer(size.value)
    return records.raw[: size.value] if query(ALL_RELATIONS, records, ctypes.byref(size)) else b""


def instruction_sets() -> tuple[str, ...]:
    """From Numba's LLVM, since Windows does not report AVX-512 BF16 or AMX."""
    from llvmlite.binding import get_host_cpu_features  # type: ignore[import-untyped, unused-ignore]

    try:
        features = get_host_cpu_features()
    except RuntimeError:
        return ()
    return isa_among({LLVM_ISA_NAMES.get(name, name) for name, is_present in features.items() if is_present})


def read_machine(
    host: Host,
    records: Callable[[], bytes] = processor_records,
    isa: Callable[[], tuple[str, ...]] = instruction_sets,
) -> Machine:
    cim = read_cim(host)
    total, free = map(whole_number, (cim.memory.total_visible_memory_size, cim.memory.free_physical_memory))
    memory = Memory(total_bytes=total and total * 1024, available_bytes=free and free * 1024)
    cards, notes = nvidia.accelerators(host, memory)
    others = [*_gpus(cim.adapters, memory), *_npus(cim.npus, memory)]
    return Machine(
        os="Windows",
        cpu=_cpu(cim, records(), isa(), len(host.allowed_cpus)),
        memory=memory,
        accelerators=(*cards, *others),
        notes=(
            *notes,
            *["PowerShell gave no answer, so the CPU, memory and GPUs may be unknown."] * (cim == Cim()),
        ),
    )


def _bodies(records: bytes, wanted: int) -> Iterator[bytes]:
    while len(records) >= 8:
        relation, size = struct.unpack_from("<II", records)
        if relation == wanted:
            yield records[8:size].ljust(32, b"\0")
        records = records[max(size, 8) :]


def _cpu(cim: Cim, records: bytes, isa: tuple[str, ...], threads: int) -> Cpu:
    system = " ".join(filter(None, (cim.system.manufacturer, cim.system.model)))
    # A core's record has its efficiency class, highest for the fastest, and a mask of its logical CPUs.
    cores = [struct.unpack_from("<xB22xQ", body) for body in _bodies(records, CORE)]
    classes = Counter(efficiency_class for efficiency_class, _ in cores)
    performance_cores = classes[max(classes)] if len(classes) > 1 else None
    cache_bytes: Counter[int] = Counter()
    for level, size_bytes in (struct.unpack_from("<B3xI", body) for body in _bodies(records, CACHE)):
        cache_bytes[level] += size_bytes
    return Cpu(
        name=cim.cpu.name or None,
        vendor=CPU_VENDORS.get(cim.cpu.manufacturer or ""),
        physical_cores=len(cores) or None,
        logical_cores=sum(mask.bit_count() for _, mask in cores) or None,
        performance_cores=performance_cores,
        efficiency_cores=performance_cores and len(cores) - performance_cores,
        sockets=len(list(_bodies(records, PACKAGE))) or None,
        numa_nodes=len(list(_bodies(records, NUMA_NODE))) or None,
        isa=isa,
        last_level_cache_bytes=cache_bytes[max(cache_bytes, default=0)] or None,
        is_virtual=bool(VIRTUAL_SYSTEMS.search(system)) if system else None,
        usable_threads=threads,
        usable_cores=min(len(cores), threads) or None,
    )


def _pci_ids(device: Part) -> tuple[int, int]:
    ids = re.match(r"PCI\\VEN_([\dA-F]{4})&DEV_([\dA-F]{4})", device.pnp_device_id or "")
    return (int(ids[1], 16), int(ids[2], 16)) if ids else (0, 0)


def _gpus(adapters: tuple[Part, ...], memory: Memory) -> Iterator[Accelerator]:
    for adapter in adapters:
        vendor_id, device_id = _pci_ids(adapter)
        kind = gpu_kind(vendor_id, device_id)
        if kind is None or (vendor_id == NVIDIA and nvidia.library()):
            continue
        size = adapter.size
        own_bytes = whole_number(int.from_bytes(size, "little") if isinstance(size, tuple) else size)
        # Windows lends an integrated GPU about half of the memory, more than most firmware sets aside.
        is_set_aside = kind == "igpu" and (own_bytes or 0) > (memory.total_bytes or 0) / 2
        gpu = Accelerator(
            kind=kind,
            vendor=VENDORS[vendor_id],
            name=adapter.name or f"{VENDORS[vendor_id]} GPU",
            memory_bytes=own_bytes or None,
            memory_origin="the driver's registry key" if own_bytes else None,
            shares_system_memory=kind == "igpu",
            is_set_aside=is_set_aside,
            driver=adapter.driver_version,
            pci_device_id=device_id,
        )
        yield gpu.in_system_memory(memory) if kind == "igpu" and not is_set_aside else gpu


def _npus(devices: tuple[Part, ...], memory: Memory) -> Iterator[Accelerator]:
    for device in devices:
        vendor_id, device_id = _pci_ids(device)
        if vendor_id == NVIDIA:
            continue  # a card in compute-only mode, which NVML lists
        name = device.name or "NPU"
        vendor = VENDORS.get(vendor_id, name.split()[0])
        npu = Accelerator(kind="npu", vendor=vendor, name=name, pci_device_id=device_id or None)
        yield npu.in_system_memory(memory)
