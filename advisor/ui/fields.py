"""The widgets that edit the draft, and show its faults beside them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from advisor.domain.base import InputError
from advisor.domain.figure_text import capitalised
from advisor.ui.blocks import show_error
from advisor.ui.draft import reset_widgets


class Place(NamedTuple):
    container: DeltaGenerator
    label: str


@dataclass(frozen=True)
class Fields:
    """One table of the draft. Limits are left to the scenario's own validation, which explains them."""

    table: dict[str, Any]
    path: str = ""  # as error messages spell it
    places: dict[str, Place] = field(default_factory=dict)  # of the fields drawn so far, by path

    def inner(self, key: str) -> "Fields":
        return Fields(self.table.setdefault(key, {}), self._path_of(key), self.places)

    def entry(self, key: str, index: int) -> "Fields":
        return Fields(self.table[key][index], f"{self._path_of(key)}[{index + 1}]", self.places)

    def _path_of(self, key: str) -> str:
        return f"{self.path}.{key}".strip(".")

    def place(self, key: str = "", label: str = "") -> DeltaGenerator:
        """Where a field is drawn, and its error. With no key, where the errors of the whole table go."""
        place = self.places[self._path_of(key)] = Place(st.container(), label)
        return place.container

    def show_beside_fields(self, error: InputError) -> str:
        """Each line goes to the narrowest field or table that it names. Returns them, by label."""
        lines = []
        for line in str(error).splitlines():
            path, _, cause = line.partition(": ")
            holders = [each for each in self.places if f"{path}.".startswith((f"{each}.", f"{each}["))]
            holder = max(holders, key=len, default=None)
            if holder:
                with self.places[holder].container:
                    show_error(capitalised(cause) if holder == path else line)
            label = self.places[path].label if holder == path else ""
            lines.append(f"{label}: {cause}" if label else line)
        return "\n".join(lines)

    def widget_key(self, name: str) -> str:
        return f"{st.session_state.revision} {self._path_of(name)}"

    def _bound(self, key: str, convert: Callable[[Any], Any] = lambda value: value) -> dict[str, Any]:
        widget_key, stored = self.widget_key(key), self.table.get(key)
        if widget_key not in st.session_state and stored is not None:
            st.session_state[widget_key] = convert(stored)

        def store() -> None:
            self.table[key] = st.session_state[widget_key]

        return {"key": widget_key, "on_change": store}

    def text(self, key: str, label: str, **extras: Any) -> None:
        self.place(key, label).text_input(label, **self._bound(key), **extras)

    def paragraphs(self, key: str, label: str, **extras: Any) -> None:
        self.place(key, label).text_area(label, **self._bound(key), **extras)

    def count(self, key: str, label: str, **extras: Any) -> None:
        self.place(key, label).number_input(label, value=None, step=1, **self._bound(key, int), **extras)

    def number(self, key: str, label: str, step: float = 1.0, **extras: Any) -> None:
        self.place(key, label).number_input(
            label, value=None, step=step, format="%.12g", **self._bound(key, float), **extras
        )

    def numbers(self, key: str, label: str) -> None:
        """A list. Its words are kept as typed, for the scenario's validation to read or refuse."""
        widget_key = self.widget_key(key)

        def store() -> None:
            self.table[key] = st.session_state[widget_key].replace(", ", " ").split()

        self.place(key, label).text_input(
            label, " ".join(map(str, self.table[key])), key=widget_key, on_change=store
        )

    def slider(self, key: str, label: str) -> None:
        most = max(100.0, float(self.table[key]))
        st.slider(label, 0.0, most, step=1.0, format="%g", **self._bound(key, float))

    def switch(self, key: str, label: str, **extras: Any) -> None:
        st.checkbox(label, **self._bound(key), **extras)

    def one_of(self, key: str, label: str, options: Sequence[str], **extras: Any) -> None:
        self.place(key, label).selectbox(
            label, _with(options, [self.table.get(key)]), index=None, **self._bound(key), **extras
        )

    def some_of(self, key: str, label: str, options: Sequence[str], **extras: Any) -> None:
        self.place(key, label).multiselect(
            label, _with(options, self.table.get(key) or []), **self._bound(key, _once_each), **extras
        )

    def remove_button(self, entries: list[dict[str, Any]], index: int) -> None:
        def remove() -> None:
            del entries[index]
            reset_widgets()

        st.button(
            "Remove",
            key=self.widget_key("remove"),
            type="tertiary",
            icon=":material/delete:",
            on_click=remove,
        )

    def form_choice(self, name: str, label: str, forms: dict[str, dict[str, Any]], current: str) -> None:
        """Switches between forms of a table; each form lists the fields that it starts with."""
        widget_key = self.widget_key(name)

        def switch() -> None:
            # Streamlit also calls this, with nothing changed, when a field is left by a click on a page link.
            if st.session_state[widget_key] == current:
                return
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
