"""The measurements: filtered, plotted and compared."""

from collections.abc import Callable
from datetime import date, timedelta
from typing import Any

import streamlit as st

from advisor.catalog.frameworks import framework_name
from advisor.catalog.hardware import hardware_name
from advisor.domain.figure import Provenance
from advisor.domain.figure_text import PROVENANCE_LABELS, capitalised
from advisor.domain.likeness import SPEED, RunFilter
from advisor.domain.measurement import INDEPENDENT, METRIC_LABELS
from advisor.report.head_to_head import head_to_head_sections
from advisor.services import evidence
from advisor.ui.accuracy_view import show_accuracy
from advisor.ui.blocks import show_legend, show_open_tab, show_section, show_text
from advisor.ui.coverage_map import show_coverage
from advisor.ui.import_form import import_form
from advisor.ui.run_list import show_runs

AGES_DAYS = {"Any, or undated": None, "Up to 6 months": 183, "Up to 1 year": 366, "Up to 2 years": 731}
RATIOS = {SPEED: "Overall speed"} | {
    metric: capitalised(METRIC_LABELS[metric])
    for metric in ("output_tokens_per_s", "ttft_ms", "tpot_ms", "e2e_ms")
}


def _filter(facets: dict[str, list[str]]) -> RunFilter:
    def some_of(name: str, options: list[str], names: Callable[[Any], str] = str) -> list[str]:
        return st.multiselect(
            name.capitalize(),
            options,
            format_func=names,
            placeholder="all",
            key=f"runs {name}",
            persist_state="session",
        )

    with st.sidebar:
        allowed = {
            "framework": some_of("framework", facets["framework"], framework_name),
            "hardware": some_of("hardware", facets["hardware"], hardware_name),
            "model": some_of("model", facets["model"]),
            "provenance": some_of(
                "provenance", [*INDEPENDENT, Provenance.VENDOR_CLAIM], PROVENANCE_LABELS.__getitem__
            ),
            "source": some_of("source", facets["source"]),
        }
        days = AGES_DAYS[st.selectbox("Age", list(AGES_DAYS), key="runs age", persist_state="session")]
        with_flagged = st.checkbox("Include flagged runs", key="runs flagged", persist_state="session")
    since = (date.today() - timedelta(days)).isoformat() if days else None
    return RunFilter(since=since, sound_only=not with_flagged).narrowed(**allowed)


def _head_to_head(chosen: RunFilter, names: list[str]) -> None:
    columns = st.columns(3)
    first, second = (
        column.selectbox(label, names, names.index(usual), framework_name, key=label, persist_state="session")
        for column, label, usual in zip(
            columns, ("This framework", "Against"), ("tensorrt-llm", "vllm"), strict=False
        )
    )
    metric = columns[2].selectbox("Ratio of", list(RATIOS), format_func=RATIOS.__getitem__)
    for section in head_to_head_sections(evidence.head_to_head(chosen, first, second, metric)):
        show_text(section.title, "lead")
        show_section(section)


def page() -> None:
    st.title("Evidence", anchor=False)
    facets = evidence.facets()
    chosen = _filter(facets)
    views = {
        "Runs": lambda: show_runs(chosen),
        "Head to head": lambda: _head_to_head(chosen, facets["framework"]),
        "Coverage": lambda: show_coverage(evidence.coverage(chosen)),
        "Accuracy": show_accuracy,
        "Import and export": import_form,
    }
    show_open_tab(views, "evidence tab")
    show_legend()


if __name__ == "__main__":
    page()
