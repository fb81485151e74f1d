"""Which framework has been measured on which hardware, and where nothing is known."""

from html import escape

import streamlit as st

from advisor.catalog.frameworks import framework_name
from advisor.domain.figure import Provenance
from advisor.report.style import PROVENANCE_COLOURS
from advisor.services.evidence import Coverage

LEGEND = {
    "independent runs": Coverage(12, 0, True),
    "vendors' runs only": Coverage(0, 12, True),
    "it runs there, and nothing is known": Coverage(0, 0, True),
    "nothing shows that it runs there": Coverage(0, 0, False),
}


def show_coverage(coverage: dict[str, dict[str, Coverage]]) -> None:
    legend = " &emsp;".join(f"{_mark(cell, 'span')} {words}" for words, cell in LEGEND.items())
    header = "".join(
        f"<th><span>{escape(framework_name(key))}</span></th>" for key in next(iter(coverage.values()))
    )
    rows = "".join(
        f"<tr><th>{escape(name)}</th>{''.join(_mark(cell, 'td') for cell in cells.values())}</tr>"
        for name, cells in coverage.items()
    )
    st.html(f'<div style="font-size: .85rem">{legend}</div>')
    table = f"<table><thead><tr><th></th>{header}</tr></thead><tbody>{rows}</tbody></table>"
    st.html(f'<div class="advisor-map">{table}</div>')


def _mark(cell: Coverage, tag: str) -> str:
    if cell.independent or cell.vendor:
        colour = PROVENANCE_COLOURS[Provenance.THIRD_PARTY if cell.independent else Provenance.VENDOR_CLAIM]
        text = f"{cell.independent:,}" if cell.independent else f"v&nbsp;{cell.vendor:,}"
        style = f"background: {colour}; color: white"
    else:
        text, style = ("?", "background: #80808030") if cell.is_supported else ("&middot;", "opacity: .5")
    title = f"{cell.independent:,} independent runs, {cell.vendor:,} by vendors" * (tag == "td")
    return f'<{tag} title="{title}" style="padding: .1rem .4rem; {style}">{text}</{tag}>'
