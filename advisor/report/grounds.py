"""What the answer rests on: requirements, rejections, published runs, assumptions and limits."""

from collections import defaultdict

from advisor.catalog.assumptions import default_assumptions, length_spread
from advisor.catalog.frameworks import frameworks
from advisor.domain.figure import Figure, assumed
from advisor.domain.likeness import run_conditions_text
from advisor.domain.measurement import Measurement
from advisor.domain.needs import FEATURE_LABELS, OS_NAMES
from advisor.domain.recommendation import Option, Recommendation, Rejection, WorkloadResult
from advisor.domain.scenario import Workload
from advisor.domain.sentence import sourced
from advisor.domain.terms import LIMIT_LABELS
from advisor.report.comparison import Placed
from advisor.report.document import Bullets, Cell, Section, Table, Text
from advisor.report.naming import percentile_text

REJECTION_ROWS = 30
HARDWARE_NAMED = 3
RUN_ROWS = 10
MODEL_LABELS = {
    "parameters": "Parameters",
    "active_parameters": "Active parameters",
    "kv_bytes_per_token": "KV cache per token, 16-bit",
}
TRACE_LABELS = {
    "requests": "Requests in the trace",
    "too_long": "Beyond the context",
    "mean_input_tokens": "Input, mean",
    "mean_output_tokens": "Output, mean",
    "duration_s": "Duration",
    "requests_per_s": "Recorded load",
    "burstiness": "Burstiness",
}
HARDWARE_COLUMNS = {
    "Memory": ("memory_gib",),
    "Bandwidth": ("peak_bandwidth_gb_s", "measured_bandwidth_gb_s"),
    "16-bit matrix peak": ("bf16_tflops", "fp16_tflops"),
    "TDP": ("tdp_w",),
    "Price": ("price_usd",),
}
LIMITS = [
    "Latencies are estimates, not measurements of your workload. Their intervals come from the error in "
    "mean latency on published runs that were left out of the fit; the percentiles are simulated. Their "
    "tails are checked only against closed-loop benchmarks of GPU servers. There the P99 of TPOT is close, "
    "but the measured P99 of TTFT is mostly higher than the simulated one, so leave room under a TTFT limit.",
    "Not modelled: speculative decoding, split prefill and decode, expert parallelism as a choice, cache "
    "offloading, preemption and autoscaling. A trace is taken to repeat around the clock.",
    "Spares cover replicas and servers that fail independently, at assumed rates; not the loss of a rack, a "
    "site or a network.",
    "Prices are approximate list or street prices, not quotes, and their spread is an assumption. So are "
    "staff time, porting work, space and the life of hardware. Tax, "
    "financing and the resale of hardware that "
    "you own are not costed.",
    "The quality of quantised weights is not checked, nor whether a hosted API meets the SLO.",
]


def requirements_section(workload: Workload, result: WorkloadResult) -> Section:
    slo, percentile = workload.slo, percentile_text(workload)
    lengths = "fixed" if workload.fixed_lengths else "mean"
    typed: dict[str, tuple[float | None, str]] = {
        "Load": (workload.requests_per_s, "requests/s"),
        "Burstiness": (workload.burstiness, ""),
        "Load multiplier": (workload.load_multiplier, "x"),
        "Requests at once": (workload.concurrency, ""),
        "Users": (workload.users, ""),
        "Pause after a reply": (workload.seconds_between_requests, "s"),
        f"Input, {lengths}": (workload.input_tokens, "tokens"),
        f"Output, {lengths}": (workload.output_tokens, "tokens"),
        "Longest request": (workload.max_context_tokens, "tokens"),
        "Own history in a prompt": (100 * workload.cached_prefix_share, "%"),
        "Shared prefix": (workload.shared_prefix_tokens, "tokens"),
        f"TTFT limit, {percentile}": (slo.ttft_ms, "ms"),
        f"TPOT limit, {percentile}": (slo.tpot_ms, "ms"),
        "Growth per year": (100 * workload.growth_per_year, "%"),
        "Availability": (100 * (slo.availability or 0), "%"),
    }
    cells: dict[str, Cell] = {"Model": result.model_name}
    cells |= {MODEL_LABELS[name]: figure for name, figure in result.model_facts.items()}
    cells["Precisions"] = ", ".join(workload.precisions) or "the model's own, and 8-bit"
    if trace := result.trace:
        cells["Trace"] = f"{trace.name}\nSHA-256 {trace.sha256[:16]}"
        cells |= {TRACE_LABELS[name]: figure for name, figure in trace.facts.items()}
    elif not workload.fixed_lengths:
        cells["Lengths spread as in"] = length_spread(workload.length_spread).label
    cells |= {label: assumed(value, unit) for label, (value, unit) in typed.items() if value}
    if workload.burstiness == 0:
        cells["Burstiness"] = "none: even gaps"
    if workload.growth_per_year:
        cells["Peak load that is sized for"] = result.peak_load
    shape = workload.daily_shape
    cells["Daily shape"] = (
        shape if isinstance(shape, str) else f"{len(shape)} values, as typed" if shape else "flat"
    )
    cells["Mean load over that peak"] = result.mean_load_share
    return Section("Requirements", [_two_columns(cells, "Requirement")])


def _two_columns(cells: dict[str, Cell], name: str) -> Table:
    pairs: list[list[Cell]] = [[label, cell] for label, cell in cells.items()]
    half = (len(pairs) + 1) // 2
    pairs.append(["", ""])
    rows = [left + right for left, right in zip(pairs[:half], pairs[half:], strict=False)]
    return Table([name, "Value", name, "Value"], rows, [1, 1.3, 1, 0.9])


def rejections_section(result: WorkloadResult, everything: bool = False) -> Section:
    groups = _grouped(result.rejected, by_reason=True)
    is_folded = len(groups) > REJECTION_ROWS and not everything
    if is_folded:
        groups = _grouped(result.rejected, by_reason=False)
    hardware_count = len(
        {each.hardware for each in result.rejected} | {each.hardware for each in result.options}
    )
    rows: list[list[Cell]] = []
    for framework_names, entries in groups:
        names = list(dict.fromkeys(entry.hardware_name for entry in entries))
        where = "all" if len(names) == hardware_count > 1 else ", ".join(names)
        if not everything and HARDWARE_NAMED < len(names) < hardware_count:
            where = f"{names[0]} and {len(names) - 1} more"
        differs = len({entry.reason for entry in entries}) > 1
        reason = sourced(f"On {names[0]}: " * differs + entries[0].reason, entries[0].sources)
        rows.append([", ".join(framework_names), where, reason])
    if not rows:
        return Section("Ruled out", [Text("Nothing was ruled out.")])
    note = "Figures in these reasons are estimates, unless they are tagged otherwise or are your own limits."
    sources = tuple(source for _, entries in groups for source in entries[0].sources)
    table = Table(["Framework", "Hardware", "Reason"], rows, [1.1, 1.1, 4], sources)
    return Section("Ruled out", [table, Text(note, "note")], is_essential=True)


def _grouped(rejections: tuple[Rejection, ...], by_reason: bool) -> list[tuple[list[str], list[Rejection]]]:
    """Hardware that fails alike shares a row, and so do frameworks. Near misses come first."""
    by_framework: dict[tuple[str, str], list[Rejection]] = defaultdict(list)
    for entry in rejections:
        by_framework[entry.framework_name, entry.reason if by_reason else entry.limit].append(entry)
    merged: dict[tuple[tuple[str, str], ...], tuple[list[str], list[Rejection]]] = {}
    for (framework, _), entries in by_framework.items():
        key = tuple((entry.hardware, entry.reason) for entry in entries)
        merged.setdefault(key, ([], entries))[0].append(framework)
    return sorted(merged.values(), key=lambda group: group[1][0].distance)


def evidence_section(result: WorkloadResult, shown: Placed) -> Section:
    entries: list[Option | Rejection] = [*(option for _, option in shown), *result.rejected]
    runs: dict[str, tuple[str, Measurement]] = {}
    for entry in entries:
        for run in entry.nearest_runs[:1]:
            runs.setdefault(run.id, (entry.hardware_name, run))
    if not runs:
        return Section(
            "Nearest published runs", [Text("No published run has one of these engines on its device.")]
        )
    rows: list[list[Cell]] = [
        [
            f"{frameworks()[run.framework].name} on {hardware_name}\n"
            f"{', '.join(filter(None, (run.framework_version, run.date)))}",
            _conditions(run),
            *(_measured(run.figure(metric)) for metric in ("ttft_ms", "tpot_ms")),
        ]
        for hardware_name, run in list(runs.values())[:RUN_ROWS]
    ]
    note = (
        "Means or medians, under the conditions shown. They differ from your workload and from each other, "
        "so they are a check on scale, not a comparison."
    )
    return Section(
        "Nearest published runs",
        [Table(["Run", "Conditions", "TTFT", "TPOT"], rows, [1, 1.5, 0, 0]), Text(note, "note")],
    )


def _measured(figure: Figure) -> Cell:
    return "none" if figure.value is None else figure


def _conditions(run: Measurement) -> str:
    flag = f". Not used in the fit: {run.flag}" if run.flag else ""
    return (
        f"{run.model.rpartition('/')[2]}, "
        f"{run.precision or 'precision not stated'}\n{run_conditions_text(run)}{flag}"
    )


def ownership_text(answer: Recommendation) -> str:
    owned = [
        f"{entry.owned:,} x {name}{', and more may be added' if entry.can_add else ''}"
        for entry, name in zip(answer.scenario.hardware, answer.hardware_facts, strict=False)
        if entry.owned
    ]
    searched = f"No hardware was listed, so the {answer.scenario.deployment} catalogue was searched."
    return (
        f"Owned: {'; '.join(owned)}." if owned else "None is owned." if answer.scenario.hardware else searched
    )


def hardware_section(answer: Recommendation) -> Section:
    rows: list[list[Cell]] = [
        [
            name,
            *(
                next((facts[key] for key in keys if key in facts), "not sourced")
                for keys in HARDWARE_COLUMNS.values()
            ),
        ]
        for name, facts in answer.hardware_facts.items()
    ]
    text = ownership_text(answer)
    table = Table(["Per device", *HARDWARE_COLUMNS], rows, [1, 0, 0, 0, 0, 0])
    return Section("Hardware", [Text(text), table] if rows else [Text(text)])


def assumptions_section(answer: Recommendation) -> Section:
    scenario, must_have = answer.scenario, answer.scenario.must_have
    cells: dict[str, Cell] = {"Price basis": scenario.costs.basis, "Rents are those of": answer.rent_provider}
    cells |= {default_assumptions()[key].label: figure for key, figure in answer.assumptions.items()}
    cells |= {
        label: assumed(most, unit)
        for key, (label, unit) in LIMIT_LABELS.items()
        if (most := getattr(must_have, key)) is not None
    }
    asked = [
        *([OS_NAMES[must_have.os]] if must_have.os else []),
        *map(FEATURE_LABELS.get, must_have.features),
    ]
    listed = {"Must-haves": asked, "Hardware planned": scenario.planned_hardware}
    notes = [Text(", ".join(filter(None, names)), label=label) for label, names in listed.items() if names]
    table = _two_columns(cells, "Assumption")
    return Section("Assumptions", [*notes, Table(table.header, table.rows, [1, 0, 1, 0])])


def limits_section() -> Section:
    return Section("What this cannot tell you", [Bullets(LIMITS)])
