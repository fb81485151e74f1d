"""AMD's and Intel's GPUs and NPUs on Linux, from the PCI devices under /sys."""

import re
from collections import Counter
from pathlib import Path
from typing import Literal, NamedTuple

from probes.machine import intel_memory
from probes.machine.facts import Accelerator, Memory
from probes.machine.host import Host, fields_of, number_in, text_of, visible_indices
from probes.machine.pci_ids import AMD_GPU, INTEL, NAMES, NVIDIA, VENDORS, gpu_kind

DISPLAY_CLASS, ACCELERATOR_CLASS = 0x03, 0x12
NPU_DRIVERS = ("intel_vpu", "amdxdna")
AMD_MASKS = ("ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES")  # the second indexes what the first leaves
PCI_NAME_LISTS = ("usr/share/hwdata/pci.ids", "usr/share/misc/pci.ids")


class Device(NamedTuple):
    folder: Path
    kind: Literal["gpu", "igpu", "npu"]
    vendor_id: int
    device_id: int
    driver: str | None

    def sensor(self, name: str) -> Path | None:
        return next(self.folder.glob(f"hwmon/hwmon*/{name}"), None)


def _devices(host: Host) -> list[Device]:
    devices = []
    for folder in sorted(host.root.glob("sys/bus/pci/devices/*")):
        vendor_id = number_in(folder / "vendor", 16) or 0
        if vendor_id not in VENDORS:
            continue
        device_id = number_in(folder / "device", 16) or 0
        driver = fields_of(text_of(folder / "uevent"), "=").get("DRIVER")
        pci_class = (number_in(folder / "class", 16) or 0) >> 16
        kind = gpu_kind(vendor_id, device_id)
        if driver in NPU_DRIVERS:
            devices.append(Device(folder, "npu", vendor_id, device_id, driver))
        elif kind and (pci_class == DISPLAY_CLASS or (pci_class, kind) == (ACCELERATOR_CLASS, "gpu")):
            devices.append(Device(folder, kind, vendor_id, device_id, driver))
    return devices


def _node(host: Host, device: Device) -> Path | None:
    """A container sees every device under /sys, but only its own under /dev."""
    for pattern, folder in (("drm/renderD*", "dev/dri"), ("accel/accel*", "dev/accel")):
        for each in device.folder.glob(pattern):
            if (node := host.root / folder / each.name).exists():
                return node
    return None


def usable_devices(host: Host) -> list[Device]:
    devices = [each for each in _devices(host) if each.vendor_id != NVIDIA and _node(host, each)]
    amd = [each for each in devices if each.vendor_id == AMD_GPU]
    for mask in AMD_MASKS:
        if host.environ.get(mask):
            ids = [f"GPU-{text_of(each.folder / 'unique_id')}" for each in amd]
            amd = [amd[index] for index in visible_indices(host.environ[mask], ids)]
    return [each for each in devices if each.vendor_id != AMD_GPU or each in amd]


def accelerators(host: Host, memory: Memory, has_nvml: bool) -> tuple[list[Accelerator], list[str]]:
    """With notes on those that this process cannot use."""
    usable = usable_devices(host)
    left_out = Counter(
        (_name(host, each), _obstacle(host, each))
        for each in _devices(host)
        if each not in usable and not (has_nvml and each.vendor_id == NVIDIA)
    )
    notes = [f"Left out: {count} x {name}, {obstacle}." for (name, obstacle), count in left_out.items()]
    return [_accelerator(host, each, memory) for each in usable], notes


def _obstacle(host: Host, device: Device) -> str:
    if device.vendor_id == NVIDIA:
        return "as NVIDIA's driver does not answer"
    if device.driver is None:
        return "which has no driver"
    if _node(host, device):
        return f"hidden by {' and '.join(mask for mask in AMD_MASKS if host.environ.get(mask))}"
    return "which has no device file here"


def _accelerator(host: Host, device: Device, memory: Memory) -> Accelerator:
    cap_file = device.sensor("power1_cap") or device.sensor("power1_max")
    version = text_of(host.root / f"sys/module/{device.driver}/version")
    found = Accelerator(
        kind=device.kind,
        vendor=VENDORS[device.vendor_id],
        name=_name(host, device),
        shares_system_memory=device.kind != "gpu",
        driver=device.driver and f"{device.driver} {version}".strip(),
        power_limit_w=((cap_file and number_in(cap_file)) or 0) / 1e6 or None,
        pci_device_id=device.device_id,
        is_partition=text_of(device.folder / "current_compute_partition") not in ("", "SPX"),
    )
    if device.vendor_id == AMD_GPU:
        return found.model_copy(update=_amd_memory(device, memory))
    if device.kind != "gpu":
        return found.in_system_memory(memory)
    node = _node(host, device)
    if node and device.vendor_id == INTEL and (size_bytes := intel_memory.memory_bytes(node, device.driver)):
        return found.model_copy(
            update={"memory_bytes": size_bytes, "memory_origin": f"{device.driver} driver"}
        )
    return found


def _amd_memory(device: Device, memory: Memory) -> dict[str, object]:
    """An integrated GPU runs from the larger of what the firmware set aside and what it may borrow."""
    own = number_in(device.folder / "mem_info_vram_total") or 0
    lent = number_in(device.folder / "mem_info_gtt_total") or 0
    lent = min(lent, memory.total_bytes or lent) if device.kind == "igpu" else 0
    pool, total = ("vram", own) if own >= lent else ("gtt", lent)
    used = number_in(device.folder / f"mem_info_{pool}_used")
    if not total:
        return {}
    return {
        "memory_bytes": total,
        "available_bytes": None if used is None else max(total - used, 0),
        "memory_origin": f"amdgpu {pool.upper()}",
        "is_set_aside": device.kind == "igpu" and pool == "vram",
    }


def _name(host: Host, device: Device) -> str:
    vendor, model = VENDORS[device.vendor_id], (device.vendor_id, device.device_id)
    if device.kind == "npu":
        return f"{vendor} NPU"
    revision = number_in(device.folder / "revision", 16) or 0
    if name := NAMES.get((*model, revision)) or NAMES.get(model):
        return name
    if device.vendor_id == AMD_GPU:
        amd_names = text_of(host.root / "usr/share/libdrm/amdgpu.ids")
        if line := re.search(rf"^{device.device_id:04X},\s*{revision:02X},\s*(.+)$", amd_names, re.M):
            return line[1]
    for path in PCI_NAME_LISTS:
        section = text_of(host.root / path).partition(f"\n{device.vendor_id:04x}  ")[2]
        if line := re.match(rf"(?:.*\n)(?:[\t#].*\n)*?\t{device.device_id:04x}  (.+)", section):
            return f"{vendor} {line[1]}"
    return f"{vendor} GPU {device.vendor_id:04x}:{device.device_id:04x}"
