"""What surrounds a ranking: other ways to pay, how sure it is, and what to do next."""

from typing import Literal

from advisor.domain.base import Record
from advisor.domain.figure import Figure
from advisor.domain.sentence import Prose

DoubtKind = Literal["speed", "prices", "facts", "judgement"]
InputKind = Literal["weight", "price", "load", "assumption"]


class Way(Record):
    """One way to pay for the workload."""

    kind: Literal["own", "rent", "api"]
    terms: str
    tco_usd: Figure
    usd_per_million_output_tokens: Figure
    # The mean volume from which it costs less than the hosted API; None for an API, or without its price.
    break_even_tokens_per_month: Figure | None = None


class Sourcing(Record):
    """The first option owned and rented, and the same model from a hosted API."""

    ways: tuple[Way, ...]
    output_tokens_per_month: Figure
    owning_pays_after_months: Figure | None  # against the scenario's rent
    staff_decides: bool  # the API is the cheaper only because of staff and porting


class Swing(Record):
    """One bar of the tornado chart."""

    input: str
    settings: tuple[str, str]
    leads: tuple[Figure, Figure]  # of the first over the best other; unknown where either drops out


class Flip(Record):
    """The smallest change of one input that puts another option first."""

    input: str
    kind: InputKind
    now: Figure
    at: Figure
    winner: str | None  # None: nothing is feasible there


class ProbeAdvice(Record):
    framework: str
    hardware: str
    name: str
    switch_chance: Figure  # that, knowing this speed alone, another option is the better bet
    start_first: str | None  # the server that the command measures
    preparation: str | None
    command: str


class Sureness(Record):
    lead: Figure | None  # over the runner-up
    swings: tuple[Swing, ...]  # widest first
    flips: tuple[Flip, ...]  # nearest first
    decided_by_assumptions: tuple[str, ...]
    tie_breakers: tuple[DoubtKind, ...]  # what most blurs the first and its closest rival, largest first
    rival: str | None
    probe: ProbeAdvice | None


class Gate(Record):
    """A step of a proof of concept."""

    name: str
    test: Prose
    passes: Prose
    fails: str


class Capacity(Record):
    """The most that the owned devices of one kind serve within the SLO, with one framework."""

    framework: str
    framework_name: str
    hardware: str
    hardware_name: str
    owned: int
    precision: str
    tp: int
    pp: int
    replicas: int  # spares included
    spares: int
    requests_per_s: Figure
    users: Figure
    load_to_plan_on: Figure  # at the speed that fleets are sized for


class Tier(Record):
    workload: str
    framework: str
    hardware: str
    name: str
    devices: int
    devices_to_buy: int


class Plan(Record):
    """One choice for every workload."""

    labels: tuple[str, ...]
    tiers: tuple[Tier, ...]
    unserved: tuple[str, ...]  # workloads for which it leaves no option
    tco_usd: Figure
    further_stacks_usd: Figure  # the part of the TCO that is staff and porting for them
    total_score: Figure
    is_as_ranked: bool  # it takes each workload's first option


class Tiers(Record):
    plans: tuple[Plan, ...]  # best first
    second_stack_usd: Figure | None  # the least that any further framework adds
