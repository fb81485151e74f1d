"""This machine, and a live measurement of an engine on it."""

from contextlib import suppress

import streamlit as st

from advisor.domain.access import WITHHELD, Right, may, may_change, right_to_probe
from advisor.domain.base import InputError
from advisor.domain.figure_text import capitalised
from advisor.domain.measurement import METRIC_LABELS
from advisor.domain.probe import ProbeResult
from advisor.report.document import Bullets, KeyFigures, Section
from advisor.report.machine import machine_blocks
from advisor.report.probe import closing_notes, engine_blocks, probe_sections
from advisor.services.probing.here import engine_statuses, this_machine
from advisor.services.probing.latest import latest_probe, start_alone
from advisor.services.probing.request import ProbeRequest
from advisor.services.probing.run import Probe
from advisor.services.sharing import without_server_paths
from advisor.ui.blocks import (
    errors_shown,
    show_block,
    show_error,
    show_legend,
    show_section,
    show_text,
    show_titled,
)
from advisor.ui.draft import draft, scenario_of
from advisor.ui.hardware_form import use_this_machine
from advisor.ui.navigation import REQUIREMENTS
from advisor.ui.probe_form import probe_form

REFRESH_S = 2  # drawing takes CPU time from the engine
INSTEAD = "Run the command advisor probe on your machine, and import its file on the Evidence page."


def _machine() -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        measures = st.button("Measure memory bandwidth")
        if use_this_machine("Use this machine in the scenario"):
            st.page_link(REQUIREMENTS, label="Done. Open the requirements")
    with st.spinner("Measuring memory bandwidth, for up to 20 s..."):
        report = this_machine(measure=measures)
    with st.expander("This machine's hardware", expanded=measures):
        show_section(Section("", machine_blocks(report)))


def _start(request: ProbeRequest) -> None:
    with st.spinner("Starting..."):
        start_alone(request)
    st.rerun()


def _show_results(result: ProbeResult) -> None:
    show_titled(reversed(probe_sections(result)))  # the conclusion first


@st.fragment(run_every=REFRESH_S)
def _progress(probe: Probe) -> None:
    if probe.wait(0):
        st.rerun()
    result = probe.result
    st.progress(min(result.share_done, 1.0))
    show_text(result.stage, "subheading")
    st.button(
        "Cancel", on_click=probe.cancel, help="Stops the engine, and keeps the levels that have finished."
    )
    if result.live:
        live = {
            f"Mean {METRIC_LABELS[name]} of the latest replies": each for name, each in result.live.items()
        }
        show_block(KeyFigures(live))
    _show_results(result)


def _outcome(probe: Probe) -> None:
    result = probe.result
    if result.download_size:
        show_text(f"{probe.request.spec.model} must first be downloaded from Hugging Face.", "body")
        if st.button(f"Download {result.download_size} and run"):
            _start(probe.request.with_download())
    elif result.error:
        show_error(result.error)
    for note in closing_notes(result):
        show_text(without_server_paths(note), "note")
    _show_results(result)
    if content := probe.results_file():
        st.download_button(
            "Download the results", content, "probe.json", "application/json", on_click="ignore"
        )
        show_legend()


def _new_probe() -> None:
    if may(Right.HARDWARE):
        _machine()
    statuses = [each for each in engine_statuses() if may(right_to_probe(each.name))]
    if not statuses:
        return
    scenario = None
    with suppress(InputError):  # a probe needs no scenario, so an unfinished one is left aside
        scenario = scenario_of(draft())
    st.subheader("What can run here", anchor=False)
    show_section(Section("", engine_blocks(statuses)))
    st.subheader("Run a probe", anchor=False)
    request = probe_form(statuses, scenario)
    if st.button("Run the probe", type="primary"):
        _start(request())


def _what_is_off() -> None:
    if off := [right for right in (Right.HARDWARE, Right.ENGINES, Right.ENDPOINTS) if not may(right)]:
        show_text("This app is shared, so these are off until its operator allows them:", "body")
        show_block(Bullets([f"{capitalised(WITHHELD[right])}: --allow {right}" for right in off]))
        show_text(INSTEAD, "body")


def page() -> None:
    st.title("Probe", anchor=False)
    _what_is_off()
    probe = latest_probe()
    if probe and may_change(probe.owner):  # another visitor's would show their scenario
        if not probe.wait(0):
            _progress(probe)
            return
        with errors_shown():
            _outcome(probe)
        st.divider()
    _new_probe()


if __name__ == "__main__":
    page()
