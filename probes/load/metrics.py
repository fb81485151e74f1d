"""The one place where timestamps become metrics, for every engine."""

import statistics
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate

from probes.spec import Frozen

ERRORS_KEPT = 3


@dataclass(slots=True)
class Reply:
    """Times are seconds on one monotonic clock. Token counts are the server's, and None if it gave none."""

    due_s: float
    sent_s: float
    prompt_pieces: int = 0  # each takes a token or more
    first_token_s: float = 0
    last_token_s: float = 0
    ended_s: float = 0
    text_chunks: int = 0
    first_read_chunks: int = 0  # those that arrived together with the first
    input_tokens: int | None = None
    output_tokens: int | None = None
    cached_tokens: int | None = None
    hides_reasoning: bool = False
    status: int | None = None  # of HTTP; None if no answer began
    error: str | None = None
    has_timed_out: bool = False

    @property
    def tokens(self) -> int:
        return self.output_tokens or self.text_chunks

    @property
    def ttft_ms(self) -> float:
        return 1000 * (self.first_token_s - self.sent_s)

    @property
    def tpot_ms(self) -> float | None:
        """A reply of one token has none, nor has one that arrived in one piece."""
        decoding_s = self.last_token_s - self.first_token_s
        return 1000 * decoding_s / (self.tokens - 1) if self.tokens > 1 and decoding_s > 0 else None

    @property
    def e2e_ms(self) -> float:
        return 1000 * (self.last_token_s - self.sent_s)

    def meets(self, ttft_ms: float | None, tpot_ms: float | None) -> bool:
        if self.error:
            return False
        return (not ttft_ms or self.ttft_ms <= ttft_ms) and (not tpot_ms or (self.tpot_ms or 0) <= tpot_ms)


class Latency(Frozen):
    samples: int
    mean_ms: float
    p50_ms: float
    p95_ms: float
    p99_ms: float
    spread: float | None  # the range of the repeats' means, over their mean


class Metrics(Frozen):
    repeats: int
    completed: int
    failed: int
    errors: dict[str, int]  # the commonest
    duration_s: float
    ttft: Latency | None
    tpot: Latency | None
    e2e: Latency | None
    output_tokens_per_s: float | None
    throughput_spread: float | None
    input_tokens: float | None  # means
    output_tokens: float | None
    cached_tokens: float | None
    tokens_are_chunks: bool  # the server gave no count, so TPOT and throughput are estimates
    slo_met_share: float | None  # of all requests, failed ones included
    most_in_flight: int
    most_generating: int


def summarise(
    repeats: Sequence[Sequence[Reply]], slo_ttft_ms: float | None = None, slo_tpot_ms: float | None = None
) -> Metrics:
    """Samples are pooled over the repeats, none of which is empty."""
    sent = [reply for replies in repeats for reply in replies]
    good_by_repeat = [[reply for reply in replies if not reply.error] for replies in repeats]
    good = [reply for replies in good_by_repeat for reply in replies]
    durations_s = [
        max(reply.ended_s for reply in replies) - min(reply.sent_s for reply in replies)
        for replies in repeats
    ]
    tokens = [sum(reply.tokens for reply in replies) for replies in good_by_repeat]
    met = sum(reply.meets(slo_ttft_ms, slo_tpot_ms) for reply in sent)
    return Metrics(
        repeats=len(repeats),
        completed=len(good),
        failed=len(sent) - len(good),
        errors=dict(Counter(reply.error for reply in sent if reply.error).most_common(ERRORS_KEPT)),
        duration_s=sum(durations_s),
        ttft=_latency(good_by_repeat, "ttft_ms"),
        tpot=_latency(good_by_repeat, "tpot_ms"),
        e2e=_latency(good_by_repeat, "e2e_ms"),
        output_tokens_per_s=sum(tokens) / sum(durations_s) if good else None,
        throughput_spread=_spread([count / s for count, s in zip(tokens, durations_s, strict=True) if count]),
        input_tokens=mean_of(reply.input_tokens for reply in good),
        output_tokens=mean_of(reply.tokens for reply in good),
        cached_tokens=mean_of(reply.cached_tokens for reply in good),
        tokens_are_chunks=any(reply.output_tokens is None for reply in good),
        slo_met_share=met / len(sent) if slo_ttft_ms or slo_tpot_ms else None,
        most_in_flight=_most_at_once((reply.sent_s, reply.ended_s) for reply in sent),
        most_generating=_most_at_once((reply.first_token_s, reply.last_token_s) for reply in good),
    )


def mean_of(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return statistics.fmean(known) if known else None


def percentiles(samples: Sequence[float]) -> list[float]:
    """P1 to P99, interpolated linearly as NumPy and `vllm bench serve` do."""
    return statistics.quantiles(samples, n=100, method="inclusive") if len(samples) > 1 else [samples[0]] * 99


def _latency(repeats: list[list[Reply]], name: str) -> Latency | None:
    by_repeat = [[ms for reply in replies if (ms := getattr(reply, name)) is not None] for replies in repeats]
    samples = [ms for found in by_repeat for ms in found]
    if not samples:
        return None
    ranked = percentiles(samples)
    return Latency(
        samples=len(samples),
        mean_ms=statistics.fmean(samples),
        p50_ms=ranked[49],
        p95_ms=ranked[94],
        p99_ms=ranked[98],
        spread=_spread([statistics.fmean(found) for found in by_repeat if found]),
    )


def _spread(values: list[float]) -> float | None:
    return (max(values) - min(values)) / statistics.fmean(values) if len(values) > 1 else None


def _most_at_once(spans: Iterable[tuple[float, float]]) -> int:
    changes = sorted(change for start_s, end_s in spans for change in ((start_s, 1), (end_s, -1)))
    return max(accumulate(step for _, step in changes), default=0)
