"""Two scenarios and their answers, side by side."""

from itertools import zip_longest

from advisor.domain.recommendation import Recommendation, WorkloadResult
from advisor.report.document import Block, Cell, Section, Table, Text
from advisor.report.input_labels import labelled_inputs
from advisor.report.naming import horizon_text, option_name, percentile_text, setup_text

VERDICTS = {"recommended": "A clear first", "tie": "A tie", "none_feasible": "Nothing is feasible"}
ROWS = (
    *("Workload", "Verdict", "First", "Devices", "TTFT", "TPOT", "Most load within the SLO"),
    *("Chance to meet the SLO", "TCO", "Per million output tokens", "Runner-up"),
)


def differences_section(answers: dict[str, Recommendation]) -> Section:
    """Workloads are paired in their order."""
    blocks: list[Block] = []
    columns = [
        [_column(answer, number) for number in range(len(answer.workloads))] for answer in answers.values()
    ]
    for pair in zip_longest(*columns, fillvalue=[""] * len(ROWS)):
        blocks.append(
            Table(
                ["", *answers],
                [list(row) for row in zip(ROWS, *pair, strict=True) if any(row[1:])],
                [1, 2, 2],
            )
        )
    first, second = (labelled_inputs(each.scenario) for each in answers.values())
    rows: list[list[Cell]] = [
        [label, first.get(label, "not set"), second.get(label, "not set")]
        for label in first | second
        if first.get(label) != second.get(label)
    ]
    changed = (
        Table(["Input that differs", *answers], rows, [1, 2, 2])
        if rows
        else Text("Their inputs are the same.")
    )
    return Section("Comparison", [*blocks, changed])


def _column(answer: Recommendation, number: int) -> list[Cell]:
    result: WorkloadResult = answer.workloads[number]
    cells: list[Cell] = [f"{result.name}\n{result.model_name}", VERDICTS[result.verdict]]
    if result.options:
        first, workload = result.options[0], answer.scenario.workloads[number]
        cells[0] = f"{cells[0]}, at {percentile_text(workload)}, {horizon_text(answer)} costs"
        cells += [
            f"{option_name(first)}\n{setup_text(first)}",
            f"{first.devices:,}",
            first.ttft_ms,
            first.tpot_ms,
            first.max_load,
        ]
        cells += [
            first.slo_chance,
            first.tco_usd,
            first.usd_per_million_output_tokens,
            *map(option_name, result.options[1:2]),
        ]
    return cells + [""] * (len(ROWS) - len(cells))
