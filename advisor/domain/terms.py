"""The tables of a scenario that say how options are priced, filtered and weighed."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from advisor.domain.base import Record
from advisor.domain.needs import MustHaves, TeamProfile


def _not_a_switch(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("must be a number, not true or false")
    return value


Number = Annotated[float, BeforeValidator(_not_a_switch)]
Count = Annotated[int, BeforeValidator(_not_a_switch)]
Name = Annotated[str, Field(min_length=1, max_length=200)]
# In the order in which they are shown.
LineName = Literal[
    "Devices", "Hosts", "Renewal", "Value left", "Rent", "Power", "Space", "Licences", "Porting", "Staff"
]
LIMIT_LABELS = {
    "budget_usd": ("Budget for the TCO", "USD"),
    "purchase_budget_usd": ("Budget for purchases", "USD"),
    "power_kw": ("Power at hand", "kW"),
}


class Weights(Record):
    performance: Number = Field(default=30, ge=0, le=1000)
    lock_in: Number = Field(default=10, ge=0, le=1000)
    ops_cost: Number = Field(default=10, ge=0, le=1000)
    tco: Number = Field(default=50, ge=0, le=1000)

    @model_validator(mode="after")
    def _has_a_weight(self) -> Self:
        if not any(weight for _, weight in self):
            raise ValueError("at least one weight must be above zero")
        return self

    @property
    def shares(self) -> dict[str, float]:
        total = sum(weight for _, weight in self)
        return {criterion: weight / total for criterion, weight in self}


class TypedLine(Record):
    """Replaces a cost line, over the whole horizon, of every option that it names."""

    line: LineName
    usd: Number = Field(ge=0, le=1e12)
    framework: Name | None = None
    hardware: Name | None = None
    workload: Name | None = None


class Costs(Record):
    """None keeps the default of data/assumptions.toml, here and in Team and Sizing."""

    basis: Literal["own", "rent"] = "own"
    provider: Name | None = None  # whose rents every option pays
    lines: tuple[TypedLine, ...] = Field(default=(), max_length=100)
    horizon_years: Number | None = Field(default=None, ge=0.1, le=20)
    depreciation_years: Number | None = Field(default=None, ge=0.5, le=20)
    purchase_discount: Number | None = Field(default=None, ge=0, lt=1)
    rent_discount: Number | None = Field(default=None, ge=0, lt=1)
    price_spread: Number | None = Field(default=None, ge=0, lt=1)
    electricity_usd_per_kwh: Number | None = Field(default=None, ge=0, le=10)
    pue: Number | None = Field(default=None, ge=1, le=5)
    power_share_of_tdp: Number | None = Field(default=None, gt=0, le=1.5)
    idle_share_of_tdp: Number | None = Field(default=None, ge=0, le=1)
    space_usd_per_kw_month: Number | None = Field(default=None, ge=0, le=1e5)
    host_power_share: Number | None = Field(default=None, ge=0, le=10)
    unlisted_tdp_w: Number | None = Field(default=None, gt=0, le=1e5)
    baseboard_server_usd: Number | None = Field(default=None, ge=0, le=1e8)
    server_usd: Number | None = Field(default=None, ge=0, le=1e8)
    server_usd_per_card: Number | None = Field(default=None, ge=0, le=1e8)
    memory_usd_per_gib: Number | None = Field(default=None, ge=0, le=1e4)
    desktop_usd: Number | None = Field(default=None, ge=0, le=1e6)
    licence_usd_per_gpu_year: Number | None = Field(default=None, ge=0, le=1e6)


class Team(TeamProfile):
    wage_usd_per_year: Number | None = Field(default=None, ge=0, le=1e7)
    employer_overhead: Number | None = Field(default=None, ge=1, le=5)
    datacentre_engineers: Number | None = Field(default=None, ge=0, le=1000)
    desktop_engineers: Number | None = Field(default=None, ge=0, le=1000)
    staff_spread: Number | None = Field(default=None, ge=0, lt=1)


class Sizing(Record):
    confidence: Number | None = Field(default=None, ge=0.5, le=0.9)
    replica_availability: Number | None = Field(default=None, ge=0.9, lt=1)
    server_failures_per_year: Number | None = Field(default=None, ge=0, le=12)
    server_repair_hours: Number | None = Field(default=None, ge=0, le=720)
    history_idle_s: Number | None = Field(default=None, ge=0, le=1e6)


class MustHave(MustHaves):
    """The limits are for all workloads together."""

    budget_usd: Number | None = Field(default=None, gt=0, le=1e12)  # TCO
    purchase_budget_usd: Number | None = Field(default=None, ge=0, le=1e12)  # devices and hosts
    power_kw: Number | None = Field(default=None, gt=0, le=1e7)

    @property
    def has_budget(self) -> bool:
        return self.budget_usd is not None or self.purchase_budget_usd is not None


class Current(Record):
    """The stack that runs today."""

    framework: Name | None = None
    hardware: Name | None = None

    @model_validator(mode="after")
    def _names_its_framework(self) -> Self:
        if self.hardware and not self.framework:
            raise ValueError("give the framework that runs on that hardware")
        return self


class ApiPrice(Record):
    """A hosted API's quote for the workload's model."""

    input_usd_per_million: Number | None = Field(default=None, ge=0, le=1e6)
    output_usd_per_million: Number | None = Field(default=None, gt=0, le=1e6)

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if (self.input_usd_per_million is None) != (self.output_usd_per_million is None):
            raise ValueError("input_usd_per_million and output_usd_per_million go together")
        return self
