"""The form."""

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from advisor.catalog.scenarios import example_paths, parse_scenario, read_scenario, scenario_toml
from advisor.domain.base import InputError, faults_in
from advisor.services.resolve import resolve
from advisor.ui.blocks import show_error
from advisor.ui.draft import draft, load, scenario_of
from advisor.ui.fields import Fields
from advisor.ui.hardware_form import hardware_form
from advisor.ui.navigation import RECOMMENDATION
from advisor.ui.terms_form import assumptions_form, basis_form, lines_form, must_have_form, team_form
from advisor.ui.workload_form import workloads_form


def _load_example() -> None:
    if name := st.session_state.example:
        load(read_scenario(example_paths()[name]))
        st.session_state.example = None


def _load_upload() -> None:
    st.session_state.upload_error = None
    if upload := st.session_state.upload:
        try:
            with faults_in(upload.name):
                load(parse_scenario(upload.getvalue()))
        except InputError as error:
            st.session_state.upload_error = error


def _start(scenario: Fields) -> None:
    title, example, upload = st.columns([2, 1, 1], vertical_alignment="bottom")
    with title:
        scenario.text("title", "Title")
    example.selectbox(
        "Start from an example", list(example_paths()), None, key="example", on_change=_load_example
    )
    with upload.popover("Open a scenario file", width="stretch"):
        st.file_uploader("Scenario in TOML", type="toml", key="upload", on_change=_load_upload)
        if st.session_state.upload and (error := st.session_state.get("upload_error")):
            show_error(error)


def _actions(places: list[DeltaGenerator]) -> None:
    try:
        scenario = scenario_of(draft())
        resolve(scenario, base_dir=None)
    except InputError as error:
        for place in places:
            with place:
                show_error(error)
        return
    for index, place in enumerate(places):
        if place.button("Rank the options", type="primary", key=f"rank {index}"):
            st.switch_page(RECOMMENDATION)
        # A download button here would miss a value whose field is left by the very click on it.
        if place.button("Save the scenario", key=f"save {index}"):
            _save(scenario_toml(scenario))


@st.dialog("Save the scenario")
def _save(toml: str) -> None:
    st.download_button("Download scenario.toml", toml, "scenario.toml", type="primary", on_click="ignore")
    st.code(toml, language="toml")


def page() -> None:
    scenario = Fields(draft())
    st.title("Requirements")
    _start(scenario)
    above = st.container(horizontal=True)
    st.subheader("Hardware")
    hardware_form(scenario)
    st.subheader("Model, load and SLO")
    workloads_form(scenario)
    st.subheader("Your organisation")
    with st.expander("Must-haves, budget and power"):
        must_have_form(scenario)
    with st.expander("What you run today, your team and your plans"):
        team_form(scenario)
    with st.expander("Costs, team and sizing assumptions"):
        basis_form(scenario)
        assumptions_form(scenario)
    with st.expander("Your own cost lines"):
        lines_form(scenario)
    _actions([above, st.container(horizontal=True)])


if __name__ == "__main__":
    page()
