"""One benchmark result, with its conditions."""

from typing import Annotated, Literal

from pydantic import Field, PositiveFloat

from advisor.domain.base import Record
from advisor.domain.figure import Figure, Provenance, Verification, estimated

Fp8Scaling = Literal["static", "dynamic", "block"]
# Where an engine has been measured: with this model by the user, on this device, on its class, or nowhere.
Nearness = Literal["own", "device", "class", "none"]
Mode = Literal["closed_loop", "fixed_batch", "request_rate", "all_at_once", "saturated"]
MODE_LABELS: dict[Mode, str] = {
    "closed_loop": "closed loop",  # `concurrency` clients each send again when their reply ends
    "fixed_batch": "fixed batch",  # all prompts are read, then all decode in step; one stream is a batch of 1
    "request_rate": "request rate",  # arrivals at `requests_per_s`; `concurrency` is a cap, if any
    "all_at_once": "all at once",  # `requests` are queued together, so TTFT is mostly waiting
    "saturated": "saturated server",  # a queue that never empties; `concurrency` is the mean running batch
}
# Engines sped up so much after 2024 that older runs count for less, in the fit and as nearest evidence.
CURRENT_SINCE = "2025"
UNNAMED = "not stated"  # a framework or version that the source does not name
PROBE_HARNESS = "advisor probe"
INDEPENDENT = (Provenance.THIRD_PARTY, Provenance.LOCAL_PROBE)
METRIC_LABELS = {
    "ttft_ms": "TTFT",
    "tpot_ms": "TPOT",
    "itl_ms": "gap between chunks",
    "e2e_ms": "end-to-end latency",
    "output_tokens_per_s": "output throughput",
    "total_tokens_per_s": "input and output throughput",
    **{
        f"p{rank}_{name}_ms": f"P{rank} {label}"
        for name, label in (("ttft", "TTFT"), ("tpot", "TPOT"), ("e2e", "end-to-end latency"))
        for rank in (50, 95, 99)
    },
    "power_w": "power",
}
METRIC_UNITS = {name: {"ms": "ms", "s": "tokens/s", "w": "W"}[name.split("_")[-1]] for name in METRIC_LABELS}
THROUGHPUT = "output_tokens_per_s"
SPEED_METRICS = ("ttft_ms", "tpot_ms", "e2e_ms", THROUGHPUT)

Count = Annotated[int, Field(ge=0, lt=2**31)]
PositiveCount = Annotated[int, Field(ge=1, lt=2**31)]
Size = Annotated[int, Field(ge=1, lt=2**53)]


class Measurement(Record):
    """None is unknown. Lengths are means per request; throughput and power are over all devices."""

    id: str
    source: str
    provenance: Provenance
    publisher: str | None = None
    verification: Verification | None = None
    licence: str | None = None
    url: str | None = None
    date: str | None = Field(default=None, pattern=r"^\d{4}(-\d\d){0,2}$")
    harness: str | None = None
    mode: Mode | None = None

    model: str
    dense_parameters: Size | None = None  # of a dense model whose shape is not known
    model_shape: str | None = None  # a Model as JSON, of a probed model outside the catalogue
    weight_bytes: Size | None = None
    precision: str | None = None
    fp8_scaling: Fp8Scaling | None = None
    kv_precision: str | None = None
    hardware: str
    machine: str | None = None  # the fingerprint of the computer that ran a probed engine
    devices: PositiveCount | None = None
    framework: str
    framework_version: str | None = None  # with the build's backend, where an engine has several
    engine_flags: str | None = None  # all that a probe started it with
    settings: str | None = None  # of a tuning trial; None for the source's ordinary set-up
    tp: PositiveCount | None = None
    pp: PositiveCount | None = None
    dp: PositiveCount | None = None
    ep: PositiveCount | None = None
    threads: PositiveCount | None = None
    speculative: bool | None = None
    disaggregated: bool | None = None
    concurrency: PositiveCount | None = None
    requests_per_s: PositiveFloat | None = None  # offered
    requests: PositiveCount | None = None  # completed
    repeats: PositiveCount | None = None  # of the load, over which `requests` are pooled
    failed_requests: Count | None = None
    dataset: str | None = None  # of real prompts, whose lengths vary; None for synthetic ones
    cached_tokens: Count | None = None  # context that precedes the prompt and is not read again
    input_tokens: Count | None = None
    output_tokens: Count | None = None

    statistic: Literal["mean", "median"] | None = None  # of the four latencies below
    ttft_ms: PositiveFloat | None = None
    tpot_ms: PositiveFloat | None = None  # after the first token
    itl_ms: PositiveFloat | None = None  # the gap between chunks
    e2e_ms: PositiveFloat | None = None
    output_tokens_per_s: PositiveFloat | None = None  # over the whole run, prompts' time included
    total_tokens_per_s: PositiveFloat | None = None  # input and output
    p50_ttft_ms: PositiveFloat | None = None
    p95_ttft_ms: PositiveFloat | None = None
    p99_ttft_ms: PositiveFloat | None = None
    p50_tpot_ms: PositiveFloat | None = None
    p95_tpot_ms: PositiveFloat | None = None
    p99_tpot_ms: PositiveFloat | None = None
    p50_e2e_ms: PositiveFloat | None = None
    p95_e2e_ms: PositiveFloat | None = None
    p99_e2e_ms: PositiveFloat | None = None
    power_w: PositiveFloat | None = None

    flag: str | None = None  # why it must not calibrate, be compared or judge a claim
    note: str | None = None

    @property
    def is_old(self) -> bool:
        return (self.date or CURRENT_SINCE) < CURRENT_SINCE

    def value(self, metric: str) -> float | None:
        """As measured. Failing that, a steady load's throughput follows from its latencies."""
        measured: float | None = getattr(self, metric)
        is_steady = self.mode == "fixed_batch" or (self.mode == "closed_loop" and self.statistic != "median")
        if measured or metric != "output_tokens_per_s" or not is_steady:
            return measured
        if self.input_tokens == 0 and self.concurrency == 1 and self.tpot_ms:
            return 1000 / self.tpot_ms
        return implied_tokens_per_s(self.concurrency, self.output_tokens, self.ttft_ms, self.tpot_ms)

    def known_figure(self, metric: str) -> Figure:
        """The figure of `value`, which is an estimate where it was not measured."""
        if getattr(self, metric) or not (value := self.value(metric)):
            return self.figure(metric)
        return estimated(
            value, METRIC_UNITS[metric], "concurrency x output tokens / reply time", [self.source]
        )

    def figure(self, metric: str) -> Figure:
        value = getattr(self, metric)
        return Figure(
            value=value,
            unit=METRIC_UNITS[metric],
            provenance=self.provenance,
            sources=(self.source,),
            reason="not measured" if value is None else None,
        )


def implied_tokens_per_s(
    concurrency: int | None, output_tokens: int | None, ttft_ms: float | None, tpot_ms: float | None
) -> float | None:
    if not (concurrency and output_tokens and ttft_ms and tpot_ms):
        return None
    return 1000 * concurrency * output_tokens / (ttft_ms + tpot_ms * (output_tokens - 1))


def lead(metric: str, value: float, other: float) -> float:
    """How many times better `value` is than `other`."""
    return value / other if metric.endswith("_per_s") else other / value
