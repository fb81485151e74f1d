"""A report's words and figures as HTML. All text is escaped, since Markdown would act on a user's words."""

import hashlib
from html import escape

from advisor.catalog.sources import source_of
from advisor.domain.figure import Figure, Provenance
from advisor.domain.figure_text import PROVENANCE_LABELS, capitalised, interval_text, value_text
from advisor.domain.sentence import Sourced, parts_of
from advisor.report.document import Cell
from advisor.report.style import PROVENANCE_COLOURS, PROVENANCE_MEANINGS

Grounds = tuple[Provenance, str | None, tuple[str, ...]]  # with the formula and the sources
BLOCK_ID = "<block>"  # stands in until the block is whole; no escaped text can hold it


def tag(provenance: Provenance) -> str:
    colour = PROVENANCE_COLOURS[provenance]
    return f'<span class="advisor-tag" style="--tag: {colour}">{PROVENANCE_LABELS[provenance]}</span>'


def source_item(source_id: str) -> str:
    source = source_of(source_id)
    title = escape(source.title)
    link = (
        f'<a href="{escape(source.url)}" target="_blank" rel="noreferrer">{title}</a>'
        if source.url
        else title
    )
    return f'<li>{link} <span class="advisor-small">({escape(source.standing)})</span></li>'


class Markup:
    """For one block. A figure is a button that opens its grounds, which like figures share."""

    def __init__(self) -> None:
        self._grounds: dict[Grounds, str] = {}

    def text(self, text: str) -> str:
        sources = text.sources if isinstance(text, Sourced) else ()

        def drawn(part: str | Figure) -> str:
            if isinstance(part, Provenance):  # of a figure that came as text, whose passage has the sources
                return self._button(tag(part), (part, None, sources))
            return escape(part) if isinstance(part, str) else self.figure(part)

        return "".join(map(drawn, parts_of(text)))

    def figure(self, figure: Figure) -> str:
        mark = "" if figure.value is None else f" {tag(figure.provenance)}"
        face = f'<span class="advisor-value">{escape(value_text(figure))}</span>{mark}'
        return self._button(face, (figure.provenance, figure.reason or figure.formula, figure.sources))

    def _button(self, face: str, grounds: Grounds) -> str:
        target = self._grounds.setdefault(grounds, f"grounds-{BLOCK_ID}-{len(self._grounds)}")
        return f'<button class="advisor-figure" popovertarget="{target}">{face}</button>'

    def with_interval(self, figure: Figure) -> str:
        return f'{self.figure(figure)}<div class="advisor-small">{interval_text(figure) or ""}</div>'

    def cell(self, cell: Cell) -> str:
        if isinstance(cell, Figure):
            return f"<td>{self.with_interval(cell)}</td>"
        first, _, rest = self.text(cell).partition("\n")
        return f'<td>{first}<div class="advisor-small">{rest}</div></td>'

    def with_grounds(self, body: str) -> str:
        """Its ids come from its content, so that the browser leaves alone a block that has not changed."""
        panels = []
        for (provenance, formula, sources), target in self._grounds.items():
            how = f"<p>{escape(capitalised(formula))}</p>" if formula else ""
            cited = f"<b>Sources</b><ul>{''.join(map(source_item, sources))}</ul>" if sources else ""
            meaning = f"<p>{tag(provenance)} {PROVENANCE_MEANINGS[provenance]}</p>"
            panels.append(
                f'<div class="advisor-grounds" id="{target}" popover="auto">{meaning}{how}{cited}</div>'
            )
        whole = body + "".join(panels)
        return whole.replace(BLOCK_ID, hashlib.sha256(whole.encode()).hexdigest()[:10])
