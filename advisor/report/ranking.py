"""The ranked options: their latencies, cost and chances, and their scores."""

from advisor.domain.figure import Figure, estimated
from advisor.domain.recommendation import (
    CRITERION_LABELS,
    SHORTLIST_LENGTH,
    Option,
    Recommendation,
    WorkloadResult,
)
from advisor.domain.scenario import Workload
from advisor.report.document import (
    Cell,
    IntervalChart,
    Panel,
    Section,
    StackChart,
    Table,
    Text,
)
from advisor.report.naming import (
    EVIDENCE_LABELS,
    devices_figure,
    horizon_text,
    option_name,
    percentile_text,
    placed_name,
    setup_text,
    standing_text,
)


def _place_text(option: Option) -> str:
    return f"{option.place}{' tie' if option.ties_with_first else ''}"


def options_section(
    answer: Recommendation, workload: Workload, result: WorkloadResult, shown: list[Option]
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
            _place_text(option),
            f"{option_name(option)}\n{setup_text(option)}{standing_text(result, option)}",
            devices_figure(option),
            option.ttft_ms,
            option.tpot_ms,
            option.tco_usd,
            option.slo_chance,
            option.first_chance or "",
        ]
        for option in shown
    ]
    table = Table(header, rows, [0, 1, 0, 0, 0, 0, 0, 0])
    note = (
        "Each row is the configuration with the fewest devices. Latencies are at the peak load with the "
        "spares out of service, so an option with more devices can look faster. The order is that of fleets "
        "sized with caution; the chance to rank first is for when speeds, prices and facts are known."
    )
    if len(shown) < result.option_count:
        note += f" Of {result.option_count:,} options, these are the leaders and the best on other devices."
    chart = _options_chart(answer, workload, result.name, shown[:SHORTLIST_LENGTH])
    return Section("Options", [table, Text(note, "note"), chart], is_essential=True)


def _options_chart(
    answer: Recommendation, workload: Workload, key: str, charted: list[Option]
) -> IntervalChart:
    percentile, horizon = percentile_text(workload), horizon_text(answer)
    return IntervalChart(
        key,
        [placed_name(option) for option in charted],
        [
            Panel(f"TTFT {percentile}, ms", [option.ttft_ms for option in charted], workload.slo.ttft_ms),
            Panel(f"TPOT {percentile}, ms", [option.tpot_ms for option in charted], workload.slo.tpot_ms),
            Panel(f"{horizon} TCO, USD", [option.tco_usd for option in charted]),
        ],
        "All are estimates. Bars are 80% intervals, and a dashed line is the SLO.",
    )


def _score_cell(option: Option, criterion: str) -> Cell:
    is_unpriced = criterion == "tco" and option.tco_usd.value is None
    return "no price\nno points" if is_unpriced else option.score_figures[criterion]


def scores_section(answer: Recommendation, key: str, shown: list[Option]) -> Section:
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
            _place_text(option),
            option_name(option),
            *(_score_cell(option, name) for name in shares),
            option.total_score,
            EVIDENCE_LABELS[option.measured_on],
        ]
        for option in shown
    ]
    note = (
        "Scores run from 0 to 100 and higher is better, so a high lock-in score means easy to leave. The "
        "weights are assumptions. The TCO score leaves out the staff and set-up that any first stack takes."
    )
    chart = _score_chart(answer, key, shown[:SHORTLIST_LENGTH])
    return Section(
        "Scores",
        [chart, Table(header, rows, [0, 1, 0, 0, 0, 0, 0, 0]), Text(note, "note")],
        is_essential=True,
    )


def _score_chart(answer: Recommendation, key: str, shown: list[Option]) -> StackChart:
    def points(option: Option, criterion: str, share: float) -> Figure:
        score = option.score_figures[criterion]
        return estimated(score.known * share, "points", "its score x its weight", score.sources)

    parts = {
        CRITERION_LABELS[criterion]: [points(option, criterion, share) for option in shown]
        for criterion, share in answer.scenario.weights.shares.items()
    }
    caption = "Each part is an estimated score times its weight."
    labels = [placed_name(each) for each in shown]
    return StackChart(f"scores {key}", labels, parts, "Weighted score, out of 100", caption)
