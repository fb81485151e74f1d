"""The command and the Compose file that start one replica as it was sized."""

import math
from collections.abc import Iterator

from advisor.decision.compose import LOOPBACK, containerised
from advisor.decision.invocation import Values, filled, invocation, literal, shell_command, variable
from advisor.domain.base import faults_in
from advisor.domain.figure_text import counted
from advisor.domain.framework import Launch
from advisor.domain.launch import LaunchPlan
from advisor.domain.needs import MustHaves
from advisor.domain.precision import SIXTEEN_BIT, WEIGHT_FORMATS
from advisor.domain.units import GIB
from advisor.performance.deployment import Deployment
from advisor.performance.memory import kv_budget_bytes, sequence_bytes, weight_bytes_per_device

FILES_DIR = "model-repository"
DTYPES = {"bf16": "bfloat16", "fp16": "float16"}
TOOL_PARSER = variable("TOOL_PARSER", "the parser for the tool calls of this model")


def _ready_model(deployment: Deployment, is_offline: bool) -> str | None:
    """An id or path that the framework loads as it is, where the model needs no conversion."""
    model, launch = deployment.model, deployment.framework.launch
    is_sixteen_bit = {deployment.precision, model.precision} <= set(SIXTEEN_BIT)
    if launch is None or not (deployment.precision == model.precision or is_sixteen_bit):
        return None
    if model.path and model.path.lower().endswith(".gguf"):
        return model.path if deployment.framework.loads_gguf else None
    hub_id = None if is_offline else model.hub_id
    return (model.path or hub_id) if launch.loads_hub_id else None


def preparation(deployment: Deployment, is_offline: bool = False) -> str | None:
    if _ready_model(deployment, is_offline):
        return None
    precision, framework = deployment.precision, deployment.framework
    if precision == "fp8":
        precision += f" with {deployment.fp8_recipe} scales"
    needs = f"{framework.weights} of {deployment.model.name} in {precision}"
    takes_model = framework.launch and framework.launch.uses("model")
    text = f"Set MODEL to {needs}." if takes_model else f"It needs {needs}."
    bits, own_bits = (
        WEIGHT_FORMATS[name].body_bits for name in (deployment.precision, deployment.model.precision)
    )
    return f"{text} Check the answers' quality after quantising." if bits < own_bits else text


def _sizing_values(
    deployment: Deployment, context_tokens: int, max_sequences: int, clients: int | None
) -> Values:
    room_bytes = kv_bytes = kv_budget_bytes(deployment)
    if clients:
        # No client's history outgrows the context. The extra chunk covers whole blocks and sliding windows.
        each_bytes = float(sequence_bytes(deployment, context_tokens + deployment.chunk_tokens))
        kv_bytes = min(room_bytes, max(clients * each_bytes, GIB))
    free_bytes = deployment.device.memory_gib.known * GIB - weight_bytes_per_device(deployment)
    return {
        "tp": deployment.tp,
        "pp": deployment.pp if deployment.pp > 1 else None,
        "threads": deployment.threads,
        "even_split": ",".join("1" * deployment.pp) if deployment.pp > 1 else None,
        "context_tokens": context_tokens,
        # llama.cpp divides its context among the slots.
        "total_context_tokens": context_tokens * max_sequences,
        "max_sequences": max_sequences,
        # vLLM and SGLang count the requests of all pipeline stages together.
        "replica_sequences": max_sequences * deployment.lanes,
        "chunk_tokens": deployment.chunk_tokens,
        "kv_bytes": int(kv_bytes),
        "kv_share_of_free": round(room_bytes / free_bytes, 3),
    }


def _setting_values(deployment: Deployment, launch: Launch, must_have: MustHaves) -> Values:
    device, model = deployment.device, _ready_model(deployment, must_have.offline)
    conditions = {
        "if_cpu": device.platform.kind == "cpu",
        "if_npu": device.platform.kind == "npu",
        "if_one_gpu": device.platform.kind in ("gpu", "igpu") and deployment.devices == 1,
        "if_one_server": deployment.devices <= device.devices_per_server,
        "if_offline": must_have.offline,
        "if_lora": must_have.lora,
    }
    return {
        "model": literal(model) if model else variable("MODEL", "the weights"),
        "host": LOOPBACK,
        "port": launch.port,
        "files_dir": FILES_DIR,
        "dtype": DTYPES.get("fp16" if device.platform.lacks_bf16 else deployment.precision),
        "kv": launch.kv_names.get(deployment.kv_precision),
        "device": launch.device_names.get(device.platform.kind),
        "tool_parser": TOOL_PARSER if must_have.tool_calling else None,
        **{name: "" if holds else None for name, holds in conditions.items()},
    }


def launch_plan(
    deployment: Deployment,
    context_tokens: int,
    max_sequences: int,
    clients_per_replica: float | None,
    must_have: MustHaves,
) -> LaunchPlan:
    """`max_sequences` is the simulated lane's; `clients_per_replica` is None under a request rate."""
    launch, to_prepare = deployment.framework.launch, preparation(deployment, must_have.offline)
    if launch is None:
        return LaunchPlan(command=None, preparation=to_prepare, compose_file=None)
    clients = math.ceil(clients_per_replica) if clients_per_replica else None
    notes = []
    if clients and clients < max_sequences and deployment.framework.reserves_full_context:
        # Every slot takes memory, so start no more than there are clients to fill.
        notes.append(
            f"It starts {counted(clients, 'slot')}; the most load shown takes up to {max_sequences}."
        )
        max_sequences = clients
    values = {
        **_sizing_values(deployment, context_tokens, max_sequences, clients),
        **_setting_values(deployment, launch, must_have),
    }
    with faults_in(f"data/frameworks/{deployment.framework.id}.toml: launch"):
        boxed = containerised(deployment, launch, values, _ready_model(deployment, must_have.offline))
        if launch.program:
            command: str | None = shell_command(launch.program, invocation(launch, values))
        else:
            command = boxed.docker_command() if boxed else None
        compose_file = boxed.compose_file() if boxed and values["if_one_server"] is not None else None
        notes += [*filled(launch.notes, values), *_notes(deployment, launch, must_have)]
    return LaunchPlan(command=command, preparation=to_prepare, compose_file=compose_file, notes=tuple(notes))


def _notes(deployment: Deployment, launch: Launch, must_have: MustHaves) -> Iterator[str]:
    device = deployment.device
    if device.platform.kind == "cpu" and deployment.devices < device.devices_per_server:
        yield "It is sized for one socket: on a server with more, pin it to one, with numactl or a cpuset."
    if must_have.tool_calling and launch.uses("tool_parser"):
        yield "Set TOOL_PARSER to the parser that its documents name for this model."
    if must_have.lora:
        yield "The sizing leaves out the memory and time that adapters take."
    if must_have.offline:
        yield "Copy the weights and the engine to the server first."
    if must_have.os == "windows":
        yield "The command is written for a POSIX shell; set its variables as your shell does."
    yield f"The flags are those of {deployment.framework.name} {launch.version}."
