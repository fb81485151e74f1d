"""The options side by side: performance, scores, cost and how to start them."""

from advisor.domain.figure_text import number_text
from advisor.domain.recommendation import (
    CRITERION_LABELS,
    SHORTLIST_LENGTH,
    Option,
    Recommendation,
    WorkloadResult,
    shortlist,
)
from advisor.domain.scenario import Workload
from advisor.report.document import (
    Block,
    Bullets,
    Cell,
    IntervalChart,
    Panel,
    Section,
    StackChart,
    Table,
    Text,
)
from advisor.report.launch import launch_blocks
from advisor.report.naming import (
    devices_figure,
    horizon_text,
    option_name,
    percentile_text,
    setup_text,
    standing_text,
)

Placed = list[tuple[int, Option]]
EVIDENCE_LABELS = {
    "own": "your own runs",
    "device": "this device",
    "class": "similar runs",
    "none": "no like run",
}


def placed(result: WorkloadResult, everything: bool = False) -> Placed:
    places = range(len(result.options)) if everything else shortlist(result.options)
    return [(place + 1, result.options[place]) for place in places]


def place_text(place: int, option: Option) -> str:
    return f"{place}{' tie' if option.ties_with_first else ''}"


def options_section(
    answer: Recommendation, workload: Workload, result: WorkloadResult, shown: Placed
) -> Section:
    percentile, horizon = percentile_text(workload), horizon_text(answer)
    header = [
        "#",
        "Option",
        "Devices",
        f"TTFT {percentile}",
        f"TPOT {percentile}",
        f"{horizon} TCO",
        "Chance to\nmeet the SLO",
        "Chance to\nrank first",
    ]
    rows: list[list[Cell]] = [
        [
            place_text(place, option),
            f"{option_name(option)}\n{setup_text(option)}{standing_text(result, option)}",
            devices_figure(option),
            option.ttft_ms,
            option.tpot_ms,
            option.tco_usd,
            option.slo_chance,
            option.first_chance or "",
        ]
        for place, option in shown
    ]
    blocks: list[Block] = [Table(header, rows, [0, 1, 0, 0, 0, 0, 0, 0])]
    note = (
        "Each row is the configuration with the fewest devices. Latencies are at the peak load with the "
        "spares out of service, so an option with more devices can look faster. The order is that of fleets "
        "sized with caution; the chance to rank first is for when speeds, prices and facts are known."
    )
    if len(shown) < len(result.options):
        note += f" Of {len(result.options):,} options, these are the leaders and the best on other devices."
    charted = shown[:SHORTLIST_LENGTH]
    chart = IntervalChart(
        result.name,
        [f"{place}. {option_name(option)}" for place, option in charted],
        [
            Panel(f"TTFT {percentile}, ms", [option.ttft_ms for _, option in charted], workload.slo.ttft_ms),
            Panel(f"TPOT {percentile}, ms", [option.tpot_ms for _, option in charted], workload.slo.tpot_ms),
            Panel(f"{horizon} TCO, USD", [option.tco_usd for _, option in charted]),
        ],
        "All are estimates. Bars are 80% intervals, and a dashed line is the SLO.",
    )
    return Section("Options", [*blocks, Text(note, "note"), chart], is_essential=True)


def _score_cell(option: Option, criterion: str) -> Cell:
    is_unpriced = criterion == "tco" and option.tco_usd.value is None
    return "no price\nno points" if is_unpriced else option.score_figures[criterion]


def scores_section(answer: Recommendation, shown: Placed, chart: StackChart) -> Section:
    shares = answer.scenario.weights.shares
    header = [
        "#",
        "Option",
        *(f"{CRITERION_LABELS[name]} {share:.0%}" for name, share in shares.items()),
        "Total",
        "Calibrated on",
    ]
    rows: list[list[Cell]] = [
        [
            place_text(place, option),
            option_name(option),
            *(_score_cell(option, name) for name in shares),
            option.total_score,
            EVIDENCE_LABELS[option.measured_on],
        ]
        for place, option in shown
    ]
    note = (
        "Scores run from 0 to 100 and higher is better, so a high lock-in score means easy to leave. The "
        "weights are assumptions. The TCO score leaves out the staff and set-up that any first stack takes."
    )
    return Section(
        "Scores",
        [chart, Table(header, rows, [0, 1, 0, 0, 0, 0, 0, 0]), Text(note, "note")],
        is_essential=True,
    )


def launch_section(shown: Placed, composed: int) -> Section:
    """The first `composed` options come with their Compose file."""
    blocks: list[Block] = []
    for index, (place, option) in enumerate(shown):
        blocks.append(Text(f"{place}. {option_name(option)}: {setup_text(option)}", "subheading"))
        if doubts := [*option.unverified, *option.caveats]:
            blocks.append(Bullets(doubts))
        blocks += launch_blocks(option, with_compose=index < composed)
    context = number_text(shown[0][1].context_tokens, 9)
    note = f"Each command starts one replica on 127.0.0.1, for requests of up to {context} tokens."
    return Section("Launch and caveats", [Text(note, "note"), *blocks], is_essential=True)
