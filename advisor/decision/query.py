"""From a query to the replica that it describes, and its speed."""

from collections.abc import Callable
from pathlib import Path

from advisor.catalog.frameworks import find_framework
from advisor.catalog.hardware import find_device
from advisor.catalog.models.lookup import find_model
from advisor.decision.nearest import RunsOf, Target
from advisor.decision.support import Support
from advisor.domain.base import InputError, faults_in
from advisor.domain.framework import Framework
from advisor.domain.hardware import Device
from advisor.domain.model import Model, check_weight_bytes
from advisor.domain.query import Query
from advisor.performance.calibration import Calibration
from advisor.performance.ceiling import Load
from advisor.performance.deployment import Deployment, usual_kv_precision
from advisor.performance.estimate import Estimate, estimate


def estimate_query(
    query: Query,
    support: Support,
    calibration_on: Callable[[Device], Calibration],
    base_dir: Path | None = None,
    runs_of: RunsOf | None = None,
) -> Estimate:
    with faults_in("model"):
        model = with_file_size(find_model(query.model, base_dir), query.precision, query.weight_bytes)
    with faults_in("hardware"):
        device = find_device(query.hardware)
    with faults_in("framework"):
        framework = find_framework(query.framework)
    calibration = calibration_on(device)
    is_dated = calibration.is_dated(framework.id, query.framework_version)
    load = Load(
        query.concurrency, query.input_tokens, query.output_tokens, in_step=query.mode == "fixed_batch"
    )
    deployment = calibration.as_probed(deployment_of(query, model, device, framework, support, is_dated))
    answer = estimate(deployment, load, calibration)
    if runs_of is None:
        return answer
    target = Target(model, (query.precision,), deployment.devices, *load[:3])
    nearest = runs_of(deployment.framework.engine, device.evidence_id).nearest(target)
    return answer.model_copy(update={"nearest_runs": nearest})


def with_file_size(model: Model, precision: str | None, weight_bytes: int | None) -> Model:
    if not (precision and weight_bytes):
        return model
    check_weight_bytes(weight_bytes, model.parameters)
    return model.model_copy(update={"weight_bytes": {precision: weight_bytes}})


def deployment_of(
    query: Query, model: Model, device: Device, framework: Framework, support: Support, is_dated: bool
) -> Deployment:
    if query.is_speculative:
        raise InputError("speculative: speculative decoding is not modelled")
    framework = framework.as_run_on(device.platform.hardware_class)
    if (query.precision, model.precision) == ("fp4", "mxfp4"):
        query = query.model_copy(update={"precision": "mxfp4"})  # the model's own kind of FP4
    _check_support(query, framework, device, support)
    if model.max_context_tokens and query.input_tokens + query.output_tokens - 1 > model.max_context_tokens:
        raise InputError(
            f"input_tokens: with the output, beyond the model's {model.max_context_tokens:,} tokens"
        )
    tp, pp = query.ranks_per_copy, query.pp
    if framework.splits_layers:
        tp, pp = 1, tp * pp  # its default split is by layer, which adds memory but no speed
    return Deployment(
        model,
        device,
        framework,
        query.precision,
        query.kv_precision or usual_kv_precision(query.precision, device, framework),
        tp=tp,
        pp=pp,
        dp=query.dp,
        ep=query.ep,
        threads=query.threads,
        fp8_scaling=query.fp8_scaling,
        is_dated=is_dated,
    )


def _check_support(query: Query, framework: Framework, device: Device, support: Support) -> None:
    offered = support.precisions(framework, device)
    if not offered:
        raise InputError(f"framework: {framework.name} does not run on {device.name}")
    if query.precision not in offered:
        raise InputError(
            f"precision: nothing shows that {framework.name} runs {query.precision} on {device.name}; "
            f"it offers {', '.join(sorted(offered))}"
        )
    if query.kv_precision and not framework.offers_kv(query.kv_precision):
        raise InputError(
            f"kv_precision: nothing shows that {framework.name} has a {query.kv_precision} cache"
        )
    is_lone_chip = device.platform.kind in ("igpu", "npu") or device.vendor == "Apple"
    if query.tp * query.pp > 1 and (is_lone_chip or not framework.parallelism):
        raise InputError(f"tp: {framework.name} on several of {device.name} is not modelled")
