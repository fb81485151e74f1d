"""How drivers name the devices and platforms of the catalogue: data/detection.toml."""

from functools import cache

from advisor.catalog.files import read_toml
from advisor.domain.base import Record


class Detection(Record):
    names: dict[str, tuple[str, ...]]
    sized_names: dict[str, tuple[str, ...]]
    apple_gpu_cores: dict[str, int]
    compute_capabilities: dict[str, str]
    pci_prefixes: dict[str, tuple[str, ...]]


@cache
def detection() -> Detection:
    return Detection(**read_toml("detection.toml"))
