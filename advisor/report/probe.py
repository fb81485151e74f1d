"""A probe's results as report blocks."""

from collections.abc import Sequence

from advisor.domain.figure import Figure, estimated
from advisor.domain.figure_text import capitalised, counted, to_digits
from advisor.domain.measurement import METRIC_LABELS, UNNAMED, Measurement
from advisor.domain.probe import COMPARED, EngineStatus, ProbedLevel, ProbeResult
from advisor.report.document import Block, Bullets, Cell, Section, Table, Text
from advisor.report.probe_moves import move_blocks

LATENCIES, RANKS = ("ttft_ms", "tpot_ms", "e2e_ms"), ("", "p50_", "p95_", "p99_")
SAMPLES_FOR_P99 = 100
READINGS = {
    "output_tokens_per_s": "Output throughput",
    "throughput_spread": "Spread of throughput between repeats",
    "ttft_spread": "Spread of TTFT",
    "tpot_spread": "Spread of TPOT",
    "slo_met": "Requests within the SLO",
    "peak_memory_gib": "Peak resident memory",
    "peak_gpu_memory_gib": "Peak GPU memory",
    "cpu_utilisation": "CPU utilisation",
    "gpu_utilisation": "GPU utilisation",
    "power_w": "Power",
}


def engine_blocks(statuses: Sequence[EngineStatus]) -> list[Block]:
    rows: list[list[Cell]] = [
        [
            each.name,
            each.title,
            "ready" if each.is_ready else "not installed",
            each.program or each.install_command or "its address is all it needs",
        ]
        for each in statuses
    ]
    return [Table(["Probe", "Engine", "Here", "Program, or how to install it"], rows, [0, 0, 0, 1])]


def probe_sections(result: ProbeResult) -> list[Section]:
    levels = result.levels
    sections = [
        Section("Thread sweep", _thread_blocks(result)),
        Section(
            "Measured",
            [*_setup_blocks(levels), *_remarks(levels), *_measured_blocks(levels)] if levels else [],
        ),
        Section("Measured against predicted", _predicted_blocks(levels)),
        Section(
            "How the recommendation moved",
            [block for move in result.moves for block in move_blocks(move, levels)],
        ),
    ]
    return [section for section in sections if section.blocks]


def closing_notes(result: ProbeResult) -> list[str]:
    stopped = ["Cancelled. The levels that had finished are kept."] * (result.outcome == "cancelled")
    stored = (
        f"Stored as local_probe, and written to {result.results_file}. To undo: advisor "
        f"evidence remove {result.import_id}"
    )
    is_empty = result.outcome in ("finished", "cancelled") and not result.import_id
    return [*stopped, *result.notes, *[stored] * bool(result.import_id), *["Nothing was stored."] * is_empty]


def _thread_blocks(result: ProbeResult) -> list[Block]:
    chosen = result.levels[0].run.threads if result.levels else None
    rows: list[list[Cell]] = [
        [
            f"{threads}{', chosen' * (threads == chosen)}",
            _shown(figures["ttft_ms"]),
            _shown(figures["tpot_ms"]),
        ]
        for threads, figures in result.thread_trials.items()
    ]
    note = Text("Medians of three short requests, one at a time.", "note")
    return [Table(["Threads", "TTFT", "TPOT"], rows, [0, 1, 1]), note] if rows else []


def _setup_blocks(levels: Sequence[ProbedLevel]) -> list[Block]:
    run = levels[0].run
    engine = (
        " ".join(filter(None, (run.framework, run.framework_version))) if run.framework != UNNAMED else None
    )
    weights = f"{run.weight_bytes:,} bytes" if run.weight_bytes else None
    facts = {
        "Engine": engine,
        "Model": ", ".join(filter(None, (run.model, run.precision, weights))),
        "Hardware": run.hardware + (f", {counted(run.threads, 'thread')}" if run.threads else ""),
        "Build": " ".join(levels[0].cpu_features),
        "Flags": f"{run.engine_flags}"
        + f" (at {levels[0].label})" * (run.engine_flags != levels[-1].run.engine_flags),
    }
    return [Text(text, label=label) for label, text in facts.items() if text]


def _measured_blocks(levels: Sequence[ProbedLevel]) -> list[Block]:
    tables = [_totals(levels), *(_latencies(levels, metric) for metric in LATENCIES)]
    is_thin = any(count < SAMPLES_FOR_P99 for level in levels for count in level.samples.values())
    caution = Text(
        f"With under {SAMPLES_FOR_P99} samples, P99 is little more than the slowest request.", "note"
    )
    return [*(table for table in tables if table.rows), *[caution] * is_thin]


def _shown(figure: Figure) -> Figure:
    """No run repeats to a fourth digit."""
    return figure.model_copy(update={"value": to_digits(figure.known, 3)})


def _lengths_text(run: Measurement) -> str:
    cached = f" after {run.cached_tokens} cached" if run.cached_tokens else ""
    return f"{run.input_tokens or 'unknown'} in{cached}, {run.output_tokens or 'unknown'} out"


def _totals(levels: Sequence[ProbedLevel]) -> Table:
    runs = [level.run for level in levels]
    rows: list[list[Cell]] = [
        ["Requests", *(f"{run.requests or 0:,} completed, {run.failed_requests:,} failed" for run in runs)],
        [
            "Tokens",
            *(_lengths_text(run) for run in runs),
        ],
        ["Most in flight", *(f"{level.most_in_flight:,}" for level in levels)],
        ["Repeats", *(str(run.repeats) for run in runs)],
    ]
    rows += [
        [label, *(_shown(level.figures[name]) if name in level.figures else "unknown" for level in levels)]
        for name, label in READINGS.items()
        if any(name in level.figures for level in levels)
    ]
    return Table(["", *(capitalised(level.label) for level in levels)], rows, [1] * (len(levels) + 1))


def _latencies(levels: Sequence[ProbedLevel], metric: str) -> Table:
    rows: list[list[Cell]] = [
        [
            capitalised(level.label),
            *(_shown(level.figures[rank + metric]) for rank in RANKS),
            f"{level.samples[metric]:,}",
        ]
        for level in levels
        if metric in level.samples
    ]
    return Table([capitalised(METRIC_LABELS[metric]), "Mean", "P50", "P95", "P99", "Samples"], rows, [1] * 6)


def _remarks(levels: Sequence[ProbedLevel]) -> list[Block]:
    """One that holds for every level is said once."""
    said: dict[str, list[str]] = {}
    for level in levels:
        run = level.run
        left_out = [f"kept out of comparisons and estimates, since {run.flag}"] * bool(run.flag)
        trial = [f"stored as a trial, which does not move estimates: {run.settings}"] * bool(run.settings)
        for text in (*left_out, *trial, *level.notes):
            said.setdefault(text, []).append(level.label)
    items = [
        capitalised(text if len(labels) == len(levels) else f"{', '.join(labels)}: {text}") + "."
        for text, labels in said.items()
    ]
    return [Bullets(items)] if items else []


def _predicted_blocks(levels: Sequence[ProbedLevel]) -> list[Block]:
    tables = [
        Table(
            [
                capitalised(METRIC_LABELS[metric]),
                "Measured mean",
                "Predicted beforehand",
                "Ratio",
                "80% interval",
            ],
            [
                _against(level.label, level.figures[metric], expected)
                for level in levels
                if metric in level.figures and (expected := level.predicted.get(metric)) and expected.value
            ],
            [1] * 5,
        )
        for metric in COMPARED
    ]
    reasons = dict.fromkeys(
        each.reason for level in levels for each in level.predicted.values() if each.reason
    )
    return [
        *(table for table in tables if table.rows),
        *(Text(f"Not predicted: {each}.", "note") for each in reasons),
    ]


def _against(label: str, found: Figure, expected: Figure) -> list[Cell]:
    ratio = estimated(to_digits(found.known / expected.known, 2), "x", "measured / predicted", found.sources)
    low, high = expected.bounds
    return [
        capitalised(label),
        _shown(found),
        expected,
        ratio,
        "inside" if low <= found.known <= high else "outside",
    ]
