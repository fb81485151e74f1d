"""Mean latencies and throughput of one replica under a steady load."""

from advisor.domain.base import InputError, Record
from advisor.domain.figure import Figure, estimated, sources_of, unknown
from advisor.domain.measurement import METRIC_UNITS, THROUGHPUT, Measurement, Nearness, lead
from advisor.domain.units import gib_text
from advisor.performance.calibration import Calibration, Trust
from advisor.performance.ceiling import Ceiling, Limit, Load
from advisor.performance.closed_form import USUAL_OPENING_SHARE, batch_of, closed_loop, fixed_batch
from advisor.performance.deployment import Deployment
from advisor.performance.explanation import time_shares
from advisor.performance.memory import (
    kv_budget_bytes,
    sequence_bytes,
    sequences_that_fit,
    weight_bytes_per_device,
)
from advisor.performance.pace import pace_of

FORMULA = "bandwidth and compute bounds with fitted efficiencies"
NO_TPOT = unknown("ms", "a reply of one token has no TPOT")


class Estimate(Record):
    ttft_ms: Figure
    tpot_ms: Figure
    e2e_ms: Figure
    output_tokens_per_s: Figure
    devices: int
    running_requests: int  # the rest of the concurrency queues
    kv_precision: str
    measured_on: Nearness
    bound_by: str
    time_shares: dict[str, Figure]  # of the time per output token
    nearest_runs: tuple[Measurement, ...] | None = None  # None where they were not asked for


def memory_fault(deployment: Deployment, context_tokens: int) -> str | None:
    """Why not even one request of this length fits, if so."""
    room_bytes, weights_bytes = kv_budget_bytes(deployment), weight_bytes_per_device(deployment)
    cache_bytes = float(sequence_bytes(deployment, context_tokens))
    if cache_bytes <= room_bytes:
        return None
    return (
        f"at {deployment.precision}, each device would hold {gib_text(weights_bytes)} of weights and "
        f"{gib_text(cache_bytes)} of cache for one {context_tokens:,}-token request, "
        f"but has {gib_text(max(room_bytes + weights_bytes, 0))} usable"
    )


def estimate(
    deployment: Deployment, load: Load, calibration: Calibration, opening_share: float = USUAL_OPENING_SHARE
) -> Estimate:
    concurrency, output_tokens = load.concurrency or 1, load.output_tokens
    prompt_tokens = load.cached_tokens + load.input_tokens
    if fault := deployment.layout_fault() or memory_fault(deployment, prompt_tokens + output_tokens - 1):
        raise InputError(fault)
    framework = deployment.framework
    # A paged cache holds each sequence at its current length, which is half its output on average.
    held_tokens = prompt_tokens + output_tokens / (1 if framework.reserves_full_context else 2)
    running = min(
        concurrency, sequences_that_fit(deployment, held_tokens), deployment.max_sequences * deployment.lanes
    )
    batch = batch_of(deployment, running, load.input_tokens, output_tokens, load.cached_tokens, opening_share)
    serve = fixed_batch if load.in_step else closed_loop
    pace = pace_of(deployment, calibration)
    work, fit = pace.work, pace.fit
    ttft_s, tpot_s = map(float, serve(work, fit, batch))
    shares = time_shares(work, fit, batch, tpot_s)
    reply_s = ttft_s + tpot_s * (output_tokens - 1)
    queued_s = reply_s * (concurrency / running - 1)

    trust = pace.trust(is_batched=running > 1)
    sources, limits = sources_behind(deployment, trust), limits_of(deployment, load)

    def figure(metric: str, value: float, factor: float) -> Figure:
        """Its better end stops at the ceiling."""
        best, worst = (
            (value * factor, value / factor) if metric == THROUGHPUT else (value / factor, value * factor)
        )
        if metric in limits and lead(metric, best, limits[metric].value) > 1:
            best = limits[metric].value
        return estimated(value, METRIC_UNITS[metric], FORMULA, sources, (best, worst))

    return Estimate(
        ttft_ms=figure("ttft_ms", 1000 * (ttft_s + queued_s), trust.ttft_factor),
        tpot_ms=figure("tpot_ms", 1000 * tpot_s, trust.tpot_factor) if output_tokens > 1 else NO_TPOT,
        e2e_ms=figure("e2e_ms", 1000 * (reply_s + queued_s), trust.tpot_factor),
        output_tokens_per_s=figure(THROUGHPUT, running * output_tokens / reply_s, trust.tpot_factor),
        devices=deployment.devices,
        running_requests=running,
        kv_precision=deployment.kv_precision,
        measured_on=trust.nearness,
        bound_by=next(iter(shares)),
        time_shares=shares,
    )


def sources_behind(deployment: Deployment, trust: Trust) -> tuple[str, ...]:
    device = deployment.device
    return *trust.sources, *sources_of(device.bandwidth_gb_s, device.bf16_tflops), *deployment.model.sources


def limits_of(deployment: Deployment, load: Load) -> dict[str, Limit]:
    formats = deployment.precision, deployment.kv_precision
    ceiling = Ceiling(
        deployment.model, deployment.device, *formats, deployment.devices, deployment.expert_shards
    )
    return ceiling.limits(load._replace(in_step=False))  # part of the load may queue
