"""The hardware baseline of a detected machine: an entry for a scenario for each of its devices."""

import re
from typing import Any

from pydantic import ValidationError

from advisor.catalog.hardware import devices
from advisor.domain.figure_text import counted, listed, number_text
from advisor.domain.hardware import Device, DeviceKind
from advisor.domain.machine import Detected
from advisor.domain.scenario import CatalogueHardware, CustomHardware
from advisor.domain.units import GIB
from advisor.services.machine_names import apple_gpu_name, card_id, measured_machines, namesakes, plain_name
from probes.machine import Accelerator, Cpu, Machine

DESKTOP_CPUS = re.compile(r"Core (i\d|Ultra|\d)|Ryzen (?!Threadripper)|Apple|Snapdragon", re.I)
# By compute capability, or its major number.
NVIDIA_PLATFORMS = {
    **{"7.5": "nvidia-turing", "8": "nvidia-ampere", "8.9": "nvidia-ada", "9": "nvidia-hopper"},
    **{"10": "nvidia-blackwell", "12": "nvidia-blackwell-rtx"},
}
# By the first digits of the PCI device number, where a scenario's default would be an older generation.
PCI_PLATFORMS = {
    ("Intel", "intel-arc-b"): ("e2",),
    ("Intel", "intel-igpu-xmx"): ("64", "b0", "7d51"),  # Lunar Lake, Panther Lake and Arrow Lake-H
    ("AMD", "amd-cdna2"): ("740",),
    ("AMD", "amd-cdna3"): ("74a", "74b"),
    ("AMD", "amd-cdna4"): ("75a", "75b"),
}
# Assumptions: below these shares of the catalogue's figures, the user is told.
LOW_BANDWIDTH_SHARE, LOW_POWER_SHARE = 0.5, 0.9

Fields = dict[str, Any]


def baseline(machine: Machine) -> list[Detected]:
    """The CPU, then each model of accelerator."""
    models: dict[tuple[object, ...], list[Accelerator]] = {}
    for each in machine.accelerators:
        detected = _accelerator(machine, [each])
        models.setdefault((detected.kind, detected.hardware_id), []).append(each)
    return [_cpu(machine), *(_accelerator(machine, cards) for cards in models.values())]


def _gib(size_bytes: float | None) -> float | None:
    return round(size_bytes / GIB, 2) if size_bytes else None


def _all_threads_gb_s(machine: Machine) -> float | None:
    """The estimator was fitted on readings with a thread on every logical CPU."""
    return machine.read_bandwidth_gb_s.get(machine.cpu.usable_threads)


def _is_unlimited(cpu: Cpu) -> bool:
    return cpu.usable_cores == cpu.physical_cores and (
        cpu.quota_cpus is None or cpu.usable_threads == cpu.logical_cores
    )


def _cpu(machine: Machine) -> Detected:
    cpu, name = machine.cpu, machine.cpu.name or "Unknown CPU"
    chips = [devices().get(each) for each in namesakes(name)]
    chip = next((each for each in chips if each and each.platform.kind == "cpu"), None)
    if chip and cpu.sockets and _is_whole(cpu, chip):
        memory_gib = _gib((machine.memory.total_bytes or 0) / cpu.sockets)
        notes = _bandwidth_notes(chip, _all_threads_gb_s(machine), cpu.sockets)
        return _catalogued("cpu", name, cpu.sockets, chip, memory_gib, notes)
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
        "memory_gib": _gib(machine.memory.total_bytes),
        "measured_bandwidth_gb_s": _all_threads_gb_s(machine),
        "market": "desktop" if DESKTOP_CPUS.search(plain_name(name)) else None,
    }
    return _custom("cpu", name, 1, fields, ("cores", "isa", "memory_gib", "measured_bandwidth_gb_s"), notes)


def _is_whole(cpu: Cpu, chip: Device) -> bool:
    # A hypervisor may show each thread as a core, so that half a chip looks like a whole one.
    may_be_threads = cpu.is_virtual and cpu.logical_cores == cpu.physical_cores
    has_all_cores = chip.cores is not None and cpu.physical_cores == chip.cores.known * (cpu.sockets or 0)
    return has_all_cores and _is_unlimited(cpu) and not may_be_threads


def _bandwidth_notes(chip: Device, measured_gb_s: float | None, sockets: int) -> list[str]:
    peak_gb_s = chip.bandwidth_gb_s.known * sockets
    if measured_gb_s is None or LOW_BANDWIDTH_SHARE <= measured_gb_s / peak_gb_s <= 1:
        return []
    cause = "faster memory" if measured_gb_s > peak_gb_s else "empty channels, slower memory or other work"
    return [
        f"Memory reads at {measured_gb_s / peak_gb_s:.0%} of the catalogue's peak, which suggests {cause}. "
        "Set peak_bandwidth_gb_s to that of the fitted memory, per socket."
    ]


def _accelerator(machine: Machine, cards: list[Accelerator]) -> Detected:
    card, count = cards[0], len(cards)
    memory_gib = _gib(min(each.memory_bytes or 0 for each in cards))
    model = _model_name(machine.cpu, card)
    if card.is_partition:
        listed_id = None
    elif card.kind == "gpu":
        listed_id = card_id(model, memory_gib)
    else:
        listed_id = next(iter(namesakes(model)), None)
    notes = []
    if card.is_set_aside:
        notes.append("Its memory is what the firmware sets aside, which the CPU does not see.")
    elif card.shares_system_memory:
        notes.append("Its memory is the CPU's too: do not add the two.")
    if device := devices().get(listed_id or ""):
        return _catalogued(
            card.kind, card.name, count, device, memory_gib, notes + _power_notes(device, cards)
        )
    if listed_id:
        fields = measured_machines()[listed_id] | ({"memory_gib": memory_gib} if memory_gib else {})
        notes.append("It is outside the catalogue. Its peaks are those of the same model in published runs.")
        return _custom(card.kind, card.name, count, fields, (), notes).model_copy(
            update={"hardware_id": listed_id}
        )
    if card.is_partition:
        notes.append("It is a share of a GPU, so it does not stand as the whole one.")
    elif similar := namesakes(model):
        notes.append(f"It has the name of {listed(similar, 'or')}, but is not known to have the same memory.")
    return _unlisted(machine, card, count, memory_gib, notes)


def _model_name(cpu: Cpu, card: Accelerator) -> str:
    """Drivers give many integrated GPUs one name, so these are known by their chip."""
    if card.vendor == "Apple":
        return apple_gpu_name(card.name, card.gpu_cores)
    if card.kind == "gpu" or card.vendor == "NVIDIA" or cpu.name is None:
        return plain_name(card.name)
    return f"{plain_name(cpu.name)} {'NPU' if card.kind == 'npu' else 'integrated GPU'}"


def _unlisted(
    machine: Machine, card: Accelerator, count: int, memory_gib: float | None, notes: list[str]
) -> Detected:
    name = _model_name(machine.cpu, card)[:150]
    if card.kind == "gpu" or card.vendor == "NVIDIA" or namesakes(name):
        # Without this, an import could take the name for the catalogue's.
        size = f"{memory_gib:.0f} GiB" if memory_gib else "memory unknown"
        name += f" ({size}{', partition' * card.is_partition})"
    fields: Fields = {
        "kind": card.kind,
        "name": name,
        "vendor": card.vendor,
        "memory_gib": memory_gib,
        "peak_bandwidth_gb_s": card.peak_bandwidth_gb_s,
        "platform": _platform(card),
        "tdp_w": card.power_limit_w if card.kind == "gpu" else None,
    }
    needed = ["memory_gib", "peak_bandwidth_gb_s", *["bf16_tflops"] * (card.kind == "gpu")]
    # Apple's and NVIDIA's GPUs read their shared memory much faster than the CPU can.
    is_like_cpu = card.kind != "gpu" and card.vendor in ("Intel", "AMD") and _is_unlimited(machine.cpu)
    if is_like_cpu and (measured_gb_s := _all_threads_gb_s(machine)):
        fields["measured_bandwidth_gb_s"] = measured_gb_s
        needed.remove("peak_bandwidth_gb_s")
        notes = [
            *notes,
            "Its bandwidth is the CPU's reading. Give its peak and bf16_tflops if you know them.",
        ]
    if fields["platform"] is None and (
        card.vendor == "NVIDIA" or (card.kind == "npu" and card.vendor != "Intel")
    ):
        needed.append("platform")
        notes = [*notes, "It is of no platform that the estimator is known to cover."]
    return _custom(card.kind, card.name, count, fields, tuple(needed), notes)


def _platform(card: Accelerator) -> str | None:
    if capability := card.compute_capability:
        return NVIDIA_PLATFORMS.get(capability) or NVIDIA_PLATFORMS.get(capability.partition(".")[0])
    for (vendor, platform), prefixes in PCI_PLATFORMS.items():
        if (
            card.vendor == vendor
            and card.kind != "npu"
            and f"{card.pci_device_id or 0:04x}".startswith(prefixes)
        ):
            return platform
    return "apple-m5" if card.name.startswith("Apple M5") else None


def _power_notes(device: Device, cards: list[Accelerator]) -> list[str]:
    limit_w = min((each.power_limit_w for each in cards if each.power_limit_w), default=None)
    # AMD's and Intel's limits cover the chip, and their ratings the whole board.
    if (
        device.vendor != "NVIDIA"
        or not (limit_w and device.tdp_w)
        or limit_w >= LOW_POWER_SHARE * device.tdp_w.known
    ):
        return []
    return [
        f"Its power is limited to {number_text(limit_w, 3)} W of the rated {device.tdp_w.known:g} W, "
        "so it may be slower than estimated until it is probed."
    ]


def _catalogued(
    kind: DeviceKind, name: str, count: int, device: Device, memory_gib: float | None, notes: list[str]
) -> Detected:
    if memory_gib and device.max_memory_gib and memory_gib > device.max_memory_gib.known:
        memory_gib = device.max_memory_gib.known
        notes = [*notes, f"It has more memory than the {memory_gib:g} GiB that the catalogue allows it."]
    elif memory_gib is None and not device.shares_system_memory:
        notes = [*notes, "Its memory could not be read, so the catalogue's is used."]
    fields = {"id": device.id, "memory_gib": memory_gib, "owned": count}
    needed = ("memory_gib",) * device.shares_system_memory
    return _detected(
        CatalogueHardware, fields, needed, kind=kind, name=name, hardware_id=device.id, notes=notes
    )


def _custom(
    kind: DeviceKind, name: str, count: int, fields: Fields, needed: tuple[str, ...], notes: list[str]
) -> Detected:
    fields = fields | {"owned": count}
    return _detected(
        CustomHardware, fields, needed, kind=kind, name=name, hardware_id=fields["name"], notes=notes
    )


def _detected(
    form: type[CatalogueHardware | CustomHardware], fields: Fields, needed: tuple[str, ...], **about: Any
) -> Detected:
    known = {key: value for key, value in fields.items() if value is not None}
    lacking, entry = [key for key in needed if key not in known], None
    if not lacking:
        try:
            entry = form(**known)
        except ValidationError as error:
            # Such as the memory of a tiny container, which is below what a scenario takes.
            lacking = [str(fault["loc"][0]) for fault in error.errors()]
            known = {key: value for key, value in known.items() if key not in lacking}
    return Detected(count=fields["owned"], entry=entry, known=known, lacking=tuple(lacking), **about)
