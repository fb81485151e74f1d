"""The workload part of the form."""

from copy import deepcopy
from itertools import chain, count
from typing import Any

import streamlit as st

from advisor.catalog.assumptions import DEFAULT_SPREAD, daily_shapes, length_spreads
from advisor.catalog.frameworks import frameworks
from advisor.catalog.models.lookup import catalogue_model_ids
from advisor.catalog.scenarios import presets
from advisor.domain.access import Right, may
from advisor.domain.base import InputError
from advisor.domain.limits import MB, TRACE_BYTES
from advisor.domain.precision import KV_BYTES_PER_ELEMENT, WEIGHT_FORMATS
from advisor.services.traces import keep_upload
from advisor.ui.blocks import show_error
from advisor.ui.draft import reset_widgets
from advisor.ui.fields import Fields
from advisor.ui.terms_form import current_form

REPLAYED = "A trace"
LOADS: dict[str, dict[str, Any]] = {
    "A request rate": {"requests_per_s": None, "burstiness": None},
    "Requests at once": {"concurrency": None},
    "Users who pause": {"users": None, "seconds_between_requests": None},
    REPLAYED: {"load_multiplier": None},
}
FLAT, TYPED_SHAPE = "flat", "typed in"
SET_BY_A_TRACE = ("input_tokens", "output_tokens", "length_spread", "fixed_lengths")
BURSTINESS_HELP = (
    "The deviation of the gaps between requests, over their mean: 0 is even and 1 is Poisson. "
    "Azure's conversation trace has 1.1, and its code trace 13."
)
OTHER_MODELS = {
    Right.PATHS: "Or type the path of a config.json or GGUF file.",
    Right.HUB: "Or type hf:ORG/NAME to ask Hugging Face.",
}
DRAWN_TOGETHER = 3  # a browser takes seconds to draw the fields of ten
CHOSEN = "workload to edit"
TRACE_HELP = "Azure's CSV, Mooncake's JSON lines, or a CSV with input_tokens and output_tokens."


def workloads_form(scenario: Fields) -> None:
    entries: list[dict[str, Any]] = scenario.table["workloads"]
    for index in range(len(entries)) if len(entries) <= DRAWN_TOGETHER else [_chosen_index(entries)]:
        fields = scenario.entry("workloads", index)
        with st.container(border=True):
            _presets(fields)
            if len(entries) > 1:
                fields.text("name", "Workload name")
            _model(fields)
            _load(fields)
            _slo(fields.inner("slo"))
            fields.place()
            chosen = f" (only {', '.join(names)})" if (names := fields.table.get("precisions")) else ""
            with st.expander(
                f"Precisions{chosen}, frameworks, prefix caching and bursts", key=fields.widget_key("more")
            ):
                if len(entries) == 1:
                    fields.text("name", "Workload name")
                _options(fields)
            with st.expander("Daily shape, growth, today's stack and hosted prices"):
                _over_time(fields)
                _alternatives(scenario, fields)
            if len(entries) > 1:
                fields.remove_button(entries, index)
    unused = (f"workload {number}" for number in count(len(entries) + 1))
    name = next(name for name in unused if all(entry.get("name") != name for entry in entries))
    blank = {"name": name} | deepcopy(presets()["Chat"])

    def add() -> None:
        st.session_state[CHOSEN] = len(entries)
        entries.append(blank)

    st.button("Add a workload", on_click=add)


def _chosen_index(entries: list[dict[str, Any]]) -> int:
    """It is kept apart from the widget, which starts afresh when a name changes."""
    names = [f"{number}. {entry.get('name') or ''}" for number, entry in enumerate(entries, start=1)]
    key = f"{CHOSEN} {st.session_state.revision} {hash(tuple(names))}"

    def keep() -> None:
        st.session_state[CHOSEN] = names.index(st.session_state[key])

    index: int = min(st.session_state.get(CHOSEN, 0), len(names) - 1)
    st.selectbox("Workload to edit", names, index, key=key, on_change=keep)
    return index


def _presets(fields: Fields) -> None:
    key = fields.widget_key("preset")

    def apply() -> None:
        if name := st.session_state[key]:
            for replaced in (
                *chain(*LOADS.values()),
                "trace",
                "cached_prefix_share",
                "shared_prefix_tokens",
                "max_context_tokens",
            ):
                fields.table.pop(replaced, None)
            preset = deepcopy(presets()[name])
            # One user's desktop has no spare, and every service keeps the target that it was given.
            availability = None if preset.get("concurrency") == 1 else fields.table["slo"].get("availability")
            fields.table.update(preset | {"slo": preset["slo"] | {"availability": availability}})
            reset_widgets()

    help_text = (
        "Replaces the load, lengths and latency limits with usual ones. They "
        "are assumptions: put in your own. Desktop also drops the availability target."
    )
    st.pills("Fill in from a preset", list(presets()), key=key, on_change=apply, help=help_text)


def _model(fields: Fields) -> None:
    is_size_only = isinstance(fields.table.get("model"), dict)
    model, form = st.columns([3, 1])
    with form:
        forms: dict[str, dict[str, Any]] = {
            "Its id or file": {"model": None},
            "Its size alone": {"model": {}},
        }
        fields.form_choice("model_form", "Model known by", forms, list(forms)[is_size_only])
    if not is_size_only:
        help_text = " ".join(["Pick one.", *(text for right, text in OTHER_MODELS.items() if may(right))])
        with model:
            fields.one_of("model", "Model", catalogue_model_ids(), accept_new_options=True, help=help_text)
        return
    size = fields.inner("model")
    with model, st.container(horizontal=True):
        size.text("name", "Model name")
        size.number("parameters", "Parameters", step=1e8, help="The whole count: 7e9 for a 7B model.")
    file_sizes = size.inner("weight_bytes")
    with st.container(horizontal=True):
        for precision in dict.fromkeys([*file_sizes.table, *(fields.table.get("precisions") or ())]):
            file_sizes.count(precision, f"File size at {precision} (bytes)", placeholder="if known")


def _load(fields: Fields) -> None:
    table = fields.table
    current = next((name for name, keys in LOADS.items() if next(iter(keys)) in table), REPLAYED)
    with st.container(horizontal=True):
        fields.form_choice("load_form", "Load given as", LOADS, current)
        if "requests_per_s" in table:
            fields.number("requests_per_s", "Requests per second", help="At the peak.")
        elif "concurrency" in table:
            fields.count("concurrency", "Concurrency", help="Requests in flight at all times.")
        elif "users" in table:
            fields.count("users", "Users", help="Active at the peak.")
            fields.number("seconds_between_requests", "Pause after a reply (s)")
        else:
            fields.number("load_multiplier", "Load multiplier", 0.5, placeholder="1")
        if current != REPLAYED and not table.get("trace"):
            fields.count(
                "input_tokens",
                "Input tokens, mean",
                help="The whole prompt. A token is about three quarters of a word.",
            )
            fields.count("output_tokens", "Output tokens, mean", help="Reasoning tokens included.")
    if current == REPLAYED or table.get("trace"):
        _trace(fields)


def _trace(fields: Fields) -> None:
    table = fields.table
    upload_key, error_key = fields.widget_key("upload"), fields.widget_key("upload error")
    for key in SET_BY_A_TRACE if table.get("trace") else ():
        table.pop(key, None)

    def take_upload() -> None:
        st.session_state[error_key] = None
        if upload := st.session_state[upload_key]:
            try:
                reference, has_times = keep_upload(upload.name, upload.getvalue())
            except InputError as error:
                st.session_state[error_key] = error
                return
            table["trace"] = reference
            if has_times or not table.keys() & {"requests_per_s", "concurrency", "users"}:
                for key in chain(*LOADS.values()):
                    if key != "load_multiplier" or not has_times:
                        table.pop(key, None)
                table.update({} if has_times else LOADS["A request rate"])
            reset_widgets()

    path_column, upload_column = st.columns(2)
    with path_column:
        fields.text("trace", "Trace file")
        st.caption("It gives the lengths. A file without times needs a load too. Clear it to type lengths.")
    upload_column.file_uploader(
        "Upload a trace",
        key=upload_key,
        on_change=take_upload,
        max_upload_size=TRACE_BYTES.most // MB,
        help=TRACE_HELP,
    )
    if error := st.session_state.get(error_key):
        show_error(error)


def _slo(slo: Fields) -> None:
    with st.container(horizontal=True):
        slo.number(
            "ttft_ms", "TTFT limit (ms)", step=100.0, help="Time to the first token, queueing included."
        )
        slo.number("tpot_ms", "TPOT limit (ms)", step=5.0, help="Time per token after the first.")
        slo.number("percentile", "At percentile", help="95 means that 95% of requests meet each limit.")
        slo.number(
            "availability", "Availability", step=0.0001, placeholder="no target", help="Such as 0.999."
        )


def _options(fields: Fields) -> None:
    with st.container(horizontal=True):
        fields.some_of(
            "precisions", "Precisions", list(WEIGHT_FORMATS), placeholder="the model's own, and 8-bit"
        )
        fields.one_of("kv_precision", "KV cache", list(KV_BYTES_PER_ELEMENT), placeholder="fp16")
        fields.some_of("frameworks", "Frameworks", list(frameworks()), placeholder="all")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        fields.number(
            "cached_prefix_share",
            "Share of a prompt that is the user's history",
            step=0.05,
            help="From 0 to 1. It can be cached for that user.",
        )
        fields.count(
            "shared_prefix_tokens",
            "Tokens common to all prompts",
            help="Such as a system prompt. They are cached once.",
        )
        if "requests_per_s" in fields.table:
            fields.number("burstiness", "Burstiness", 0.5, placeholder="1", help=BURSTINESS_HELP)
        fields.count("max_context_tokens", "Longest request (tokens)", placeholder="about 4 x the mean")
    if not fields.table.get("trace"):
        with st.container(horizontal=True, vertical_alignment="bottom"):
            spreads = list(length_spreads())
            fields.one_of("length_spread", "Lengths spread as in", spreads, placeholder=DEFAULT_SPREAD)
            fields.switch("fixed_lengths", "Every request has exactly these lengths")


def _over_time(fields: Fields) -> None:
    shape = fields.table.get("daily_shape")
    forms: dict[str, dict[str, Any]] = {FLAT: {"daily_shape": None}}
    forms |= {
        name: {"daily_shape": name}
        for name in (*daily_shapes(), *([shape] if isinstance(shape, str) else []))
    }
    forms[TYPED_SHAPE] = {"daily_shape": [1.0] * 24}
    with st.container(horizontal=True):
        current = TYPED_SHAPE if isinstance(shape, list) else shape or FLAT
        fields.form_choice("shape_form", "Daily shape, with the load above as its peak", forms, current)
        fields.number("growth_per_year", "Growth per year", 0.1, help="0.3 is 30% a year.")
    if isinstance(shape, list):
        fields.numbers("daily_shape", "The load in equal parts of the day, in any unit, with spaces between")


def _alternatives(scenario: Fields, fields: Fields) -> None:
    with st.container(horizontal=True):
        current_form(scenario, fields, "This workload's")
        api = fields.inner("api")
        api.number(
            "input_usd_per_million", "Hosted API, USD per million input", 0.1, placeholder="list price"
        )
        api.number(
            "output_usd_per_million", "Hosted API, USD per million output", 0.1, placeholder="list price"
        )
