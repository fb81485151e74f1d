"""Which measurements may calibrate, and their conditions in the estimator's terms."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from advisor.catalog.frameworks import frameworks
from advisor.catalog.hardware import measured_device
from advisor.catalog.models.catalogue import catalogue_model
from advisor.domain.hardware import Device
from advisor.domain.measurement import Measurement
from advisor.domain.precision import KV_BYTES_PER_ELEMENT, WEIGHT_FORMATS
from advisor.performance.closed_form import USUAL_OPENING_SHARE, Batch, batch_of
from advisor.performance.deployment import Deployment, usual_kv_precision
from advisor.performance.memory import sequences_that_fit
from advisor.performance.pools import shape_of
from advisor.performance.run_conditions import UNSTATED_TOKENS, model_of
from advisor.performance.work import step_work

# Assumptions for a saturated server's unstated prompts. Its runs are used only where those matter little.
SMALL_BATCH = 32
SHORT_REPLY_TOKENS, LONG_REPLY_TOKENS = 300, 1500
USUAL_PROMPT_TOKENS = 256
LENGTH_BIAS = 1.5
_CONDITIONS = {"model", "precision", "hardware", "framework", "tp", "pp", "dp", "ep", "threads", "harness"}
_VARIANTS = {"mode", "devices", "fp8_scaling", "weight_bytes"}
_LOAD = {"source", "concurrency", "cached_tokens", "input_tokens", "output_tokens", "kv_precision"}


class TrainingRun(NamedTuple):
    measurement: Measurement
    deployment: Deployment
    batch: Batch
    ttft_s: float | None
    tpot_s: float | None
    e2e_s: float | None  # only where the run has neither of the others

    @property
    def is_closed_loop(self) -> bool:
        return self.measurement.mode == "closed_loop"

    @property
    def group(self) -> tuple[str, str]:
        return group_of(self.measurement, self.deployment.device)


def group_of(row: Measurement, device: Device | None) -> tuple[str, str]:
    """What is left out together: one shape of model on one device, or a family of rented machines."""
    if device and device.family:
        return "", device.family
    model = catalogue_model(row.model)
    return shape_of(model) if model else row.model, row.hardware


def training_runs(
    measurements: Iterable[Measurement], machines: Mapping[str, Device] | None = None
) -> list[TrainingRun]:
    """`machines` adds devices that only the user knows, by name."""
    sound = [
        row
        for row in measurements
        if (
            row.mode in ("closed_loop", "fixed_batch", "saturated")
            or (row.mode, row.concurrency) == (None, 1)
        )
        and not (row.flag or row.speculative or row.disaggregated or row.settings)
    ]
    return [
        run
        for row in _newest(sound)
        if (run := _training_run(row, (machines or {}).get(row.hardware) or measured_device(row.hardware)))
    ]


def _newest(rows: list[Measurement]) -> list[Measurement]:
    """Where a source repeats a run on later software, only the latest counts."""
    keys = [tuple(row.model_dump(include=_CONDITIONS | _VARIANTS | _LOAD).values()) for row in rows]
    latest: dict[tuple[object, ...], str] = {}
    for key, row in zip(keys, rows, strict=True):
        latest[key] = max(latest.get(key, ""), row.date or "")
    return [row for key, row in zip(keys, rows, strict=True) if (row.date or "") == latest[key]]


def deployment_of_run(row: Measurement, device: Device | None) -> Deployment | None:
    model = model_of(row)
    tp = row.tp or (1 if row.devices == 1 else None)
    if model is None or device is None or tp is None:
        return None
    # An engine outside the catalogue still tells us about the hardware.
    framework = frameworks().get(row.framework) or frameworks()[
        "vllm" if device.market == "datacentre" else "mlx-lm"
    ].model_copy(update={"id": row.framework, "engine": row.framework})
    framework = framework.as_run_on(device.platform.hardware_class)
    precision = row.precision or model.precision
    kv_precision = row.kv_precision or usual_kv_precision(precision, device, framework)
    if precision not in WEIGHT_FORMATS or kv_precision not in KV_BYTES_PER_ELEMENT:
        return None
    return Deployment(
        model,
        device,
        framework,
        precision,
        kv_precision,
        tp=tp,
        pp=row.pp or 1,
        dp=row.dp or 1,
        ep=row.ep or 1,
        threads=row.threads,
        fp8_scaling=row.fp8_scaling,
        is_dated=row.is_old,
    )


def _training_run(row: Measurement, device: Device | None) -> TrainingRun | None:
    deployment = deployment_of_run(row, device)
    if deployment is None or row.concurrency is None:
        return None
    if row.mode == "saturated":
        return _saturated_run(row, deployment)
    input_tokens = UNSTATED_TOKENS if row.input_tokens is None else row.input_tokens
    output_tokens = UNSTATED_TOKENS if row.output_tokens is None else row.output_tokens
    is_closed_loop = row.mode == "closed_loop"
    held_tokens = input_tokens + output_tokens / (2 if is_closed_loop else 1)
    if row.concurrency > 1 and row.concurrency > sequences_that_fit(deployment, held_tokens):
        return None  # part of the load was queued, and the batch that ran is not known
    if deployment.pp > 1 and deployment.lanes > 1 and not is_closed_loop:
        return None  # whether a fixed batch was split over the stages is not known
    batch = batch_of(
        deployment,
        row.concurrency,
        input_tokens,
        output_tokens,
        row.cached_tokens or 0,
        opening_share_of(row),
    )
    e2e_s, ttft_s = None, None if row.input_tokens is None else _seconds(row.ttft_ms)
    if not (row.ttft_ms or row.tpot_ms) and row.output_tokens:
        generated = row.concurrency * output_tokens
        e2e_s = _seconds(row.e2e_ms) or (row.output_tokens_per_s and generated / row.output_tokens_per_s)
    run = TrainingRun(row, deployment, batch, ttft_s, _seconds(row.tpot_ms), e2e_s)
    return None if _outruns_the_peak(run) else run


def opening_share_of(row: Measurement) -> float:
    if row.statistic == "median":
        return 0
    opening = (row.concurrency or 1) * (row.repeats or 1)
    return min(opening / row.requests, 1) if row.requests else USUAL_OPENING_SHARE


def _saturated_run(row: Measurement, deployment: Deployment) -> TrainingRun | None:
    """The median gap between tokens is a step without a prompt. Its context must be mostly the reply."""
    running, output_tokens = row.concurrency or 1, row.output_tokens or 0
    if (
        not row.itl_ms
        or (running > SMALL_BATCH and output_tokens < LONG_REPLY_TOKENS)
        or output_tokens < SHORT_REPLY_TOKENS
    ):
        return None
    # Real replies vary in length, and the long ones fill more of the batch.
    batch = batch_of(
        deployment, running, row.input_tokens or USUAL_PROMPT_TOKENS, round(LENGTH_BIAS * output_tokens)
    )
    return TrainingRun(row, deployment, batch, None, row.itl_ms / 1000, None)


def _outruns_the_peak(run: TrainingRun) -> bool:
    """A closed loop that reads prompts faster than the device can multiply had them in its cache."""
    if run.measurement.mode != "closed_loop" or not (run.ttft_s and run.tpot_s):
        return False
    work, batch = step_work(run.deployment), run.batch
    prompt_s = batch.input_tokens * (work.dense_s_per_token + work.expert_s_per_token)
    reply_s = run.ttft_s + run.tpot_s * batch.output_tokens
    return bool(batch.sequences * (prompt_s + batch.prompt_attention_s) > reply_s)


def _seconds(milliseconds: float | None) -> float | None:
    return None if milliseconds is None else milliseconds / 1000
