"""The memo as Markdown, for a decision record in a repository."""

import re
from collections.abc import Iterator, Sequence
from datetime import date
from string import ascii_uppercase

from advisor.domain.claim import Audit
from advisor.domain.figure import Figure
from advisor.domain.figure_text import PROVENANCE_LABELS, interval_text
from advisor.domain.recommendation import Recommendation
from advisor.report.citations import Citations, Entry, Mark, curve_table, spans_of
from advisor.report.document import Block, Bullets, Cell, CurveChart, KeyFigures, Section, Table, Text
from advisor.report.memo_outline import Memo, memo_of
from advisor.report.style import PROVENANCE_MEANINGS

# What CommonMark acts on, and GitHub too: tables, strikes, maths, mentions, emoji and bare links.
ACTIVE = re.compile(r"[\\`*\[\]<>&|~$#@]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.|!$", re.IGNORECASE)
LIST_START = re.compile(r"^(\d*)([-+=.)])(?=\s|$|[-=])")
CURVE_NOTE = "Each fleet has its spares out of service. A measured run's load is scaled to the fleet."


def memo_markdown(answer: Recommendation, audits: list[Audit], today: date) -> str:
    return "\n\n".join(_Writer(memo_of(answer, audits, today)).paragraphs()) + "\n"


def escaped(text: str) -> str:
    """On one line, so that nothing in it can start a block."""
    return re.sub(r"\r\n?|\n", "<br>", ACTIVE.sub(r"\\\g<0>", text))


def _paragraph(line: str) -> str:
    return LIST_START.sub(r"\1\\\2", line.strip())


def _fenced(code: str, language: str = "") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    return f"{fence}{language}\n{code.rstrip()}\n{fence}"


class _Writer:
    def __init__(self, memo: Memo) -> None:
        self.memo, self.citations = memo, Citations(memo.sections)

    def paragraphs(self) -> Iterator[str]:
        memo = self.memo
        yield f"# {escaped(memo.title)}"
        yield _paragraph(" \N{MIDDLE DOT} ".join(map(escaped, [*memo.byline, memo.versions])))
        yield "## Decision"
        yield from self._sections(memo.cover)
        if memo.notes:
            yield f"**Notes.** {escaped(memo.notes)}"
        tags = "; ".join(f"*{label}*, {PROVENANCE_MEANINGS[key]}" for key, label in PROVENANCE_LABELS.items())
        yield f"Each figure has a tag and the number of its source: {tags}. A range is an 80% interval."
        for number, chapter in enumerate(memo.chapters, start=1):
            yield f"## {number}. {escaped(chapter.title)}"
            yield from self._sections(chapter.sections)
        letters = iter(ascii_uppercase)
        for chapter in memo.appendices:
            yield f"## Appendix {next(letters)}. {escaped(chapter.title)}"
            yield from self._sections(chapter.sections)
        yield f"## Appendix {next(letters)}. Sources"
        yield from self._sources()
        yield f"## Appendix {next(letters)}. The scenario"
        traces = "".join(f" It needs {escaped(name)} in the same folder." for name in memo.traces)
        yield f"Save this as a TOML file, and `advisor memo` makes this memo again.{traces}"
        yield _fenced(memo.scenario_toml, "toml")

    def _sections(self, sections: list[Section]) -> Iterator[str]:
        for section in sections:
            if section.title:
                yield f"### {escaped(section.title)}"
            for block in section.blocks:
                yield from self._block(block)

    def _block(self, block: Block) -> Iterator[str]:
        match block:
            case Text(style="code"):
                yield _fenced(block.text)
            case Text(style="subheading"):
                yield f"#### {self._cell(block.text)}"
            case Text(style="lead"):
                yield f"> {_paragraph(self._cell(block.text))}"
            case Text():
                label = f"**{escaped(block.label)}.** " if block.label else ""
                yield label + _paragraph(self._cell(block.text))
            case Bullets():
                yield "\n".join(f"- {_paragraph(self._cell(item))}" for item in block.items)
            case KeyFigures():
                yield from self._block(block.as_table())
            case Table():
                rule = "|" + "---|" * len(block.header)
                yield "\n".join([self._row(block.header), rule, *map(self._row, block.rows)])
            case CurveChart():
                yield from self._block(curve_table(block))
                yield CURVE_NOTE
            case _:
                pass  # the other charts' figures are in the memo's tables

    def _row(self, cells: Sequence[Cell]) -> str:
        return f"| {' | '.join(map(self._cell, cells))} |"

    def _cell(self, cell: Cell) -> str:
        text = ""
        for span in spans_of(cell):
            if isinstance(span, Mark):
                tag = f"{PROVENANCE_LABELS[span.provenance]} " if span.provenance else ""
                mark = f"({tag}[{self.citations.number(span)}])"
                text = f"{text}{escaped(span.value)} {mark}" if span.value else f"{text.rstrip()} {mark}"
            else:
                text += escaped(span)
        interval = interval_text(cell) if isinstance(cell, Figure) else None
        return f"{text}<br>{escaped(interval)}" if interval else text

    def _sources(self) -> Iterator[str]:
        lines = {}
        for number, source in self.citations.sources.items():
            title = f"[{escaped(source.title)}](<{source.url}>)" if source.url else escaped(source.title)
            lines[number] = f"{title} ({escaped(source.standing)})"
        lines |= {entry.number: _workings(entry) for entry in self.citations.entries()}
        yield "\n".join(f'{number}. <a id="source-{number}"></a>{line}' for number, line in lines.items())
        yield "\n".join(f"[{number}]: #source-{number}" for number in lines)


def _workings(entry: Entry) -> str:
    how = f"As [{entry.same_as}]" if entry.same_as else escaped(entry.how)
    runs = ", ".join(f"[{first}]" + f" to [{last}]" * (last > first) for first, last in entry.runs)
    return f"{how}. Sources: {runs}." if runs else f"{how}."
