"""The scenario being edited, and the widgets that edit it.

It lives under a key that no widget owns, since Streamlit forgets a widget's value on another page.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import streamlit as st

from advisor.catalog.scenarios import example_paths, read_scenario
from advisor.catalog.validation import validated
from advisor.domain.scenario import Scenario

FIRST_EXAMPLE = "h100-chat"


def draft() -> dict[str, Any]:
    if "draft" not in st.session_state:
        load(read_scenario(example_paths()[FIRST_EXAMPLE]))
    fields: dict[str, Any] = st.session_state.draft
    return fields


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


@dataclass(frozen=True)
class Fields:
    """One table of the draft. Limits are left to the scenario's own validation, which explains them."""

    table: dict[str, Any]
    path: str

    def inner(self, key: str) -> "Fields":
        return Fields(self.table.setdefault(key, {}), f"{self.path}.{key}")

    def widget_key(self, name: str) -> str:
        return f"{st.session_state.revision}{self.path}.{name}"

    def _bound(self, key: str, convert: Callable[[Any], Any] = lambda value: value) -> dict[str, Any]:
        widget_key, stored = self.widget_key(key), self.table.get(key)
        if widget_key not in st.session_state and stored is not None:
            st.session_state[widget_key] = convert(stored)

        def store() -> None:
            self.table[key] = st.session_state[widget_key]

        return {"key": widget_key, "on_change": store}

    def text(self, key: str, label: str) -> None:
        st.text_input(label, **self._bound(key))

    def count(self, key: str, label: str, **extras: Any) -> None:
        st.number_input(label, value=None, step=1, **self._bound(key, int), **extras)

    def number(self, key: str, label: str, step: float = 1.0, **extras: Any) -> None:
        st.number_input(label, value=None, step=step, format="%.12g", **self._bound(key, float), **extras)

    def numbers(self, key: str, label: str) -> None:
        """A list. Its words are kept as typed, for the scenario's validation to read or refuse."""
        widget_key = self.widget_key(key)

        def store() -> None:
            self.table[key] = st.session_state[widget_key].replace(", ", " ").split()

        st.text_input(label, " ".join(map(str, self.table[key])), key=widget_key, on_change=store)

    def slider(self, key: str, label: str) -> None:
        most = max(100.0, float(self.table[key]))
        st.slider(label, 0.0, most, step=1.0, format="%g", **self._bound(key, float))

    def switch(self, key: str, label: str, **extras: Any) -> None:
        st.checkbox(label, **self._bound(key), **extras)

    def one_of(self, key: str, label: str, options: Sequence[str], **extras: Any) -> None:
        st.selectbox(label, _with(options, [self.table.get(key)]), index=None, **self._bound(key), **extras)

    def some_of(self, key: str, label: str, options: Sequence[str], **extras: Any) -> None:
        st.multiselect(
            label, _with(options, self.table.get(key) or []), **self._bound(key, _once_each), **extras
        )

    def remove_button(self, entries: list[dict[str, Any]], index: int) -> None:
        def remove() -> None:
            del entries[index]
            reset_widgets()

        st.button("Remove", key=self.widget_key("remove"), type="tertiary", on_click=remove)

    def form_choice(self, name: str, label: str, forms: dict[str, dict[str, Any]], current: str) -> None:
        """Switches between forms of a table; each form lists the fields that it starts with."""
        widget_key = self.widget_key(name)

        def switch() -> None:
            for key in {key for form in forms.values() for key in form}:
                self.table.pop(key, None)
            self.table.update(forms[st.session_state[widget_key]])
            reset_widgets()

        st.selectbox(label, list(forms), list(forms).index(current), key=widget_key, on_change=switch)


def _once_each(values: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(values))


def _with(options: Sequence[str], chosen: Sequence[str | None]) -> list[str]:
    """A loaded file may hold a name that the list lacks; it stays, to be judged with the rest."""
    return _once_each([*options, *filter(None, chosen)])
