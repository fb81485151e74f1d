"""`advisor audit`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from advisor.cli.common import AsJson, BatchFile, answer_to, batch_bytes, folder_of, input_errors_reported

commands = typer.Typer()


@commands.command()
def audit(
    ids: Annotated[
        list[str] | None, typer.Argument(metavar="[ID]...", help="Claims to show in full; default: list all.")
    ] = None,
    batch: Annotated[typer.FileBinaryRead | None, BatchFile] = None,
    scenario: Annotated[
        Path | None,
        typer.Option(metavar="FILE", readable=False, help="Recompute cost claims on this scenario."),
    ] = None,
    vendors: Annotated[bool, typer.Option("--vendors", help="Audit the vendors' published tables.")] = False,
    as_json: AsJson = False,
) -> None:
    """Audit claims: those of a file, or your saved ones and the shipped ones."""
    if sum(map(bool, (ids, batch, vendors))) > 1:
        raise typer.BadParameter("give only one of claim ids, --batch and --vendors")
    from advisor.cli.terminal import print_sections
    from advisor.report import claims as report
    from advisor.services import claims as service

    with input_errors_reported():
        answer = answer_to(scenario) if scenario else None
        if batch:
            for line in service.audit_batch(batch_bytes(batch), folder_of(batch), answer):
                typer.echo(json.dumps(line))
            return
        if vendors:
            standings = service.vendors()
            records, sections = (
                [each.model_dump(mode="json") for each in standings],
                [report.vendors_section(standings)],
            )
        else:
            audits = service.audit_claims(service.find_claims(ids or []), answer)
            records = [each.model_dump(mode="json") for each in audits]
            sections = (
                list(map(report.audit_section, audits)) if ids else [report.summary_section("Claims", audits)]
            )
    if as_json:
        typer.echo(json.dumps(records, indent=2))
    else:
        print_sections(sections)
