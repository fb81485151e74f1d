"""Runs of one lane under a steady or replayed load, each made once and then remembered."""

import math
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from advisor.performance.arrays import Floats, Ints
from advisor.performance.calibration import Trust
from advisor.performance.lane import Lane, caches_prefixes
from advisor.performance.pace import Pace
from advisor.performance.replay import deal
from advisor.performance.scheduler import Engine, Feed, Limits, Requests, run_schedule
from advisor.performance.traffic import Traffic, unit_gaps

PERCENTILES = (50, 95, 99)
# Beyond this many clients on one lane, the others are accounted for by Little's law.
MAX_CLIENTS = 2000
CROWD_ROUNDS, CROWD_TOLERANCE = 8, 0.001
STREAM_UTILISATION, STREAM_ROUNDS = 0.85, 2  # an even number of rounds errs toward more load
WARM_UP_SHARE = 0.1
WARM_UP_ROUNDS = 3


class Arrivals(NamedTuple):
    """On one lane."""

    gap_s: float  # the mean time between arrivals or, with clients, the mean pause after a reply
    clients: int = 0
    scatter: float = 1  # the gaps' deviation over their mean; 1 is a Poisson stream
    histories: float = 0  # that want memory
    dealt_to: int = 0  # the lanes that share a replayed trace; 0 replays none
    wait_s: float = 0  # in the queue, behind clients that are not simulated


class Outcome(NamedTuple):
    ttft_ms: float  # at the SLO's percentile, as is tpot_ms
    tpot_ms: float  # 0 where every reply is one token
    percentiles_ms: dict[str, list[float]]  # by metric, at PERCENTILES
    requests_per_s: float
    good_share: float  # of the requests, within both limits
    in_flight: float
    hit_share: float  # of the histories; for a trace with blocks, of the prompts' tokens


def percentile_rank(percentile: float, count: int) -> int:
    return math.ceil(percentile * count / 100) - 1


@lru_cache(maxsize=16)
def _repeated_rows(drawn: int, repeats: int) -> Ints:
    return np.tile(np.arange(drawn), repeats)


class Trials:
    """`slowness` places the engine's speed in its 80% interval: -1 is the fast end, 1 the slow end."""

    def __init__(self, pace: Pace, traffic: Traffic, trust: Trust):
        self.pace, self.traffic, self.trust = pace, traffic, trust
        self.slo = traffic.workload.slo
        has_cache = caches_prefixes(pace.deployment.framework)
        self.has_histories = has_cache and bool(traffic.mix.cached_prefix_share)
        self.has_blocks = has_cache and traffic.has_blocks
        self._outcomes: dict[tuple[Arrivals, float], Outcome] = {}
        self._verdicts: dict[tuple[Arrivals, float], bool] = {}
        self._busy_s: dict[tuple[int, bool], float] = {}
        self._engines: dict[float, Engine] = {}
        self._last_dealt: tuple[int, Requests] | None = None

    @cached_property
    def lane(self) -> Lane:
        """Most layouts are passed over for their size alone, and never need one."""
        return Lane(self.pace, self.traffic.mix)

    def slowdowns(self, slowness: float) -> tuple[float, float]:
        """Of decode steps and of steps with a prompt. The fast end stops at the device's peak."""
        trust, (decode, prefill) = self.trust, self.pace.least_slowdowns
        return max(trust.decode_step_factor**slowness, decode), max(
            trust.prefill_step_factor**slowness, prefill
        )

    def holds_slo(self, arrivals: Arrivals, slowness: float) -> bool:
        key = arrivals, slowness
        if known := self._outcomes.get(key):
            return known.ttft_ms <= self.slo.ttft_ms and known.tpot_ms <= self.slo.tpot_ms
        if key not in self._verdicts:
            self._verdicts[key] = self._judge(self._thinned(arrivals, slowness), slowness)
        return self._verdicts[key]

    def outcome(self, arrivals: Arrivals, slowness: float) -> Outcome:
        if (arrivals, slowness) not in self._outcomes:
            outcome = self._measure(self._thinned(arrivals, slowness), slowness)
            self._outcomes[arrivals, slowness] = outcome
        return self._outcomes[arrivals, slowness]

    def busy_s(self, arrivals: Arrivals) -> float:
        """What a request costs a saturated lane, if histories have all of its memory."""
        # Rounding a trace's lanes down to a power of two saves runs, and errs toward fewer cache hits.
        lanes = 2 ** (arrivals.dealt_to.bit_length() - 1) if self.has_blocks else 0
        if not self.has_histories:
            return self._saturated_s(lanes, False)
        hit_share = min(1, self.lane.histories_kept / max(arrivals.histories, 1))
        return hit_share * self._saturated_s(0, True) + (1 - hit_share) * self._saturated_s(0, False)

    def _saturated_s(self, dealt_to: int, finds_histories: bool) -> float:
        if (dealt_to, finds_histories) not in self._busy_s:
            arrivals = Arrivals(0, histories=0 if finds_histories else math.inf, dealt_to=dealt_to)
            feed = self._feed(arrivals)[0]
            ends_s = run_schedule(self._requests(arrivals), self.lane.engine, feed, Limits())[1][2]
            self._busy_s[dealt_to, finds_histories] = float(ends_s.max() / len(ends_s))
        return self._busy_s[dealt_to, finds_histories]

    def _engine(self, slowness: float) -> Engine:
        if slowness not in self._engines:
            decode, prefill = self.slowdowns(slowness)
            self._engines[slowness] = self.lane.engine._replace(
                decode_slowdown=decode, prefill_slowdown=prefill
            )
        return self._engines[slowness]

    def _requests(self, arrivals: Arrivals) -> Requests:
        requests, replay, lanes = self.lane.requests, self.traffic.replay, arrivals.dealt_to
        if not (replay and self.has_blocks):
            return requests
        if self._last_dealt is None or self._last_dealt[0] != lanes:
            # A request alone stands for any number of replicas, whose memory has no end.
            cached = replay.cached_tokens(lanes or 1, self.lane.histories_kept if lanes else math.inf)
            tokens, attention_s = self.lane.prompts(cached[np.newaxis])
            self._last_dealt = lanes, requests._replace(prompt_tokens=tokens, prompt_attention_s=attention_s)
        return self._last_dealt[1]

    def _feed(self, arrivals: Arrivals) -> tuple[Feed, slice]:
        """And the requests that count."""
        traffic, histories, drawn = self.traffic, float(arrivals.histories), len(self.lane.mix.input_tokens)
        if traffic.replay:
            lanes = arrivals.dealt_to or 1
            dealt = deal(traffic.replay, lanes, self.has_blocks or self.has_histories)
            recorded_gap_s = lanes * (traffic.workload.load_multiplier or 1) / (traffic.requests_per_s or 1)
            feed = Feed(
                dealt.rows, dealt.gaps_s, arrivals.gap_s / recorded_gap_s, arrivals.clients, histories
            )
            return feed, slice(0, len(dealt.rows))
        skipped = max(int(WARM_UP_SHARE * drawn), WARM_UP_ROUNDS * arrivals.clients)
        repeats = math.ceil(3 * skipped / drawn)
        rows, gaps = _repeated_rows(drawn, repeats), unit_gaps(drawn * repeats, arrivals.scatter)
        # The last requests finish on a draining server, so they are left out like the first.
        kept = slice(skipped, drawn * repeats - skipped // WARM_UP_ROUNDS)
        return Feed(rows, gaps, float(arrivals.gap_s), arrivals.clients, histories), kept

    @cached_property
    def _always_has_tpot(self) -> bool:
        return bool(self.lane.mix.output_tokens.min() > 1)

    def _judge(self, arrivals: Arrivals, slowness: float) -> bool:
        """The verdict of `_measure`'s percentiles, reached at the first miss too many."""
        feed, kept = self._feed(arrivals)
        with_tpot = count = kept.stop - kept.start
        if not self._always_has_tpot:
            with_tpot = int(np.count_nonzero(self.lane.mix.output_tokens[feed.rows[kept]] > 1))
        misses = (each - 1 - percentile_rank(self.slo.percentile, each) for each in (count, with_tpot))
        ttft_s, tpot_s = self.slo.ttft_ms / 1000 - arrivals.wait_s, self.slo.tpot_ms / 1000
        limits = Limits(kept.start, kept.stop, ttft_s, tpot_s, *misses)
        return run_schedule(self._requests(arrivals), self._engine(slowness), feed, limits)[0]

    def _measure(self, arrivals: Arrivals, slowness: float) -> Outcome:
        (feed, kept), requests, slo = self._feed(arrivals), self._requests(arrivals), self.slo
        times, rows = run_schedule(requests, self._engine(slowness), feed, Limits())[1], feed.rows[kept]
        ttft_ms, tpot_ms, e2e_ms = latencies_ms(times[:, kept], requests.output_tokens[rows], arrivals.wait_s)
        good = np.count_nonzero((ttft_ms <= slo.ttft_ms) & (tpot_ms <= slo.tpot_ms))
        reply_s = float(e2e_ms.sum()) / len(rows) / 1000
        if not self._always_has_tpot:
            tpot_ms = tpot_ms[tpot_ms > 0]
        ttft, tpot, e2e = (percentiles(each, slo.percentile) for each in (ttft_ms, tpot_ms, e2e_ms))
        cycle_s = arrivals.gap_s + reply_s - arrivals.wait_s
        rate = arrivals.clients / cycle_s if arrivals.clients else 1 / arrivals.gap_s
        hit_share = times[3, kept].mean() if self.has_histories else 0
        if self.has_blocks:
            hit_share = 1 - requests.prompt_tokens[0, rows].sum() / self.lane.mix.input_tokens[rows].sum()
        by_metric = {"ttft_ms": ttft[1:], "tpot_ms": tpot[1:], "e2e_ms": e2e[1:]}
        return Outcome(ttft[0], tpot[0], by_metric, rate, good / len(rows), rate * reply_s, float(hit_share))

    def _thinned(self, crowd: Arrivals, slowness: float) -> Arrivals:
        """A smaller run that loads the lane as a crowd of clients does."""
        if crowd.clients <= MAX_CLIENTS:
            return crowd
        demand_s = crowd.clients * self.busy_s(crowd) * max(self.slowdowns(slowness))
        if demand_s > STREAM_UTILISATION * crowd.gap_s:
            return self._fewer_clients(crowd, slowness)
        # Far from saturation a crowd is a Poisson stream, at its number over its pause and reply.
        stream = crowd._replace(gap_s=crowd.gap_s / crowd.clients, clients=0)
        for _ in range(STREAM_ROUNDS):
            reply_s = self.outcome(stream, slowness).in_flight * stream.gap_s
            stream = stream._replace(gap_s=(crowd.gap_s + reply_s) / crowd.clients)
        return stream

    def _fewer_clients(self, crowd: Arrivals, slowness: float) -> Arrivals:
        """MAX_CLIENTS of them.

        By Little's law the others take their number over the throughput out of every cycle. That comes off
        the pause; what the pause cannot hold is spent in the queue.
        """

        def excess_s(pause_s: float) -> float:
            rate = self.outcome(crowd._replace(gap_s=pause_s, clients=MAX_CLIENTS), slowness).requests_per_s
            return pause_s + (crowd.clients - MAX_CLIENTS) / rate - crowd.gap_s

        short_s, long_s = 0.0, crowd.gap_s * MAX_CLIENTS / crowd.clients
        if (short_excess_s := excess_s(0)) >= 0:
            return crowd._replace(gap_s=0, clients=MAX_CLIENTS, wait_s=short_excess_s)
        pause_s, long_excess_s = long_s, excess_s(long_s)
        for _ in range(CROWD_ROUNDS):
            pause_s = short_s + (long_s - short_s) * short_excess_s / (short_excess_s - long_excess_s)
            if abs(found_s := excess_s(pause_s)) < CROWD_TOLERANCE * crowd.gap_s:
                break
            # False position; halving the end that stays keeps it from stalling.
            if found_s < 0:
                short_s, short_excess_s, long_excess_s = pause_s, found_s, long_excess_s / 2
            else:
                long_s, long_excess_s, short_excess_s = pause_s, found_s, short_excess_s / 2
        return crowd._replace(gap_s=pause_s, clients=MAX_CLIENTS)


def latencies_ms(times: Floats, output_tokens: Ints, wait_s: float = 0) -> tuple[Floats, Floats, Floats]:
    """TTFT, TPOT and the whole reply. A reply of one token has a TPOT of 0."""
    sent_s, first_s, ended_s = times[0] - wait_s, times[1], times[2]
    tpot_s = (ended_s - first_s) / np.maximum(output_tokens - 1, 1)
    return 1000 * (first_s - sent_s), 1000 * tpot_s, 1000 * (ended_s - sent_s)


def percentiles(values: Floats, first: float) -> list[float]:
    """At `first`, then at PERCENTILES."""
    ordered = np.sort(values) if len(values) else np.zeros(1)
    return [float(ordered[percentile_rank(each, len(ordered))]) for each in (first, *PERCENTILES)]
