"""A config.json with the files beside it, in a folder or on the Hub."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from advisor.catalog.files import require_regular_file, stream_bytes
from advisor.catalog.models.config import Config, parse_json_object
from advisor.catalog.models.parser import parse_config, text_model_fields
from advisor.catalog.models.quantization import PLAIN_PRECISIONS, declared_dtype
from advisor.domain.base import faults_in
from advisor.domain.limits import MODEL_DESCRIPTION_BYTES
from advisor.domain.model import Model
from advisor.domain.precision import WEIGHT_FORMATS

CONFIG_FILE = "config.json"
MODELOPT_FILE = "hf_quant_config.json"
INDEX_FILE = "model.safetensors.index.json"
# A repository may hold the same weights in several forms. Engines load the first that they find.
WEIGHT_FORMS = (("model", "safetensors"), ("pytorch_model", "bin"), ("consolidated", "safetensors"))
TOWER_KEYS = ("vision_config", "audio_config", "thinker_config")
SMALLEST_CREDIBLE_SHARE = 0.9
FLOAT32_BYTES_PER_PARAMETER = 3.9

ReadFile = Callable[[str], bytes | None]  # None: there is no such file


def read_config_file(path: Path) -> Model:
    fields = parse_json_object(_description(path), "the file")
    if path.name != CONFIG_FILE:  # files beside it would belong to another config
        return parse_config(fields, path.stem)
    folder = path.parent
    sizes = {file.name: file.stat().st_size for file in folder.iterdir() if file.is_file()}

    def read(name: str) -> bytes | None:
        with faults_in(name):
            return _description(folder / name) if name in sizes else None

    model = parse_checkpoint(fields, folder.name or path.stem, sizes, read)
    has_weights = any(name.endswith((".safetensors", ".bin")) for name in sizes)
    return model.model_copy(update={"path": str(folder)}) if has_weights else model


def _description(path: Path) -> bytes:
    require_regular_file(path)
    with path.open("rb") as file:
        return stream_bytes(file, MODEL_DESCRIPTION_BYTES)


def parse_checkpoint(fields: dict[str, Any], name: str, sizes: Mapping[str, int], read: ReadFile) -> Model:
    if not text_model_fields(fields).get("quantization_config") and (content := read(MODELOPT_FILE)):
        settings = Config(parse_json_object(content, MODELOPT_FILE)).section("quantization")
        if settings.has("quant_algo"):  # without one, only the KV cache is quantised
            fields = {**fields, "quantization_config": dict(settings.fields)}
    model = parse_config(fields, name)
    index = Config(parse_json_object(read(INDEX_FILE) or b"{}", INDEX_FILE))
    stored_bytes = _weight_file_bytes(sizes, index) or _declared_bytes(index, model)
    served_bytes = stored_bytes // 2 if _is_float32(stored_bytes, fields, model) else stored_bytes
    if served_bytes < SMALLEST_CREDIBLE_SHARE * _least_bytes(model):
        return model  # no weights, a partial download, or Git LFS pointers
    return model.model_copy(update={"weight_bytes": {model.precision: served_bytes}})


def _weight_file_bytes(sizes: Mapping[str, int], index: Config) -> int:
    """The size of one complete set of weight files, or 0."""
    weight_map = index.section("weight_map")
    indexed = {weight_map.text(tensor) for tensor in weight_map.fields}
    if indexed and indexed <= sizes.keys():
        return sum(sizes[name] for name in indexed)
    for stem, suffix in WEIGHT_FORMS:
        if f"{stem}.{suffix}" in sizes:
            return sizes[f"{stem}.{suffix}"]
        matches = (re.fullmatch(rf"{stem}-\d+-of-(\d+)\.{suffix}", name) for name in sizes)
        shards = [match for match in matches if match]
        if shards and all(int(shard[1]) == len(shards) for shard in shards):
            return sum(sizes[shard[0]] for shard in shards)
    return 0


def _declared_bytes(index: Config, model: Model) -> int:
    declared = index.section("metadata").byte_count("total_size")
    # Some quantised checkpoints keep the index of their 16-bit original.
    return 0 if _is_quantised(model) and declared >= 2 * model.parameters else declared


def _is_quantised(model: Model) -> bool:
    return model.precision not in PLAIN_PRECISIONS.values()


def _is_float32(stored_bytes: int, fields: dict[str, Any], model: Model) -> bool:
    """The declared dtype is often stale, so size decides, unless an encoder could account for it."""
    if _is_quantised(model) or stored_bytes < FLOAT32_BYTES_PER_PARAMETER * model.parameters:
        return False
    has_tower = any(fields.get(key) for key in TOWER_KEYS)
    return not has_tower or declared_dtype(Config(text_model_fields(fields))) == "float32"


def _least_bytes(model: Model) -> float:
    narrowest_bits = min([WEIGHT_FORMATS[model.precision].body_bits, *model.checkpoint_bits.values()])
    return model.parameters * narrowest_bits / 8
