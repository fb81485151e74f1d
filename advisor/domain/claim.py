"""What a vendor said, and what the audit makes of it."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from advisor.domain.base import Record
from advisor.domain.figure import Figure
from advisor.domain.hardware import BandwidthGbS, DeviceKind
from advisor.domain.measurement import METRIC_LABELS
from advisor.domain.precision import Precision
from advisor.domain.query import Degree, HardwareReference, PromptTokens, ReplyTokens, Tuning
from advisor.domain.scenario import Clients, ModelReference
from advisor.domain.terms import Name, Number

# From the worst to the best: a claim with several figures gets the first that any of them has.
Verdict = Literal["impossible", "unverifiable", "contradicted", "doubtful", "plausible", "supported"]
SAVED_PREFIX = "mine-"
CAUGHT: tuple[Verdict, ...] = ("impossible", "contradicted", "doubtful")
PASSED: tuple[Verdict, ...] = ("plausible", "supported")
CLAIMED_LABELS = METRIC_LABELS | {
    "kv_cache_bytes": "KV cache",
    "users": "users or agents served",
    "tensor_efficiency": "tensor-parallel efficiency",
    "pipeline_efficiency": "pipeline efficiency",
    "availability": "availability",
    "tco": "TCO",
    "staff_cost": "staff cost",
}
COSTS = ("tco", "staff_cost")
EFFICIENCIES = ("tensor_efficiency", "pipeline_efficiency")

Amount = Annotated[Number, Field(ge=1e-6, le=1e18)]


class Conditions(Tuning):
    """A query in which anything may be unsaid."""

    model: ModelReference | None = None
    hardware: HardwareReference | None = None
    framework: str | None = None
    precision: Precision | None = None
    tp: Degree | None = None
    concurrency: Clients | None = None
    input_tokens: PromptTokens | None = None
    output_tokens: ReplyTokens | None = None
    # What may be known of hardware that is not named.
    hardware_kind: DeviceKind | None = None
    peak_bandwidth_gb_s: BandwidthGbS | None = None
    reply_every_s: Number | None = Field(default=None, gt=0, le=1e7)  # for each of the claimed users


class Claimed(Record):
    """With a baseline, the figures are ratios to it. An efficiency is always a share of linear scaling."""

    ttft_ms: Amount | None = None
    tpot_ms: Amount | None = None
    e2e_ms: Amount | None = None
    output_tokens_per_s: Amount | None = None
    p99_ttft_ms: Amount | None = None
    p99_tpot_ms: Amount | None = None
    p99_e2e_ms: Amount | None = None
    kv_cache_bytes: Amount | None = None
    users: Clients | None = None
    tensor_efficiency: Number | None = Field(default=None, gt=0, le=2)
    pipeline_efficiency: Number | None = Field(default=None, gt=0, le=2)
    availability: Number | None = Field(default=None, gt=0, le=1)
    tco: Amount | None = None
    staff_cost: Amount | None = None

    @property
    def figures(self) -> dict[str, float]:
        return {metric: value for metric, value in self if value is not None}


class Claim(Conditions):
    claimed: Claimed
    baseline: Conditions | None = None
    id: Name | None = None
    claimant: Name | None = None
    statement: str | None = Field(default=None, max_length=2000)
    source: Name | None = None
    source_notes: tuple[str, ...] = ()  # on citations, dates and stewardship; never computed

    @property
    def is_saved(self) -> bool:
        return (self.id or "").startswith(SAVED_PREFIX)

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        figures = self.claimed.figures
        if not figures:
            raise ValueError(f"claimed: give one of {', '.join(Claimed.model_fields)}")
        for metric in figures:
            if metric in COSTS and self.baseline is None:
                raise ValueError(f"claimed.{metric} is a ratio, so it needs a baseline")
            if metric in ("users", "availability") and self.baseline is not None:
                raise ValueError(f"claimed.{metric} is not a ratio, so it takes no baseline")
        return self


class Nearby(Record):
    """Independent evidence, and how its conditions differ from the claim's."""

    label: str
    figure: Figure
    conditions: str


class Workings(Record):
    header: tuple[str, ...]
    rows: tuple[tuple[str | Figure, ...], ...]
    note: str


class Check(Record):
    """One claimed figure."""

    metric: str
    verdict: Verdict
    reason: str
    claimed: Figure
    ceiling: Figure | None = None
    estimate: Figure | None = None
    nearest: tuple[Nearby, ...] = ()
    arithmetic: tuple[str, ...] = ()
    workings: Workings | None = None

    def after_step(self, step: str) -> Self:
        """For a claim that a step of arithmetic turned into the figure that was checked."""
        changes = {"reason": f"{step} {self.reason}", "arithmetic": (step, *self.arithmetic)}
        return self.model_copy(update=changes)


class Audit(Record):
    verdict: Verdict
    reason: str
    checks: tuple[Check, ...]
    findings: tuple[str, ...]  # on the claim as a whole
    questions: tuple[str, ...]  # to put to the vendor
    claim: Claim


class Spread(Record):
    count: int
    median: float
    low: float  # the 10th percentile
    high: float  # the 90th


class VendorStanding(Record):
    """A publisher's tables, each run audited as a claim. A lead above 1 beats the independent figure."""

    publisher: str
    sources: tuple[str, ...]
    runs: int
    verdicts: dict[Verdict, int]
    lead_over_measured: Spread | None
    lead_over_estimate: Spread | None
    lead_over_ceiling: Spread | None
    worst: dict[str, str]  # verdicts, by run id
