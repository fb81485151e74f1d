"""Draws a report's blocks."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from html import escape
from typing import Any

import streamlit as st

from advisor.domain.access import Right, may_change, refusal
from advisor.domain.base import InputError
from advisor.domain.figure_text import capitalised
from advisor.report.document import Block, Bullets, KeyFigures, Section, Table, Text
from advisor.report.style import PROVENANCE_MEANINGS
from advisor.services.sharing import without_server_paths
from advisor.ui.markup import Markup, source_item, tag


def show_text(text: str, style: str) -> None:
    st.html(f'<div class="advisor-{style}">{escape(text)}</div>')


def show_error(error: Exception | str) -> None:
    st.html(f'<div class="advisor-error" role="alert">{escape(without_server_paths(str(error)))}</div>')


def why_not(right: Right) -> str:
    return f"{capitalised(refusal(right))}."


def unless_anothers(owner: str | None) -> dict[str, Any]:
    """The options of a button that removes something."""
    return {} if may_change(owner) else {"disabled": True, "help": why_not(Right.REMOVE)}


@contextmanager
def errors_shown() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        show_error(error)


def show_legend() -> None:
    entries = (f"{tag(provenance)} {escape(meaning)}" for provenance, meaning in PROVENANCE_MEANINGS.items())
    hint = "Click a figure for its formula and sources. The range under it is an 80% interval."
    st.html(f'<div style="font-size: .8rem">{" &emsp;".join(entries)}. {hint}</div>')


def show_sources(source_ids: Iterable[str]) -> None:
    st.html(f"<ul>{''.join(map(source_item, source_ids))}</ul>")


def show_section(section: Section) -> None:
    for block in section.blocks:
        show_block(block)


def show_titled(sections: Iterable[Section]) -> None:
    for section in sections:
        st.subheader(section.title, anchor=False)
        show_section(section)


def show_block(block: Block) -> None:
    match block:
        case Text(style="code"):
            st.code(block.text, language="bash", wrap_lines=True)
        case Text() | Bullets() | KeyFigures() | Table():
            markup = Markup()
            st.html(markup.with_grounds(_html(block, markup)))
        case _:
            from advisor.ui.charts import drawn  # the form need not wait for Plotly

            # Two charts can be the very same, which Streamlit refuses without a key.
            st.plotly_chart(drawn(block), config={"displayModeBar": False}, key=f"chart {block.key}")
            show_text(block.caption, "note")


def _html(block: Text | Bullets | KeyFigures | Table, markup: Markup) -> str:
    match block:
        case Text(label=""):
            return f'<div class="advisor-{block.style}">{markup.text(block.text)}</div>'
        case Text():
            label, text = escape(block.label), markup.text(block.text)
            return f'<div class="advisor-labelled"><b>{label}</b><div>{text}</div></div>'
        case Bullets():
            return f"<ul>{''.join(f'<li>{markup.text(item)}</li>' for item in block.items)}</ul>"
        case KeyFigures():
            cards = (
                f'<div><div class="advisor-small">{escape(label)}</div>{markup.with_interval(figure)}</div>'
                for label, figure in block.figures.items()
            )
            return f'<div class="advisor-keys">{"".join(cards)}</div>'
        case Table():
            header = "".join(f"<th>{escape(name)}</th>" for name in block.header)
            rows = "".join(f"<tr>{''.join(map(markup.cell, row))}</tr>" for row in block.rows)
            return f'<div class="advisor-table"><table><tr>{header}</tr>{rows}</table></div>'


def show_open_tab(views: Mapping[str, Callable[[], None]], key: str) -> None:
    """Only the open tab is worked out."""
    for tab, view in zip(st.tabs(list(views), key=key, on_change="rerun"), views.values(), strict=True):
        if tab.open:
            with tab, errors_shown():
                view()
