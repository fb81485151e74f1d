"""The memo's byline and notes, and its downloads."""

import time
from collections.abc import Callable

import streamlit as st

from advisor.domain.access import as_this_visitor
from advisor.domain.recommendation import Recommendation
from advisor.domain.scenario import MAX_NOTES_CHARACTERS, MemoDetails
from advisor.report.outline import workload_reports
from advisor.services.memo import glyph_warning, make_markdown
from advisor.services.served_memo import make_memo_and_forget
from advisor.ui.answer import answer_or_stop
from advisor.ui.blocks import show_section, show_text
from advisor.ui.draft import draft, scenario_of
from advisor.ui.fields import Fields

NAME_CHARACTERS = 200
FIELD_ARRIVES_S = 0.6


def page() -> None:
    st.title("Memo", anchor=False)
    st.write(
        "Page one gives an executive the decision below. The rest has the options, costs, judgements and "
        "numbered sources. Each format carries the scenario, so the memo can be made again."
    )
    _details()
    answer = answer_or_stop()
    with st.container(horizontal=True):
        pdf, markdown = _on_click(make_memo_and_forget, answer), _on_click(make_markdown, answer)
        st.download_button(
            "Download the PDF", pdf, "memo.pdf", "application/pdf", type="primary", on_click="ignore"
        )
        st.download_button("Download as Markdown", markdown, "memo.md", "text/markdown", on_click="ignore")
    if warning := glyph_warning(answer):
        show_text(warning, "error")
    for report in workload_reports(answer):
        with st.container(border=True):
            show_text(f"{answer.scenario.memo.title or answer.scenario.title}: {report.name}", "note")
            show_section(report.decision)


def _details() -> None:
    fields = Fields(draft()).inner("memo")
    labels = {"title": "Title of the memo", "author": "Author", "organisation": "Organisation"}
    for column, (key, label) in zip(st.columns([2, 1, 1]), labels.items(), strict=True):
        with column:
            hint = draft().get("title") if key == "title" else None
            fields.text(key, label, max_chars=NAME_CHARACTERS, placeholder=hint)
    fields.paragraphs("notes", "Notes", max_chars=MAX_NOTES_CHARACTERS, help="They follow the decision.")


def _on_click(make: Callable[[Recommendation], bytes], answer: Recommendation) -> Callable[[], bytes]:
    fields = draft()

    def made_with(details: MemoDetails) -> bytes:
        scenario = answer.scenario.model_copy(update={"memo": details})
        return make(answer.model_copy(update={"scenario": scenario}))

    def made() -> bytes:
        # The same click sends in a field that was still being typed, which takes a moment to reach the draft.
        # The memo is made meanwhile, and again only if a field did come.
        arrived_at = time.monotonic() + FIELD_ARRIVES_S
        content = made_with(details := scenario_of(fields).memo)
        time.sleep(max(0, arrived_at - time.monotonic()))
        return content if (latest := scenario_of(fields).memo) == details else made_with(latest)

    return as_this_visitor(made)


if __name__ == "__main__":
    page()
