"""Measurements as the JSON that `import` and `probe` print."""

import json
from functools import lru_cache
from typing import Any

import typer
from pydantic_core import to_json

from advisor.domain.figure import Figure, Provenance
from advisor.domain.imports import Fields
from advisor.domain.measurement import METRIC_UNITS, Measurement

ROWS_PRINTED_AT_ONCE = 100


def print_json(answer: dict[str, Any], rows: list[Fields]) -> None:
    """With the rows as its "measurements". In parts, since they take ten times the room of their file."""
    typer.echo(json.dumps(answer | {"measurements": []}).removesuffix("]}"), nl=False)
    for start in range(0, len(rows), ROWS_PRINTED_AT_ONCE):
        part = list(map(_row_json, rows[start : start + ROWS_PRINTED_AT_ONCE]))
        typer.echo(b"," * bool(start) + to_json(part, ensure_ascii=True)[1:-1], nl=False)
    typer.echo("]}")


def measurement_json(row: Measurement) -> dict[str, Any]:
    return _row_json(row.model_dump(mode="json", exclude_none=True))


def _row_json(row: Fields) -> dict[str, Any]:
    """Every condition, known or not, and a figure for each metric that was measured."""
    conditions, figures = _blanks(row["provenance"], row["source"])
    whole = conditions | row
    for metric in figures.keys() & row.keys():
        whole[metric] = figures[metric] | {"value": row[metric]}
    return whole


@lru_cache(maxsize=1024)
def _blanks(provenance: Provenance, source: str) -> tuple[dict[str, None], dict[str, dict[str, Any]]]:
    conditions = dict.fromkeys(name for name in Measurement.model_fields if name not in METRIC_UNITS)
    figure = Figure(value=0, unit="", provenance=provenance, sources=(source,)).model_dump(mode="json")
    return conditions, {metric: figure | {"unit": unit} for metric, unit in METRIC_UNITS.items()}
