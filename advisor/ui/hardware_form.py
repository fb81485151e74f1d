"""The hardware part of the form."""

from typing import Any, get_args

import streamlit as st

from advisor.catalog.hardware import devices, platforms
from advisor.catalog.typed_platforms import ISA_PLATFORMS
from advisor.domain.access import Right, may
from advisor.domain.hardware import DeviceKind, Market
from advisor.ui.blocks import errors_shown, why_not
from advisor.ui.draft import draft, reset_widgets
from advisor.ui.fields import Fields

# Changing the kind clears what described the old one, which the form would no longer show.
OF_ONE_KIND = ("cores", "isa", "vendor", "bf16_tflops", "fp8_tflops", "platform")
KIND_FORMS: dict[str, dict[str, Any]] = {
    kind: {"kind": kind, **dict.fromkeys(OF_ONE_KIND)} for kind in get_args(DeviceKind)
}


def hardware_form(scenario: Fields) -> None:
    entries: list[dict[str, Any]] = scenario.table["hardware"]
    for index, entry in enumerate(entries):
        fields = scenario.entry("hardware", index)
        with st.container(border=True):
            (_catalogue_device if "id" in entry else _custom_device)(fields)
            fields.place()
            with st.container(horizontal=True, vertical_alignment="center"):
                fields.switch("can_add", "More may be bought or rented")
                fields.remove_button(entries, index)
    if not entries:
        scenario.one_of(
            "deployment", "None is listed, so search this part of the catalogue", get_args(Market)
        )
    with st.container(horizontal=True):
        st.button("Add from the catalogue", on_click=entries.append, args=({"id": None},))
        st.button("Type in other hardware", on_click=entries.append, args=({"kind": "gpu"},))
        if use_this_machine("Use this machine"):
            st.rerun()


def use_this_machine(label: str) -> bool:
    """A button. What could not be read is left blank, for the form to ask."""
    is_allowed = may(Right.HARDWARE)
    does = "Replaces the hardware with what is detected on the computer that runs this app."
    if not st.button(label, help=does if is_allowed else why_not(Right.HARDWARE), disabled=not is_allowed):
        return False
    from advisor.services.probing.here import this_machine  # the form need not wait for it

    with errors_shown():
        report = this_machine(measure=False)
        if not report.read_bandwidth_gb_s:
            with st.spinner("Measuring memory bandwidth, for up to 20 s..."):
                report = this_machine(measure=True)
        draft()["hardware"] = [each["known"] for each in report.model_dump(mode="json")["hardware"]]
        reset_widgets()
        return True
    return False


def _device_label(device_id: str) -> str:
    device = devices().get(device_id)
    return f"{device.vendor} {device.name.removeprefix('Apple ')} ({device_id})" if device else device_id


def _owned(fields: Fields) -> None:
    help_text = "GPUs or CPU sockets at hand. It is a limit, unless more may be bought or rented."
    fields.count("owned", "Owned", placeholder="none: buy or rent", help=help_text)


def _prices(fields: Fields) -> None:
    fields.number("price_usd", "Price per device (USD)", placeholder="list price")
    fields.number("usd_per_hour", "Rent per device (USD/hour)", placeholder="list price")
    help_text = "It decides how much the loss of a server takes."
    fields.count("devices_per_server", "Devices per server", placeholder="the usual", help=help_text)


def _catalogue_device(fields: Fields) -> None:
    listed = devices().get(fields.table.get("id") or "")
    # A card's memory is fixed, and a computer's is whatever was fitted.
    asks_memory = bool(listed and listed.shares_system_memory)
    device, counts = st.columns(2)
    with device:
        fields.one_of("id", "Device", list(devices()), format_func=_device_label)
    with counts, st.container(horizontal=True):
        _owned(fields)
        shown = st.container() if asks_memory else None
    with st.expander("Memory, bandwidth, prices and servers"), st.container(horizontal=True):
        with shown or st.container():
            fields.number("memory_gib", "Memory per device (GiB)", placeholder="as in the catalogue")
        fields.number("peak_bandwidth_gb_s", "Peak bandwidth (GB/s)", placeholder="as in the catalogue")
        _prices(fields)


def _custom_device(fields: Fields) -> None:
    is_cpu = fields.table.get("kind") == "cpu"
    with st.container(horizontal=True):
        fields.text("name", "Name")
        fields.form_choice("kind", "Kind", KIND_FORMS, fields.table["kind"])
        _owned(fields)
        fields.number("memory_gib", "Memory per device (GiB)")
        market_help = "A datacentre service is costed with servers, space and staff; a desktop with far less."
        fields.one_of("market", "Market", get_args(Market), placeholder="from its size", help=market_help)
    with st.container(horizontal=True):
        fields.number("peak_bandwidth_gb_s", "Peak bandwidth (GB/s)")
        fields.number("measured_bandwidth_gb_s", "Or measured bandwidth (GB/s)")
        if is_cpu:
            fields.count("cores", "Physical cores")
            fields.some_of("isa", "Instruction sets", list(ISA_PLATFORMS), accept_new_options=True)
        else:
            fields.one_of("vendor", "Vendor", ["NVIDIA", "AMD", "Intel", "Apple", "Google"])
            fields.number("bf16_tflops", "Dense BF16 (TFLOPS)")
    with st.expander("Generation, power and prices"):
        with st.container(horizontal=True):
            fields.one_of("platform", "Platform", list(platforms()), placeholder="from the vendor")
            fields.number(
                *(("bf16_tflops", "AMX peak (TFLOPS)") if is_cpu else ("fp8_tflops", "Dense FP8 (TFLOPS)"))
            )
            fields.number("interconnect_gb_s", "Link, one way (GB/s)", placeholder="PCIe")
        with st.container(horizontal=True):
            fields.number("tdp_w", "TDP (W)")
            _prices(fields)
