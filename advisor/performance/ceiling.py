"""What no engine can beat on a device: its memory size, peak bandwidth and matrix units' peak.

Whatever is not known is taken at its most favourable, so that a figure beyond these limits cannot be true.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from advisor.domain.hardware import Device
from advisor.domain.model import Model
from advisor.domain.precision import KV_BYTES_PER_ELEMENT, WEIGHT_FORMATS
from advisor.domain.units import GB, GIB, TERA

USUAL_NARROWEST_KV = "fp8"
TURBO_OVER_BASE_CLOCK = 2  # a CPU's listed peak is at its base clock
LARGEST_BATCH = 10**7
# A rounded figure, a boosted clock, and the part of the weights that stays in the chip's caches.
SLACK = 1.05
# A model known by its size may hold this much in tables that a step does not read.
ASSUMED_SHAPE_SLACK = 1.2


class Limit(NamedTuple):
    value: float
    bound_by: str  # "memory bandwidth" or "compute"

    @property
    def is_compute(self) -> bool:
        return self.bound_by == "compute"


_Time = tuple[float, str] | None  # milliseconds and what bounds them: a Limit that is quicker to make


class Load(NamedTuple):
    concurrency: int | None = None  # None: any
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    in_step: bool = False  # all of the concurrency is known to decode together

    @property
    def context_tokens(self) -> float:
        """Of a sequence in mid-reply."""
        return self.cached_tokens + self.input_tokens + self.output_tokens / 2


@dataclass(frozen=True, eq=False)
class Ceiling:
    model: Model
    device: Device
    precision: str
    kv_precision: str | None
    devices: int
    shards: int  # the devices that work on one token together

    @property
    def slack(self) -> float:
        return ASSUMED_SHAPE_SLACK if self.model.shape_is_assumed else SLACK

    @cached_property
    def stored_bytes(self) -> float:
        return least_weight_bytes(self.model, self.precision)

    @cached_property
    def memory_bytes(self) -> float:
        device = self.device
        if device.sold_as == "socket" and device.max_memory_gib is None:
            return math.inf  # its listed memory is only a usual fit
        return (device.max_memory_gib or device.memory_gib).known * GIB * self.devices

    @cached_property
    def peak_flops(self) -> float | None:
        """Of one device. Engines may multiply in a narrower type than they store, unless that is 16-bit."""
        device = self.device
        wide = [unit.known for unit in (device.bf16_tflops, device.fp16_tflops) if unit]
        if not wide:
            return None
        tflops = max(wide)
        for widest_bits, units in ((9, (device.fp8_tflops, device.int8_tops)), (5, (device.fp4_tflops,))):
            if WEIGHT_FORMATS[self.precision].body_bits < widest_bits:
                listed = [unit.known for unit in units if unit]
                # An 8-bit rate that is not on record may still be twice the 16-bit one.
                tflops = max(tflops, *listed) if listed else max(tflops, 2 * max(wide))
        return tflops * (TURBO_OVER_BASE_CLOCK if device.platform.kind == "cpu" else 1) * TERA

    @cached_property
    def read_bytes(self) -> float:
        return least_read_bytes(self.model, self.precision)

    @cached_property
    def flops_per_token(self) -> float:
        """Two for each weight that a token uses. Attention and the head are left out."""
        parts = self.model.parts
        return 2 * (parts.attention + parts.dense + self.model.active_expert_parameters)

    def limits(self, load: Load) -> dict[str, Limit]:
        """The best value that each metric can have. A metric with no known peak behind it is absent."""
        # An import asks this for every row, so nothing here is worked out twice.
        context_tokens, limits = load.context_tokens, {}
        cache_bytes = least_cache_bytes(self.model, context_tokens, self.kv_precision, attended_only=True)
        if first := _slower(self._emptiest_step, self._multiplying(load.input_tokens, self.devices)):
            limits["ttft_ms"] = Limit(*first)
        # A server may queue all requests but one, which then decodes as if alone.
        if step := self._decode_step((load.concurrency or 1) if load.in_step else 1, cache_bytes):
            limits["tpot_ms"] = Limit(*step)
        if first and step:
            limits["e2e_ms"] = Limit(first[0] + step[0] * max(load.output_tokens - 1, 0), step[1])
        if token := self._output_token(load, context_tokens, cache_bytes):
            limits["output_tokens_per_s"] = Limit(1000 / token[0], token[1])
        return limits

    def holds_one_request(self, load: Load) -> bool:
        cache_bytes = least_cache_bytes(self.model, load.context_tokens, self.kv_precision)
        return self.stored_bytes + cache_bytes <= self.memory_bytes

    def sequences_that_fit(self, context_tokens: float) -> float:
        cache_bytes = least_cache_bytes(self.model, context_tokens, self.kv_precision)
        return (self.memory_bytes - self.stored_bytes) / max(cache_bytes, 1)

    @cached_property
    def _emptiest_step(self) -> _Time:
        return self._decode_step(1, 0)

    @cached_property
    def _bytes_per_s(self) -> float | None:
        peak = self.device.peak_bandwidth_gb_s
        return self.shards * peak.known * GB if peak else None

    def _decode_step(self, sequences: float, cache_bytes: float) -> _Time:
        """For one token of each sequence. They are spread evenly over the replicas."""
        if self._bytes_per_s is None:
            return None
        each = max(sequences * self.shards / self.devices, 1)
        reading = 1000 * (self.read_bytes + each * cache_bytes) / self._bytes_per_s, "memory bandwidth"
        return _slower(reading, self._multiplying(each, self.shards))

    def _multiplying(self, tokens: float, devices: int) -> _Time:
        flops = self.peak_flops
        return (1000 * self.flops_per_token * tokens / (devices * flops), "compute") if flops else None

    def _output_token(self, load: Load, context_tokens: float, cache_bytes: float) -> _Time:
        """For each output token, over all devices."""
        running = max(min(load.concurrency or LARGEST_BATCH, self.sequences_that_fit(context_tokens)), 1)
        step = self._decode_step(running, cache_bytes) if load.concurrency or context_tokens else None
        prompt_share = load.input_tokens / load.output_tokens if load.output_tokens else 0
        return _slower(
            step and (step[0] / running, step[1]), self._multiplying(1 + prompt_share, self.devices)
        )


def _slower(one: _Time, other: _Time) -> _Time:
    return one if other is None or (one is not None and one > other) else other


def least_weight_bytes(model: Model, precision: str) -> float:
    return model.weight_bytes.get(precision) or model.parameters * WEIGHT_FORMATS[precision].body_bits / 8


def least_read_bytes(model: Model, precision: str) -> float:
    """For one token: every weight that it uses, the head too at the body's width."""
    if model.shape_is_assumed:
        return least_weight_bytes(model, precision)
    parts = model.parts
    used = parts.head + parts.attention + parts.dense + model.active_expert_parameters
    # A file's excess over the nominal width may all lie in tables that are not read.
    bytes_per_weight = min(
        WEIGHT_FORMATS[precision].body_bits / 8, least_weight_bytes(model, precision) / model.parameters
    )
    return used * bytes_per_weight


def least_cache_bytes(
    model: Model, context_tokens: float, kv_precision: str | None, attended_only: bool = False
) -> float:
    """Of one sequence, with sliding layers cut to their window."""
    elements = 0.0
    for cache in model.caches:
        entries = min(context_tokens, cache.window_tokens or context_tokens) / cache.tokens_per_entry
        if attended_only and cache.attended_entries:
            entries = min(entries, cache.attended_entries)
        elements += entries * cache.count * cache.kv_heads * cache.elements_per_head
    return elements * KV_BYTES_PER_ELEMENT[kv_precision or USUAL_NARROWEST_KV]
