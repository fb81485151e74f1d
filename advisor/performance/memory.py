"""What a replica keeps in the memory of each device."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from advisor.domain.model import BodyPart, CacheLayers
from advisor.domain.precision import KV_BYTES_PER_ELEMENT, WEIGHT_FORMATS
from advisor.domain.units import GIB
from advisor.performance.arrays import Floats
from advisor.performance.deployment import Deployment

# Assumptions.
DEDICATED_USABLE_SHARE = 0.92
DESKTOP_SHARED_USABLE_SHARE = 0.8
WORKSPACE_SHARE = 0.05
WORKSPACE_MAX_BYTES = 4 * GIB
LEAN_WORKSPACE_BYTES = GIB


class WeightBytes(NamedTuple):
    looked_up: float  # an untied embedding: stored, but a step reads only a row of it
    head: float
    attention: float
    dense: float
    experts: float

    @property
    def always_read(self) -> float:
        return self.head + self.attention + self.dense


def weight_bytes(deployment: Deployment) -> WeightBytes:
    model, precision = deployment.model, deployment.precision
    weight_format = WEIGHT_FORMATS[precision]
    own_bits = model.checkpoint_bits if precision == model.precision else {}
    table_limit_bits = 8 if deployment.framework.compresses_embeddings and precision[:3] == "int" else 16

    def body(part: BodyPart, count: int) -> float:
        return count * own_bits.get(part, weight_format.body_bits) / 8

    parts = model.parts
    looked_up = parts.embedding - (parts.head if parts.head_is_tied else 0)
    computed = WeightBytes(
        looked_up=looked_up * min(weight_format.embedding_bits, table_limit_bits) / 8,
        head=parts.head * min(weight_format.head_bits, table_limit_bits) / 8,
        attention=body("attention", parts.attention),
        dense=body("dense", parts.dense),
        experts=body("experts", parts.experts),
    )
    file_bytes = model.weight_bytes.get(precision)
    if file_bytes is None:
        return computed
    return _fit_to_file(computed, file_bytes, experts_are_exact=bool(own_bits) and precision == "mxfp4")


def _fit_to_file(computed: WeightBytes, file_bytes: int, experts_are_exact: bool) -> WeightBytes:
    """A real file size overrules the arithmetic. MXFP4 files differ only outside their experts."""
    is_kept = experts_are_exact and file_bytes > computed.experts
    kept = computed.experts if is_kept else 0
    scale = (file_bytes - kept) / (sum(computed) - kept)
    scaled = WeightBytes(*(part * scale for part in computed))
    return scaled._replace(experts=kept) if is_kept else scaled


def weight_bytes_per_device(deployment: Deployment) -> float:
    weights = weight_bytes(deployment)
    shared = (weights.looked_up + weights.always_read) / deployment.tp
    return (shared + weights.experts / deployment.expert_shards) / deployment.pp


def entry_bytes(deployment: Deployment, cache: CacheLayers) -> float:
    """One cache entry over these layers, on one tensor-parallel rank, which holds whole heads."""
    heads = math.ceil(cache.kv_heads / deployment.tp)
    return cache.count * heads * cache.elements_per_head * KV_BYTES_PER_ELEMENT[deployment.kv_precision]


def sequence_bytes(deployment: Deployment, context_tokens: ArrayLike) -> Floats:
    """The cache and recurrent state of one sequence, on one device."""
    tokens = np.asarray(context_tokens, dtype=np.float64)
    total = np.full_like(tokens, deployment.model.state_bytes_per_sequence / deployment.tp)
    for cache in deployment.model.caches:
        window = cache.window_tokens if deployment.framework.frees_window_cache else None
        kept_tokens = np.minimum(tokens, window) if window else tokens
        total = total + entry_bytes(deployment, cache) * kept_tokens / cache.tokens_per_entry
    return total / deployment.pp


def kv_room_bytes(
    memory_bytes: float, usable_share: float, weights_bytes: float, workspace_bytes: float
) -> float:
    """Every argument is per device: each one pays for its own workspace."""
    return memory_bytes * usable_share - weights_bytes - workspace_bytes


def kv_budget_bytes(deployment: Deployment) -> float:
    """Room for caches on one device; negative where the weights do not fit."""
    device = deployment.device
    memory_bytes = device.memory_gib.known * GIB
    if deployment.framework.splits_layers and not device.shares_system_memory:
        # llama.cpp takes what it needs and no share, and leaves the embedding table in the host's memory.
        on_device_bytes = (
            weight_bytes_per_device(deployment) - weight_bytes(deployment).looked_up / deployment.pp
        )
        return kv_room_bytes(memory_bytes, 1, on_device_bytes, LEAN_WORKSPACE_BYTES)
    is_shared_desktop = device.shares_system_memory and device.market == "desktop"
    return kv_room_bytes(
        memory_bytes,
        DESKTOP_SHARED_USABLE_SHARE if is_shared_desktop else DEDICATED_USABLE_SHARE,
        weight_bytes_per_device(deployment),
        min(WORKSPACE_SHARE * memory_bytes, WORKSPACE_MAX_BYTES),
    )


def sequences_that_fit(deployment: Deployment, context_tokens: float) -> int:
    """Over the whole replica."""
    per_rank = max(kv_budget_bytes(deployment), 0) // float(sequence_bytes(deployment, context_tokens))
    return deployment.dp * int(per_rank)
