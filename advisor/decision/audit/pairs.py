"""Finds the pairs of independent runs that are nearest to a relative claim."""

from typing import Any, NamedTuple

from advisor.catalog.hardware import hardware_name
from advisor.catalog.sources import source_of
from advisor.decision.audit.grounds import Grounds
from advisor.decision.audit.side import Side
from advisor.decision.audit.wording import change_text
from advisor.domain.claim import Nearby
from advisor.domain.figure import Figure
from advisor.domain.figure_text import counted, listed
from advisor.domain.likeness import CONDITION_LABELS, LAYOUT, LENGTHS, SPEED, Matching, PairSummary, RunFilter
from advisor.domain.measurement import INDEPENDENT, METRIC_LABELS
from advisor.domain.model import short_name
from advisor.domain.precision import SIXTEEN_BIT

PAIRS_SHOWN = 4
# With no pair under the stated conditions, these are let go of in turn.
LOOSENED = (
    ("framework_version",),
    LENGTHS,
    ("concurrency",),
    ("precision", "kv_precision"),
    LAYOUT,
    ("model",),
)


class Found(NamedTuple):
    summaries: list[PairSummary]
    metric: str
    loosened: list[str]


def stated_conditions(side: Side, grounds: Grounds) -> dict[str, tuple[Any, ...]]:
    """As the store's columns, each with the values that count as the same."""
    stated = side.stated
    single = {
        "hardware": side.device and side.device.evidence_id,
        "framework": side.framework and side.framework.id,
        "devices": side.devices,
        "pp": stated.pp if stated.pp > 1 else None,
        "speculative": stated.is_speculative,
        **{
            key: getattr(stated, key)
            for key in ("precision", "kv_precision", "framework_version", "threads", "concurrency", *LENGTHS)
        },
    }
    conditions: dict[str, tuple[Any, ...]] = {
        name: (value,) for name, value in single.items() if value is not None
    }
    if stated.precision in SIXTEEN_BIT:
        conditions["precision"] = SIXTEEN_BIT
    if side.model:
        conditions["model"] = tuple(grounds.spellings(side.model))
    return conditions


def find_pairs(side: Side, baseline: Side, metric: str, grounds: Grounds) -> Found:
    first, second = stated_conditions(side, grounds), stated_conditions(baseline, grounds)
    varying = {name for name in first.keys() & second.keys() if first[name] != second[name]}
    if not varying:
        return Found([], metric, [])
    kept = varying - {"framework_version"} or varying  # versions go first, unless they are the subject
    varying = varying | ({"framework_version"} if varying & {"framework", "hardware"} else set())
    varying |= set(LAYOUT) if "devices" in varying else set()
    varying |= {"fp8_scaling"} if "precision" in varying else set()
    loosened: list[str] = []
    for names in ((), *LOOSENED):
        let_go = [name for name in names if name in first.keys() | second.keys() and name not in kept]
        if names and not let_go:
            continue
        loosened += let_go
        filters = [_filter(each, loosened) for each in (first, second)]
        for tried in (metric, SPEED):
            if summaries := grounds.pairs(Matching(filters[0], filters[1], varying, tried)):
                return Found(sorted(summaries, key=lambda each: -each.pairs), tried, loosened)
    return Found([], metric, [])


def _filter(conditions: dict[str, tuple[Any, ...]], loosened: list[str]) -> RunFilter:
    kept = {name: values for name, values in conditions.items() if name not in loosened}
    near = {name: kept.pop(name)[0] for name in LENGTHS if name in kept}
    return RunFilter(allowed=kept | {"provenance": INDEPENDENT}, near=near)


def pair_mark(summary: PairSummary, figure: Figure) -> Nearby:
    return Nearby(
        label=f"{source_of(summary.source).publisher or summary.source}, "
        f"{summary.dates_text}: "
        f"{summary.devices} x {hardware_name(str(summary.hardware))}",
        figure=figure,
        conditions=f"{short_name(summary.model or '')}, "
        f"{counted(summary.pairs, 'pair')}, {summary.versions_text}",
    )


def evidence_text(found: Found, nearest: tuple[Nearby, ...], metric: str) -> str:
    if not nearest:
        return "There is no independent like-for-like run."
    low, high = nearest[0].figure.bounds
    span = " to ".join(dict.fromkeys((change_text(low), change_text(high))))
    what = "" if found.metric == metric else f"has no {METRIC_LABELS[metric]}, and in overall speed "
    other = (
        f", with other {listed(CONDITION_LABELS[name] for name in found.loosened)}" if found.loosened else ""
    )
    return (
        f"The nearest independent evidence{other + ',' * bool(other)} {what}gives {span} "
        f"({nearest[0].label}; {nearest[0].conditions})."
    )
