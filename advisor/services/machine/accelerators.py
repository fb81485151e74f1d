"""Detected GPUs and NPUs as devices of the catalogue or the evidence, or else as custom ones."""

from advisor.catalog.detection import detection
from advisor.catalog.hardware import devices, platforms
from advisor.domain.figure_text import listed, number_text
from advisor.domain.hardware import Device
from advisor.domain.machine import Detected
from advisor.services.machine.cpus import all_threads_gb_s, is_unlimited
from advisor.services.machine.entries import Fields, catalogued, custom, gib_of
from advisor.services.machine.names import apple_gpu_name, card_id, measured_machines, namesakes, plain_name
from probes.machine import Accelerator, Cpu, Machine

LOW_POWER_SHARE = 0.9  # of the catalogue's rating; an assumption


def detected_accelerators(machine: Machine) -> list[Detected]:
    """One for each model."""
    models: dict[tuple[object, ...], list[Accelerator]] = {}
    for each in machine.accelerators:
        detected = _accelerator(machine, [each])
        models.setdefault((detected.kind, detected.hardware_id), []).append(each)
    return [_accelerator(machine, cards) for cards in models.values()]


def _accelerator(machine: Machine, cards: list[Accelerator]) -> Detected:
    card, count = cards[0], len(cards)
    memory_gib = gib_of(min(each.memory_bytes or 0 for each in cards))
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
        return catalogued(
            card.kind, card.name, count, device, memory_gib, notes + _power_notes(device, cards)
        )
    if listed_id:
        fields = measured_machines()[listed_id] | ({"memory_gib": memory_gib} if memory_gib else {})
        notes.append("It is outside the catalogue. Its peaks are those of the same model in published runs.")
        return custom(card.kind, card.name, count, fields, (), notes).model_copy(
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
    is_like_cpu = card.kind != "gpu" and card.vendor in ("Intel", "AMD") and is_unlimited(machine.cpu)
    if is_like_cpu and (measured_gb_s := all_threads_gb_s(machine)):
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
    return custom(card.kind, card.name, count, fields, tuple(needed), notes)


def _platform(card: Accelerator) -> str | None:
    if capability := card.compute_capability:
        by_capability = detection().compute_capabilities
        return by_capability.get(capability) or by_capability.get(capability.partition(".")[0])
    if card.kind == "npu":
        return None
    for platform, prefixes in detection().pci_prefixes.items():
        is_listed = f"{card.pci_device_id or 0:04x}".startswith(prefixes)
        if is_listed and card.vendor == platforms()[platform].vendor:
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
