"""The format of a checkpoint: its precision, and the parts that are stored wider or narrower."""

import time
from collections import Counter
from typing import NamedTuple

from advisor.catalog.models.blocks import Block
from advisor.catalog.models.config import Config, not_understood
from advisor.catalog.models.modules import MATCHING_S, Modules
from advisor.domain.model import BodyPart
from advisor.domain.precision import WEIGHT_FORMATS

UNQUANTISED_BITS = 16
SCALE_BITS = 16
NEGLIGIBLE_DIFFERENCE = 0.01
# Float32 checkpoints are served in 16 bits.
PLAIN_PRECISIONS = {"": "bf16", "bfloat16": "bf16", "float16": "fp16", "float32": "bf16"}
MODELOPT_PRECISIONS = {"FP8": "fp8", "NVFP4": "fp4", "W4A16_AWQ": "int4", "W8A8_SQ_PER_CHANNEL": "int8"}
SKIP_LIST_KEYS = (
    "modules_to_not_convert",
    "ignore",
    "ignored_layers",
    "exclude_modules",
    "llm_int8_skip_modules",
)
LAYER_PREFIXES = ("model", "model.language_model", "language_model.model", "thinker.model", "backbone")
EVERY_MODULE = Modules(["layers"])
ROUTED_EXPERTS = Modules(["experts"])


class Scheme(NamedTuple):
    precision: str
    bits: float  # per weight, scales included
    targets: Modules = EVERY_MODULE


def declared_dtype(config: Config) -> str:
    return (config.text("dtype") or config.text("torch_dtype")).removeprefix("torch.")


def checkpoint_format(config: Config, layers: list[list[Block]]) -> tuple[str, dict[BodyPart, float]]:
    settings = config.section("quantization_config")
    if not settings.fields:
        dtype = declared_dtype(config)
        if dtype not in PLAIN_PRECISIONS:
            raise not_understood(f"dtype {dtype!r} without a quantization_config")
        return PLAIN_PRECISIONS[dtype], {}
    schemes = _schemes(settings)
    precision = min(schemes, key=lambda scheme: scheme.bits).precision
    expert_dtype = config.text("expert_dtype") or settings.text("expert_dtype")
    if expert_dtype == "fp4":
        schemes.insert(0, _standard("mxfp4", ROUTED_EXPERTS))
    elif expert_dtype not in ("", precision):
        raise not_understood(f"expert_dtype {expert_dtype!r}")
    return precision, unusual_bits(_mean_bits(layers, schemes, _skipped_modules(settings)), precision)


def unusual_bits(bits_by_part: dict[BodyPart, float], precision: str) -> dict[BodyPart, float]:
    usual_bits = WEIGHT_FORMATS[precision].body_bits
    return {
        part: round(bits, 3)
        for part, bits in bits_by_part.items()
        if abs(bits / usual_bits - 1) > NEGLIGIBLE_DIFFERENCE
    }


def _mean_bits(layers: list[list[Block]], schemes: list[Scheme], skipped: Modules) -> dict[BodyPart, float]:
    parameters: Counter[BodyPart] = Counter()
    total_bits: dict[BodyPart, float] = {}
    deadline = time.monotonic() + MATCHING_S
    for index, layer in enumerate(layers):
        for block in layer:
            names = [f"{prefix}.layers.{index}.{block.module}" for prefix in LAYER_PREFIXES]
            is_quantised = block.module is not None and not skipped.hold_any(names, deadline)
            matching = [
                each.bits for each in schemes if is_quantised and each.targets.hold_any(names, deadline)
            ]
            bits = matching[0] if matching else UNQUANTISED_BITS
            parameters[block.part] += block.parameters
            total_bits[block.part] = total_bits.get(block.part, 0) + bits * block.parameters
    return {part: total_bits[part] / count for part, count in parameters.items() if count}


def _standard(precision: str, targets: Modules = EVERY_MODULE) -> Scheme:
    return Scheme(precision, WEIGHT_FORMATS[precision].body_bits, targets)


def _schemes(settings: Config) -> list[Scheme]:
    """The first scheme that targets a module applies to it."""
    method, algorithm = settings.text("quant_method").lower(), settings.text("quant_algo")
    if method in ("fp8", "fbgemm_fp8"):
        return [_standard("fp8")]
    if method == "mxfp4":
        return [_standard("mxfp4", ROUTED_EXPERTS)]
    if method in ("awq", "gptq"):
        return [_integer(settings, settings.size("bits", "w_bit"), has_zero_point=True)]
    if method == "bitsandbytes" and settings.flag("load_in_8bit"):
        return [_standard("int8")]
    if method == "bitsandbytes" and settings.flag("load_in_4bit"):
        scale_bits = 8 if settings.flag("bnb_4bit_use_double_quant") else 32
        return [Scheme("int4", 4 + scale_bits / 64)]
    if method in ("modelopt", "") and algorithm in MODELOPT_PRECISIONS:
        return [_standard(MODELOPT_PRECISIONS[algorithm])]
    if method == "compressed-tensors" and (groups := settings.section("config_groups")).fields:
        schemes = [_compressed_tensors_scheme(groups.section(name)) for name in groups.fields]
        return sorted(schemes, key=lambda scheme: scheme.targets is EVERY_MODULE)
    described = f"{method} {algorithm}".strip()
    raise not_understood(
        f"the quantisation {described!r}" if described else "quantisation without quant_method"
    )


def _integer(settings: Config, bits: int, has_zero_point: bool) -> Scheme:
    if bits not in (4, 8):
        raise not_understood(f"{bits}-bit quantisation")
    is_per_channel = settings.fields.get("group_size") == -1
    group_size = None if is_per_channel else settings.optional_size("group_size")
    overhead_bits = (SCALE_BITS + bits * has_zero_point) / group_size if group_size else 0
    return Scheme(f"int{bits}", bits + overhead_bits)


def _compressed_tensors_scheme(group: Config) -> Scheme:
    weights, targets = group.section("weights"), group.items("targets", str)
    modules = EVERY_MODULE if not targets or "Linear" in targets else Modules(targets)
    kind, bits = weights.text("type") or "int", weights.size("num_bits")
    if kind == "int":
        has_zero_point = weights.has("symmetric") and not weights.flag("symmetric")
        return _integer(weights, bits, has_zero_point)._replace(targets=modules)
    if (kind, bits) == ("float", 8):
        return _standard("fp8", modules)
    if (kind, bits) == ("float", 4):
        return _standard("mxfp4" if weights.count("group_size") == 32 else "fp4", modules)
    raise not_understood(f"{bits}-bit {kind} quantisation")


def _skipped_modules(settings: Config) -> Modules:
    names = [name for key in SKIP_LIST_KEYS for name in settings.items(key, str)]
    for rule in settings.section("dynamic").fields:  # GPTQ: "-:" excludes, all else overrides settings
        if not rule.startswith("-:"):
            raise not_understood(f"the per-module quantisation rule {rule!r}")
        names.append("re:" + rule.removeprefix("-:"))
    return Modules(names)
