"""Judges claimed latencies and throughput: against the ceiling, like-for-like runs, then the estimate."""

from functools import cached_property
from typing import NamedTuple

from advisor.decision.audit.grounds import Grounds
from advisor.decision.audit.room import hardware_text, misfit
from advisor.decision.audit.side import Side
from advisor.decision.audit.wording import ask_text, times_text
from advisor.domain.base import InputError
from advisor.domain.claim import Verdict
from advisor.domain.figure import Figure, estimated, sources_of
from advisor.domain.figure_text import counted, listed, number_text, tagged_text
from advisor.domain.measurement import (
    METRIC_LABELS,
    METRIC_UNITS,
    THROUGHPUT,
    Measurement,
    implied_tokens_per_s,
    lead,
)
from advisor.performance.ceiling import Limit
from advisor.performance.estimate import Estimate

# Runs of one set-up agree within these factors. TTFT under load depends on whether clients move in waves.
AGREEMENT = 1.2
LOADED_TTFT_AGREEMENT = 2.0
# Means over requests of unequal lengths, some of them preempted, fit together only this closely.
COHERENCE = 1.5
# A claim is far better than the estimate beyond the interval's factor to this power, within these bounds.
FAR_POWER = 1.3
FAR_LEAST, FAR_MOST = 1.4, 1.75
WAVE_FAR = 3  # for TTFT or TPOT under load, where their sum is in line


class Judgement(NamedTuple):
    verdict: Verdict
    reason: str
    lead_over_measured: float | None = None


def far_factor(interval_factor: float) -> float:
    return float(min(max(interval_factor**FAR_POWER, FAR_LEAST), FAR_MOST))


def mean_metric(metric: str) -> str:
    return metric.removeprefix("p99_")


class SpeedAudit:
    """The figures that are claimed together, since TTFT and TPOT imply a throughput."""

    def __init__(self, side: Side, figures: dict[str, float], grounds: Grounds) -> None:
        self.side, self.figures, self.grounds = side, figures, grounds
        self.ceiling = side.ceiling()
        self.is_loaded = (side.stated.concurrency or 1) > 1 and side.stated.mode == "closed_loop"
        stated = side.stated
        self.implied = implied_tokens_per_s(
            stated.concurrency, stated.output_tokens, figures.get("ttft_ms"), figures.get("tpot_ms")
        )

    @cached_property
    def limits(self) -> dict[str, Limit]:
        if self.ceiling is None:
            return {}
        limits = self.ceiling.limits(self.side.load)
        if self.side.stated.is_speculative:  # one pass over the weights may then yield several tokens
            return {metric: each for metric, each in limits.items() if metric == "ttft_ms" or each.is_compute}
        return limits

    @cached_property
    def predicted(self) -> Estimate | str:
        """The estimate, or why there is none."""
        return self._estimate(self.side)

    def _estimate(self, side: Side) -> Estimate | str:
        try:
            return self.grounds.estimate(side)
        except InputError as error:
            return str(error).partition(": ")[2] if str(error).split(" ")[0].endswith(":") else str(error)

    def estimate_of(self, metric: str) -> Figure | None:
        if isinstance(self.predicted, str):
            return None
        figure: Figure = getattr(self.predicted, mean_metric(metric))
        return None if figure.value is None else figure

    def ceiling_of(self, metric: str) -> Figure | None:
        limit = self.limits.get(mean_metric(metric))
        if limit is None or self.ceiling is None:
            return None
        device = self.ceiling.device
        sources = sources_of(device.bf16_tflops if limit.is_compute else device.peak_bandwidth_gb_s)
        return estimated(limit.value, METRIC_UNITS[metric], f"at peak {limit.bound_by}", sources)

    def judge(self, metric: str) -> Judgement:
        if reason := misfit(self.side) or self._beyond_ceiling(metric) or self._incoherence(metric):
            return Judgement("impossible", reason)
        if missing := self.side.missing:
            return Judgement("unverifiable", ask_text(missing))
        runs = self.grounds.like_runs(self.side, metric)
        return (self._against_runs(metric, runs) if runs else None) or self._against_estimate(metric, runs)

    def _beyond_ceiling(self, metric: str) -> str | None:
        tried = [(metric, self.figures[metric], "The claim is")]
        if self.implied and metric in ("ttft_ms", "tpot_ms"):
            tried.append((THROUGHPUT, self.implied, "The throughput that TTFT and TPOT imply is"))
        for name, value, subject in tried:
            best = self.ceiling_of(name)
            if best and self.ceiling and (excess := lead(name, value, best.known)) > self.ceiling.slack:
                return (
                    f"{subject} {times_text(excess)} what {hardware_text(self.side, self.ceiling)} can do: "
                    f"{best.formula}, the best {METRIC_LABELS[name]} is {tagged_text(best)}."
                )
        return None

    def _incoherence(self, metric: str) -> str | None:
        """Figures that one run cannot have had together."""
        load, claimed = self.side.load, self.figures
        if not (load.concurrency and load.output_tokens > 1):
            return None
        decoding_ms = claimed.get("tpot_ms", 0) * (load.output_tokens - 1)
        reply_ms = claimed.get("ttft_ms", 0) + decoding_ms
        if metric == THROUGHPUT and reply_ms:
            most = 1000 * load.concurrency * load.output_tokens / reply_ms
            if claimed[metric] > COHERENCE * most:
                return (
                    f"At the claimed latencies, {load.concurrency:,} at once give at most "
                    f"{number_text(most, 3)} output tokens/s. "
                    "The claim may count input tokens, or come from another run."
                )
        if metric == "ttft_ms" and decoding_ms and self.ceiling:
            decoding = load.concurrency * decoding_ms / reply_ms
            fitting = self.ceiling.sequences_that_fit(load.input_tokens)
            if decoding > COHERENCE * max(fitting, 1):
                return (
                    f"These latencies mean that {decoding:,.0f} requests decode at once, "
                    f"but the memory holds the prompts of {fitting:,.0f} at most."
                )
        return None

    def _against_runs(self, metric: str, runs: list[Measurement]) -> Judgement | None:
        value = self.figures[metric]
        agreement = LOADED_TTFT_AGREEMENT if self.is_loaded and "ttft" in metric else AGREEMENT
        leads = {run.id: lead(metric, value, run.value(metric) or 1) for run in runs}
        best = min(runs, key=lambda run: leads[run.id])
        seen = f"{counted(len(runs), 'independent run')} under these conditions ({_origin(runs)})"
        figure = tagged_text(best.known_figure(metric))
        if leads[best.id] <= agreement:
            if leads[best.id] > AGREEMENT or max(leads.values()) < 1 / AGREEMENT:
                return None  # the runs neither confirm nor contradict it
            return Judgement("supported", f"It agrees with {seen}; the best is {figure}.", leads[best.id])
        version, predicted = self.side.stated.framework_version, self.estimate_of(metric)
        is_outdated = all(run.framework_version != version if version else run.is_old for run in runs)
        if is_outdated and predicted and lead(metric, value, predicted.known) <= agreement:
            return None  # a later engine may well be this much faster
        reason = f"The claim is {times_text(leads[best.id])} as good as the best of {seen}, {figure}."
        return Judgement("contradicted", reason, leads[best.id])

    def _against_estimate(self, metric: str, runs: list[Measurement]) -> Judgement:
        predicted = self.estimate_of(metric)
        if predicted is None:
            cause = self.predicted if isinstance(self.predicted, str) else "a reply of one token has no TPOT"
            return Judgement(
                "unverifiable", f"No like run or estimate covers it: {cause}. Ask for raw results."
            )
        value = self.figures[metric]
        ahead = lead(metric, value, predicted.known)
        over_runs = min((lead(metric, value, run.value(metric) or 1) for run in runs), default=None)
        mean = " of the mean, which flatters a P99" if metric != mean_metric(metric) else ""
        against = f"the estimate{mean}, {tagged_text(predicted)}"
        if doubt := self._doubt(metric, predicted, against):
            return Judgement("doubtful", doubt, over_runs)
        standing = "worse than" if ahead < 1 / AGREEMENT else "in line with"
        standing = "better than, but not far beyond," if ahead > AGREEMENT else standing
        if over_runs is None:
            evidence = "No independent run has these conditions."
            if isinstance(self.predicted, Estimate) and self.predicted.measured_on == "none":
                evidence += " Nor does the estimate rest on a like run, so this verdict says little."
        elif over_runs < 1:
            evidence = f"Independent runs ({_origin(runs)}) did better still."
        else:
            evidence = (
                f"It is {times_text(over_runs)} as good as independent runs ({_origin(runs)}), which "
                "another release or set-up may explain."
            )
        return Judgement("plausible", f"It is {standing} {against}. {evidence}", over_runs)

    def _doubt(self, metric: str, predicted: Figure, against: str) -> str | None:
        value = self.figures[metric]
        ahead, far = lead(metric, value, predicted.known), far_factor(predicted.factor)
        # Under load, time moves between TTFT and TPOT with the clients' rhythm. Their sum does not, and
        # neither is far better than for one request alone.
        if self.is_loaded and ("ttft" in metric or (self.implied and "tpot" in metric)):
            far = WAVE_FAR if self.implied else predicted.factor
            if (alone := self._alone(metric)) and (excess := _far_ahead(metric, value, alone)):
                return (
                    f"The claim is {times_text(excess)} as good as the estimate for one "
                    f"request alone, {tagged_text(alone)}."
                )
            whole = self.estimate_of(THROUGHPUT)
            if self.implied and whole and (excess := _far_ahead(THROUGHPUT, self.implied, whole)):
                return (
                    f"The throughput that TTFT and TPOT imply is {times_text(excess)} the "
                    f"estimate, {tagged_text(whole)}."
                )
        return f"The claim is {times_text(ahead)} as good as {against}." if ahead > far else None

    def _alone(self, metric: str) -> Figure | None:
        alone = self._estimate(self.side.changed(concurrency=1))
        return None if isinstance(alone, str) else getattr(alone, mean_metric(metric))


def _far_ahead(metric: str, value: float, predicted: Figure) -> float:
    """The claim's lead if it is far better than the estimate, else 0."""
    ahead = lead(metric, value, predicted.known)
    return ahead if ahead > far_factor(predicted.factor) else 0


def _origin(runs: list[Measurement]) -> str:
    return listed(
        dict.fromkeys(f"{run.publisher or run.source}, {(run.date or 'undated')[:7]}" for run in runs)
    )
