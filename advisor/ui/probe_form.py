"""The form that describes a probe."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from advisor.catalog.frameworks import frameworks
from advisor.catalog.hardware import devices
from advisor.domain.precision import WEIGHT_FORMATS
from advisor.domain.probe import EngineStatus
from advisor.domain.scenario import CatalogueHardware, Scenario
from advisor.services.probing.request import ProbeRequest, numbers_in, probe_request, prompts_in
from advisor.ui.blocks import show_text

SWEEPS = {"Concurrency": "concurrency", "Requests a second": "request_rate"}
KEPT: dict[str, Any] = {"persist_state": "session"}


def _text(key: str, label: str, value: str = "", **extras: Any) -> str:
    return str(st.text_input(label, value, key=f"probe.{key}", **KEPT, **extras)).strip()


def _count(key: str, label: str, placeholder: str) -> Any:
    return st.number_input(label, value=None, step=1, placeholder=placeholder, key=f"probe.{key}", **KEPT)


def _choice(key: str, label: str, choices: list[str], placeholder: str, **extras: Any) -> Any:
    return st.selectbox(label, choices, None, placeholder=placeholder, key=f"probe.{key}", **KEPT, **extras)


def probe_form(statuses: list[EngineStatus], scenario: Scenario | None) -> Callable[[], ProbeRequest]:
    """Returns what makes the request, which raises on bad input."""
    by_title = {each.title: each for each in statuses}
    left, right = st.columns([1, 2])
    engine = by_title[left.selectbox("Engine", list(by_title), key="probe.engine", **KEPT)]
    with right:
        options: dict[str, Any] = {
            "engine": engine.name,
            "model": _text(f"{engine.name}.model", "Model", placeholder=engine.model_help),
        }
    if not engine.is_ready:
        show_text(
            "It was not found. Install it with this command, or give its program under More settings.", "body"
        )
        st.code(engine.install_command, language="bash", wrap_lines=True)
    if "url" in engine.options:
        options |= _endpoint_fields()
    levels, workload = _load_fields(options, scenario)
    with st.expander("More settings"):
        options |= _settings(engine, scenario)
        upload = st.file_uploader("Your own prompts, one a line", ["txt", "jsonl"])

    def request() -> ProbeRequest:
        late = {key: numbers_in(key, text) for key, text in levels.items()}
        prompts = prompts_in(upload.name, upload.getvalue()) if upload else ()
        return probe_request(options | late | {"prompts": prompts}, scenario, workload)

    return request


def _endpoint_fields() -> dict[str, Any]:
    key_help = "An API key is read from ADVISOR_API_KEY, in the environment that started the app."
    with st.container(horizontal=True):
        return {
            "url": _text("url", "Address", placeholder="http://127.0.0.1:8000", help=key_help),
            "framework": _choice("framework", "Its framework", list(frameworks()), "what the server says"),
            "model_id": _text(
                "model_id", "The model's catalogue id or file", placeholder="the same as its name"
            ),
        }


def _load_fields(options: dict[str, Any], scenario: Scenario | None) -> tuple[dict[str, str], str | None]:
    names = [workload.name for workload in scenario.workloads] if scenario else []
    with st.container(horizontal=True):
        sweep = SWEEPS[st.selectbox("Sweep", list(SWEEPS), key="probe.sweep", **KEPT)]
        levels = {sweep: _text(sweep, "Levels", "1, 4, 16" if sweep == "concurrency" else "0.5, 1, 2")}
        workload = st.selectbox("Workload", names) if len(names) > 1 else next(iter(names), None)
        chosen = scenario.workloads[names.index(workload)] if scenario and workload else None
        for key, label in (("input_tokens", "Input tokens"), ("output_tokens", "Output tokens")):
            usual = f"the scenario's: {getattr(chosen, key) or 'its trace'}" if chosen else "the default"
            options[key] = _count(key, label, usual)
    return levels, workload


def _settings(engine: EngineStatus, scenario: Scenario | None) -> dict[str, Any]:
    own = [
        each.id if isinstance(each, CatalogueHardware) else each.name
        for each in (scenario.hardware if scenario else ())
    ]
    is_started = "program" in engine.options
    with st.container(horizontal=True):
        options = {
            "hardware": _choice(
                f"{engine.name}.hardware",
                "Hardware",
                list(dict.fromkeys([*own, *devices()])),
                "as detected" if is_started else "not stated",
            ),
            "precision": _choice(
                f"{engine.name}.precision",
                "Precision",
                list(WEIGHT_FORMATS),
                "the model's own" if is_started else "not stated",
            ),
            "requests": _count("requests", "Requests at each level", "3 repeats of 3 a client"),
            "max_seconds": _count("max_seconds", "Time limit (s)", "600"),
        }
    fields: dict[str, Callable[[str], Any]] = {
        "device": lambda key: _choice(
            key, "Device", ["CPU", "GPU", "NPU"], "the engine's choice", accept_new_options=True
        ),
        "threads": lambda key: _count(key, "CPU threads", "automatic"),
        "devices": lambda key: _count(key, "Devices in use", "as detected" if is_started else "not stated"),
        "tp": lambda key: _count(key, "Tensor parallel size", "1"),
        "pp": lambda key: _count(key, "Pipeline parallel size", "1"),
        "program": lambda key: _text(key, "Program", placeholder=engine.program or "its path"),
        "engine_args": lambda key: _text(key, "More arguments for the engine").split(),
    }
    with st.container(horizontal=True):
        return options | {
            name: field(f"{engine.name}.{name}") for name, field in fields.items() if name in engine.options
        }
