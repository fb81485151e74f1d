"""What went into the answer: requirements, hardware and assumptions."""

from advisor.catalog.assumptions import default_assumptions, length_spread
from advisor.domain.figure import assumed
from advisor.domain.needs import FEATURE_LABELS, OS_NAMES
from advisor.domain.recommendation import Recommendation, WorkloadResult
from advisor.domain.scenario import Workload
from advisor.domain.terms import LIMIT_LABELS
from advisor.report.document import Cell, Section, Table, Text
from advisor.report.naming import percentile_text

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
    return Section("Requirements", [_two_columns(cells, "Requirement", [1, 1.3, 1, 0.9])])


def _two_columns(cells: dict[str, Cell], name: str, widths: list[float]) -> Table:
    pairs: list[list[Cell]] = [[label, cell] for label, cell in cells.items()]
    half = (len(pairs) + 1) // 2
    pairs.append(["", ""])
    rows = [left + right for left, right in zip(pairs[:half], pairs[half:], strict=False)]
    return Table([name, "Value", name, "Value"], rows, widths)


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
    return Section("Assumptions", [*notes, _two_columns(cells, "Assumption", [1, 0, 1, 0])])
