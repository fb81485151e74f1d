"""A claimed latency or throughput, with its arithmetic and the nearest independent runs."""

import math
from collections.abc import Iterator

from advisor.catalog.frameworks import framework_name
from advisor.catalog.hardware import hardware_name
from advisor.decision.audit.departures import departures
from advisor.decision.audit.grounds import Grounds
from advisor.decision.audit.side import NEEDED, Side
from advisor.decision.audit.speed import SpeedAudit, mean_metric
from advisor.decision.audit.wording import claimed_figure
from advisor.domain.claim import Check, Nearby
from advisor.domain.figure_text import number_text, tagged_text
from advisor.domain.likeness import CONDITION_LABELS, condition_text, run_conditions_text
from advisor.domain.measurement import METRIC_LABELS, METRIC_UNITS, THROUGHPUT, Measurement
from advisor.domain.model import short_name
from advisor.domain.units import GB, TERA, size_text
from advisor.performance.ceiling import least_read_bytes


def speed_checks(side: Side, figures: dict[str, float], grounds: Grounds, source: str | None) -> list[Check]:
    audit = SpeedAudit(side, figures, grounds)
    return [_check(audit, metric, source) for metric in figures]


def _check(audit: SpeedAudit, metric: str, source: str | None) -> Check:
    side, value = audit.side, audit.figures[metric]
    verdict, reason, _ = audit.judge(metric)
    nearest = tuple(_nearby(side, run, metric) for run in audit.grounds.nearest_runs(side, metric))
    arithmetic = tuple(_arithmetic(audit, metric))
    if verdict == "unverifiable":
        reason = " ".join([reason, *_batch_needed(side, metric, value), _nearest_text(nearest)])
    return Check(
        metric=metric,
        verdict=verdict,
        reason=reason,
        claimed=claimed_figure(value, METRIC_UNITS[metric], source),
        ceiling=audit.ceiling_of(metric) if _has_definite_ceiling(side) else None,
        estimate=audit.estimate_of(metric),
        nearest=nearest,
        arithmetic=arithmetic,
    )


def _has_definite_ceiling(side: Side) -> bool:
    return set(side.missing) <= {NEEDED["framework"]}


def _nearest_text(nearest: tuple[Nearby, ...]) -> str:
    if not nearest:
        return "No independent run is near enough to show."
    first = nearest[0]
    return (
        f"The nearest independent run gave {tagged_text(first.figure)} ({first.label}; {first.conditions})."
    )


def _nearby(side: Side, run: Measurement, metric: str) -> Nearby:
    unlike = [
        CONDITION_LABELS[each.condition] + (f" ({each.first})" if each.condition == "settings" else "")
        for each in departures(side, run, metric)
    ]
    standing = f"differs in {', '.join(unlike)}" if unlike else "matches all that the claim states"
    return Nearby(
        label=f"{run.publisher or run.source}, {run.date or 'undated'}: "
        f"{framework_name(run.framework)} on {hardware_name(run.hardware)}",
        figure=run.known_figure(metric),
        conditions=f"{short_name(run.model)}, {condition_text(run.precision)}, "
        f"{run_conditions_text(run)}; {standing}",
    )


def _passes_per_s(side: Side) -> tuple[float, float, float] | None:
    """Over the weights: bandwidth, bytes read, and their quotient. An unstated count is taken as one."""
    stated = side.stated
    peak = side.device.peak_bandwidth_gb_s if side.device else None
    gb_s = peak.known if peak else stated.peak_bandwidth_gb_s
    if not (gb_s and side.model and stated.precision):
        return None
    gb_s *= max(side.tp or 1, stated.ep)
    read_bytes = least_read_bytes(side.model, stated.precision)
    return gb_s, read_bytes, gb_s * GB / read_bytes


def _batch_needed(side: Side, metric: str, value: float) -> Iterator[str]:
    passes = _passes_per_s(side)
    is_open = side.stated.concurrency is None and not side.stated.is_speculative
    if passes and metric == THROUGHPUT and value > passes[2] and is_open:
        on = "" if side.tp else " on one device"
        yield (
            f"For one stream{on} it is impossible: {number_text(value, 3)} tokens/s needs a steady batch of "
            f"at least {math.ceil(value / passes[2]):,}, before any cache is read or prompt is processed."
        )


def _arithmetic(audit: SpeedAudit, metric: str) -> Iterator[str]:
    side, ceiling = audit.side, audit.ceiling
    if (passes := _passes_per_s(side)) and "ttft" not in metric:
        gb_s, read_bytes, per_s = passes
        yield (
            f"{number_text(gb_s, 4)} GB/s at peak / {size_text(read_bytes)} of weights read = "
            f"{number_text(per_s, 3)} passes over the weights a second, one every "
            f"{number_text(1000 / per_s, 3)} ms. "
            "A pass yields one token for each request in the batch."
        )
    yield from _batch_needed(side, metric, audit.figures[metric])
    limit, best = audit.limits.get(mean_metric(metric)), audit.ceiling_of(metric)
    if not (ceiling and _has_definite_ceiling(side)):
        return
    if limit is None or best is None:
        yield f"No peak on record for {ceiling.device.name} bounds this figure, so no ceiling was checked."
    elif limit.is_compute:
        yield (
            f"Each token takes {number_text(ceiling.flops_per_token / 1e9, 3)} billion operations, on "
            f"{side.devices} x {number_text((ceiling.peak_flops or 0) / TERA, 4)} TFLOPS at peak. "
            f"So the best {METRIC_LABELS[metric]} is {tagged_text(best)}."
        )
    else:
        yield f"With the cache read too, the best {METRIC_LABELS[metric]} is {tagged_text(best)}."
    if audit.implied and metric == "tpot_ms":
        yield f"Concurrency x output / reply time implies {number_text(audit.implied, 3)} tokens/s."
