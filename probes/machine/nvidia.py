"""NVIDIA GPUs, through the driver's management library."""

from collections.abc import Callable
from functools import cache
from typing import Any

from probes.machine.facts import Accelerator, Memory
from probes.machine.host import Host, visible_indices

UNIFIED_MEMORY_CHIPS = {"GB10", "Orin", "Thor"}  # NVML reports no memory for these


@cache
def library() -> Any:
    """pynvml, started, or None where no driver answers."""
    import pynvml

    try:
        pynvml.nvmlInit()
    except pynvml.NVMLError:
        return None
    return pynvml


def ask(query: str, *arguments: Any) -> Any:
    """None where the device does not support the query, or has fallen off the bus."""
    nvml = library()
    if nvml is None:
        return None
    call: Callable[..., Any] = getattr(nvml, f"nvml{query}")
    try:
        return call(*arguments)
    except nvml.NVMLError:
        return None


def _instances(card: Any) -> list[Any]:
    """A card's MIG instances, or else the card."""
    is_split = (ask("DeviceGetMigMode", card) or [0])[0]
    slots = range(ask("DeviceGetMaxMigDeviceCount", card) or 0) if is_split else ()
    instances = [ask("DeviceGetMigDeviceHandleByIndex", card, slot) for slot in slots]
    return [each for each in instances if each is not None] or [card]


def _all_handles() -> list[Any]:
    cards = [ask("DeviceGetHandleByIndex", index) for index in range(ask("DeviceGetCount") or 0)]
    return [each for card in cards if card is not None for each in _instances(card)]


def visible_handles(host: Host) -> list[Any]:
    handles, listed = _all_handles(), host.environ.get("CUDA_VISIBLE_DEVICES")
    if listed is None:
        return handles
    ids = [ask("DeviceGetUUID", handle) or "" for handle in handles]
    return [handles[index] for index in visible_indices(listed, ids)]


def accelerators(host: Host, memory: Memory) -> tuple[list[Accelerator], list[str]]:
    """With notes on those that are left out."""
    found = [_accelerator(handle, memory) for handle in visible_handles(host)]
    names = [ask("DeviceGetName", handle) for handle in _all_handles()]
    if len(found) == len(names):
        return found, []
    notes = [f"CUDA_VISIBLE_DEVICES hides {len(names) - len(found)} of {len(names)} NVIDIA GPUs."]
    is_by_index = host.environ["CUDA_VISIBLE_DEVICES"].strip()[:1].isdigit()
    if is_by_index and len(set(names)) > 1 and host.environ.get("CUDA_DEVICE_ORDER") != "PCI_BUS_ID":
        notes.append(
            "The NVIDIA GPUs differ, and CUDA may number them in another order, so an engine may use "
            "other cards than these. Set CUDA_DEVICE_ORDER=PCI_BUS_ID."
        )
    return found, notes


def _accelerator(handle: Any, memory: Memory) -> Accelerator:
    name = ask("DeviceGetName", handle) or "NVIDIA GPU"
    sizes = ask("DeviceGetMemoryInfo", handle)
    has_memory = bool(sizes and sizes.total)
    is_unified = bool(UNIFIED_MEMORY_CHIPS & set(name.split()))
    is_partition = bool(
        ask("DeviceIsMigDeviceHandle", handle)
        or (ask("DeviceGetMigMode", handle) or [0])[0]
        or ask("DeviceGetVirtualizationMode", handle) == library().NVML_GPU_VIRTUALIZATION_MODE_VGPU
    )
    capability = ask("DeviceGetCudaComputeCapability", handle)
    card = Accelerator(
        kind="igpu" if is_unified else "gpu",
        vendor="NVIDIA",
        name=name,
        memory_bytes=sizes.total if has_memory else None,
        available_bytes=sizes.free if has_memory else None,
        memory_origin="NVML" if has_memory else None,
        driver=ask("SystemGetDriverVersion"),
        power_limit_w=(ask("DeviceGetEnforcedPowerLimit", handle) or 0) / 1000 or None,
        peak_bandwidth_gb_s=None if is_partition or is_unified else _peak_bandwidth_gb_s(handle),
        compute_capability="{}.{}".format(*capability) if capability else None,
        is_partition=is_partition,
    )
    return card.in_system_memory(memory) if is_unified else card


def _peak_bandwidth_gb_s(handle: Any) -> float | None:
    """NVML states the clock of every kind of memory as half its transfer rate."""
    clock_mhz = ask("DeviceGetMaxClockInfo", handle, library().NVML_CLOCK_MEM) or 0
    bus_bits = ask("DeviceGetMemoryBusWidth", handle) or 0
    return round(2 * clock_mhz * bus_bits / 8 / 1000, 1) or None
