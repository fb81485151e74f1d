"""Reads a Linux machine from /proc and /sys."""

import re
from pathlib import Path

from probes.machine import cgroups, nvidia, pci
from probes.machine.facts import CPU_VENDORS, Cpu, Machine, Memory, isa_among
from probes.machine.host import Host, fields_of, number_in, text_of, whole_number

EFFICIENCY_CAPACITY_SHARE = 0.8  # cores of one design differ by a few percent

Core = frozenset[int]  # its logical CPUs


def read_machine(host: Host) -> Machine:
    memory = _memory(host)
    cards, card_notes = nvidia.accelerators(host, memory)
    others, other_notes = pci.accelerators(host, memory, has_nvml=nvidia.library() is not None)
    return Machine(
        os="Linux",
        cpu=_cpu(host),
        memory=memory,
        accelerators=(*cards, *others),
        notes=(*card_notes, *other_notes),
    )


def _memory(host: Host) -> Memory:
    info = fields_of(text_of(host.root / "proc/meminfo"))
    total_kib, available_kib = (whole_number(info.get(key)) for key in ("MemTotal", "MemAvailable"))
    whole = Memory(
        total_bytes=total_kib and total_kib * 1024, available_bytes=available_kib and available_kib * 1024
    )
    return cgroups.limited_memory(host, whole)


def _cpu(host: Host) -> Cpu:
    info = fields_of(text_of(host.root / "proc/cpuinfo").partition("\n\n")[0])
    flags = (info.get("flags") or info.get("Features", "")).split()
    system = host.root / "sys/devices/system"
    online = _listed(system / "cpu/online")
    folders = {cpu: system / f"cpu/cpu{cpu}" for cpu in online}
    cores = {_listed(folder / "topology/thread_siblings_list") for folder in folders.values()} - {Core()}
    first_threads = [folders[min(core)] for core in cores if min(core) in folders]
    packages = {number_in(folder / "topology/physical_package_id") for folder in first_threads} - {None}
    efficient = _efficient_cpus(host, folders)
    efficiency_cores = sum(1 for core in cores if core & efficient)
    is_hybrid = 0 < efficiency_cores < len(cores)
    quota = cgroups.quota_cpus(host)
    # A thread beyond the whole CPUs of the quota is throttled, and the others wait for it.
    threads = min(len(host.allowed_cpus), max(int(quota), 1)) if quota else len(host.allowed_cpus)
    return Cpu(
        name=(info.get("model name") if "flags" in info else None) or _arm_name(host),
        vendor=CPU_VENDORS.get(info.get("vendor_id", "")),
        physical_cores=len(cores) or None,
        logical_cores=len(online) or None,
        performance_cores=len(cores) - efficiency_cores if is_hybrid else None,
        efficiency_cores=efficiency_cores if is_hybrid else None,
        sockets=len(packages) or None,
        numa_nodes=len(_listed(system / "node/has_cpu")) or None,
        isa=isa_among(flags),
        last_level_cache_bytes=_last_level_cache_bytes(first_threads),
        is_virtual="hypervisor" in flags if "flags" in info else None,
        quota_cpus=quota,
        usable_threads=threads,
        usable_cores=min(sum(1 for core in cores if core & host.allowed_cpus), threads) or None,
    )


def _listed(path: Path) -> frozenset[int]:
    """Of a file such as `0-3,8`."""
    spans = re.findall(r"\b(\d{1,4})(?:-(\d{1,4}))?\b", text_of(path))
    return frozenset(cpu for first, last in spans for cpu in range(int(first), int(last or first) + 1))


def _efficient_cpus(host: Host, folders: dict[int, Path]) -> frozenset[int]:
    """Intel's hybrid chips have a counter unit for each kind of core; Arm's state each core's capacity."""
    if performant := _listed(host.root / "sys/devices/cpu_core/cpus"):
        return frozenset(folders) - performant
    capacities = {
        cpu: size for cpu, folder in folders.items() if (size := number_in(folder / "cpu_capacity"))
    }
    threshold = EFFICIENCY_CAPACITY_SHARE * max(capacities.values(), default=0)
    return frozenset(cpu for cpu, capacity in capacities.items() if capacity < threshold)


def _last_level_cache_bytes(cpu_folders: list[Path]) -> int | None:
    sizes_kib = {}
    for folder in cpu_folders:
        if last := max(folder.glob("cache/index?"), default=None):
            sizes_kib[text_of(last / "shared_cpu_list")] = whole_number(text_of(last / "size").rstrip("K"))
    return sum(size or 0 for size in sizes_kib.values()) * 1024 or None


def _arm_name(host: Host) -> str | None:
    """The kernel gives only part numbers, which lscpu can name."""
    names = re.findall(r"^\s*Model name:\s*(\w.*)$", host.run("lscpu"), re.M)
    return " and ".join(dict.fromkeys(map(str.strip, names))) or None
