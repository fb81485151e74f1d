"""What the options cost, line by line."""

import streamlit as st

from advisor.report.comparison import cost_section, placed
from advisor.ui.answer import answer_or_stop
from advisor.ui.blocks import show_legend, show_section, show_text


def page() -> None:
    st.title("Cost")
    answer = answer_or_stop()
    for result in answer.workloads:
        if result.options:
            show_text(f"Workload: {result.name}", "subheading")
            show_section(cost_section(answer, placed(result)))
    show_legend()


if __name__ == "__main__":
    page()
