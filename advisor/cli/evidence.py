"""`advisor import` and `advisor evidence`. Imports sit inside the commands, so that --help stays quick."""

import json
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from advisor.cli.common import AsJson, input_errors_reported, require_suffix

if TYPE_CHECKING:
    from advisor.domain.figure import Provenance
    from advisor.domain.imports import Fields, FilePreview
    from advisor.domain.measurement import Measurement

commands = typer.Typer()
evidence = typer.Typer(help="Export the measurements, and list or remove imports.", no_args_is_help=True)
commands.add_typer(evidence, name="evidence")

ROWS_SHOWN = 12
ROWS_PRINTED_AT_ONCE = 500
Text = str | None
Number = int | None
Output = Annotated[Path, typer.Option("--output", "-o", help="The file to write.")]


@commands.command("import")
def import_files(
    context: typer.Context,
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", readable=False)],
    provenance: Annotated[Text, typer.Option(help="third_party, vendor_claim or local_probe.")] = None,
    model: Annotated[Text, typer.Option(help="Replaces a tool's own name for the model.")] = None,
    hardware: Annotated[Text, typer.Option(help="A catalogue id, or any name.")] = None,
    framework: Annotated[Text, typer.Option(help="The engine; a load generator does not know it.")] = None,
    precision: Annotated[Text, typer.Option(help="Of the weights.")] = None,
    devices: Annotated[Number, typer.Option(help="GPUs or CPU sockets in use.")] = None,
    tp: Number = None,
    pp: Number = None,
    dp: Number = None,
    ep: Number = None,
    threads: Number = None,
    framework_version: Text = None,
    kv_precision: Text = None,
    speculative: bool | None = None,
    mode: Annotated[Text, typer.Option(help="The load, such as closed_loop or fixed_batch.")] = None,
    concurrency: Annotated[Number, typer.Option(help="Requests in flight, or the batch size.")] = None,
    input_tokens: Number = None,
    output_tokens: Number = None,
    dataset: Annotated[Text, typer.Option(help="Its name, if the prompts were real.")] = None,
    date: Annotated[Text, typer.Option(help="Of the run: YYYY-MM-DD, YYYY-MM or YYYY.")] = None,
    source: Annotated[Text, typer.Option(help="A name for these runs. Default: imported.")] = None,
    publisher: Text = None,
    url: Text = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the preview, and store nothing.")] = False,
    as_json: AsJson = False,
) -> None:
    """Import benchmark results or a table. The options give the conditions that a file lacks."""
    with input_errors_reported():
        _import(files, context.params, dry_run, as_json)


def _import(paths: list[Path], options: dict[str, Any], dry_run: bool, as_json: bool) -> None:
    from advisor.catalog.files import file_bytes
    from advisor.catalog.validation import validated
    from advisor.domain.base import faults_in
    from advisor.domain.figure_text import counted
    from advisor.domain.imports import Conditions, ImportFile
    from advisor.services.imports import preview_imports, require_conditions, store_imports

    given = validated(Conditions, {name: options[name] for name in Conditions.model_fields})
    files = []
    for path in paths:
        with faults_in(path):
            files.append(ImportFile(str(path), file_bytes(path)))
    previews = preview_imports(files, given)
    if not as_json:
        for preview in previews:
            _print_preview(preview)
    require_conditions(previews)
    new = sum(len(preview.new) for preview in previews)
    added = 0 if dry_run else store_imports(previews)
    if as_json:
        notes = [f"{preview.name}: {note}" for preview in previews for note in _notes(preview)]
        ids = [preview.import_id for preview in previews if preview.new and not dry_run]
        rows = {row["id"]: row for preview in previews for row in preview.checked}
        _print_json({"added": added, "new": new, "imports": ids, "notes": notes}, list(rows.values()))
    elif dry_run:
        typer.echo(f"Nothing is stored. Without --dry-run, this adds {counted(new, 'measurement')}.")
    else:
        typer.echo(f"Added {counted(added, 'measurement')}.")
        for preview in previews:
            if preview.new:
                typer.echo(f"To undo {preview.name}: advisor evidence remove {preview.import_id}")


def _print_json(answer: dict[str, Any], rows: list["Fields"]) -> None:
    """With the rows as its "measurements". In parts, since they take ten times the room of their file."""
    from pydantic_core import to_json

    typer.echo(json.dumps(answer | {"measurements": []}).removesuffix("]}"), nl=False)
    for start in range(0, len(rows), ROWS_PRINTED_AT_ONCE):
        part = list(map(_row_json, rows[start : start + ROWS_PRINTED_AT_ONCE]))
        typer.echo(b"," * bool(start) + to_json(part, ensure_ascii=True)[1:-1], nl=False)
    typer.echo("]}")


def measurement_json(row: "Measurement") -> dict[str, Any]:
    return _row_json(row.model_dump(mode="json", exclude_none=True))


def _row_json(row: "Fields") -> dict[str, Any]:
    """Every condition, known or not, and a figure for each metric that was measured."""
    conditions, figures = _blanks(row["provenance"], row["source"])
    whole = conditions | row
    for metric in figures.keys() & row.keys():
        whole[metric] = figures[metric] | {"value": row[metric]}
    return whole


@lru_cache(maxsize=1024)
def _blanks(provenance: "Provenance", source: str) -> tuple[dict[str, None], dict[str, dict[str, Any]]]:
    from advisor.domain.figure import Figure
    from advisor.domain.measurement import METRIC_UNITS, Measurement

    conditions = dict.fromkeys(name for name in Measurement.model_fields if name not in METRIC_UNITS)
    figure = Figure(value=0, unit="", provenance=provenance, sources=(source,)).model_dump(mode="json")
    return conditions, {metric: figure | {"unit": unit} for metric, unit in METRIC_UNITS.items()}


def _notes(preview: "FilePreview") -> list[str]:
    from advisor.domain.imports import option_name

    options = ", ".join(map(option_name, preview.unknown))
    return (
        [
            *preview.notes,
            "some conditions are unknown, which may keep these runs out of comparisons, audits "
            f"and estimates; give them with {options}",
        ]
        if options
        else preview.notes
    )


def _print_preview(preview: "FilePreview") -> None:
    from advisor.report.imports import preview_cells, preview_heading

    shared, columns = preview_cells(preview, ROWS_SHOWN)
    _print_line(preview_heading(preview))
    if shared:
        _print_line(f"  {shared}")
    _print_columns(columns)
    if len(preview.rows) > ROWS_SHOWN:
        typer.echo(f"  and {len(preview.rows) - ROWS_SHOWN:,} more")
    for note in _notes(preview):
        _print_line(f"- {note}")
    typer.echo()


def _print_columns(columns: dict[str, list[str]]) -> None:
    """Never wrapped or cut, which would split a number."""
    widths = [max(map(len, [name, *cells])) for name, cells in columns.items()]
    for cells in (list(columns), *zip(*columns.values(), strict=True)):
        _print_line("  " + "  ".join(map(str.ljust, cells, widths)).rstrip())


def _print_line(text: str) -> None:
    # A file's text must not steer the terminal.
    typer.echo("".join(character if character.isprintable() else " " for character in text))


@evidence.command()
def export(output: Output) -> None:
    """Write every measurement as CSV."""
    require_suffix(output, ".csv")
    from advisor.catalog.files import write_whole
    from advisor.services.imports import export_csv

    with input_errors_reported():
        write_whole(output, export_csv())
    typer.echo(f"Wrote {output}")


@evidence.command()
def template(output: Output) -> None:
    """Write a table to fill in, as .csv or .xlsx."""
    from advisor.catalog.files import write_whole
    from advisor.services.imports import TEMPLATES

    require_suffix(output, *TEMPLATES)
    with input_errors_reported():
        write_whole(output, TEMPLATES[output.suffix.lower()]())
    typer.echo(f"Wrote {output}")


@evidence.command()
def imports(as_json: AsJson = False) -> None:
    """List the imports."""
    from advisor.services.imports import list_imports

    with input_errors_reported():
        stored = [each._asdict() for each in list_imports()]
    for each in stored:
        del each["owner"]  # it would let a reader pass for that visitor
    if as_json:
        typer.echo(json.dumps({"imports": stored}, indent=2))
    elif stored:
        _print_columns({column: [str(each[column]) for each in stored] for column in stored[0]})
    else:
        typer.echo("Nothing is imported.")


@evidence.command()
def remove(import_id: Annotated[str, typer.Argument(metavar="ID", help="As `imports` lists it.")]) -> None:
    """Remove an import and the measurements that it added."""
    from advisor.domain.figure_text import counted
    from advisor.services.imports import remove_import

    with input_errors_reported():
        removed = remove_import(import_id)
    _print_line(f"Removed {counted(removed.measurements, 'measurement')} of {removed.name}.")
