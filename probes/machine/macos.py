"""Reads a Mac from sysctl, vm_stat and system_profiler."""

import re

from pydantic import Field

from probes.machine.facts import CPU_VENDORS, Accelerator, Cpu, Facts, Machine, Memory, isa_among
from probes.machine.host import Host, fields_of, whole_number

ISA_KEYS = {
    "hw.optional.avx2_0": "avx2",
    "hw.optional.avx512f": "avx512f",
    "hw.optional.arm64": "asimd",
    "hw.optional.arm.FEAT_DotProd": "asimddp",
    "hw.optional.arm.FEAT_I8MM": "i8mm",
    "hw.optional.arm.FEAT_BF16": "bf16",
}
RECLAIMABLE_PAGES = ("Pages free", "Pages inactive", "Pages speculative")


class Adapter(Facts):
    sppci_model: str = ""
    sppci_cores: str | int | None = None
    spdisplays_vram: str = ""


class Profile(Facts):
    adapters: tuple[Adapter, ...] = Field(default=(), alias="SPDisplaysDataType")


def read_machine(host: Host) -> Machine:
    keys = ("hw", "machdep.cpu", "kern.hv_vmm_present", "sysctl.proc_translated")
    sysctl = fields_of(host.run("/usr/sbin/sysctl", "-i", *keys))
    memory = Memory(
        total_bytes=whole_number(sysctl.get("hw.memsize")),
        available_bytes=_available_bytes(host.run("/usr/bin/vm_stat")),
    )
    gpus = [_gpu(adapter, memory) for adapter in _adapters(host)]
    is_translated = sysctl.get("sysctl.proc_translated") == "1"
    return Machine(
        os="macOS",
        cpu=_cpu(sysctl, len(host.allowed_cpus)),
        memory=memory,
        accelerators=tuple(filter(None, gpus)),
        notes=("Python runs under Rosetta, which slows it and hides CPU features.",) * is_translated,
    )


def _cpu(sysctl: dict[str, str], threads: int) -> Cpu:
    def count(key: str) -> int | None:
        return whole_number(sysctl.get(key)) or None

    cores, name = count("hw.physicalcpu"), sysctl.get("machdep.cpu.brand_string")
    # The fastest level is first. Some chips have a "Super" and a "Performance" level, and no slow cores.
    efficiency_cores = sum(
        count(f"hw.perflevel{level}.physicalcpu") or 0
        for level in range(1, count("hw.nperflevels") or 0)
        if sysctl.get(f"hw.perflevel{level}.name", "Efficiency") == "Efficiency"
    )
    return Cpu(
        name=name,
        vendor="Apple" if "Apple" in (name or "") else CPU_VENDORS.get(sysctl.get("machdep.cpu.vendor", "")),
        physical_cores=cores,
        logical_cores=count("hw.logicalcpu"),
        performance_cores=cores - efficiency_cores if cores and efficiency_cores else None,
        efficiency_cores=efficiency_cores or None,
        sockets=count("hw.packages"),
        isa=isa_among({name for key, name in ISA_KEYS.items() if count(key)}),
        last_level_cache_bytes=count("hw.l3cachesize"),  # Apple's chips do not report theirs
        is_virtual={"0": False, "1": True}.get(sysctl.get("kern.hv_vmm_present", "")),
        usable_threads=threads,
        usable_cores=cores,
    )


def _available_bytes(vm_stat: str) -> int | None:
    page_size, pages = (
        re.search(r"page size of (\d{1,6}) bytes", vm_stat),
        fields_of(vm_stat.replace(".", "")),
    )
    counts = [count for key in RECLAIMABLE_PAGES if (count := whole_number(pages.get(key))) is not None]
    return int(page_size[1]) * sum(counts) if page_size and counts else None


def _adapters(host: Host) -> tuple[Adapter, ...]:
    try:
        output = host.run("/usr/sbin/system_profiler", "-json", "SPDisplaysDataType")
        return Profile.model_validate_json(output).adapters
    except ValueError:
        return ()


def _gpu(adapter: Adapter, memory: Memory) -> Accelerator | None:
    name = adapter.sppci_model
    vendor = next((each for each in ("Apple", "AMD", "Intel", "NVIDIA") if each in name), None)
    vendor = vendor or ("AMD" if "Radeon" in name else None)
    if vendor is None or "Paravirtual" in name:
        return None
    if vendor in ("Apple", "Intel"):
        cores = whole_number(adapter.sppci_cores) or None
        return Accelerator(kind="igpu", vendor=vendor, name=name, gpu_cores=cores).in_system_memory(memory)
    size = re.fullmatch(r"(\d{1,6}) ([MG])B", adapter.spdisplays_vram)
    return Accelerator(
        kind="gpu",
        vendor=vendor,
        name=name,
        memory_bytes=int(size[1]) * {"M": 2**20, "G": 2**30}[size[2]] if size else None,
        memory_origin="system_profiler" if size else None,
    )
