"""The form."""

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from advisor.domain.base import InputError
from advisor.services.resolve import resolve
from advisor.ui.blocks import show_error, show_text
from advisor.ui.draft import draft, scenario_of
from advisor.ui.fields import Fields
from advisor.ui.hardware_form import hardware_form
from advisor.ui.library import openers, save_dialog
from advisor.ui.navigation import RECOMMENDATION
from advisor.ui.terms_form import assumptions_form, basis_form, lines_form, must_have_form, team_form
from advisor.ui.workload_form import workloads_form


def _actions(form: Fields, bars: list[DeltaGenerator], summaries: list[DeltaGenerator]) -> None:
    scenario = None
    try:
        resolve(checked := scenario_of(draft()), base_dir=None)
        scenario = checked
    except InputError as error:
        faults = form.show_beside_fields(error)
        for place in summaries:  # a field may be folded away
            with place:
                show_error(f"To be mended first:\n{faults}")
    for index, bar in enumerate(bars):
        # Not disabled, since the very click may be what leaves a mended field.
        if bar.button("Rank the options", type="primary", key=f"rank {index}") and scenario:
            st.switch_page(RECOMMENDATION)
        # A download button here would miss a value whose field is left by the click on it.
        if bar.button("Save the scenario", key=f"save {index}") and scenario:
            save_dialog(scenario)


def page() -> None:
    form = Fields(draft())
    st.title("Requirements", anchor=False)
    show_text(
        "Give the hardware, model, load, lengths and SLO. All else has a default, and is folded away.", "note"
    )
    with st.container(horizontal=True):
        above = st.container(horizontal=True)
        openers()
    summary_above = st.container()
    if st.session_state.pop("was_saved", False):
        st.toast("The scenario is saved.")
    form.text("title", "Title")
    st.subheader("Hardware", anchor=False)
    hardware_form(form)
    st.subheader("Model, load, lengths and SLO", anchor=False)
    workloads_form(form)
    st.subheader("Your organisation", anchor=False)
    with st.expander("Must-haves, budget and power"):
        must_have_form(form)
    with st.expander("What you run today, your team and your plans"):
        team_form(form)
    with st.expander("Costs, team and sizing assumptions"):
        basis_form(form)
        assumptions_form(form)
    with st.expander("Your own cost lines"):
        lines_form(form)
    summary_below = st.container()
    _actions(form, [above, st.container(horizontal=True)], [summary_above, summary_below])


if __name__ == "__main__":
    page()
