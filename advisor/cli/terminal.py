"""Draws sections and their blocks in the terminal."""

import sys
import textwrap
from collections.abc import Iterable
from io import TextIOWrapper

from rich import box
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text as RichText

from advisor.domain.figure_text import PROVENANCE_LABELS, interval_text, value_text
from advisor.report.document import Block, Bullets, Cell, KeyFigures, Section, Table, Text
from advisor.report.style import PROVENANCE_COLOURS

TEXT_STYLES = {"lead": "bold", "subheading": "bold", "note": "dim"}
PIPED_WIDTH = 120


def open_console() -> Console:
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a user's title may not fit the terminal's encoding
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = PIPED_WIDTH
    return console


def print_sections(sections: Iterable[Section]) -> None:
    console = open_console()
    for section in sections:
        print_section(console, section, "")


def print_section(console: Console, section: Section, prefix: str) -> None:
    console.print()
    console.rule(RichText(prefix + section.title, style="bold"), align="left", style="dim")
    for block in section.blocks:
        print_block(console, block)


def print_block(console: Console, block: Block) -> None:
    match block:
        case Text(style="code"):
            console.print(textwrap.indent(block.text, "  "), soft_wrap=True)
        case Text():
            label = RichText(f"{block.label}: " if block.label else "", style="bold")
            console.print(RichText.assemble(label, block.text), style=TEXT_STYLES.get(block.style))
        case Bullets():
            for item in block.items:
                console.print(f"- {item}")
        case KeyFigures():
            print_block(console, block.as_table())
        case Table():
            table = RichTable(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
            for name in block.header:
                table.add_column(RichText(name), overflow="fold")
            for row in block.rows:
                table.add_row(*map(_cell, row))
            console.print(table)
        case _:
            pass  # a chart: the tables have its figures


def _cell(cell: Cell) -> RichText:
    if isinstance(cell, str):
        return RichText(cell)
    text = RichText(value_text(cell))
    if cell.value is not None:
        text.append(f" [{PROVENANCE_LABELS[cell.provenance]}]", style=PROVENANCE_COLOURS[cell.provenance])
    if interval := interval_text(cell):
        text.append(f"\n{interval}", style="dim")
    return text
