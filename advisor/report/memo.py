"""The PDF memo. Everything reaches the template as JSON, so markup in a user's text stays text."""

import json
from collections.abc import Iterable
from datetime import date
from importlib.util import find_spec
from itertools import groupby
from pathlib import Path
from typing import Any

import typst

from advisor.catalog.scenarios import scenario_toml
from advisor.catalog.sources import source_of
from advisor.domain.claim import Audit
from advisor.domain.figure import Figure, sources_of
from advisor.domain.figure_text import PROVENANCE_LABELS, interval_text, value_text
from advisor.domain.recommendation import Recommendation
from advisor.domain.scenario import Scenario
from advisor.report.claims import memo_sections
from advisor.report.document import (
    Block,
    Bullets,
    Cell,
    CurveChart,
    IntervalChart,
    KeyFigures,
    Section,
    StackChart,
    Table,
    Text,
)
from advisor.report.outline import closing_sections, joint_sections, workload_reports
from advisor.report.print_chart import AXIS_PT, ROW_PT, panel_svg
from advisor.report.style import PROVENANCE_COLOURS, PROVENANCE_MEANINGS

TEMPLATE_PATH = Path(__file__).with_name("memo.typ")


def memo_pdf(answer: Recommendation, audits: list[Audit], today: date) -> bytes:
    fonts = find_spec("noto_cjk_sans_otc")
    # A trace is UTF-8, as it was read, so it comes out of the PDF byte for byte.
    traces = {
        f"trace {each.trace.name}": each.trace.content.decode() for each in answer.workloads if each.trace
    }
    pdf: bytes = typst.compile(
        str(TEMPLATE_PATH),
        font_paths=list(fonts.submodule_search_locations or ()) if fonts else [],
        ignore_system_fonts=True,
        sys_inputs={"memo": json.dumps(_Memo(answer).content(audits, today), ensure_ascii=False), **traces},
    )
    return pdf


def _beside_its_traces(answer: Recommendation) -> Scenario:
    workloads = (
        workload.model_copy(update={"trace": result.trace.name}) if result.trace else workload
        for workload, result in zip(answer.scenario.workloads, answer.workloads, strict=True)
    )
    return answer.scenario.model_copy(update={"workloads": tuple(workloads)})


class _Memo:
    """Numbers the sources in the order in which they are first cited."""

    def __init__(self, answer: Recommendation) -> None:
        self.answer = answer
        self.numbers: dict[str, int] = {}

    def content(self, audits: list[Audit], today: date) -> dict[str, Any]:
        answer, reports = self.answer, workload_reports(self.answer)
        decisions = [{"name": report.name, "blocks": self._blocks(report.decision)} for report in reports]
        joint = self._sections(joint_sections(answer))
        workloads = [
            {"name": each.name, "sections": self._sections([*each.ranking, *each.costs, *each.outlook])}
            for each in reports
        ]
        limits, *others = closing_sections(answer)
        closing = self._sections([limits])
        appendices = [
            {"name": each.name, "sections": self._sections([*each.cost_details, *each.details])}
            for each in reports
        ]
        return {
            "title": answer.scenario.title,
            "date": today.isoformat(),
            "versions": f"Inference advisor {answer.product_version}, data {answer.data_version}",
            "scenario": scenario_toml(_beside_its_traces(answer)),
            "traces": list(dict.fromkeys(each.trace.name for each in answer.workloads if each.trace)),
            "tags": {
                provenance: {
                    "label": label,
                    "colour": PROVENANCE_COLOURS[provenance],
                    "meaning": PROVENANCE_MEANINGS[provenance],
                }
                for provenance, label in PROVENANCE_LABELS.items()
            },
            "decisions": decisions,
            "workloads": workloads,
            "joint": joint,
            "closing": closing,
            "appendices": appendices,
            "appendix_closing": self._sections([*memo_sections(audits), *others]),
            "sources": [
                {"title": each.title, "url": each.url, "standing": each.standing}
                for each in map(source_of, self.numbers)
            ],
        }

    def _sections(self, sections: list[Section]) -> list[dict[str, Any]]:
        return [{"title": section.title, "blocks": self._blocks(section)} for section in sections]

    def _blocks(self, section: Section) -> list[dict[str, Any]]:
        return [self._block(block) for block in section.blocks]

    def _block(self, block: Block) -> dict[str, Any]:
        match block:
            case Text():
                return {"kind": block.style, "text": block.text, "label": block.label}
            case Bullets():
                return {"kind": "bullets", "items": block.items}
            case KeyFigures():
                figures = [
                    {"label": label, **self._figure(figure)} for label, figure in block.figures.items()
                ]
                return {
                    "kind": "key_figures",
                    "figures": figures,
                    "cites": self._cite(sources_of(*block.figures.values())),
                }
            case Table():
                rows = [[self._cell(cell) for cell in row] for row in block.rows]
                cites = self._cite(block.cited)
                return {
                    "kind": "table",
                    "header": block.header,
                    "rows": rows,
                    "widths": block.widths,
                    "cites": cites,
                }
            case CurveChart() | StackChart():
                return {"kind": "note", "text": "", "label": ""}
            case IntervalChart():
                panels = [{"title": panel.title, "svg": panel_svg(panel)} for panel in block.panels]
                sizes = {"row_pt": ROW_PT, "axis_pt": AXIS_PT}
                return {
                    "kind": "chart",
                    "labels": block.labels,
                    "panels": panels,
                    "caption": block.caption,
                    **sizes,
                }

    def _cell(self, cell: Cell) -> str | dict[str, Any]:
        return cell if isinstance(cell, str) else self._figure(cell)

    def _figure(self, figure: Figure) -> dict[str, Any]:
        return {
            "value": value_text(figure),
            "interval": interval_text(figure),
            "provenance": figure.provenance if figure.value is not None else None,
            # An estimate's many sources are listed under its table.
            "cite": self._cite(figure.sources) if len(figure.sources) == 1 else "",
        }

    def _cite(self, source_ids: Iterable[str]) -> str:
        numbers = sorted({self.numbers.setdefault(key, len(self.numbers) + 1) for key in source_ids})
        runs = [
            [number for _, number in run]
            for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])
        ]
        return ", ".join(str(run[0]) if len(run) == 1 else f"{run[0]}\N{EN DASH}{run[-1]}" for run in runs)
