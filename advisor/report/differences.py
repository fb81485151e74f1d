"""Two scenarios and their answers, side by side."""

from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

from advisor.domain.recommendation import Recommendation, WorkloadResult
from advisor.report.document import Block, Cell, Section, Table, Text
from advisor.report.naming import horizon_text, option_name, percentile_text, setup_text

VERDICTS = {"recommended": "A clear first", "tie": "A tie", "none_feasible": "Nothing is feasible"}
ROWS = (
    *("Workload", "Verdict", "First", "Devices", "TTFT", "TPOT", "Most load within the SLO"),
    *("Chance to meet the SLO", "TCO", "Per million output tokens", "Runner-up"),
)
DESCRIPTIVE = {"title", "memo"}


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
    inputs = [
        dict(_flat(each.scenario.model_dump(mode="json", exclude=DESCRIPTIVE, exclude_none=True)))
        for each in answers.values()
    ]
    rows: list[list[Cell]] = [
        [key, *(each.get(key, "not set") for each in inputs)]
        for key in sorted(inputs[0] | inputs[1])
        if inputs[0].get(key) != inputs[1].get(key)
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


def _flat(value: Any, path: str = "") -> Iterator[tuple[str, str]]:
    """By the paths that error messages use."""
    if isinstance(value, dict):
        for key, each in value.items():
            yield from _flat(each, f"{path}.{key}" if path else key)
    elif isinstance(value, list) and any(isinstance(each, dict) for each in value):
        for number, each in enumerate(value, start=1):
            yield from _flat(each, f"{path}[{number}]")
    elif isinstance(value, list):
        yield from [(path, ", ".join(map(str, value)))] if value else []
    elif value is not False:
        yield path, "yes" if value is True else value if isinstance(value, str) else f"{value:,.12g}"
