"""A detected device as an entry for a scenario, with whatever the entry still lacks."""

from typing import Any

from pydantic import ValidationError

from advisor.domain.hardware import Device, DeviceKind
from advisor.domain.machine import Detected
from advisor.domain.scenario import CatalogueHardware, CustomHardware
from advisor.domain.units import GIB

Fields = dict[str, Any]


def gib_of(size_bytes: float | None) -> float | None:
    return round(size_bytes / GIB, 2) if size_bytes else None


def catalogued(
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


def custom(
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
