"""The ranked options."""

import streamlit as st

from advisor.catalog.scenarios import example_paths, read_scenario
from advisor.domain.recommendation import CRITERION_LABELS, Recommendation
from advisor.report.differences import differences_section
from advisor.report.outline import WorkloadReport, closing_sections, joint_sections, workload_reports
from advisor.services.kept_scenarios import saved_scenario, saved_times
from advisor.ui.answer import answer_or_stop, answer_with_progress, every_option_toggle
from advisor.ui.blocks import (
    errors_shown,
    show_block,
    show_legend,
    show_section,
    show_sources,
    show_text,
    show_titled,
)
from advisor.ui.draft import draft
from advisor.ui.fields import Fields
from advisor.ui.navigation import COST, MEMO

INDEPENDENT_HELP = "Ranks again without vendors' measurements, and says whether the answer changes."
SAVED, EXAMPLE = "Saved: ", "Example: "


def _weights() -> None:
    weights = Fields(draft()).inner("weights")
    st.subheader("Weights", anchor=False)
    for criterion, label in CRITERION_LABELS.items():
        weights.slider(criterion, label)
    st.caption("Only their proportions count.")
    Fields(draft()).switch("independent_only", "Independent evidence only", help=INDEPENDENT_HELP)


def _comparison(answer: Recommendation) -> None:
    names = [*(SAVED + name for name in saved_times()), *(EXAMPLE + name for name in example_paths())]
    if chosen := st.sidebar.selectbox("Compare with", names, None, placeholder="another scenario"):
        name = chosen.partition(": ")[2]
        other = saved_scenario(name) if chosen.startswith(SAVED) else read_scenario(example_paths()[name])
        section = differences_section({"This scenario": answer, chosen: answer_with_progress(other)})
        with st.container(border=True):
            show_titled([section])


def _workload(report: WorkloadReport) -> None:
    show_section(report.decision)
    show_titled(report.ranking)
    st.subheader("Next steps and details", anchor=False)
    first, *others = (*report.details, *report.costs)
    sections = {each.title: each for each in (first, *report.outlook, *others)}
    # Pills, since this many tabs would run off the page.
    chosen = st.pills(
        "Section",
        list(sections),
        default=first.title,
        required=True,
        key=f"details {report.name}",
        label_visibility="collapsed",
    )
    section = sections.get(chosen, first)
    if section not in report.outlook:
        show_section(section)
        return
    # Only these need the sweep, so a moved weight need not wait for it.
    swept = next(each for each in workload_reports(answer_or_stop()) if each.name == report.name)
    show_section(next(each for each in swept.outlook if each.title == chosen))
    if section is report.outlook[0]:
        show_titled(each for each in swept.details if each.title not in sections)


def page() -> None:
    with st.sidebar:
        _weights()
    st.title("Recommendation", anchor=False)
    answer = answer_or_stop(with_sweep=False)
    show_text(answer.scenario.title, "note")
    with st.sidebar:
        everything = every_option_toggle(answer)
    with st.container(), errors_shown():
        _comparison(answer)
    st.sidebar.page_link(COST, label="See and change the costs")
    st.sidebar.page_link(MEMO, label="Get the memo")
    reports = {report.name: report for report in workload_reports(answer, everything)}
    name = next(iter(reports))
    if len(reports) > 1:
        for report in reports.values():
            show_text(f"Workload: {report.name}", "workload")
            show_block(report.decision.blocks[0])
        show_titled(joint_sections(answer))
        name = st.selectbox("Show in detail", list(reports), width=400)
    _workload(reports[name])
    st.divider()
    for section in closing_sections(answer):
        with st.expander(section.title):
            show_section(section)
    with st.expander("Sources"):
        show_sources(answer.sources)
    show_legend()


if __name__ == "__main__":
    page()
