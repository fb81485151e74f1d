"""`advisor evidence`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from advisor.cli.common import AsJson, input_errors_reported, print_columns, print_line, require_suffix

commands = typer.Typer(help="Export the measurements, and list or remove imports.", no_args_is_help=True)

Output = Annotated[Path, typer.Option("--output", "-o", help="The file to write.")]
Narrowing = Annotated[list[str] | None, typer.Option(help="As the store spells it; may be repeated.")]


@commands.command()
def export(output: Output) -> None:
    """Write every measurement as CSV."""
    require_suffix(output, ".csv")
    from advisor.catalog.files import write_whole
    from advisor.services.imports import export_csv

    with input_errors_reported():
        write_whole(output, export_csv())
    typer.echo(f"Wrote {output}")


@commands.command()
def template(output: Output) -> None:
    """Write a table to fill in, as .csv or .xlsx."""
    from advisor.catalog.files import write_whole
    from advisor.services.imports import TEMPLATES

    require_suffix(output, *TEMPLATES)
    with input_errors_reported():
        write_whole(output, TEMPLATES[output.suffix.lower()]())
    typer.echo(f"Wrote {output}")


@commands.command()
def imports(as_json: AsJson = False) -> None:
    """List the imports."""
    from advisor.services.imports import list_imports

    with input_errors_reported():
        stored = [each._asdict() for each in list_imports()]
    for each in stored:
        del each["owner"]  # a visitor's mark means nothing to a reader
    if as_json:
        typer.echo(json.dumps({"imports": stored}, indent=2))
    elif stored:
        print_columns({column: [str(each[column]) for each in stored] for column in stored[0]})
    else:
        typer.echo("Nothing is imported.")


@commands.command()
def remove(import_id: Annotated[str, typer.Argument(metavar="ID", help="As `imports` lists it.")]) -> None:
    """Remove an import and the measurements that it added."""
    from advisor.domain.figure_text import counted
    from advisor.services.imports import remove_import

    with input_errors_reported():
        removed = remove_import(import_id)
    print_line(f"Removed {counted(removed.measurements, 'measurement')} of {removed.name}.")


@commands.command()
def compare(first_id: str, second_id: str) -> None:
    """Say whether two runs are comparable, and if not, how they differ."""
    from advisor.cli.terminal import print_sections
    from advisor.report.runs import two_runs_section
    from advisor.services.evidence import run_by_id

    with input_errors_reported():
        print_sections([two_runs_section(run_by_id(first_id), run_by_id(second_id))])


@commands.command()
def head_to_head(first: str, second: str, hardware: Narrowing = None, model: Narrowing = None) -> None:
    """Give the speed of one framework over another, from matching runs only."""
    from advisor.cli.terminal import print_sections
    from advisor.report.head_to_head import head_to_head_sections
    from advisor.services import evidence

    with input_errors_reported():
        chosen = evidence.checked_filter(
            hardware=hardware or [], model=model or [], framework=[first, second]
        )
        print_sections(head_to_head_sections(evidence.head_to_head(chosen, first, second)))
