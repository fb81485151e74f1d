"""A probe against what was predicted for it, and how it moved a recommendation."""

from dataclasses import replace

from advisor.domain.base import InputError
from advisor.domain.figure import Figure, unknown
from advisor.domain.hardware import Device
from advisor.domain.measurement import METRIC_UNITS, Measurement
from advisor.domain.probe import COMPARED, Move, Standing
from advisor.domain.recommendation import Option, Recommendation, WorkloadResult
from advisor.evidence.store import Store, store_path
from advisor.performance.ceiling import Load
from advisor.performance.estimate import estimate
from advisor.performance.training_runs import deployment_of_run, opening_share_of
from advisor.services.calibrate import calibration_for


def predicted(run: Measurement, device: Device) -> dict[str, Figure]:
    """Call it before the run is stored, or the run would predict itself."""
    try:
        deployment = deployment_of_run(run, device)
        if not (deployment and run.input_tokens and run.output_tokens):
            raise InputError(
                "an estimate needs the model's shape, its precision, the lengths and the devices in use"
            )
        if not run.concurrency:
            raise InputError("only a level of fixed concurrency is predicted")
        # A probe gives the engine a slot for each client, whatever its default.
        slots, segment = max(deployment.framework.max_sequences, run.concurrency), deployment.segment
        deployment = replace(
            deployment, framework=deployment.framework.model_copy(update={"max_sequences": slots})
        )
        if deployment.segment != segment:  # it would be taken for a GPU server, and get that one's fit
            raise InputError(f"{deployment.framework.name} is not modelled with {slots:,} slots")
        load = Load(run.concurrency, run.input_tokens, run.output_tokens, run.cached_tokens or 0)
        answer = estimate(
            deployment, load, calibration_for(Store(store_path()), (device,)), opening_share_of(run)
        )
    except InputError as error:
        return {metric: unknown(METRIC_UNITS[metric], str(error)) for metric in COMPARED}
    return {metric: getattr(answer, metric) for metric in COMPARED}


def moves(before: Recommendation, after: Recommendation, framework: str, hardware: str) -> tuple[Move, ...]:
    return tuple(
        Move(
            workload=earlier.name,
            first=(_first(earlier), _first(later)),
            probed=(_probed(earlier, framework, hardware), _probed(later, framework, hardware)),
        )
        for earlier, later in zip(before.workloads, after.workloads, strict=True)
    )


def _standing(option: Option, place: int) -> Standing:
    return Standing(
        label=f"{option.framework_name} at {option.precision} on {option.hardware_name}",
        place=place,
        devices=option.devices,
        ttft_ms=option.ttft_ms,
        tpot_ms=option.tpot_ms,
    )


def _first(result: WorkloadResult) -> Standing | None:
    return _standing(result.options[0], 1) if result.options else None


def _probed(result: WorkloadResult, framework: str, hardware: str) -> Standing | None:
    for place, option in enumerate(result.options, start=1):
        if (option.framework, option.hardware) == (framework, hardware):
            return _standing(option, place)
    for entry in result.rejected:
        if (entry.framework, entry.hardware) == (framework, hardware):
            label = f"{entry.framework_name} on {entry.hardware_name}"
            return Standing(
                label=label, ttft_ms=entry.best_ttft_ms, tpot_ms=entry.best_tpot_ms, reason=entry.reason
            )
    return None
