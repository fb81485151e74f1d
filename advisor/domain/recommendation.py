"""The answer to a scenario. Screen, terminal and PDF all render this; none computes."""

from collections.abc import Sequence
from typing import Literal, get_args

from pydantic import Field, computed_field

from advisor.domain.base import Record
from advisor.domain.figure import Figure, Source
from advisor.domain.hardware import DeviceKind, Market
from advisor.domain.measurement import Measurement, Nearness
from advisor.domain.outlook import Capacity, Gate, Sourcing, Sureness, Tiers
from advisor.domain.profile import LoadCurve, Profile
from advisor.domain.rubric import RubricLine
from advisor.domain.scenario import Scenario
from advisor.domain.sentence import Prose

SHORTLIST_LENGTH = 12
ALWAYS_SHORTLISTED = 5
CRITERION_LABELS = {
    "performance": "Performance",
    "lock_in": "Lock-in",
    "ops_cost": "Operations",
    "tco": "TCO",
}
CRITERION_WORDS = {
    name: label if label.isupper() else label.lower() for name, label in CRITERION_LABELS.items()
}


class Layout(Record):
    """One way to spread a replica over devices, against the smallest that fits."""

    tp: int
    pp: int
    servers: int
    ttft_ms: Figure  # of one request at a time, as are tpot_ms and speedup
    tpot_ms: Figure
    speedup: Figure
    max_load_per_device: Figure
    efficiency: Figure  # against the option's own layout


class Option(Record):
    """The best configuration of one framework on one kind of hardware."""

    framework: str
    framework_name: str
    engine: str
    hardware: str
    hardware_name: str
    hardware_kind: DeviceKind
    market: Market
    precision: str
    kv_precision: str
    tp: int
    pp: int
    replicas: int  # spares included
    spares: int
    devices: int
    devices_to_buy: int
    devices_rented: int
    devices_by_year: tuple[int, ...]  # one entry, unless the load grows
    servers: int
    availability: Figure
    context_tokens: int
    requests_in_flight: float  # per replica, on average
    ttft_ms: Figure
    tpot_ms: Figure
    percentiles: dict[str, dict[str, Figure]]  # by ttft_ms, tpot_ms and e2e_ms, then by p50, p95 and p99
    goodput: Figure
    max_load: Figure
    memory: dict[str, Figure]  # per device
    tco_usd: Figure
    usd_per_million_output_tokens: Figure
    cost_lines: dict[str, Figure]
    purchase_usd: Figure
    sunk_usd: Figure | None  # the list price of the devices at hand that it uses
    peak_power_kw: Figure
    score_figures: dict[str, Figure]
    rubric: tuple[RubricLine, ...]
    leaving_weeks: Figure
    measured_on: Nearness
    holds_slo_when_slower: bool
    slo_chance: Figure
    launch_command: str | None
    preparation: str | None
    compose_file: str | None
    launch_notes: tuple[str, ...]
    unverified: tuple[str, ...]
    caveats: tuple[str, ...]
    total_score: Figure
    # Set against the other options.
    place: int = 0  # from 1; 0 for the current stack, where it is shown apart
    first_chance: Figure | None = None
    ties_with_first: bool = False
    winning_price: Figure | None = None  # of one device, where its price is unknown
    payback_months: Figure | None = None  # against the current stack
    nearest_runs: tuple[Measurement, ...] = ()
    time_shares: dict[str, Figure] = Field(default_factory=dict)  # of TPOT, largest first
    scaling: tuple[Layout, ...] = ()  # for the leaders, as is the profile
    profile: Profile | None = None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def scores(self) -> dict[str, float]:
        return {criterion: figure.known for criterion, figure in self.score_figures.items()}


def leaders(options: Sequence[Option], count: int) -> list[int]:
    """The first two places, and then in turn the best with another engine, and with other hardware."""
    places = list(range(min(2, len(options))))
    # A short list of hardware is the very question, so all of it is shown.
    turns = ("hardware",) * count * (len({each.hardware for each in options}) < count)
    for key in turns + ("engine", "hardware") * count + ("framework",) * count:
        shown = {getattr(options[each], key) for each in places}
        places += [each for each in shortlist(options) if getattr(options[each], key) not in shown][:1]
    return sorted(places[:count])


def shortlist(options: Sequence[Option]) -> list[int]:
    """The places shown in detail: the leaders, then the best on each other device, then the next best."""
    best_by_hardware = {option.hardware: place for place, option in reversed(list(enumerate(options)))}
    preferred = [*range(min(ALWAYS_SHORTLISTED, len(options))), *sorted(best_by_hardware.values())]
    return sorted(list(dict.fromkeys([*preferred, *range(len(options))]))[:SHORTLIST_LENGTH])


Outcome = Literal["recommended", "tie", "none_feasible"]
# From the nearest miss to the farthest.
Limit = Literal[
    "budget", "power", "devices", "speed", "memory", "context", "precision", "must_have", "support", "status"
]


class Rejection(Record):
    framework: str
    framework_name: str
    engine: str
    hardware: str
    hardware_name: str
    limit: Limit
    reason: Prose
    # For a speed limit: the best that any configuration does on one request alone.
    best_ttft_ms: Figure | None = None
    best_tpot_ms: Figure | None = None
    needs: float | None = Field(default=None, exclude=True)  # orders misses of one limit: less is nearer
    nearest_runs: tuple[Measurement, ...] = ()
    sources: tuple[str, ...] = ()

    @property
    def distance(self) -> int:
        return get_args(Limit).index(self.limit)


class WithVendors(Record):
    """The answer when vendors' measurements count too."""

    verdict: Outcome
    first: Option | None
    answer_changes: bool


class TraceFile(Record):
    name: str  # unique within the scenario
    sha256: str
    facts: dict[str, Figure]
    content: bytes = Field(default=b"", exclude=True, repr=False)  # for the memo to attach


class WorkloadResult(Record):
    name: str
    model_name: str
    model_facts: dict[str, Figure]
    trace: TraceFile | None = None
    verdict: Outcome
    options: tuple[Option, ...]  # best first; those far behind may be left out
    option_count: int
    rejected: tuple[Rejection, ...]
    binding_limit: Rejection | None = None
    what_would_work: tuple[Prose, ...] = ()
    peak_load: Figure  # that is sized for: the busiest hour at the horizon's end
    mean_load_share: Figure  # of that peak, over the horizon
    baseline: Option | Rejection | None = None  # the current stack, even where it may not be chosen
    sourcing: Sourcing | None = None
    sureness: Sureness | None = None
    proof_of_concept: tuple[Gate, ...] = ()
    reopen_when: tuple[Prose, ...] = ()
    owned_capacity: tuple[Capacity, ...] = ()
    load_curves: tuple[LoadCurve, ...] = ()  # only where charts are drawn
    with_vendors: WithVendors | None = None  # where the scenario asks for independent evidence only


class Recommendation(Record):
    scenario: Scenario
    workloads: tuple[WorkloadResult, ...]
    tiers: Tiers | None = None  # with several workloads
    rent_provider: str
    hardware_facts: dict[str, dict[str, Figure]]  # by device name, for those listed or among the leaders
    assumptions: dict[str, Figure]
    sources: dict[str, Source]
    product_version: str
    data_version: str
