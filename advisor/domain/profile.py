"""What sets the leading options apart, beyond their size and cost."""

from advisor.domain.base import Record
from advisor.domain.figure import Figure


class Profile(Record):
    tokens_per_s_per_device: Figure  # of output, at the most load within the SLO
    doubling_speedup: Figure  # of one request's decoding, on twice the devices
    ceiling_share: Figure  # of the speed that the device's bandwidth and compute allow one request


class LoadPoint(Record):
    load: float  # on the whole fleet, in the workload's unit
    ttft_ms: Figure
    tpot_ms: Figure
    label: str = ""  # of a measured point


class LoadCurve(Record):
    """An option's fleet, with its spares out of service, from a light load to beyond its limit."""

    place: int
    points: tuple[LoadPoint, ...]  # at the SLO's percentile
    measured: tuple[LoadPoint, ...]  # like runs of one replica, scaled to the fleet
