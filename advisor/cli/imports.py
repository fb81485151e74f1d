"""`advisor import`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from advisor.cli.common import AsJson, Number, Text, input_errors_reported, print_columns, print_line

if TYPE_CHECKING:
    from advisor.domain.imports import FilePreview

commands = typer.Typer()

ROWS_SHOWN = 12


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
    from advisor.cli.measurements import print_json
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
    del files  # to make room for the store's work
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
        print_json({"added": added, "new": new, "imports": ids, "notes": notes}, list(rows.values()))
    elif dry_run:
        typer.echo(f"Nothing is stored. Without --dry-run, this adds {counted(new, 'measurement')}.")
    else:
        typer.echo(f"Added {counted(added, 'measurement')}.")
        for preview in previews:
            if preview.new:
                typer.echo(f"To undo {preview.name}: advisor evidence remove {preview.import_id}")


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
    print_line(preview_heading(preview))
    if shared:
        print_line(f"  {shared}")
    print_columns(columns)
    if len(preview.rows) > ROWS_SHOWN:
        typer.echo(f"  and {len(preview.rows) - ROWS_SHOWN:,} more")
    for note in _notes(preview):
        print_line(f"- {note}")
    typer.echo()
