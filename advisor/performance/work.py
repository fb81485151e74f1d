"""The work of a step, in seconds at the device's peak rates. Nothing here is fitted."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from advisor.domain.hardware import Device
from advisor.domain.model import CacheLayers
from advisor.domain.precision import WEIGHT_FORMATS
from advisor.domain.units import GB, TERA
from advisor.performance.arrays import Floats
from advisor.performance.deployment import Deployment
from advisor.performance.memory import entry_bytes, weight_bytes

# A float for one deployment; an array when the fit stacks many.
Term = Any

# Scales for devices whose peak is not published. The fit corrects them, and they make no ceiling.
PEAK_OVER_MEASURED_BANDWIDTH = 1.5
CPU_PEAK_OVER_MEASURED_BANDWIDTH = 4
CORE_GB_S = 20
NODE_GB_S = 150
PCIE_GB_S = 32
NETWORK_GB_S = 50  # 400 Gbit/s per device between servers
FAST_LINK_GB_S = 80
ACTIVATION_BYTES = 2
UNCROWDED_THREADS = 64


class StepWork(NamedTuple):
    dense_read_s: Term = 0.0
    expert_read_s: Term = 0.0  # if every expert is touched
    expert_share: Term = 0.0  # of the experts, per token
    expert_tokens_per_token: Term = 1.0  # above 1 where ranks pool their tokens at the experts
    dense_s_per_token: Term = 0.0
    expert_s_per_token: Term = 0.0
    head_s_per_sequence: Term = 0.0
    activation_s_per_token: Term = 0.0
    steps: Term = 0.0  # 1, but for a kernel timed alone
    layers: Term = 0.0
    expert_layers: Term = 0.0
    split_stages: Term = 1.0  # devices that one batch passes through in turn

    link_s_per_token: Term = 0.0
    slow_link_s_per_token: Term = 0.0  # a shared bus slows with every device on it
    fast_exchanges: Term = 0.0
    slow_exchanges: Term = 0.0

    # Of a CPU. A share is its peak bandwidth over what its memory sustains, its threads can pull, or one
    # NUMA node supplies.
    threads: Term = 1.0
    sustained_share: Term = 0.0
    core_share: Term = 0.0
    node_share: Term = 0.0
    thread_layers: Term = 0.0
    crowded_layers: Term = 0.0  # grows steeply where threads span sockets


class AttentionWork(NamedTuple):
    read_s: Term
    compute_s: Term


def bandwidth_bytes_per_s(device: Device) -> float:
    if device.peak_bandwidth_gb_s:
        return device.peak_bandwidth_gb_s.known * GB
    is_cpu = device.platform.kind == "cpu"
    return _sustained_bytes_per_s(device) * (
        CPU_PEAK_OVER_MEASURED_BANDWIDTH if is_cpu else PEAK_OVER_MEASURED_BANDWIDTH
    )


def _sustained_bytes_per_s(device: Device) -> float:
    if device.peak_bandwidth_gb_s:
        return device.peak_bandwidth_gb_s.known * GB / PEAK_OVER_MEASURED_BANDWIDTH
    return device.bandwidth_gb_s.known * GB


def peak_flops(device: Device, precision: str, threads: int | None = None) -> float:
    platform = device.platform
    wide = device.bf16_tflops or device.fp16_tflops
    if device.cores and platform.assumed_tflops_per_core:
        cores = device.cores.known
        tflops = wide.known if wide else cores * platform.assumed_tflops_per_core
        return tflops * min(threads or cores, cores) / cores * TERA
    if wide is None:
        scaled = device.vector_tflops.known * platform.matrix_over_vector if device.vector_tflops else None
        return (scaled or platform.assumed_tflops or 1) * TERA
    if WEIGHT_FORMATS[precision].is_gguf and device.fp16_tflops:
        return device.fp16_tflops.known * TERA  # llama.cpp is not held to GeForce cards' halved BF16 rate
    # Without units for a narrow format, its weights are widened and multiplied in 16 bits.
    narrow = {"fp8": device.fp8_tflops, "fp4": device.fp4_tflops, "mxfp4": device.fp4_tflops}.get(precision)
    if narrow is None and precision == "fp8" and platform.has_fp8_units:
        return 2 * wide.known * TERA
    return max(wide.known, narrow.known if narrow else 0) * TERA


def step_work(deployment: Deployment) -> StepWork:
    model, device, tp = deployment.model, deployment.device, deployment.tp
    weights = weight_bytes(deployment)
    bandwidth = bandwidth_bytes_per_s(device)
    flops = peak_flops(device, deployment.precision, deployment.threads)
    wide_flops = peak_flops(device, "bf16", deployment.threads)
    only_experts_are_narrow = deployment.precision == model.precision and "attention" in model.checkpoint_bits
    dense_flops = wide_flops if only_experts_are_narrow else flops
    shards = deployment.expert_shards
    return StepWork(
        dense_read_s=weights.always_read / tp / bandwidth,
        expert_read_s=weights.experts / shards / bandwidth,
        expert_share=model.expert_share,
        expert_tokens_per_token=shards / tp,
        dense_s_per_token=2 * (model.parts.attention + model.parts.dense) / tp / dense_flops,
        expert_s_per_token=2 * model.active_expert_parameters / tp / flops,
        head_s_per_sequence=2 * model.parts.head / tp / wide_flops,
        activation_s_per_token=model.layers * model.hidden_size * ACTIVATION_BYTES / bandwidth,
        steps=1,
        layers=model.layers,
        expert_layers=model.expert_layers,
        split_stages=deployment.pp * deployment.dp / deployment.lanes,
        **_exchange_work(deployment),
        **_cpu_work(deployment),
    )


def _exchange_work(deployment: Deployment) -> dict[str, float]:
    model, device, shards = deployment.model, deployment.device, deployment.expert_shards
    link_gb_s = device.interconnect_gb_s.known if device.interconnect_gb_s else PCIE_GB_S
    shares_a_bus = link_gb_s < FAST_LINK_GB_S and device.platform.kind != "cpu"
    if shards > device.devices_per_link:
        link_gb_s = min(link_gb_s, NETWORK_GB_S)
    # Two ring all-reduces a layer, each moving 2 (n - 1) / n of the activations.
    link_bytes = 2 * model.layers * model.hidden_size * ACTIVATION_BYTES * 2 * (shards - 1) / shards
    link_s, is_fast = link_bytes / (link_gb_s * GB), link_gb_s >= FAST_LINK_GB_S
    exchanges = 2 * model.layers * math.log2(shards) + deployment.pp - 1
    return {
        "link_s_per_token": link_s,
        "slow_link_s_per_token": link_s * (min(shards, device.devices_per_server) - 1) * shares_a_bus,
        "fast_exchanges" if is_fast else "slow_exchanges": exchanges,
    }


def _cpu_work(deployment: Deployment) -> dict[str, float]:
    device, layers = deployment.device, deployment.model.layers
    if device.cores is None or device.platform.kind != "cpu":
        return {}
    threads = min(deployment.threads or math.inf, device.cores.known)
    bandwidth = bandwidth_bytes_per_s(device)
    return {
        "threads": threads,
        "sustained_share": bandwidth / _sustained_bytes_per_s(device),
        "core_share": bandwidth / (threads * CORE_GB_S * GB),
        "node_share": bandwidth / (NODE_GB_S * GB),
        "thread_layers": layers * threads,
        "crowded_layers": layers * max(threads / UNCROWDED_THREADS - 1, 0) ** 2,
    }


def _attended_limit_tokens(cache: CacheLayers) -> float:
    sparse_tokens = (cache.attended_entries or math.inf) * cache.tokens_per_entry
    return min(cache.window_tokens or math.inf, sparse_tokens)


def decode_attention_work(deployment: Deployment, context_tokens: ArrayLike) -> AttentionWork:
    """For one new token of one sequence."""
    tokens = np.asarray(context_tokens, dtype=np.float64)
    # Recurrent state is read and written back.
    read_bytes = np.full_like(tokens, 2 * deployment.model.state_bytes_per_sequence / deployment.tp)
    flops = np.zeros_like(tokens)
    for cache in deployment.model.caches:
        entries = np.minimum(tokens, _attended_limit_tokens(cache)) / cache.tokens_per_entry
        read_bytes = read_bytes + entries * entry_bytes(deployment, cache)
        flops = flops + entries * cache.count * cache.decode_flops_per_entry
    return AttentionWork(
        read_s=read_bytes / bandwidth_bytes_per_s(deployment.device),
        compute_s=flops / deployment.tp / peak_flops(deployment.device, "bf16", deployment.threads),
    )


def prefill_attention_s(deployment: Deployment, context_tokens: ArrayLike) -> Floats:
    """For all of the first `context_tokens` of a prompt; subtract two of these for a part."""
    tokens = np.asarray(context_tokens, dtype=np.float64)
    flops = np.zeros_like(tokens)
    for cache in deployment.model.caches:
        reach = np.minimum(tokens, _attended_limit_tokens(cache))
        pairs = reach * reach / 2 + (tokens - reach) * reach
        flops = flops + pairs / cache.tokens_per_entry * cache.count * cache.prefill_flops_per_entry
    return flops / deployment.tp / peak_flops(deployment.device, "bf16", deployment.threads)


def bytes_read_per_token(deployment: Deployment) -> float:
    """Weights that one stream reads for each token, over all devices."""
    weights = weight_bytes(deployment)
    return weights.always_read + weights.experts * deployment.model.expert_share


def ceiling_tokens_per_s(deployment: Deployment) -> float | None:
    """No engine decodes one stream faster. None where only a measured bandwidth is known."""
    peak = deployment.device.peak_bandwidth_gb_s
    if peak is None:
        return None
    return peak.known * GB * deployment.expert_shards / bytes_read_per_token(deployment)
