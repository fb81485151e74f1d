"""The `advisor` command. Imports sit inside the commands, so that each loads only what it needs."""

import atexit
import gc
import json
import os
from pathlib import Path
from typing import Annotated

import typer

from advisor.cli import accuracy, claims, evidence, imports, probe, serve
from advisor.cli.common import (
    AsJson,
    BatchFile,
    IndependentOnly,
    ScenarioPath,
    answer_to,
    batch_bytes,
    folder_of,
    input_errors_reported,
    require_suffix,
)

# No matrix here is large, and idle BLAS threads spin.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# Most objects come from imports and stay, so they are searched for cycles less often.
gc.set_threshold(50_000)
atexit.register(gc.freeze)  # nor need they be searched on the way out

app = typer.Typer(
    help="Ranks LLM inference frameworks for your hardware, model, load and SLO.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.add_typer(serve.commands)
app.add_typer(imports.commands)
app.add_typer(evidence.commands, name="evidence")
app.add_typer(claims.commands)
app.add_typer(accuracy.commands)
app.add_typer(probe.commands)


@app.command()
def recommend(
    scenario: ScenarioPath,
    as_json: AsJson = False,
    everything: Annotated[bool, typer.Option("--all", help="Show every option and every section.")] = False,
    independent_only: IndependentOnly = False,
) -> None:
    """Rank the options for a scenario."""
    with input_errors_reported():
        answer = answer_to(scenario, independent_only, every_option=as_json or everything)
    if as_json:
        typer.echo(answer.model_dump_json(indent=2, ensure_ascii=True))
    else:
        from advisor.cli.recommendation import print_recommendation

        print_recommendation(answer, everything)


@app.command()
def memo(
    scenario: ScenarioPath,
    output: Annotated[Path, typer.Option("--output", "-o", help="The file to write: .pdf or .md.")],
    independent_only: IndependentOnly = False,
) -> None:
    """Write the decision memo, as a PDF or as Markdown."""
    require_suffix(output, ".pdf", ".md")
    with input_errors_reported():
        answer = answer_to(scenario, independent_only, with_curves=True, every_option=False)
        from advisor.services.memo import write_memo

        if warning := write_memo(answer, output):
            typer.echo(f"warning: {warning}", err=True)
    typer.echo(f"Wrote {output}")


@app.command()
def model(
    name: Annotated[str, typer.Argument(help="A catalogue id, a config.json or GGUF file, or hf:ORG/NAME.")],
    as_json: AsJson = False,
) -> None:
    """Count a model's parameters and KV cache."""
    from advisor.catalog.models.lookup import find_model
    from advisor.domain.figure_text import tagged_text
    from advisor.services.models import model_facts

    with input_errors_reported():
        found = find_model(name)
    facts = model_facts(found)
    described = {"name": found.name, "architecture": found.architecture, "precision": found.precision}
    if as_json:
        figures = {key: figure.model_dump(mode="json") for key, figure in facts.items()}
        typer.echo(json.dumps(described | figures, indent=2))
    else:
        for key, text in (described | {key: tagged_text(figure) for key, figure in facts.items()}).items():
            typer.echo(f"{key}: {text}")


@app.command()
def estimate(
    batch: Annotated[typer.FileBinaryRead, BatchFile],
    explain: Annotated[bool, typer.Option("--explain", help="Add the nearest measurements.")] = False,
) -> None:
    """Estimate one replica's TTFT, TPOT and throughput, for each query of a file."""
    from advisor.services.estimate import estimate_batch

    with input_errors_reported():
        for answer in estimate_batch(batch_bytes(batch), folder_of(batch), explain):
            typer.echo(json.dumps(answer))
