"""A claimed ratio to a baseline, against pairs of independent runs and the ratio of two estimates."""

import math
from collections.abc import Iterator

from advisor.decision.audit.departures import shape_of
from advisor.decision.audit.grounds import Grounds
from advisor.decision.audit.pairs import PAIRS_SHOWN, Found, evidence_text, find_pairs, pair_mark
from advisor.decision.audit.room import misfit
from advisor.decision.audit.side import Side
from advisor.decision.audit.speed import SpeedAudit, far_factor
from advisor.decision.audit.wording import ask_text, change_text, claimed_figure
from advisor.domain.claim import Check, Verdict
from advisor.domain.figure import Figure, estimated, sources_of
from advisor.domain.figure_text import tagged_text
from advisor.domain.likeness import SPEED
from advisor.domain.measurement import THROUGHPUT, lead

AGREEMENT = 1.1  # a ratio within one source is steadier than either of its figures


def ratio_check(
    side: Side, baseline: Side, metric: str, ratio: float, grounds: Grounds, source: str | None
) -> Check:
    found = find_pairs(side, baseline, metric, grounds)
    inverted = found.metric == SPEED and metric.endswith("_ms")
    nearest = tuple(pair_mark(each, each.figure(inverted=inverted)) for each in found.summaries[:PAIRS_SHOWN])
    predicted = _estimated_ratio(side, baseline, metric, grounds)
    verdict, reason = _judge(side, baseline, metric, ratio, found, predicted)
    evidence = evidence_text(found, nearest, metric)
    return Check(
        metric=metric,
        verdict=verdict,
        reason=reason if verdict == "impossible" else f"{reason} {evidence}",
        claimed=claimed_figure(ratio, "x", source),
        estimate=predicted,
        nearest=nearest,
        arithmetic=tuple(_hardware_ratios(side, baseline, metric, ratio)),
    )


def _missing_of(side: Side, baseline: Side) -> list[str]:
    theirs = [words for words in baseline.missing if words not in side.missing]
    return [*side.missing, *(f"{words} of the baseline" for words in theirs)]


def _judge(
    side: Side, baseline: Side, metric: str, ratio: float, found: Found, predicted: Figure | None
) -> tuple[Verdict, str]:
    if reason := misfit(side) or misfit(baseline):
        return "impossible", reason
    if missing := _missing_of(side, baseline):
        return "unverifiable", ask_text(missing)
    claim = f"The claimed {change_text(ratio)}"
    if found.summaries and found.metric == metric and not found.loosened:
        leads = [lead(metric, ratio, end) for each in found.summaries for end in (each.lowest, each.highest)]
        pairs = "independent pair of runs under these conditions"
        if min(leads) > AGREEMENT:
            return "contradicted", f"{claim} is better than every {pairs}."
        if max(leads) < 1 / AGREEMENT:
            return "contradicted", f"{claim} flatters the baseline: it is worse than every {pairs}."
        return "supported", f"{claim} agrees with an {pairs}."
    if predicted is None:
        return (
            "unverifiable",
            "No like pair of runs or estimate covers it. Ask for raw results of both sides.",
        )
    ahead, far = lead(metric, ratio, predicted.known), far_factor(predicted.factor)
    against = f"the estimated ratio, {tagged_text(predicted)}"
    if ahead > far:
        return "doubtful", f"{claim} is far better than {against}."
    return "plausible", f"{claim} is {'far worse than' if ahead < 1 / far else 'near'} {against}."


def _estimated_ratio(side: Side, baseline: Side, metric: str, grounds: Grounds) -> Figure | None:
    first, second = (SpeedAudit(each, {}, grounds).estimate_of(metric) for each in (side, baseline))
    if first is None or second is None:
        return None
    # On one device, the two estimates are assumed to share half their error.
    own_share = 0.5 if side.device == baseline.device else 1
    factor = math.exp(math.sqrt(own_share) * math.hypot(math.log(first.factor), math.log(second.factor)))
    value = first.known / second.known
    return estimated(
        value, "x", "the two estimates, divided", sources_of(first, second), (value / factor, value * factor)
    )


def _hardware_ratios(side: Side, baseline: Side, metric: str, ratio: float) -> Iterator[str]:
    first, second = side.device, baseline.device
    if (
        not (first and second and first.peak_bandwidth_gb_s and second.peak_bandwidth_gb_s)
        or first.id == second.id
    ):
        return
    counts = (side.devices or 1, baseline.devices or 1) if side.devices and baseline.devices else (1, 1)
    ours, theirs = first.peak_bandwidth_gb_s, second.peak_bandwidth_gb_s
    bandwidth = counts[0] * ours.known / (counts[1] * theirs.known)
    gain = ratio if metric == THROUGHPUT else 1 / ratio
    same_work = side.model and baseline.model and shape_of(side.model) == shape_of(baseline.model)
    fits = same_work and "ttft" not in metric and abs(math.log(gain / bandwidth)) <= math.log(AGREEMENT)
    yield (
        f"{'At equal counts' if counts[0] == counts[1] else 'At these counts'}, {first.name} has "
        f"{change_text(bandwidth)} memory bandwidth against {second.name}: {tagged_text(ours)} and "
        f"{tagged_text(theirs)} each. Decoding follows "
        f"bandwidth{', so the claim is in line with that' if fits else ''}."
    )
