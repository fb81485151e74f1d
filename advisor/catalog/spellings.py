"""From the ways that people spell a model, device, engine or precision to its catalogue id."""

import re
import unicodedata
from collections.abc import Collection
from functools import cache, lru_cache

from advisor.catalog.frameworks import frameworks
from advisor.catalog.hardware import devices, evidence_entries
from advisor.catalog.models.catalogue import catalogue_id, entries
from advisor.domain.precision import KV_BYTES_PER_ELEMENT, WEIGHT_FORMATS

NAMED_COLUMNS = ("model", "hardware", "framework", "precision", "kv_precision")
PRECISION_ALIASES = {"fp16": ["f16", "float16", "half"], "bf16": ["bfloat16"], "fp4": ["nvfp4"]}


def _key(name: str) -> str:
    return re.sub(r"[\s._-]+", "", unicodedata.normalize("NFKC", name).lower())


@cache
def _other_names(column: str) -> dict[str, list[str]]:
    if column == "hardware":
        listed = {
            key: [device.name, f"{device.vendor} {device.name}", *device.aliases]
            for key, device in devices().items()
        }
        return {key: [] for key in evidence_entries()} | listed
    if column == "framework":
        return {key: [each.name, *each.aliases] for key, each in frameworks().items()}
    formats = WEIGHT_FORMATS if column == "precision" else KV_BYTES_PER_ELEMENT
    return {key: PRECISION_ALIASES.get(key, []) for key in formats}


@cache
def _ids_by_key(column: str) -> dict[str, set[str]]:
    ids: dict[str, set[str]] = {}
    for listed_id, names in _other_names(column).items():
        for name in (listed_id, *names):
            ids.setdefault(_key(name), set()).add(listed_id)
    return ids


def listed_ids(column: str) -> Collection[str]:
    """Those to offer, which leaves out machines that only the evidence knows."""
    return entries() if column == "model" else devices() if column == "hardware" else _other_names(column)


@lru_cache(maxsize=4096)
def listed_id(column: str, name: str) -> str | None:
    """None if the name fits no entry, or several."""
    if column == "model":
        return catalogue_id(name.strip())
    if name in _other_names(column):
        return name
    ids = _ids_by_key(column).get(_key(name), set())
    return next(iter(ids)) if len(ids) == 1 else None
