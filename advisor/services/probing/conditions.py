"""Which model and hardware a probe ran, in the catalogue's terms."""

import re
from functools import lru_cache
from pathlib import Path

from advisor.catalog.hardware import measured_device
from advisor.catalog.models.catalogue import catalogue_model
from advisor.catalog.models.lookup import find_model
from advisor.catalog.spellings import listed_id
from advisor.domain.base import InputError
from advisor.domain.imports import Fields
from advisor.domain.machine import Detected
from advisor.domain.measurement import UNNAMED
from advisor.domain.model import Model
from advisor.domain.precision import SIXTEEN_BIT
from advisor.evidence.importers import model_label
from probes.state import Setup

FILE_SUFFIX = re.compile(r"(?i)([-._](ud-)?(i?q\d\w*|b?f16|fp16|int[48](-ov)?|mxfp4))?(\.gguf)?$")
SAME_SIZE_SHARE = 0.005
BRAND_WORDS = {"nvidia", "amd", "intel", "apple", "r", "tm", "graphics", "gpu", "corporation"}


@lru_cache(maxsize=8)
def _read_model(path: str, _changed_ns: int) -> Model | None:
    try:
        return find_model(path)
    except InputError:
        return None  # the engine runs it, but it has no estimate


def model_fields(setup: Setup, named: Model | None, asked_precision: str | None) -> tuple[Fields, list[str]]:
    """The columns, and faults. `named` is the model that the user says is served."""
    path = Path(setup.model_path) if setup.model_path else None
    read = _read_model(str(path), path.stat().st_mtime_ns) if path and path.exists() else None
    model = read or named
    label = setup.model_name or FILE_SUFFIX.sub("", model_label(str(path)) or "", count=1)
    name = named.name if named else model_label(label) or UNNAMED
    precision = setup.precision or (read.precision if read else asked_precision)
    fields: Fields = {"model": name, "precision": precision, "weight_bytes": setup.weight_bytes}
    if model and not _is_like(model, catalogue_model(name)):
        nameless = model.model_copy(update={"name": name, "path": None, "sources": ()})
        fields["model_shape"] = nameless.model_dump_json(exclude_defaults=True)
    is_as_stored = read and (precision == read.precision or {precision, read.precision} <= {*SIXTEEN_BIT})
    if read and is_as_stored and not setup.weight_bytes:
        fields["weight_bytes"] = read.weight_bytes.get(read.precision)
    faults = []
    if asked_precision and asked_precision != precision:
        faults.append(f"the weights are {precision}, not {asked_precision}")
    if read and named and not _is_like(read, named):
        faults.append(f"the model that ran has another shape than {named.name}")
    return fields, faults


def _is_like(model: Model, other: Model | None) -> bool:
    if other is None or (model.layers, model.hidden_size) != (other.layers, other.hidden_size):
        return False
    # A GGUF file may repeat a tied head.
    bodies = [each.parts.attention + each.parts.dense + each.parts.experts for each in (model, other)]
    return abs(bodies[0] / bodies[1] - 1) < SAME_SIZE_SHARE


def device_that_ran(setup: Setup, detected: list[Detected]) -> Detected | None:
    """None unless only one of the machine's devices fits what the engine said."""
    kinds = ("gpu", "igpu") if setup.device_kind == "gpu" else (setup.device_kind,)
    fitting = [each for each in detected if each.kind in kinds]
    if len(fitting) > 1 and setup.device_name:
        shared = [len(_words(setup.device_name) & _words(each.name)) for each in fitting]
        fitting = [each for each, count in zip(fitting, shared, strict=True) if count == max(shared) > 0]
    elif len(fitting) > 1:
        fitting = [each for each in fitting if each.kind == "gpu"]  # vLLM takes no integrated GPU over a card
    return fitting[0] if len(fitting) == 1 else None


def _words(name: str) -> set[str]:
    return set(re.findall(r"[a-z\d]+", name.lower())) - BRAND_WORDS


def hardware_fields(setup: Setup, ran_on: Detected | None, given: str | None) -> tuple[Fields, list[str]]:
    found = ran_on.hardware_id if ran_on else None
    hardware = (listed_id("hardware", given) or given) if given else found or UNNAMED
    devices = setup.devices or (
        ran_on.count if ran_on and (ran_on.kind == "cpu" or ran_on.count == 1) else None
    )
    device, faults = measured_device(hardware), []
    is_other_kind = (
        device and setup.device_kind and (device.platform.kind == "cpu") != (setup.device_kind == "cpu")
    )
    if is_other_kind or (device and found and measured_device(found) and found != hardware):
        faults.append(f"it ran on {found or setup.device_name or setup.device_kind}, not on {hardware}")
    if devices is None and device and device.is_lone_chip:
        devices = 1
    return {"hardware": hardware, "devices": devices, "tp": setup.tp or (1 if devices == 1 else None)}, faults
