"""Devices: those of the catalogue, and those that a user types in."""

import re
from functools import cache
from typing import Any

from advisor.catalog.files import DATA_DIR, read_toml
from advisor.catalog.typed_platforms import platform_of
from advisor.catalog.validation import validated
from advisor.domain.base import InputError, faults_in, unknown_name
from advisor.domain.figure import Figure, Provenance, assumed
from advisor.domain.hardware import CustomDevice, Device, Platform
from advisor.domain.scenario import CatalogueHardware, CustomHardware

FACT_UNITS = {
    "memory_gib": "GiB",
    "max_memory_gib": "GiB",
    "peak_bandwidth_gb_s": "GB/s",
    "measured_bandwidth_gb_s": "GB/s",
    "interconnect_gb_s": "GB/s",
    "bf16_tflops": "TFLOPS",
    "fp16_tflops": "TFLOPS",
    "fp8_tflops": "TFLOPS",
    "fp4_tflops": "TFLOPS",
    "vector_tflops": "TFLOPS",
    "int8_tops": "TOPS",
    "cores": "cores",
    "tdp_w": "W",
    "price_usd": "USD",
}
FROM_HOST = ("memory_gib", "max_memory_gib", "peak_bandwidth_gb_s", "tdp_w", "price_usd")
FROM_NAMESAKE = ("interconnect_gb_s", "fp8_tflops", "fp4_tflops", "int8_tops", "vector_tflops")
NAMESAKE_BANDWIDTH_GAP = 0.15
# Assumptions, for a typed-in device with no namesake.
FASTEST_CARD_GB_S = 2000  # anything faster sits on a baseboard
BASEBOARD_LINK_GB_S = 300
# Most CPUs with these instructions are this maker's.
USUAL_MAKERS = {"cpu-avx512-bf16": "AMD", "cpu-avx512": "Intel", "cpu-avx2": "AMD"}
CPU_BRANDS = {"AMD": {"amd", "epyc", "ryzen", "threadripper"}, "Intel": {"intel", "xeon"}}
DESKTOP_MAX_CPU_GB_S = 160  # two memory channels
DESKTOP_MAX_GPU_GIB = 32
DESKTOP_MAX_CARDS = 4


@cache
def platforms() -> dict[str, Platform]:
    found = {}
    for key, fields in read_toml("platforms.toml").items():
        with faults_in(f"data/platforms.toml: {key}"):
            found[key] = validated(Platform, {"id": key, **fields})
    return found


def find_platform(platform_id: str) -> Platform:
    if platform_id not in platforms():
        raise unknown_name("platform", platform_id, platforms())
    return platforms()[platform_id]


@cache
def devices() -> dict[str, Device]:
    entries = read_toml("hardware.toml")
    return {device_id: _catalogue_device(device_id, entries) for device_id in entries}


@cache
def evidence_entries() -> dict[str, dict[str, Any]]:
    """Machines that were measured but are not in the catalogue."""
    paths = sorted((DATA_DIR / "evidence").glob("*.toml"))
    return {key: entry for path in paths for key, entry in read_toml(f"evidence/{path.name}").items()}


@cache
def evidence_machines() -> dict[str, Device]:
    return {machine_id: _evidence_machine(machine_id) for machine_id in evidence_entries()}


@cache
def _evidence_machine(machine_id: str) -> Device:
    fields = dict(evidence_entries()[machine_id])
    family = fields.pop("family", None)
    return _custom_device(CustomDevice(**fields)).model_copy(update={"id": machine_id, "family": family})


def measured_device(hardware_id: str) -> Device | None:
    if device := devices().get(hardware_id):
        return device
    return _evidence_machine(hardware_id) if hardware_id in evidence_entries() else None


def hardware_name(hardware_id: str) -> str:
    device = measured_device(hardware_id)
    return device.name if device else hardware_id


def find_device(reference: str | CatalogueHardware | CustomDevice) -> Device:
    if isinstance(reference, CatalogueHardware):
        return with_overrides(find_device(reference.id), reference)
    if isinstance(reference, CustomDevice):
        return _typed_device(reference)
    wanted = reference.strip().lower()
    for device in devices().values():
        if wanted == device.id or wanted in device.aliases:
            return device
    raise unknown_name("hardware", reference, devices())


def _typed_device(spec: CustomDevice) -> Device:
    """What is not typed comes from the device's namesake, or else from its bandwidth."""
    namesake = _namesake(spec)
    platform = spec.platform or (namesake.platform.id if namesake else None)
    device = _custom_device(spec.model_copy(update={"platform": platform}))
    fields = {key: getattr(device, key) or getattr(namesake, key, None) for key in FROM_NAMESAKE}
    if namesake and spec.kind == "gpu":
        fields["fp16_tflops"] = namesake.fp16_tflops or namesake.bf16_tflops
    elif spec.kind == "gpu" and device.bandwidth_gb_s.known > FASTEST_CARD_GB_S:
        fields["interconnect_gb_s"] = device.interconnect_gb_s or assumed(BASEBOARD_LINK_GB_S, "GB/s")
    by_name = {machine.name.lower(): machine.id for machine in evidence_machines().values()}
    return device.model_copy(update=fields | {"measured_as": by_name.get(spec.name.lower())})


def _namesake(spec: CustomDevice) -> Device | None:
    """A known GPU or iGPU with about the same bandwidth, whose model number is in the typed name."""
    if spec.kind == "cpu" or spec.peak_bandwidth_gb_s is None:
        return None
    typed = set(re.findall(r"[a-z\d]+", spec.name.lower()))
    gaps = {}
    for device in (*devices().values(), *evidence_machines().values()):
        if device.platform.kind == spec.kind:
            number = max(re.findall(r"(?!\d+gb)[a-z]*\d+[a-z]*", device.name.lower()), key=len, default=None)
            gap = abs(device.bandwidth_gb_s.known / spec.peak_bandwidth_gb_s - 1)
            if number in typed and gap < NAMESAKE_BANDWIDTH_GAP:
                gaps[device] = gap
    return min(gaps, key=gaps.__getitem__, default=None)


def with_overrides(device: Device, entry: CatalogueHardware) -> Device:
    typed = _typed_figures(entry.model_dump())
    most = device.max_memory_gib
    if most and entry.memory_gib and entry.memory_gib > most.known:
        raise InputError(f"{device.name} takes at most {most.known:g} GiB, not {entry.memory_gib:g}")
    return device.model_copy(update=typed)


def _custom_device(spec: CustomDevice) -> Device:
    platform = platform_of(spec, platforms())
    is_card = spec.kind == "gpu" and platform.vendor != "Apple"
    return Device(
        id=spec.name,
        name=spec.name,
        vendor=spec.vendor or _vendor_in_name(spec.name) or USUAL_MAKERS.get(platform.id, platform.vendor),
        isa=spec.isa or (),
        platform=platform,
        market=spec.market or ("desktop" if _looks_like_a_desktop(spec, platform) else "datacentre"),
        sold_as="card" if is_card else "socket" if spec.kind == "cpu" else "system",
        **_typed_figures(spec.model_dump() | {"max_memory_gib": spec.memory_gib}),
    )


def _vendor_in_name(name: str) -> str | None:
    words = set(re.findall(r"[a-z]+", name.lower()))
    return next((vendor for vendor, brands in CPU_BRANDS.items() if words & brands), None)


def _looks_like_a_desktop(spec: CustomDevice, platform: Platform) -> bool:
    if spec.kind == "cpu":
        return spec.peak_bandwidth_gb_s is not None and spec.peak_bandwidth_gb_s <= DESKTOP_MAX_CPU_GB_S
    owned = spec.owned if isinstance(spec, CustomHardware) else None
    is_small = spec.memory_gib <= DESKTOP_MAX_GPU_GIB and (owned or 0) <= DESKTOP_MAX_CARDS
    return spec.kind != "gpu" or platform.vendor == "Apple" or is_small


def _typed_figures(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: assumed(fields[key], unit) for key, unit in FACT_UNITS.items() if fields.get(key)}


def _catalogue_device(device_id: str, entries: dict[str, Any]) -> Device:
    host = entries.get(entries[device_id].get("host"), {})
    fields = {key: host[key] for key in FROM_HOST if key in host} | entries[device_id]
    with faults_in(f"data/hardware.toml: {device_id}"):
        if "peak_bandwidth_gb_s" not in fields:
            raise InputError("peak_bandwidth_gb_s: missing")
        figures = {key: _fact_figure(key, fields[key]) for key in FACT_UNITS if key in fields}
        platform = find_platform(fields.get("platform", ""))
        return validated(Device, fields | figures | {"id": device_id, "platform": platform})


def _fact_figure(key: str, fact: Any) -> Figure:
    unit = FACT_UNITS[key]
    if not (isinstance(fact, dict) and isinstance(fact.get("value"), int | float)):
        raise InputError(f'{key}: must be a table such as {{ value = 48, source = "ID" }}')
    if "source" not in fact:
        return assumed(fact["value"], unit)
    provenance = Provenance.ESTIMATE if fact.get("derived") else Provenance.VENDOR_CLAIM
    return Figure(
        value=fact["value"],
        unit=unit,
        provenance=provenance,
        sources=(fact["source"],),
        formula=fact.get("note"),
    )
