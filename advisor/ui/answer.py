"""The answer to the scenario being edited."""

import gc
import time

import streamlit as st

from advisor.domain.base import InputError
from advisor.domain.progress import progress_to
from advisor.domain.recommendation import SHORTLIST_LENGTH, Recommendation
from advisor.domain.scenario import Scenario
from advisor.services.recommend import recommend
from advisor.ui.blocks import show_error
from advisor.ui.draft import draft, scenario_of
from advisor.ui.fields import Fields
from advisor.ui.navigation import REQUIREMENTS

# An answer is many small, lasting objects. At Python's default, making one sets off full collections.
gc.set_threshold(50_000)
STEPS_WORTH_A_BAR = 3
BAR_PAUSE_S = 0.5  # each move makes the browser redraw, on the cores that do the sizing
EVERY_OPTION = "Show every option"


def answer_with_progress(
    scenario: Scenario, with_curves: bool = False, with_sweep: bool = False, every_option: bool = False
) -> Recommendation:
    bar, due_at = st.empty(), time.monotonic() + BAR_PAUSE_S

    def show(done: int, steps: int) -> None:
        nonlocal due_at
        if steps >= STEPS_WORTH_A_BAR and time.monotonic() > due_at:
            due_at = time.monotonic() + BAR_PAUSE_S
            bar.progress(done / steps, f"{done} of {steps} kinds of device, for this step")

    with st.spinner("Sizing each framework on each device...", show_time=True), progress_to(show):
        try:
            return recommend(scenario, None, with_curves, with_sweep, every_option)
        finally:
            bar.empty()


def answer_or_stop(
    form: Fields | None = None, with_curves: bool = True, with_sweep: bool = True
) -> Recommendation:
    every_option = st.session_state.get(EVERY_OPTION, False)
    try:
        return answer_with_progress(scenario_of(draft()), with_curves, with_sweep, every_option)
    except InputError as error:
        show_error(form.show_beside_fields(error) if form else error)
        st.page_link(REQUIREMENTS, label="Back to the requirements")
        st.stop()


def every_option_toggle(answer: Recommendation) -> bool:
    """The answer is worked out before this is drawn, so it reads the toggle by its key."""
    is_long = any(result.option_count > SHORTLIST_LENGTH for result in answer.workloads)
    return is_long and st.toggle(EVERY_OPTION, key=EVERY_OPTION)
