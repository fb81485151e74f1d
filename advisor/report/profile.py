"""The leading options side by side, under rising load, and in their memory."""

from collections.abc import Callable

from advisor.domain.figure import Figure, Provenance
from advisor.domain.figure_text import to_digits
from advisor.domain.recommendation import Option, Recommendation, WorkloadResult
from advisor.domain.scenario import Workload
from advisor.report.document import Cell, Curve, CurveChart, CurvePanel, Section, StackChart, Table
from advisor.report.naming import (
    EVIDENCE_LABELS,
    horizon_text,
    percentile_text,
    placed_name,
    setup_text,
)

LOAD_LABELS = {"requests/s": "Requests a second", "users": "Users", "at once": "Requests at once"}


def _profiled(name: str) -> Callable[[Option], Cell]:
    def cell(option: Option) -> Cell:
        figure: Figure = getattr(option.profile, name)
        return figure if figure.value is not None else f"not rated\n{figure.reason}"

    return cell


def axes_section(answer: Recommendation, workload: Workload, result: WorkloadResult) -> Section:
    options = [each for each in result.options if each.profile]
    percentile = percentile_text(workload)
    axes: dict[str, Callable[[Option], Cell]] = {
        "Throughput\nper device, at the SLO's limit": _profiled("tokens_per_s_per_device"),
        f"Latency\nTTFT {percentile} at your peak": lambda each: each.ttft_ms,
        f"Latency\nTPOT {percentile} at your peak": lambda each: each.tpot_ms,
        "Multi-GPU scaling\ndecoding speed on twice the devices": _profiled("doubling_speedup"),
        "Hardware affinity\none request's share of the device's top speed": _profiled("ceiling_share"),
        "Evidence\ncalibrated on": lambda each: EVIDENCE_LABELS[each.measured_on],
        "Lock-in\n100 is easiest to leave": lambda each: each.score_figures["lock_in"],
        "Operations\n100 is least work": lambda each: each.score_figures["ops_cost"],
        f"Cost\n{horizon_text(answer)} TCO": lambda each: each.tco_usd,
        "Cost\nper million output tokens": lambda each: each.usd_per_million_output_tokens,
    }
    rows: list[list[Cell]] = [
        ["Set-up", *(f"{each.devices:,} x {each.hardware_name}\n{setup_text(each)}" for each in options)],
        *([label, *(cell(each) for each in options)] for label, cell in axes.items()),
    ]
    header = [
        "",
        *(f"{each.place}. {each.framework_name}{' (tie)' * each.ties_with_first}" for each in options),
    ]
    return Section("Side by side", [Table(header, rows, [1.2, *[1] * len(options)])], is_essential=True)


def load_sections(workload: Workload, result: WorkloadResult) -> list[Section]:
    if not result.load_curves:
        return []
    percentile, slo = percentile_text(workload), workload.slo

    names = {option.place: placed_name(option) for option in result.options}

    def panel(title: str, metric: str, limit: float) -> CurvePanel:
        curves = [
            Curve(
                names[curve.place],
                [point.load for point in curve.points],
                [getattr(point, metric) for point in curve.points],
                [
                    (point.load, figure, point.label)
                    for point in curve.measured
                    if (figure := getattr(point, metric)).value
                ],
            )
            for curve in result.load_curves
        ]
        return CurvePanel(f"{title} {percentile}, ms", curves, limit)

    panels = [panel("TTFT", "ttft_ms", slo.ttft_ms)]
    if result.options[0].tpot_ms.value is not None:
        panels.append(panel("TPOT", "tpot_ms", slo.tpot_ms))
    statistics = dict.fromkeys(point.label for curve in result.load_curves for point in curve.measured)
    caption = (
        "Lines are estimates for each fleet with its spares out of service, and bands their 80% intervals. "
        "The dashed level is the SLO, and the dotted upright your peak. "
    ) + (
        f"Points are measured runs ({' or '.join(statistics)}) of one like replica, "
        "with their load scaled to the fleet."
        if statistics
        else "No run has this model, layout and about these lengths; a probe would add its points."
    )
    chart = CurveChart(
        f"load {result.name}", LOAD_LABELS[result.peak_load.unit], result.peak_load.known, panels, caption
    )
    return [Section("Latency against load", [chart])]


def _rounded(size: Figure) -> Figure:
    """No size of memory is estimated to better than this."""
    is_estimate = size.provenance is Provenance.ESTIMATE
    return (
        size.model_copy(
            update={"value": round(size.known, 1) if size.known > 1 else to_digits(size.known, 2)}
        )
        if is_estimate
        else size
    )


def memory_section(name: str, shown: list[Option]) -> Section:
    labels = [placed_name(each) for each in shown]
    memories = [{name: _rounded(size) for name, size in option.memory.items()} for option in shown]
    rows: list[list[Cell]] = [
        [label, *memory.values()] for label, memory in zip(labels, memories, strict=True)
    ]
    _, *parts, _ = memories[0]  # between the whole, and the share of one request
    chart = StackChart(
        f"memory {name}",
        labels,
        {part: [memory[part] for memory in memories] for part in parts},
        "GiB on each device",
        "All are estimates.",
    )
    return Section(
        "Memory per device",
        [chart, Table(["Option", *memories[0]], rows, [1, 0, 0, 0, 0, 0])],
        is_essential=True,
    )
