"""What sizing asks about one workload, with every name resolved. No price or weight enters it."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

from advisor.decision.placement import Reliability, Stock
from advisor.decision.support import Support
from advisor.domain.figure_text import to_digits
from advisor.domain.hardware import Device
from advisor.domain.model import Model
from advisor.domain.scenario import Ownership, Workload
from advisor.domain.trace import Trace
from advisor.domain.units import HOURS_PER_YEAR
from advisor.performance.calibration import Calibration
from advisor.performance.deployment import Deployment
from advisor.performance.serving import SharedTrials, Simulator
from advisor.performance.traffic import Traffic, draw_traffic


@dataclass(frozen=True)
class Site:
    """A kind of device, and how many of them are at hand."""

    device: Device
    stock: Stock
    owned: int = 0  # before any workload takes its share
    usd_per_hour: float | None = None  # the user's rent for one
    price_scale: float = 1  # of its price or rent, in a sweep


def site_of(device: Device, ownership: Ownership) -> Site:
    per_server = ownership.devices_per_server or device.devices_per_server
    stock = Stock(per_server, device.sold_as == "baseboard", can_add=ownership.device_limit is None)
    return Site(device, stock.owning(ownership.owned or 0), ownership.owned or 0, ownership.usd_per_hour)


@dataclass(frozen=True)
class Question:
    workload: Workload
    model: Model
    assumptions: dict[str, float]  # those of [sizing]
    support: Support
    calibration: Calibration
    trace: Trace | None = None

    def __hash__(self) -> int:
        # Models hold dictionaries, so hash a little and leave the rest to equality.
        return hash((self.model.name, self.workload.slo, self.workload.input_tokens))

    @cached_property
    def traffic(self) -> Traffic:
        return draw_traffic(self.workload, self.model.max_context_tokens, self.trace)

    @cached_property
    def reliability(self) -> Reliability:
        repair_hours = self.assume("server_failures_per_year") * self.assume("server_repair_hours")
        server = HOURS_PER_YEAR / (HOURS_PER_YEAR + repair_hours)
        return Reliability(self.workload.slo.availability, self.assume("replica_availability"), server)

    @property
    def load(self) -> float:
        return self.traffic.load

    @property
    def load_unit(self) -> str:
        return load_unit(self.workload)

    def shown_limit(self, load: float) -> float:
        """Clients are whole, and a rate has three digits."""
        return math.floor(load) if self.workload.clients else to_digits(load, 3)

    def with_workload(self, **changes: object) -> "Question":
        return replace(self, workload=self.workload.model_copy(update=changes))

    def simulator(self, deployment: Deployment, shared: SharedTrials | None = None) -> Simulator:
        return Simulator(deployment, self.traffic, self.calibration, self.assume("history_idle_s"), shared)

    def assume(self, key: str) -> float:
        return self.assumptions[key]


def load_unit(workload: Workload) -> str:
    return "users" if workload.users else "at once" if workload.clients else "requests/s"


def scaled_load(workload: Workload, scale: float) -> dict[str, float]:
    """The change to a workload that multiplies its load. Clients are whole."""
    if scale == 1:
        return {}
    key = next(iter(workload.load_keys), "load_multiplier")
    load = (getattr(workload, key) or 1) * scale
    return {key: math.ceil(load - 1e-9) if workload.clients else load}
