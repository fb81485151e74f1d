"""Looks through the measurements."""

import re
from collections import Counter
from typing import TYPE_CHECKING, NamedTuple

from advisor.catalog.frameworks import frameworks
from advisor.catalog.hardware import devices, hardware_name, measured_device
from advisor.decision.support import Support
from advisor.domain.base import InputError, unknown_name
from advisor.domain.likeness import ENGINE, LENGTHS, SPEED, STACK, HeadToHead, Matching, RunFilter
from advisor.domain.measurement import Measurement
from advisor.evidence import queries
from advisor.evidence.pairs import pair_summaries, paired_ids
from advisor.evidence.store import Store, store_path

if TYPE_CHECKING:
    from pandas import DataFrame

ROWS_LISTED = 1000
POINTS_PLOTTED = 1500
STACK_PAIRS = 200


class RunListing(NamedTuple):
    rows: "DataFrame"
    total: int
    points: "DataFrame"


class Coverage(NamedTuple):
    independent: int
    vendor: int
    is_supported: bool


def facets() -> dict[str, list[str]]:
    return queries.facets(Store(store_path()))


def checked_filter(**allowed: list[str]) -> RunFilter:
    known = facets()
    known["framework"] += frameworks()
    for name, values in allowed.items():
        if unknown := [value for value in values if value not in known[name]]:
            raise unknown_name(name, unknown[0], set(known[name]))
    return RunFilter().narrowed(**allowed)


def list_runs(chosen: RunFilter) -> RunListing:
    store = Store(store_path())
    rows, count = queries.newest_rows(store, chosen, ROWS_LISTED)
    return RunListing(rows, count, queries.plot_points(store, chosen, POINTS_PLOTTED))


def run_by_id(run_id: str) -> Measurement:
    found = queries.runs(Store(store_path()), RunFilter().narrowed(id=[run_id.strip()]), with_visitors=True)
    if not found:
        raise InputError(f"no run has the id {run_id!r}")
    return found[0]


def head_to_head(chosen: RunFilter, first: str, second: str, metric: str = SPEED) -> HeadToHead:
    if first == second:
        raise InputError("choose two different frameworks")
    store = Store(store_path())
    sides = chosen.narrowed(framework=[first]), chosen.narrowed(framework=[second])
    by_source, by_case = pair_summaries(store, Matching(*sides, ENGINE, metric))
    return HeadToHead(first, second, metric, by_source, by_case, _stacks(store, *sides))


def _stacks(store: Store, first: RunFilter, second: RunFilter) -> list[tuple[Measurement, Measurement]]:
    alone = [side.narrowed(concurrency=[1], mode=["fixed_batch"]) for side in (first, second)]
    ids = paired_ids(store, Matching(alone[0], alone[1], (*STACK, *LENGTHS), "tpot_ms"), STACK_PAIRS)
    wanted = RunFilter().narrowed(id={run_id for pair in ids for run_id in pair})
    runs = {run.id: run for run in queries.runs(store, wanted)} if ids else {}

    def are_rivals(*pair: Measurement) -> bool:
        widths = [re.findall(r"\d+", run.precision or "")[:1] for run in pair]  # int4, q4_k_m: 4 bits
        return pair[0].precision != pair[1].precision and widths[0] == widths[1]

    return [(runs[ours], runs[theirs]) for ours, theirs in ids if are_rivals(runs[ours], runs[theirs])]


def coverage(chosen: RunFilter) -> dict[str, dict[str, Coverage]]:
    """By hardware name and framework id, the most measured framework first."""
    store = Store(store_path())
    support, picked = Support(store.runs_seen()), chosen.allowed.get("hardware", ())
    rows = {hardware_name(key): measured_device(key) for key in picked or devices()}
    independent: Counter[tuple[str, str]] = Counter()
    vendor: Counter[tuple[str, str]] = Counter()
    totals: Counter[str] = Counter()
    for framework, hardware, independent_runs, vendor_runs in queries.run_counts(store, chosen):
        name = hardware_name(hardware)
        if hardware not in (picked or devices()):
            machine = measured_device(hardware)
            name = "Other CPUs" if machine and machine.platform.kind == "cpu" else "Other hardware"
            rows[name] = None
        independent[name, framework] += independent_runs
        vendor[name, framework] += vendor_runs
        totals[framework] += independent_runs + vendor_runs

    def cell(name: str, key: str) -> Coverage:
        device, framework = rows[name], frameworks().get(key)
        is_supported = device is None or framework is None or bool(support.precisions(framework, device))
        return Coverage(independent[name, key], vendor[name, key], is_supported)

    columns = sorted(chosen.allowed.get("framework") or frameworks(), key=lambda key: -totals[key])
    return {name: {key: cell(name, key) for key in columns} for name in rows}
