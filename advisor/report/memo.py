"""The memo as a PDF. Everything reaches the template as JSON, so markup in a user's text stays text."""

import json
import re
from dataclasses import asdict
from datetime import date
from pathlib import Path
from typing import Any

import typst

from advisor.domain.claim import Audit
from advisor.domain.figure import Figure
from advisor.domain.figure_text import PROVENANCE_LABELS, interval_text
from advisor.domain.recommendation import Recommendation
from advisor.report.citations import Citations, Mark, caption_of, spans_of
from advisor.report.document import Block, Bullets, Cell, KeyFigures, Section, Table, Text
from advisor.report.memo_fonts import FOLDERS, script_of
from advisor.report.memo_outline import Chapter, Memo, memo_of
from advisor.report.print_chart import shapes_of
from advisor.report.style import LIMIT_COLOUR, PROVENANCE_COLOURS, PROVENANCE_MEANINGS, SERIES_COLOURS

TEMPLATE_PATH = Path(__file__).with_name("memo.typ")
# Latin, Greek or Cyrillic with no place to break, and too long for a narrow column.
LONG_WORD = re.compile(r"([!-,.0-~\u00a1-\u02af\u0370-\u052f]{22,})")
ROWS_KEPT_WHOLE, GROUPED_ROWS_KEPT_WHOLE = 8, 12
CHARACTERS_KEPT_WHOLE = 1000
Json = dict[str, Any]
Line = list[str | Json]


def memo_pdf(answer: Recommendation, audits: list[Audit], today: date) -> bytes:
    memo = memo_of(answer, audits, today)
    # A trace is UTF-8, as it was read, so it comes out of the PDF byte for byte.
    traces = {f"trace {name}": content.decode() for name, content in memo.traces.items()}
    pdf: bytes = typst.compile(
        str(TEMPLATE_PATH),
        font_paths=list(map(str, FOLDERS)),
        ignore_system_fonts=True,
        pdf_tags=False,  # a tag for every cell and mark would triple the file
        sys_inputs={"memo": json.dumps(_Content(memo).whole(), ensure_ascii=False), **traces},
    )
    return pdf


def _words(text: str) -> Line:
    pieces = enumerate(LONG_WORD.split(text))
    return [{"long": piece} if index % 2 else piece for index, piece in pieces if piece]


def _typed(text: str) -> Json:
    """The user's own words, in which not even a tag is looked for."""
    return {"words": _words(text), **script_of(text)}


def _stays_on_one_page(table: Table) -> bool:
    if sum(len(cell) for row in table.rows for cell in row if isinstance(cell, str)) > CHARACTERS_KEPT_WHOLE:
        return False  # it may be taller than a page
    has_rows_that_read_on = any(row[0] == "" for row in table.rows)
    return len(table.rows) <= (GROUPED_ROWS_KEPT_WHOLE if has_rows_that_read_on else ROWS_KEPT_WHOLE)


class _Content:
    def __init__(self, memo: Memo) -> None:
        self.memo, self.citations = memo, Citations(memo.sections)

    def whole(self) -> Json:
        memo = self.memo
        return {
            "plain_title": memo.title,
            "title": _typed(memo.title),
            "byline": list(map(_typed, memo.byline)),
            "notes": [_typed(line) for line in memo.notes.splitlines() if line.strip()],
            "versions": memo.versions,
            "scenario": memo.scenario_toml,
            "traces": list(memo.traces),
            "tags": {
                key: {"label": label, "colour": PROVENANCE_COLOURS[key], "meaning": PROVENANCE_MEANINGS[key]}
                for key, label in PROVENANCE_LABELS.items()
            },
            "colours": {"limit": LIMIT_COLOUR, "series": SERIES_COLOURS},
            "cover": list(map(self._section, memo.cover)),
            "chapters": list(map(self._chapter, memo.chapters)),
            "appendices": list(map(self._chapter, memo.appendices)),
            "sources": [
                {"number": number, "title": _words(each.title), "url": each.url, "standing": each.standing}
                for number, each in self.citations.sources.items()
            ],
            "workings": [asdict(each) | {"how": _words(each.how)} for each in self.citations.entries()],
        }

    def _chapter(self, chapter: Chapter) -> Json:
        return {"title": _words(chapter.title), "sections": list(map(self._section, chapter.sections))}

    def _section(self, section: Section) -> Json:
        return {"title": _words(section.title), "blocks": list(map(self._block, section.blocks))}

    def _block(self, block: Block) -> Json:
        match block:
            case Text(style="code"):
                lines = [list(map(_words, line.split(" "))) for line in block.text.split("\n")]
                return {"kind": "code", "lines": lines}
            case Text():
                return {"kind": block.style, "lines": self._lines(block.text), "label": block.label}
            case Bullets():
                return {"kind": "bullets", "items": list(map(self._lines, block.items))}
            case KeyFigures():
                cells = list(map(self._lines, block.figures.values()))
                return {"kind": "key_figures", "labels": list(block.figures), "cells": cells}
            case Table():
                header = list(map(self._lines, block.header))
                rows = [list(map(self._lines, row)) for row in block.rows]
                layout = {"widths": block.widths, "is_whole": _stays_on_one_page(block)}
                return {"kind": "table", "header": header, "rows": rows, **layout}
            case _:
                return shapes_of(block) | {"caption": self._lines(caption_of(block))}

    def _lines(self, cell: Cell) -> list[Line]:
        lines: list[Line] = [[]]
        for span in spans_of(cell):
            if isinstance(span, Mark):
                if not span.value and lines[-1] and isinstance(last := lines[-1][-1], str):
                    lines[-1][-1] = last.rstrip(" ")  # a mark brings its own space, which does not break
                number = self.citations.number(span)
                lines[-1].append({"value": span.value, "tag": span.provenance, "number": number})
            else:
                first, *others = map(_words, span.split("\n"))
                lines[-1] += first
                lines += others
        if isinstance(cell, Figure) and (interval := interval_text(cell)):
            lines.append([interval])
        return lines
