"""The command that starts one replica as it was sized."""

import math
import shlex
from string import Formatter

from advisor.domain.launch import LaunchPlan
from advisor.domain.needs import MustHaves
from advisor.domain.precision import SIXTEEN_BIT, WEIGHT_FORMATS
from advisor.performance.deployment import Deployment

MODEL_PLACEHOLDER = '"$MODEL"'


def _ready_model(deployment: Deployment) -> str | None:
    """An id or path that the framework loads as it is, where the model needs no conversion."""
    model, launch = deployment.model, deployment.framework.launch
    is_sixteen_bit = {deployment.precision, model.precision} <= set(SIXTEEN_BIT)
    if launch is None or not (deployment.precision == model.precision or is_sixteen_bit):
        return None
    if model.path and model.path.lower().endswith(".gguf"):
        return model.path if "GGUF" in deployment.framework.weights else None
    return (model.path or model.hub_id) if launch.loads_hub_id else None


def preparation(deployment: Deployment) -> str | None:
    if _ready_model(deployment):
        return None
    precision, framework = deployment.precision, deployment.framework
    if precision == "fp8":
        precision += f" with {deployment.fp8_recipe} scales"
    needs = f"{framework.weights} of {deployment.model.name} in {precision}"
    takes_model = framework.launch and any("{model}" in part for part in framework.launch.parts)
    text = f"Set MODEL to {needs}." if takes_model else f"It needs {needs}."
    bits, own_bits = (
        WEIGHT_FORMATS[name].body_bits for name in (deployment.precision, deployment.model.precision)
    )
    return f"{text} Check the answers' quality after quantising." if bits < own_bits else text


def launch_command(deployment: Deployment, context_tokens: int, max_sequences: int) -> str | None:
    launch = deployment.framework.launch
    if launch is None:
        return None
    model = _ready_model(deployment)
    lacks_bf16 = deployment.device.platform.id == "nvidia-turing"
    values = {
        "model": shlex.quote(model) if model else MODEL_PLACEHOLDER,
        "dtype": "float16" if deployment.precision == "fp16" or lacks_bf16 else None,
        "tp": deployment.tp,
        "pp": deployment.pp if deployment.pp > 1 else None,
        "context_tokens": context_tokens,
        # llama.cpp divides its context among the slots.
        "total_context_tokens": context_tokens * max_sequences,
        "max_sequences": max_sequences,
        "chunk_tokens": deployment.chunk_tokens,
        "kv": launch.kv_names.get(deployment.kv_precision),
        "device": launch.device_names.get(deployment.device.platform.kind),
    }

    def is_complete(part: str) -> bool:
        return all(values[name] is not None for _, name, _, _ in Formatter().parse(part) if name)

    return " ".join(part.format(**values) for part in launch.parts if is_complete(part))


def launch_plan(
    deployment: Deployment,
    context_tokens: int,
    max_sequences: int,
    clients_per_replica: float | None,
    must_have: MustHaves,
) -> LaunchPlan:
    """`max_sequences` is the simulated lane's; `clients_per_replica` is None under a request rate."""
    if clients_per_replica and deployment.framework.reserves_full_context:
        # Every slot takes memory, so start no more than there are clients to fill.
        max_sequences = min(max_sequences, math.ceil(clients_per_replica))
    command = launch_command(deployment, context_tokens, max_sequences)
    return LaunchPlan(command=command, preparation=preparation(deployment), compose_file=None)
