"""A measurement's conditions in the estimator's terms, and how it stands against the ceiling."""

from functools import lru_cache

from advisor.catalog.hardware import measured_device
from advisor.catalog.models.catalogue import catalogue_model
from advisor.catalog.models.typical import typical_model
from advisor.domain.measurement import Measurement, lead
from advisor.domain.model import Model, ModelSize
from advisor.domain.precision import KV_BYTES_PER_ELEMENT, WEIGHT_FORMATS
from advisor.performance.ceiling import Ceiling, Load

# Assumed where a single-stream run does not state its lengths; its decoding barely depends on them.
UNSTATED_TOKENS = 64
DENSE_PARAMETERS = range(10**7, 10**13)


def model_of(row: Measurement) -> Model | None:
    return _model(row.model, row.dense_parameters, row.precision, row.weight_bytes, row.model_shape)


@lru_cache(maxsize=1024)
def _model(
    name: str,
    dense_parameters: int | None,
    precision: str | None,
    weight_bytes: int | None,
    shape: str | None,
) -> Model | None:
    model = Model.model_validate_json(shape) if shape else catalogue_model(name)
    if model is None and (dense_parameters or 0) in DENSE_PARAMETERS:
        model = typical_model(ModelSize(name=name[:200], parameters=dense_parameters))
    if model and weight_bytes and precision:
        return model.model_copy(update={"weight_bytes": {precision: weight_bytes}})
    return model


def ceiling_of(row: Measurement) -> Ceiling | None:
    if row.devices is None or row.precision not in WEIGHT_FORMATS:
        return None
    kv_precision = row.kv_precision if row.kv_precision in KV_BYTES_PER_ELEMENT else None
    shards = min(max(row.tp or row.devices, row.ep or 1), row.devices)
    weights = row.model, row.dense_parameters, row.precision, row.weight_bytes, row.model_shape
    return _ceiling(weights, row.hardware, kv_precision, row.devices, shards)


@lru_cache(maxsize=4096)
def _ceiling(
    weights: tuple[str, int | None, str, int | None, str | None],
    hardware: str,
    kv_precision: str | None,
    devices: int,
    shards: int,
) -> Ceiling | None:
    model, device = _model(*weights), measured_device(hardware)
    return Ceiling(model, device, weights[2], kv_precision, devices, shards) if model and device else None


_limits = lru_cache(maxsize=16_384)(Ceiling.limits)  # the runs of a large import repeat their conditions


def share_of_ceiling(row: Measurement) -> float | None:
    """The run's speed over the most that its hardware allows, slack included. None: it has no ceiling."""
    ceiling = ceiling_of(row)
    if ceiling is None:
        return None
    load = Load(
        row.concurrency,
        row.input_tokens or 0,
        row.output_tokens or 0,
        row.cached_tokens or 0,
        in_step=row.mode in ("fixed_batch", "saturated"),
    )
    shares = [
        lead(metric, value, limit.value)
        for metric, limit in _limits(ceiling, load).items()
        if (value := row.value(metric))
    ]
    return max(shares) / ceiling.slack if shares else None
