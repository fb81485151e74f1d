"""When two runs may be compared, and what a comparison finds."""

from collections.abc import Collection
from typing import Any, NamedTuple

from advisor.domain.base import Record
from advisor.domain.figure import Figure, Provenance
from advisor.domain.measurement import MODE_LABELS, UNNAMED, Measurement

CONDITION_LABELS = {
    "source": "source",
    "publisher": "publisher",
    "provenance": "provenance",
    "harness": "harness",
    "mode": "kind of load",
    "model": "model",
    "precision": "weight format",
    "fp8_scaling": "FP8 scaling",
    "kv_precision": "KV cache format",
    "hardware": "hardware",
    "devices": "devices",
    "framework": "framework",
    "framework_version": "engine version",
    "settings": "tuning",
    "tp": "tensor parallelism",
    "pp": "pipeline parallelism",
    "dp": "data parallelism",
    "ep": "expert parallelism",
    "threads": "threads",
    "speculative": "speculative decoding",
    "disaggregated": "split prefill and decode",
    "concurrency": "concurrency",
    "requests_per_s": "request rate",
    "requests": "requests sent at once",
    "dataset": "prompts",
    "cached_tokens": "cached tokens",
    "input_tokens": "input tokens",
    "output_tokens": "output tokens",
    "statistic": "statistic",
}
SPEED = "speed"  # throughput, or failing that the inverse of a reply's time
ENGINE = ("framework", "framework_version")
LAYOUT = ("devices", "tp", "pp", "dp", "ep")
# What comes with a framework where each is run in its own way.
STACK = (*ENGINE, "harness", "precision", "kv_precision", "threads", "statistic", "mode")
LENGTHS = ("input_tokens", "output_tokens")
LENGTH_TOLERANCE = 1.12  # replies to the same prompts differ a little in length
# An empty cell means this, for a condition that a source names only where it departs from it.
USUAL = {"pp": 1, "dp": 1, "ep": 1, "cached_tokens": 0, "speculative": False, "disaggregated": False}
# A run that states none of a group cannot be shown to match another.
ESSENTIAL = (
    ("precision",),
    ("devices",),
    ("concurrency", "requests_per_s", "requests"),
    ("input_tokens", "dataset"),
)


class Difference(NamedTuple):
    condition: str
    first: Any
    second: Any

    def __str__(self) -> str:
        first, second = condition_text(self.first), condition_text(self.second)
        return f"{CONDITION_LABELS[self.condition]} {first} against {second}"


def condition_text(value: Any) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, int | float):
        return f"{value:,g}" if value < 1e6 else f"{value:,.0f}"
    return "not stated" if value is None else MODE_LABELS.get(value, str(value))


def run_conditions_text(run: Measurement) -> str:
    stated = {
        "{} devices": run.devices if run.devices != 1 else None,
        "{:,} at once": run.concurrency or condition_of(run, "requests"),
        "{:g} requests/s": run.requests_per_s,
        "{} threads": run.threads,
        "{:,} cached": run.cached_tokens or None,
        "{:,} in": run.input_tokens,
        "{:,} out": run.output_tokens,
    }
    return ", ".join(text.format(value) for text, value in stated.items() if value is not None)


def condition_of(run: Measurement, name: str) -> Any:
    value = getattr(run, name)
    if name == "requests" and run.mode != "all_at_once":
        return None  # under any other load, it is only the size of the sample
    return USUAL.get(name) if value is None else value


def lengths_agree(first: float, second: float) -> bool:
    return max(first, second) <= LENGTH_TOLERANCE * min(first, second)


def differences(first: Measurement, second: Measurement) -> list[Difference]:
    found = []
    for name in CONDITION_LABELS:
        ours, theirs = condition_of(first, name), condition_of(second, name)
        if ours != theirs and not (name in LENGTHS and ours and theirs and lengths_agree(ours, theirs)):
            found.append(Difference(name, ours, theirs))
    return found


def unstated(run: Measurement) -> list[str]:
    unsaid = [group[0] for group in ESSENTIAL if all(condition_of(run, name) is None for name in group)]
    return unsaid + ["framework"] * (run.framework == UNNAMED)


class RunFilter(Record):
    """An empty field lets everything through."""

    allowed: dict[str, tuple[Any, ...]] = {}  # noqa: RUF012 - by condition; pydantic copies it
    near: dict[str, int] = {}  # noqa: RUF012 - lengths, within their tolerance
    since: str | None = None  # leaves undated runs out
    sound_only: bool = False

    def narrowed(self, **allowed: Collection[Any]) -> "RunFilter":
        changes = {name: tuple(values) for name, values in allowed.items()}
        return self.model_copy(update={"allowed": self.allowed | changes})


class Matching(NamedTuple):
    """Runs of the first kind against runs of the second, alike in all but the `varying` conditions."""

    first: RunFilter
    second: RunFilter
    varying: Collection[str]
    metric: str = SPEED


class PairSummary(NamedTuple):
    """Pairs of matching runs from one source. A ratio is the first side's figure over the second's."""

    source: str
    provenance: Provenance
    model: str | None  # None where the summary spans several, as are the next two
    hardware: str | None
    devices: int | None
    pairs: int
    median: float
    lowest: float
    highest: float
    first_versions: list[str]
    second_versions: list[str]
    dates: list[str]

    def figure(self, scale: float = 1, inverted: bool = False) -> Figure:
        ratios = [
            scale * (1 / each if inverted else each) for each in (self.median, self.lowest, self.highest)
        ]
        return Figure(
            value=ratios[0],
            unit="x",
            low=min(ratios),
            high=max(ratios),
            provenance=self.provenance,
            sources=(self.source,),
            formula="the median of matching pairs, and their range",
        )

    @property
    def dates_text(self) -> str:
        return " to ".join(self.dates) or "undated"

    @property
    def versions_text(self) -> str:
        sides = [" or ".join(each) for each in (self.first_versions, self.second_versions)]
        return f"version {' against '.join(dict.fromkeys(sides))}"


class HeadToHead(NamedTuple):
    first: str
    second: str
    metric: str
    by_source: list[PairSummary]
    by_case: list[PairSummary]
    # One stream on one machine, each framework with its own weights and harness.
    stacks: list[tuple[Measurement, Measurement]]
