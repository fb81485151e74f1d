"""From the name that a driver or the firmware gives a chip to a known device. Only whole names match."""

import re
from functools import cache
from typing import Any

from advisor.catalog.detection import detection
from advisor.catalog.files import read_toml
from advisor.catalog.hardware import devices

_NOISE = re.compile(r"\((r|tm)\)|[®™]|\d+th gen\b|\d+-cores?( processor)?$|@.*|(w/|with) radeon.*", re.I)
_FILLER = {
    *("nvidia", "geforce", "tesla", "amd", "radeon", "instinct", "intel"),
    *("graphics", "generation", "edition", "vf", "oam"),
}
MEMORY_GAP = 0.12  # error correction and the driver take up to a sixteenth


def plain_name(name: str) -> str:
    """Without trade marks, clock and core count."""
    words = _NOISE.sub(" ", name.strip()).split()
    return " ".join(word for word in words if word.lower() not in ("cpu", "processor"))


def _key(name: str) -> str:
    return " ".join(
        word for word in re.findall(r"[a-z\d+]+", plain_name(name).lower()) if word not in _FILLER
    )


@cache
def measured_machines() -> dict[str, dict[str, Any]]:
    """Accelerators with published runs that the catalogue lacks, in the form of typed-in hardware."""
    listed = read_toml("evidence/machines.toml")
    return {machine_id: fields for machine_id, fields in listed.items() if fields["kind"] != "cpu"}


@cache
def _ids_by_key() -> dict[str, tuple[str, ...]]:
    names: dict[str, tuple[str, ...]] = {
        device.name.partition(" (")[0]: (device.id,) for device in devices().values()
    }
    names |= {fields["name"]: (machine_id,) for machine_id, fields in measured_machines().items()}
    for chip, cores in detection().apple_gpu_cores.items():
        names[apple_gpu_name(f"Apple {chip}", cores)] = names.pop(f"Apple {chip}")
    names |= detection().names | detection().sized_names
    return {_key(name): ids for name, ids in names.items()}


def apple_gpu_name(chip: str, cores: int | None) -> str:
    return f"{chip}, {cores}-core GPU" if cores else f"{chip}, GPU of unknown size"


def namesakes(name: str) -> tuple[str, ...]:
    return _ids_by_key().get(_key(name), ())


def card_id(name: str, memory_gib: float | None) -> str | None:
    """A card with other memory than the listed one is another model, or a share of one."""
    if memory_gib is None:
        ids = namesakes(name)
        return ids[0] if len(ids) == 1 and ids not in detection().sized_names.values() else None
    return next(
        (each for each in namesakes(name) if abs(memory_gib / _memory_gib(each) - 1) < MEMORY_GAP), None
    )


def _memory_gib(listed_id: str) -> float:
    device = devices().get(listed_id)
    return device.memory_gib.known if device else float(measured_machines()[listed_id]["memory_gib"])
