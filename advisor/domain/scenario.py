"""The question that an architect asks."""

from typing import Annotated, Any, Self

from pydantic import (
    Discriminator,
    Field,
    Tag,
    ValidationInfo,
    field_validator,
    model_validator,
)

from advisor.domain.base import Record
from advisor.domain.hardware import BandwidthGbS, CustomDevice, Market, MemoryGib, PriceUsd
from advisor.domain.limits import MOST_HARDWARE_ENTRIES, MOST_WORKLOADS
from advisor.domain.model import ModelSize
from advisor.domain.precision import KvPrecision, Precision
from advisor.domain.terms import (
    ApiPrice,
    Costs,
    Count,
    Current,
    MustHave,
    Name,
    Number,
    Sizing,
    Team,
    Weights,
)

MIN_REQUESTS_PER_S = 1e-6
MAX_TOKENS = 2_000_000
MAX_NOTES_CHARACTERS = 10_000

Tokens = Annotated[Count, Field(ge=1, le=MAX_TOKENS)]
Clients = Annotated[Count, Field(ge=1, le=10_000_000)]
DayShape = Annotated[tuple[Annotated[Number, Field(ge=0, le=1e12)], ...], Field(min_length=1, max_length=168)]

# Union tags are in angle brackets, so that error messages can leave them out of a field's path.
NAME_OR_TABLE = Discriminator(lambda value: "<name>" if isinstance(value, str) else "<table>")
ModelReference = Annotated[
    Annotated[str, Tag("<name>")] | Annotated[ModelSize, Tag("<table>")], NAME_OR_TABLE
]
DailyShape = Annotated[Annotated[str, Tag("<name>")] | Annotated[DayShape, Tag("<table>")], NAME_OR_TABLE]


class Ownership(Record):
    owned: Count | None = Field(default=None, ge=0, le=1_000_000)
    can_add: bool = False
    usd_per_hour: PriceUsd | None = None  # rent, per device
    devices_per_server: Count | None = Field(default=None, ge=1, le=8)  # where it is fewer than usual

    @property
    def device_limit(self) -> int | None:
        return None if self.can_add else self.owned


class CatalogueHardware(Ownership):
    id: str
    memory_gib: MemoryGib | None = None
    peak_bandwidth_gb_s: BandwidthGbS | None = None
    price_usd: PriceUsd | None = None

    @property
    def name(self) -> str:
        return self.id


class CustomHardware(Ownership, CustomDevice):
    pass


def _hardware_form(entry: Any) -> str:
    if isinstance(entry, dict):
        return "<custom>" if "id" not in entry and entry.keys() & {"kind", "name"} else "<catalogue>"
    return "<custom>" if isinstance(entry, CustomHardware) else "<catalogue>"


HardwareEntry = Annotated[
    Annotated[CatalogueHardware, Tag("<catalogue>")] | Annotated[CustomHardware, Tag("<custom>")],
    Discriminator(_hardware_form),
]


class Slo(Record):
    ttft_ms: Number = Field(gt=0, le=1e8)
    tpot_ms: Number = Field(gt=0, le=1e6)
    percentile: Number = Field(default=95, ge=50, le=99.9)
    availability: Number | None = Field(default=None, ge=0.5, lt=1)


class Workload(Record):
    name: Name
    model: ModelReference
    precisions: tuple[Precision, ...] = ()
    kv_precision: KvPrecision = "fp16"
    frameworks: tuple[str, ...] = ()
    requests_per_s: Number | None = Field(default=None, gt=0, le=1e6)
    concurrency: Clients | None = None
    users: Clients | None = None
    seconds_between_requests: Number | None = Field(default=None, ge=0, le=1e6)
    burstiness: Number | None = Field(default=None, ge=0, le=20)  # the gaps' deviation over their mean
    trace: str | None = Field(default=None, min_length=1, max_length=4096)  # a path
    load_multiplier: Number | None = Field(default=None, ge=0.001, le=100_000)
    input_tokens: Tokens | None = Field(default=None, validate_default=True)  # None with a trace
    output_tokens: Tokens | None = Field(default=None, validate_default=True)
    length_spread: Name | None = None
    fixed_lengths: bool = False
    max_context_tokens: Tokens | None = None
    cached_prefix_share: Number = Field(default=0, ge=0, lt=1)
    shared_prefix_tokens: Count = Field(default=0, ge=0)
    daily_shape: DailyShape | None = None  # the stated load is its peak
    growth_per_year: Number = Field(default=0, ge=0, le=10)
    current: Current = Field(default_factory=Current)
    api: ApiPrice = Field(default_factory=ApiPrice)
    slo: Slo

    @field_validator("input_tokens", "output_tokens")
    @classmethod
    def _has_one_origin(cls, tokens: int | None, info: ValidationInfo) -> int | None:
        if "trace" in info.data and (tokens is None) == (info.data["trace"] is None):
            raise ValueError("missing" if tokens is None else "a trace gives its own lengths; leave this out")
        return tokens

    @field_validator("daily_shape")
    @classmethod
    def _has_a_peak(cls, shape: str | tuple[float, ...] | None) -> str | tuple[float, ...] | None:
        if isinstance(shape, tuple) and not any(shape):
            raise ValueError("needs a value above zero")
        return shape

    @model_validator(mode="after")
    def _has_one_load(self) -> Self:
        loads = self.load_keys
        if len(loads) > 1 or not (loads or self.trace):
            found = " and ".join(loads) or "none"
            raise ValueError(
                f"give exactly one of requests_per_s, concurrency, users or trace; found {found}"
            )
        if (self.users is None) != (self.seconds_between_requests is None):
            raise ValueError("users and seconds_between_requests go together")
        if self.requests_per_s and self.requests_per_s < MIN_REQUESTS_PER_S:
            raise ValueError(f"requests_per_s must be at least {MIN_REQUESTS_PER_S:f}")
        if self.burstiness is not None and not self.requests_per_s:
            raise ValueError("burstiness goes with requests_per_s")
        if self.load_multiplier and loads:
            raise ValueError(f"load_multiplier is for a trace with times; change {loads[0]} instead")
        return self

    @model_validator(mode="after")
    def _has_coherent_lengths(self) -> Self:
        given = [key for key in ("trace", "length_spread", "fixed_lengths") if getattr(self, key)]
        if len(given) > 1:
            raise ValueError(f"{' and '.join(given)} each set how lengths spread; keep one")
        if self.input_tokens is None or self.output_tokens is None:
            return self
        if self.max_context_tokens and self.max_context_tokens < self.input_tokens + self.output_tokens:
            raise ValueError("max_context_tokens must hold input_tokens and output_tokens")
        if self.caches_all_of(self.input_tokens):
            raise ValueError("shared_prefix_tokens and cached_prefix_share leave nothing of input_tokens")
        return self

    def caches_all_of(self, input_tokens: float) -> bool:
        return self.shared_prefix_tokens + self.cached_prefix_share * input_tokens >= input_tokens

    @property
    def load_keys(self) -> list[str]:
        return [key for key in ("requests_per_s", "concurrency", "users") if getattr(self, key) is not None]

    @property
    def clients(self) -> int | None:
        """The population of a closed loop; None where requests arrive at a rate."""
        return self.concurrency or self.users


class MemoDetails(Record):
    title: Name | None = None  # in place of the scenario's
    author: Name | None = None
    organisation: Name | None = None
    notes: str = Field(default="", max_length=MAX_NOTES_CHARACTERS)


class Scenario(Record):
    title: Name = "Inference stack decision"
    deployment: Market = "datacentre"  # the part of the catalogue that is searched if no hardware is listed
    hardware: tuple[HardwareEntry, ...] = Field(default=(), max_length=MOST_HARDWARE_ENTRIES)
    workloads: tuple[Workload, ...] = Field(min_length=1, max_length=MOST_WORKLOADS)
    frameworks: tuple[str, ...] = ()
    independent_only: bool = False  # leaves vendors' measurements out of the estimates
    planned_hardware: tuple[Name, ...] = Field(default=(), max_length=20)  # for the next two years
    current: Current = Field(default_factory=Current)
    must_have: MustHave = Field(default_factory=MustHave)
    weights: Weights = Field(default_factory=Weights)
    costs: Costs = Field(default_factory=Costs)
    team: Team = Field(default_factory=Team)
    sizing: Sizing = Field(default_factory=Sizing)
    memo: MemoDetails = Field(default_factory=MemoDetails)
