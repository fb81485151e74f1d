"""Draws a report's blocks. Text goes out as escaped HTML, since Markdown would act on a user's words."""

from collections.abc import Callable, Iterable, Mapping
from html import escape

import streamlit as st

from advisor.catalog.sources import source_of
from advisor.domain.base import InputError
from advisor.domain.figure import Figure, Provenance
from advisor.domain.figure_text import PROVENANCE_LABELS, interval_text, value_text
from advisor.report.document import Block, Bullets, Cell, IntervalChart, KeyFigures, Section, Table, Text
from advisor.report.style import PROVENANCE_COLOURS, PROVENANCE_MEANINGS
from advisor.ui.charts import interval_chart

STYLE = """<style>
.advisor-lead { font-size: 1.35rem; line-height: 1.4; font-weight: 600; }
.advisor-subheading { font-weight: 600; margin-top: .5rem; }
.advisor-note, .advisor-small { font-size: .8rem; opacity: .72; }
.advisor-labelled { display: grid; grid-template-columns: 6rem 1fr; }
.advisor-tag { color: white; font-size: .65rem; font-weight: 400; padding: .05rem .3rem;
  border-radius: .25rem; white-space: nowrap; vertical-align: middle; }
.advisor-figure { white-space: nowrap; cursor: help; }
.advisor-keys { display: flex; flex-wrap: wrap; gap: 1rem 2.5rem; padding: 1rem; border-radius: .5rem;
  background: #8080801a; }
.advisor-keys .advisor-value { font-size: 1.4rem; font-weight: 600; }
.advisor-table { overflow-x: auto; }
.advisor-table table { border-collapse: collapse; width: 100%; font-size: .9rem; }
.advisor-table th, .advisor-table td { text-align: left; vertical-align: top; padding: .4rem .6rem;
  border-bottom: 1px solid #80808040; }
.advisor-table th { font-size: .8rem; vertical-align: bottom; }
.advisor-error { white-space: pre-wrap; padding: .8rem 1rem; border-radius: .5rem; background: #ff2b2b1f;
  overflow-wrap: anywhere; }
</style>"""


def show_text(text: str, style: str) -> None:
    st.html(f'<div class="advisor-{style}">{escape(text)}</div>')


def show_error(error: Exception) -> None:
    st.html(f'<div class="advisor-error" role="alert">{escape(str(error))}</div>')


def show_legend() -> None:
    entries = (f"{_tag(provenance)} {escape(meaning)}" for provenance, meaning in PROVENANCE_MEANINGS.items())
    hint = "Point at a figure for its formula and sources."
    st.html(f'<div style="font-size: .8rem">{" &emsp;".join(entries)}. {hint}</div>')


def show_sources(source_ids: Iterable[str]) -> None:
    items = []
    for source in map(source_of, source_ids):
        title = escape(source.title)
        link = (
            f'<a href="{escape(source.url)}" target="_blank" rel="noreferrer">{title}</a>'
            if source.url
            else title
        )
        items.append(f'<li>{link} <span class="advisor-small">({escape(source.standing)})</span></li>')
    st.html(f"<ul>{''.join(items)}</ul>")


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
        case Text(label=""):
            show_text(block.text, block.style)
        case Text():
            st.html(
                f'<div class="advisor-labelled"><b>{escape(block.label)}</b>'
                f"<div>{escape(block.text)}</div></div>"
            )
        case Bullets():
            st.html(f"<ul>{''.join(f'<li>{escape(item)}</li>' for item in block.items)}</ul>")
        case KeyFigures():
            cards = (
                f'<div><div class="advisor-small">{escape(label)}</div>{_figure(figure)}</div>'
                for label, figure in block.figures.items()
            )
            st.html(f'<div class="advisor-keys">{"".join(cards)}</div>')
        case Table():
            header = "".join(f"<th>{escape(name)}</th>" for name in block.header)
            rows = "".join(f"<tr>{''.join(_cell(cell) for cell in row)}</tr>" for row in block.rows)
            st.html(f'<div class="advisor-table"><table><tr>{header}</tr>{rows}</table></div>')
        case IntervalChart():
            # Two charts can be the very same, which Streamlit refuses without a key.
            st.plotly_chart(interval_chart(block), config={"displayModeBar": False}, key=f"chart {block.key}")
            show_text(block.caption, "note")


def _tag(provenance: Provenance) -> str:
    colour = PROVENANCE_COLOURS[provenance]
    return f'<span class="advisor-tag" style="background: {colour}">{PROVENANCE_LABELS[provenance]}</span>'


def _cell(cell: Cell) -> str:
    if isinstance(cell, Figure):
        return f"<td>{_figure(cell)}</td>"
    first, _, rest = cell.partition("\n")
    return f'<td>{escape(first)}<div class="advisor-small">{escape(rest)}</div></td>'


def _figure(figure: Figure) -> str:
    notes = [figure.formula or figure.reason or PROVENANCE_MEANINGS[figure.provenance]]
    notes += [f"Source: {source_of(key).title}" for key in figure.sources]
    tooltip = escape("\n".join(notes))
    tag = "" if figure.value is None else _tag(figure.provenance)
    return (
        f'<div class="advisor-figure" title="{tooltip}">'
        f'<span class="advisor-value">{escape(value_text(figure))}</span>'
        f' {tag}<div class="advisor-small">{interval_text(figure) or ""}</div></div>'
    )


def show_open_tab(views: Mapping[str, Callable[[], None]], key: str) -> None:
    """Only the open tab is worked out."""
    for tab, view in zip(st.tabs(list(views), key=key, on_change="rerun"), views.values(), strict=True):
        if tab.open:
            with tab:
                try:
                    view()
                except InputError as error:
                    show_error(error)
