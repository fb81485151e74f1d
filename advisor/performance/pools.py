"""Which runs share what. A coefficient is a product of offsets, one for each pool that a deployment is in."""

import re

from advisor.domain.hardware import Device
from advisor.domain.model import Model
from advisor.domain.precision import KV_BYTES_PER_ELEMENT, WEIGHT_FORMATS
from advisor.performance.deployment import Deployment
from advisor.performance.step_time import Coefficients

NAMES = Coefficients._fields
PACES = ("decode_pace", "compute_pace")
CLIENT = ("request_s", "prompt_token_s", "prompts_waited", "prompts_waited_per_client", "wave_per_client")
ENGINE = tuple(name for name in NAMES if name not in (*CLIENT, *PACES))
READS = ("read_excess", "sustained_read", "node_read", "expert_read_excess", "core_read", "kv_read_excess")
PRODUCTS = ("compute_excess", "expert_compute_excess", "prefill_attention_excess", "activation_passes")
OVERHEADS = ("step_s", "layer_s", "expert_layer_s", "fast_exchange_s", "slow_exchange_s", "thread_layer_s")
CORE = (
    "read_excess",
    "sustained_read",
    "core_read",
    "node_read",
    "compute_excess",
    "layer_s",
    "thread_layer_s",
    "compute_drag",
)
KERNELS = (*CORE, "expert_read_excess", "expert_compute_excess", "expert_layer_s", "small_batch")
ATTENTION = ("kv_read_excess", "decode_attention", "prefill_attention_excess")
SHAPE = (
    *KERNELS,
    "routing_skew",
    "kv_read_excess",
    "sequence_s",
    "prefill_layer_s",
    "prefill_attention_excess",
)

Offsets = list[tuple[float, tuple[str, ...]]]


def _levels(
    each: float, names: tuple[str, ...], together: float = 0, client: float = 0, pace: float = 0
) -> Offsets:
    """Offsets for single coefficients, and for those that tend to move together."""
    offsets: Offsets = [(each, (name,)) for name in names]
    offsets += [(together, bundle) for bundle in (READS, PRODUCTS, OVERHEADS, ENGINE)]
    offsets += [(client, (name,)) for name in CLIENT]
    offsets += [(pace, names) for names in (PACES, PACES[:1], PACES[1:])]
    return [offset for offset in offsets if offset[0]]


# How far, in natural logarithms, a pool of each level is expected to stray.
LEVELS: dict[str, Offsets] = {
    "kind": _levels(1.0, ENGINE, 0.2, 0.7),
    "segment": _levels(0.5, ENGINE, 0.1, 0.5),
    "class": _levels(0.55, ENGINE, 0.1),
    "platform": _levels(0.35, ENGINE, 0.18),
    "market": _levels(0.4, CORE, 0.2),
    "isa": _levels(0.35, CORE, 0.2),
    "chip": _levels(0.2, CORE, 0.15),
    "device": _levels(0.22, CORE, 0.14),
    "engine": _levels(0.25, ENGINE, 0.08, 0.5),
    "engine_class": _levels(0.25, ENGINE, 0.08),
    "engine_platform": _levels(0.08, ENGINE, 0.03),
    "engine_device": _levels(0.25, CORE, 0.12),
    # Servers of one platform run the same kernels on nearly the same chip.
    "server": _levels(0.08, CORE, 0.04),
    "engine_server": _levels(0.05, CORE, 0.02),
    "format": _levels(0.3, KERNELS),
    "format_platform": _levels(0.2, KERNELS),
    "engine_format": _levels(0.15, KERNELS),
    "cache_format": _levels(0.5, ATTENTION),
    "architecture": _levels(0.25, SHAPE),
    "model": _levels(0.15, SHAPE, 0.05),
    "engine_model": _levels(0.1, SHAPE, 0.04, 0.1),
    "model_platform": _levels(0.07, SHAPE, 0.03, 0.1),
    "model_device": _levels(0.15, ENGINE, 0.1, 0.1),
    "sweep": _levels(0.15, ENGINE, 0.08, 0.15),
    # Engines of one age were slow mostly alike, so their side-by-side runs still say which is faster.
    "old_class": _levels(1.0, ENGINE, 0.4),
    "old": _levels(0.12, ENGINE, 0.05),
    # Local engines have few current runs, so the old ones must still count. Attention changed the most.
    "old_local": _levels(0.15, ENGINE) + _levels(0.6, ATTENTION),
    "own_device": _levels(0.05, ENGINE, 0.1, 0.2, 0.12),
    "own_model": _levels(0.1, ENGINE, 0.1, 0.3, 0.1),
    "own_packaging": _levels(0.1, ENGINE, 0.1, 0.3, 0.3),
    "host": _levels(0.22, CORE, 0.1),
    "series": _levels(0.15, ENGINE, 0.07, 0.3),
    "trial": _levels(0.15, ENGINE, 0.09, 0.2),
    "setup": _levels(0.6, ENGINE, 0.2),
    "harness": _levels(0, (), 0, 0.2),
    "kernel": _levels(1.0, ENGINE),
    "kernel_series": _levels(0.3, KERNELS),
}
# These soak up what is peculiar to one rented machine, one source's set-up, a benchmark client, or kernels
# timed alone. Estimates leave them out.
PECULIAR = ("host", "series", "trial", "setup", "harness", "kernel", "kernel_series")
OWN_LEVELS = ("own_device", "own_model")
ISA_FEATURES = ("vnni", "i8mm", "sve2")
# The part of a CPU's name that tells its design: 8488C, 9R14, 6975P, 270K, Neoverse-V2.
CHIP_NAME = re.compile(
    r"neoverse[- ]\w+|"
    r"(?<![\w.])\d[\da-z]\d(?:\d[a-z]{0,2}|[a-z]{1,2})(?<!gb)(?![\w.]|-core| ?(?:gi?b|mhz|mt))"
)


def format_family(deployment: Deployment) -> str:
    weight_format = WEIGHT_FORMATS[deployment.precision]
    if weight_format.is_gguf:
        return "gguf-8" if weight_format.body_bits > 6 else "gguf-4"
    device = deployment.device
    if weight_format.body_bits < 5 and deployment.is_gpu_serving:
        # Without units for 4 bits, weights are widened as they are read, whatever their format.
        return "fp4" if device.fp4_tflops and deployment.precision != "int4" else "int4"
    if deployment.precision == "fp8":
        return f"fp8-{deployment.fp8_recipe}"
    return {"bf16": "16", "fp16": "16"}.get(deployment.precision, deployment.precision)


def pools_of(deployment: Deployment) -> dict[str, str]:
    """By level."""
    device, model, engine = deployment.device, deployment.model, deployment.framework.engine
    platform, weight_format = device.platform, format_family(deployment)
    # No NPU has been measured; like an integrated GPU, it is a small device on the host's memory.
    kind = "igpu" if platform.kind == "npu" else platform.kind
    # Today's desktops and old servers list the same instructions, and have little else in common.
    design = f"{platform.id} {device.market}" if kind == "cpu" else platform.id
    names = {
        "kind": kind,
        "segment": f"{deployment.segment} {kind}",
        "class": platform.hardware_class,
        "platform": design,
        "market": f"{device.market} {kind}",
        "device": device.evidence_id,
        "engine": f"{engine} {kind}",
        "engine_class": f"{engine} {platform.hardware_class}",
        "engine_platform": f"{engine} {design}",
        "engine_device": f"{engine} {device.evidence_id}",
        "format": f"{weight_format} {kind}",
        "format_platform": f"{weight_format} {design}",
        "engine_format": f"{engine} {weight_format} {design}",
        "cache_format": f"{KV_BYTES_PER_ELEMENT[deployment.kv_precision]:g} {design}",
        "architecture": f"{model.architecture} {deployment.segment}",
    }
    shape = shape_of(deployment.model)
    if kind == "cpu":
        names |= _cpu_pools(device, engine)
    else:
        names["engine_model"] = f"{engine} {shape}"
    if deployment.is_dated:
        names["old" if deployment.is_gpu_serving else "old_local"] = names["engine_class"]
    if deployment.is_outdated_server:
        del names["engine_model"], names["engine_format"]
        names["old_class"] = platform.hardware_class
    elif deployment.is_gpu_serving:
        # Kernels are tuned model by model, so what holds for one shape on a device may not for the next.
        names["model"] = shape
        names["model_device"] = f"{shape} {weight_format} {device.evidence_id}"
        names["model_platform"] = f"{engine} {shape} {weight_format} {design}"
        names["sweep"] = f"{engine} {shape} {device.evidence_id}"
    if deployment.is_gpu_serving:
        names["server"], names["engine_server"] = names.pop("device"), names.pop("engine_device")
    if device.family:
        del names["device"], names["engine_device"]
        names["host"] = f"{engine} {device.id}"
    return {level: f"{level}: {name}" for level, name in names.items()}


def _cpu_pools(device: Device, engine: str) -> dict[str, str]:
    features = [name for name in ISA_FEATURES if any(name in flag.lower() for flag in device.isa)]
    names = {"isa": " ".join([engine, device.vendor.lower(), device.platform.id, device.market, *features])}
    if chip := chip_of(device):
        names["chip"] = f"{engine} {chip}"
    return names


def chip_of(device: Device) -> str | None:
    chips: list[str] = CHIP_NAME.findall(device.name.lower())
    return chips[-1].replace(" ", "-") if chips else None


def own_pools(deployment: Deployment) -> dict[str, str]:
    """Those that the user's runs move, for every packaging of the engine."""
    on_device = f"{deployment.framework.engine} {deployment.device.evidence_id}"
    return {
        "own_device": f"own_device: {on_device}",
        "own_model": f"own_model: {on_device} {shape_of(deployment.model)} {format_family(deployment)}",
    }


def shape_of(model: Model) -> str:
    """Models of one shape run at one speed, whatever they were trained on."""
    return f"{model.architecture} {model.parameters / 1e9:.3g}B"
