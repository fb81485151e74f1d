"""From the name that a driver or the firmware gives a chip to a known device. Only whole names match."""

import re
from functools import cache
from typing import Any

from advisor.catalog.files import read_toml
from advisor.catalog.hardware import devices

_NOISE = re.compile(r"\((r|tm)\)|[®™]|\d+th gen\b|\d+-cores?( processor)?$|@.*|(w/|with) radeon.*", re.I)
_FILLER = {
    *("nvidia", "geforce", "tesla", "amd", "radeon", "instinct", "intel"),
    *("graphics", "generation", "edition", "vf", "oam"),
}
# Where the driver's name is not the catalogue's. Memory decides between several.
DRIVER_NAMES = {
    "A100-PCIE-40GB": ("a100-40gb-pcie",),
    "A100-SXM4-40GB": ("a100-40gb-sxm",),
    "A100-SXM4-80GB": ("a100-80gb-sxm",),
    "H100 80GB HBM3": ("h100-sxm",),
    "H200": ("h200-sxm",),
    "GH200 120GB": ("gh200-96gb",),  # these two state the memory of the Grace CPU
    "GH200 480GB": ("gh200-96gb", "gh200-141gb"),
    "GH200 96GB HBM3": ("gh200-96gb",),
    "GH200 144G HBM3e": ("gh200-141gb",),
    "B200": ("b200",),
    "B300 SXM6 AC": ("b300",),
    "GB10": ("dgx-spark",),
    "Core i5-12600K integrated GPU": ("uhd-770",),
    "Ryzen AI Max+ 395 integrated GPU": ("strix-halo",),
    "Ryzen AI Max+ PRO 395 integrated GPU": ("strix-halo",),
    "EPYC 9965": ("epyc-turin",),
}
# These are sold with several sizes of memory under one name.
SIZED_NAMES = {
    "RTX 3080": ("rtx-3080",),
    "RTX 5060 Ti": ("rtx-5060-ti-16gb",),
    "Arc A770": ("arc-a770-16gb",),
}
# The catalogue's Apple chips are those with the most GPU cores.
APPLE_GPU_CORES = {
    **{"M1": 8, "M1 Pro": 16, "M1 Max": 32, "M1 Ultra": 64, "M2": 10, "M2 Pro": 19, "M2 Max": 38},
    **{"M2 Ultra": 76, "M3": 10, "M3 Pro": 18, "M3 Max": 40, "M3 Ultra": 80, "M4": 10, "M4 Pro": 20},
    **{"M4 Max": 40, "M5": 10, "M5 Pro": 20, "M5 Max": 40},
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
    names = {device.name.partition(" (")[0]: (device.id,) for device in devices().values()}
    names |= {fields["name"]: (machine_id,) for machine_id, fields in measured_machines().items()}
    for chip, cores in APPLE_GPU_CORES.items():
        names[apple_gpu_name(f"Apple {chip}", cores)] = names.pop(f"Apple {chip}")
    return {_key(name): ids for name, ids in (names | DRIVER_NAMES | SIZED_NAMES).items()}


def apple_gpu_name(chip: str, cores: int | None) -> str:
    return f"{chip}, {cores}-core GPU" if cores else f"{chip}, GPU of unknown size"


def namesakes(name: str) -> tuple[str, ...]:
    return _ids_by_key().get(_key(name), ())


def card_id(name: str, memory_gib: float | None) -> str | None:
    """A card with other memory than the listed one is another model, or a share of one."""
    if memory_gib is None:
        ids = namesakes(name)
        return ids[0] if len(ids) == 1 and ids not in SIZED_NAMES.values() else None
    return next(
        (each for each in namesakes(name) if abs(memory_gib / _memory_gib(each) - 1) < MEMORY_GAP), None
    )


def _memory_gib(listed_id: str) -> float:
    device = devices().get(listed_id)
    return device.memory_gib.known if device else float(measured_machines()[listed_id]["memory_gib"])
