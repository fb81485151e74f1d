"""The parts of the form that price and filter the options. The Cost page shows some of them too."""

from typing import Any, get_args

import streamlit as st

from advisor.catalog.assumptions import default_assumptions
from advisor.catalog.frameworks import frameworks
from advisor.catalog.hardware import devices, platforms
from advisor.catalog.prices import offers_by_provider
from advisor.catalog.rubrics import score_rules
from advisor.domain.figure_text import value_text
from advisor.domain.needs import FEATURE_LABELS, OS_NAMES, Experience
from advisor.domain.terms import LIMIT_LABELS, LineName
from advisor.ui.fields import Fields

ASSUMPTION_COLUMNS = 3


def _hardware_ids(scenario: Fields) -> list[str]:
    named = [entry.get("id") or entry.get("name") for entry in scenario.table["hardware"]]
    return [name for name in named if name] or list(devices())


def must_have_form(scenario: Fields) -> None:
    must_have = scenario.inner("must_have")
    with st.container(horizontal=True):
        must_have.one_of(
            "os", "Operating system", list(OS_NAMES), placeholder="any", format_func=OS_NAMES.get
        )
        for key, (label, unit) in LIMIT_LABELS.items():
            must_have.number(key, f"{label} ({unit})", placeholder="no limit")
    with st.container(horizontal=True):
        for key, label in FEATURE_LABELS.items():
            must_have.switch(key, label)
    scenario.some_of("frameworks", "Frameworks to consider", list(frameworks()), placeholder="all")


def current_form(scenario: Fields, holder: Fields, whose: str) -> None:
    current = holder.inner("current")
    current.one_of("framework", f"{whose} framework today", list(frameworks()), placeholder="none")
    current.one_of(
        "hardware", f"{whose} hardware today", _hardware_ids(scenario), placeholder="the one owned"
    )


def team_form(scenario: Fields) -> None:
    team, usual = scenario.inner("team"), score_rules().team
    with st.container(horizontal=True):
        current_form(scenario, scenario, "Your")
        scenario.some_of(
            "planned_hardware",
            "Hardware planned for the next two years",
            [*devices(), *platforms()],
            placeholder="none",
        )
    with st.container(horizontal=True):
        team.number("size", "Engineers who can run it", placeholder=f"{usual.size:g}")
        team.one_of(
            "experience",
            "Their experience of serving models",
            get_args(Experience),
            placeholder=usual.experience,
        )
        team.some_of("knows", "Frameworks that they have run", list(frameworks()), placeholder="none")


def basis_form(scenario: Fields) -> None:
    costs = scenario.inner("costs")
    with st.container(horizontal=True):
        costs.one_of("basis", "Own or rent what is not owned yet", ["own", "rent"], placeholder="own")
        costs.one_of(
            "provider", "Rents are those of", list(offers_by_provider()), placeholder="the widest range"
        )


def assumptions_form(scenario: Fields) -> None:
    columns = st.columns(ASSUMPTION_COLUMNS)
    for index, (key, default) in enumerate(default_assumptions().items()):
        with columns[index % ASSUMPTION_COLUMNS]:
            scenario.inner(default.table).number(key, default.label, placeholder=value_text(default.figure))


def lines_form(scenario: Fields) -> None:
    entries: list[dict[str, Any]] = scenario.inner("costs").table.setdefault("lines", [])
    workloads = [entry["name"] for entry in scenario.table["workloads"] if entry.get("name")]
    for index in range(len(entries)):
        fields = scenario.inner("costs").entry("lines", index)
        with st.container(horizontal=True, vertical_alignment="bottom"):
            fields.one_of("line", "Line", get_args(LineName))
            fields.number("usd", "Amount over the horizon (USD)", 1000.0)
            fields.one_of("framework", "For framework", list(frameworks()), placeholder="all")
            fields.one_of("hardware", "For hardware", _hardware_ids(scenario), placeholder="all")
            fields.one_of("workload", "For workload", workloads, placeholder="all")
            fields.remove_button(entries, index)
    st.button("Replace a cost line", on_click=entries.append, args=({"line": "Staff"},))
