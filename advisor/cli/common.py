"""What the commands share."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, BinaryIO

import typer

if TYPE_CHECKING:
    from advisor.domain.recommendation import Recommendation

BAD_INPUT_STATUS = 2
Text = str | None
Number = int | None
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON alone.")]
ScenarioPath = Annotated[
    Path, typer.Argument(metavar="SCENARIO", help="A scenario file in TOML.", readable=False)
]
IndependentOnly = Annotated[
    bool, typer.Option("--independent-only", help="Leave out vendors' measurements, and say what changes.")
]
BatchFile = typer.Option(metavar="FILE", help="One JSON object a line; - is standard input.")


@contextmanager
def input_errors_reported() -> Iterator[None]:
    from advisor.domain.base import InputError

    try:
        yield
    except InputError as error:
        typer.echo(f"error: {error}", err=True)
        raise typer.Exit(BAD_INPUT_STATUS) from None


def print_columns(columns: dict[str, list[str]]) -> None:
    """Never wrapped or cut, which would split a number."""
    widths = [max(map(len, [name, *cells])) for name, cells in columns.items()]
    for cells in (list(columns), *zip(*columns.values(), strict=True)):
        print_line("  " + "  ".join(map(str.ljust, cells, widths)).rstrip())


def print_line(text: str) -> None:
    # A file's text must not steer the terminal.
    typer.echo("".join(character if character.isprintable() else " " for character in text))


def require_suffix(output: Path, *suffixes: str) -> None:
    if output.suffix.lower() not in suffixes:
        raise typer.BadParameter(f"{output} must end in {' or '.join(suffixes)}", param_hint="--output")


def batch_bytes(batch: BinaryIO) -> bytes:
    from advisor.catalog.files import line_count, stream_bytes
    from advisor.domain.base import faults_in
    from advisor.domain.limits import BATCH_LINES

    with faults_in(batch.name if folder_of(batch) else "standard input"):
        content = stream_bytes(batch)
        BATCH_LINES.require(line_count(content))
    return content


def folder_of(batch: BinaryIO) -> Path | None:
    """Model paths in a batch are relative to its file."""
    return None if batch is sys.stdin.buffer else Path(batch.name).parent


def answer_to(
    path: Path, independent_only: bool = False, with_curves: bool = False, every_option: bool = True
) -> "Recommendation":
    from advisor.catalog.scenarios import read_scenario
    from advisor.domain.base import faults_in

    with faults_in(path):
        scenario = read_scenario(path)
        if independent_only:
            scenario = scenario.model_copy(update={"independent_only": True})
        from advisor.services.recommend import recommend

        return recommend(scenario, path.parent, with_curves, every_option=every_option)
