"""What the options cost, line by line, with the inputs at hand."""

import streamlit as st

from advisor.report.outline import joint_sections, workload_reports
from advisor.ui.answer import answer_or_stop, every_option_toggle
from advisor.ui.blocks import show_legend, show_section, show_text, show_titled
from advisor.ui.draft import draft
from advisor.ui.fields import Fields
from advisor.ui.terms_form import assumptions_form, basis_form, lines_form


def page() -> None:
    st.title("Cost", anchor=False)
    scenario = Fields(draft())
    basis_form(scenario)
    with st.expander("Prices and assumptions"):
        assumptions_form(scenario)
    with st.expander("Your own cost lines"):
        lines_form(scenario)
    answer = answer_or_stop(scenario, with_curves=False, with_sweep=False)
    everything = every_option_toggle(answer)
    show_titled(joint_sections(answer))
    for report in workload_reports(answer, everything):
        if len(answer.workloads) > 1:
            show_text(f"Workload: {report.name}", "workload")
        if report.costs:
            show_section(report.costs[0])
            show_titled([*report.costs[1:], *report.cost_details])
        else:
            show_section(report.decision)
    show_legend()


if __name__ == "__main__":
    page()
