"""The ranked options."""

import streamlit as st

from advisor.domain.recommendation import CRITERION_LABELS, SHORTLIST_LENGTH
from advisor.report.document import Section
from advisor.report.outline import closing_sections, joint_sections, workload_reports
from advisor.ui.answer import answer_or_stop
from advisor.ui.blocks import show_legend, show_section, show_sources, show_text, show_titled
from advisor.ui.draft import draft
from advisor.ui.fields import Fields
from advisor.ui.navigation import COST, MEMO

INDEPENDENT_HELP = "Ranks again without vendors' measurements, and says whether the answer changes."


def _weights() -> None:
    weights = Fields(draft()).inner("weights")
    with st.sidebar:
        st.subheader("Weights")
        for criterion, label in CRITERION_LABELS.items():
            weights.slider(criterion, label)
        st.caption("Only their proportions count.")
        Fields(draft()).switch("independent_only", "Independent evidence only", help=INDEPENDENT_HELP)
        st.page_link(COST, label="See and change the costs")
        st.page_link(MEMO, label="Get the memo")


def _tabs(sections: list[Section]) -> None:
    for tab, section in zip(st.tabs([section.title for section in sections]), sections, strict=True):
        with tab:
            show_section(section)


def page() -> None:
    _weights()
    answer = answer_or_stop()
    st.title("Recommendation")
    show_text(answer.scenario.title, "body")
    is_long = any(len(result.options) > SHORTLIST_LENGTH for result in answer.workloads)
    everything = is_long and st.sidebar.toggle("Show every option")
    show_titled(joint_sections(answer))
    for report in workload_reports(answer, everything):
        if len(answer.workloads) > 1:
            st.divider()
            show_text(f"Workload: {report.name}", "subheading")
        show_section(report.decision)
        show_titled([*report.ranking, *report.costs, *report.outlook])
        _tabs(report.details)
    st.divider()
    for section in closing_sections(answer):
        with st.expander(section.title):
            show_section(section)
    with st.expander("Sources"):
        show_sources(answer.sources)
    show_legend()


if __name__ == "__main__":
    page()
