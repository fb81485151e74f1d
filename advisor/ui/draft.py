"""The scenario being edited.

It lives under a key that no widget owns, since Streamlit forgets a widget's value on another page. A reload
starts a new session, which finds the last one's draft through a cookie.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any
from uuid import uuid4

import streamlit as st

from advisor.catalog.scenarios import example_paths, read_scenario
from advisor.catalog.validation import validated
from advisor.domain.base import InputError
from advisor.domain.scenario import Scenario
from advisor.services.kept_scenarios import DRAFT_KEPT_S, keep_draft, kept_draft
from advisor.ui import visitor

FIRST_EXAMPLE = "h100-chat"
COOKIE = "advisor_draft"


def draft() -> dict[str, Any]:
    if "draft" not in st.session_state:
        load(read_scenario(example_paths()[FIRST_EXAMPLE]))
        st.session_state.kept_draft = json.dumps(st.session_state.draft)  # the example needs no keeping
        st.session_state.draft |= kept_draft(str(st.context.cookies.get(COOKIE))) or {}
    fields: dict[str, Any] = st.session_state.draft
    return fields


@contextmanager
def kept_for_a_reload() -> Iterator[None]:
    """Tabs share a cookie, so each sets it as it is left, and gets its own draft back."""
    draft_id = st.session_state.setdefault("draft_id", uuid4().hex)
    cookies = "".join(
        f'document.cookie = "{name}={token}; path=/; max-age={DRAFT_KEPT_S}; SameSite=Strict";'
        for name, token in ((COOKIE, draft_id), (visitor.COOKIE, visitor.secret()))
    )
    script = f"(window.onpagehide = window.onblur = () => {{ {cookies} }})();"
    st.html(f"<script>{script}</script>", unsafe_allow_javascript=True)
    _keep(draft_id)  # widgets have changed it by now, and the page may stop early
    yield
    _keep(draft_id)


def _keep(draft_id: str) -> None:
    if (text := json.dumps(draft())) != st.session_state.get("kept_draft"):
        with suppress(InputError):  # pages that need the folder say what is wrong with it
            keep_draft(draft_id, text)
            st.session_state.kept_draft = text


def load(scenario: Scenario) -> None:
    st.session_state.draft = scenario.model_dump(mode="json", exclude_none=True)
    reset_widgets()


def reset_widgets() -> None:
    """Call after changing the draft other than through a widget."""
    st.session_state.revision = st.session_state.get("revision", 0) + 1


def scenario_of(fields: dict[str, Any]) -> Scenario:
    return validated(Scenario, _without_blanks(fields))


def _without_blanks(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_blanks(each) for key, each in value.items() if each not in (None, "")}
    return [_without_blanks(each) for each in value] if isinstance(value, list) else value
