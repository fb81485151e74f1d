"""Whether the devices of a claim have room for its model."""

import math

from advisor.decision.audit.side import Side
from advisor.domain.figure_text import counted
from advisor.domain.units import size_text
from advisor.performance.ceiling import Ceiling


def misfit(side: Side) -> str | None:
    """Why the stated devices cannot hold the weights and one request, if they cannot."""
    ceiling = side.ceiling()
    if ceiling is None or ceiling.holds_one_request(side.load):
        return None
    cache = " and one request's cache" if ceiling.stored_bytes <= ceiling.memory_bytes else ""
    offloads = side.framework and side.framework.splits_layers and not ceiling.device.shares_system_memory
    offload = " Ask whether layers ran on the CPU, which would be other hardware." if offloads else ""
    return (
        f"{size_text(ceiling.stored_bytes)} of weights{cache} do not fit in the "
        f"{size_text(ceiling.memory_bytes)} of {hardware_text(side, ceiling)}.{offload}"
    )


def hardware_text(side: Side, ceiling: Ceiling) -> str:
    even = "" if side.devices else "even "
    narrowest = "" if side.stated.precision else ", even at 3 bits a weight"
    return f"{even}{ceiling.devices} x {ceiling.device.name}{narrowest}"


def fewest_devices_text(side: Side) -> str | None:
    """For a claim with no device count, whose model is too large for one."""
    alone = side.ceiling(devices=1)
    if side.devices or not side.stated.precision or not alone or alone.holds_one_request(side.load):
        return None
    needed = counted(math.ceil(alone.stored_bytes / alone.memory_bytes), "device")
    return (
        f"The model does not fit one {alone.device.name}: {size_text(alone.stored_bytes)} of weights against "
        f"{size_text(alone.memory_bytes)} of memory, so it takes at least {needed}."
    )
