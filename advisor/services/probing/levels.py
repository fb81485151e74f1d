"""A probe's level as a measurement, with the figures that the store has no column for."""

import json
from datetime import date

from advisor.domain.access import Right, may
from advisor.domain.figure import Figure, Provenance, estimated
from advisor.domain.imports import Fields
from advisor.domain.measurement import METRIC_UNITS, PROBE_HARNESS, UNNAMED, Measurement
from advisor.domain.probe import ProbedLevel
from advisor.domain.units import GIB
from advisor.evidence.importers.probe import FORMAT, VERSION
from probes.load.metrics import Latency, Metrics
from probes.state import Level, State

SOURCE = "probe"
CHUNK_FORMULA = "the server gave no token counts, so each chunk is taken as one token"


def _latencies(metrics: Metrics) -> dict[str, Latency]:
    found = {"ttft_ms": metrics.ttft, "tpot_ms": metrics.tpot, "e2e_ms": metrics.e2e}
    return {name: latency for name, latency in found.items() if latency}


def _speeds(metrics: Metrics) -> dict[str, float | None]:
    speeds = {"output_tokens_per_s": metrics.output_tokens_per_s}
    for name, each in _latencies(metrics).items():
        speeds |= {
            name: each.mean_ms,
            f"p50_{name}": each.p50_ms,
            f"p95_{name}": each.p95_ms,
            f"p99_{name}": each.p99_ms,
        }
    return speeds


def measured(value: float, unit: str) -> Figure:
    return Figure(value=value, unit=unit, provenance=Provenance.LOCAL_PROBE, sources=(SOURCE,))


def speed_figures(metrics: Metrics) -> dict[str, Figure]:
    return {
        name: estimated(value, METRIC_UNITS[name], CHUNK_FORMULA, [SOURCE])
        if metrics.tokens_are_chunks and ("tpot" in name or "tokens" in name)
        else measured(value, METRIC_UNITS[name])
        for name, value in _speeds(metrics).items()
        if value
    }


def _readings(level: Level) -> dict[str, Figure]:
    metrics, usage = level.metrics, level.usage
    shares = {
        **{f"{name.removesuffix('_ms')}_spread": each.spread for name, each in _latencies(metrics).items()},
        "throughput_spread": metrics.throughput_spread,
        "slo_met": metrics.slo_met_share,
        "cpu_utilisation": usage.cpu_utilisation,
        "gpu_utilisation": usage.gpu_utilisation,
    }
    sizes = {"peak_memory_gib": usage.peak_memory_bytes, "peak_gpu_memory_gib": usage.gpu_memory_bytes}
    return {
        **{name: measured(round(100 * share, 1), "%") for name, share in shares.items() if share is not None},
        **{name: measured(round(size / GIB, 2), "GiB") for name, size in sizes.items() if size},
        **({"power_w": measured(usage.power_w, "W")} if usage.power_w else {}),
        **(
            {}
            if metrics.cached_tokens is None
            else {"cache_hit_tokens": measured(metrics.cached_tokens, "tokens")}
        ),
    }


def _load_fields(level: Level) -> Fields:
    load, metrics = level.load, level.metrics
    is_one_wave = (
        load.concurrency and 1 < load.concurrency >= (metrics.completed + metrics.failed) / metrics.repeats
    )
    cached_tokens = max(round(metrics.cached_tokens or 0), 0)
    return {
        "mode": "request_rate" if load.requests_per_s else "all_at_once" if is_one_wave else "closed_loop",
        "concurrency": load.concurrency,
        "requests_per_s": load.requests_per_s,
        "requests": metrics.completed or None,
        "failed_requests": metrics.failed,
        "repeats": metrics.repeats,
        "cached_tokens": cached_tokens or None,
        "input_tokens": metrics.input_tokens and max(round(metrics.input_tokens) - cached_tokens, 1),
        "output_tokens": metrics.output_tokens and round(metrics.output_tokens),
    }


def probed_level(level: Level, conditions: Fields, faults: list[str]) -> ProbedLevel:
    """Its run has no id until it is stored."""
    setup, readings = level.setup, _readings(level)
    features = f"built for {' '.join(setup.cpu_features)}" if setup.cpu_features else None
    run = Measurement(
        id="",
        source=SOURCE,
        provenance=Provenance.LOCAL_PROBE,
        harness=PROBE_HARNESS,
        date=date.today().isoformat(),
        framework_version=setup.version,
        engine_flags=setup.flags,
        settings=setup.settings,
        kv_precision=setup.kv_precision,
        fp8_scaling=setup.fp8_scaling,
        pp=setup.pp,
        threads=setup.threads,
        statistic="mean",
        power_w=level.usage.power_w if level.metrics.completed else None,
        flag="; ".join([*faults, *level.faults]) or None,
        note="; ".join(filter(None, (features, *level.notes))) or None,
        framework=setup.framework or UNNAMED,
        **conditions,
        **_load_fields(level),
        **{name: value for name, value in _speeds(level.metrics).items() if value},
    )
    return ProbedLevel(
        label=level.load.label,
        run=run,
        figures=speed_figures(level.metrics) | readings,
        samples={name: each.samples for name, each in _latencies(level.metrics).items()},
        most_in_flight=level.metrics.most_in_flight,
        cpu_features=setup.cpu_features,
        notes=level.notes,
    )


def results_document(levels: list[ProbedLevel], state: State) -> bytes:
    """The file that the importer of probes reads."""
    rows = [each.run.model_dump(exclude_none=True, exclude={"id"}) for each in levels]
    unnamed = {"levels": {"__all__": {"setup": {"model_path"}}}}  # a folder may name a person
    parts = {"thread_trials", "levels"} | ({"machine"} if may(Right.HARDWARE) else set())
    details = state.model_dump(mode="json", include=parts, exclude=unnamed)
    document = {"format": FORMAT, "version": VERSION, "measurements": rows, "details": details}
    return json.dumps(document, indent=1).encode()
