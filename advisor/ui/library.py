"""Opens, saves and removes scenarios: the examples, the user's saved ones, and files."""

import streamlit as st

from advisor.catalog.scenarios import example_paths, parse_scenario, read_scenario, scenario_toml
from advisor.domain.access import may_change
from advisor.domain.base import InputError, faults_in
from advisor.domain.limits import MB, SCENARIO_BYTES
from advisor.domain.scenario import Scenario
from advisor.services import kept_scenarios
from advisor.ui.blocks import errors_shown, show_error, show_text, unless_anothers
from advisor.ui.draft import load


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


def openers() -> None:
    st.selectbox(
        "Start from an example",
        list(example_paths()),
        None,
        placeholder="Start from an example",
        label_visibility="collapsed",
        key="example",
        on_change=_load_example,
        width=230,
    )
    if st.button("Saved scenarios"):
        _saved()
    with st.popover("Open a scenario file"):
        st.file_uploader(
            "Scenario in TOML",
            type="toml",
            key="upload",
            on_change=_load_upload,
            max_upload_size=SCENARIO_BYTES.most // MB,
        )
        if st.session_state.upload and (error := st.session_state.get("upload_error")):
            show_error(error)


@st.dialog("Saved scenarios")
def _saved() -> None:
    with errors_shown():
        times = kept_scenarios.saved_times()
        if not times:
            show_text("You have saved none yet.", "body")
            return
        name = st.selectbox("Scenario", list(times), format_func=lambda each: f"{each} ({times[each][:16]})")
        with st.container(horizontal=True):
            opens = st.button("Open", type="primary")
            owner = kept_scenarios.scenario_owner(name)
            removes = st.popover("Remove", **unless_anothers(owner)).button("Remove it for good")
        if opens:
            load(kept_scenarios.saved_scenario(name))
        elif removes:
            kept_scenarios.remove_scenario(name)
        if opens or removes:
            st.rerun()
        show_text("To compare two, open one, and choose the other on the Recommendation page.", "note")


@st.dialog("Save the scenario")
def save_dialog(scenario: Scenario) -> None:
    toml = scenario_toml(scenario)
    with errors_shown():
        name = st.text_input("Name", scenario.title, max_chars=200).strip()
        # Decided when the button was drawn, so that a click on Save never replaces anything.
        is_taken = name in kept_scenarios.saved_times()
        if is_taken and not may_change(kept_scenarios.scenario_owner(name)):
            show_text("Someone else has saved a scenario under this name. Choose another.", "body")
        elif st.button("Replace the saved one" if is_taken else "Save", type="primary"):
            kept_scenarios.save_scenario(name, scenario, replaces=is_taken)
            st.session_state.was_saved = True
            st.rerun()
    st.download_button("Download scenario.toml", toml, "scenario.toml", on_click="ignore")
    st.code(toml, language="toml", height=240)
