"""Audits a claim: a check for each claimed figure, what stands out in its conditions, and what to ask."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import get_args

from advisor.decision.audit.absolute import speed_checks
from advisor.decision.audit.departures import shape_of
from advisor.decision.audit.grounds import Grounds
from advisor.decision.audit.kv_cache import cache_check, cache_ratio_check
from advisor.decision.audit.operations import availability_check, cost_check
from advisor.decision.audit.ratio import ratio_check
from advisor.decision.audit.room import fewest_devices_text
from advisor.decision.audit.scaling import efficiency_check
from advisor.decision.audit.side import Side, side_of
from advisor.decision.audit.users import users_check
from advisor.domain.base import faults_in
from advisor.domain.claim import CLAIMED_LABELS, COSTS, EFFICIENCIES, Audit, Check, Claim, Verdict
from advisor.domain.figure_text import capitalised, listed
from advisor.domain.likeness import Difference
from advisor.domain.measurement import METRIC_UNITS

COMPARED = ("precision", "concurrency", "input_tokens", "output_tokens")


def worst(verdicts: Sequence[Verdict]) -> Verdict:
    return min(verdicts, key=get_args(Verdict).index)


def audit(
    claim: Claim, grounds: Grounds, others: Sequence[Claim] = (), base_dir: Path | None = None
) -> Audit:
    """`others` are claims that a reader might set beside this one."""
    side = side_of(claim, base_dir)
    with faults_in("baseline"):
        baseline = side_of(claim.baseline, base_dir) if claim.baseline else None
    checks = tuple(_checks(claim, side, baseline, grounds))
    verdict = worst([check.verdict for check in checks])
    findings = tuple(dict.fromkeys(_findings(side, baseline)))
    reasons = {check.reason: check for check in checks if check.verdict == verdict}
    is_mixed = len({check.reason for check in checks}) > 1
    lead_ins = [f"{CLAIMED_LABELS[check.metric]}: " * is_mixed + reason for reason, check in reasons.items()]
    return Audit(
        verdict=verdict,
        reason=" ".join([*map(capitalised, lead_ins), *findings]),
        checks=checks,
        findings=(*findings, *_not_comparable(claim, others)),
        questions=tuple(dict.fromkeys(_questions(claim, side, baseline))),
        claim=claim,
    )


def _checks(claim: Claim, side: Side, baseline: Side | None, grounds: Grounds) -> Iterator[Check]:
    figures, source = claim.claimed.figures, claim.source
    speeds = {metric: value for metric, value in figures.items() if metric in METRIC_UNITS}
    if baseline is None:
        yield from speed_checks(side, speeds, grounds, source)
    for metric, value in figures.items():
        if metric in EFFICIENCIES:
            yield efficiency_check(side, baseline, metric, value, grounds, source)
        elif metric == "availability":
            yield availability_check(value, source)
        elif metric == "users":
            yield users_check(side, int(value), grounds, source)
        elif metric == "kv_cache_bytes":
            yield (
                cache_ratio_check(side, baseline, value, source)
                if baseline
                else cache_check(side, value, source)
            )
        elif baseline and metric in COSTS:
            yield cost_check(side, baseline, metric, value, grounds.answer, source)
        elif baseline:
            yield ratio_check(side, baseline, metric, value, grounds, source)


def _findings(side: Side, baseline: Side | None) -> Iterator[str]:
    for each in filter(None, (side, baseline)):
        if text := fewest_devices_text(each):
            yield text
        if each.framework and (status := each.framework.inactive_status):
            yield f"{each.framework.name} is {status}."
    if baseline is None:
        return
    ours, theirs = side.stated, baseline.stated
    if side.model and baseline.model and shape_of(side.model) != shape_of(baseline.model):
        yield f"The two sides are not the same model: {side.model.name} against {baseline.model.name}."
    versions = (ours.framework_version, theirs.framework_version)
    if side.framework and side.framework == baseline.framework and all(versions) and len(set(versions)) > 1:
        yield (
            f"It sets {side.framework.name} against its own version "
            f"{theirs.framework_version}, not against a rival."
        )
    if unlike := _unlike(dict(ours), dict(theirs)):
        yield f"The two sides also differ in {unlike}."


def _unlike(first: dict[str, object], second: dict[str, object]) -> str:
    pairs = [(name, first[name], second[name]) for name in COMPARED]
    return listed(str(Difference(*pair)) for pair in pairs if None not in pair and pair[1] != pair[2])


def _not_comparable(claim: Claim, others: Sequence[Claim]) -> Iterator[str]:
    def machines(each: Claim) -> set[str]:
        return {str(part.hardware) for part in (each, each.baseline) if part and part.hardware}

    for other in others:
        is_alike = claim.model and other.model == claim.model and machines(claim) & machines(other)
        shares_a_metric = claim.claimed.figures.keys() & other.claimed.figures.keys()
        if (
            other.id != claim.id
            and is_alike
            and shares_a_metric
            and (unlike := _unlike(dict(claim), dict(other)))
        ):
            yield f"Not comparable with claim {other.id}: {unlike}."


def _questions(claim: Claim, side: Side, baseline: Side | None) -> Iterator[str]:
    figures = claim.claimed.figures.keys()
    if figures & set(COSTS):
        yield "Which prices, horizon, load and team size lie behind the cost, line by line?"
    if "availability" in figures:
        yield "How many replicas and spares ran, over what period, and what counted as an outage?"
    if "kv_cache_bytes" in figures:
        yield "Which model, cache format and context length, and for how many requests held at once?"
        yield "Is part of the cache shared between requests, evicted, or kept on disk?"
    if figures <= {*COSTS, "availability", "kv_cache_bytes"}:
        return
    if side.missing:
        yield (
            f"What were {listed(side.missing)}?" if len(side.missing) > 1 else f"What was {side.missing[0]}?"
        )
    if "users" in figures:
        yield "How often is each one answered, with how long a context, and at what latency?"
    if figures & set(EFFICIENCIES):
        yield "Against how many devices, and did the load grow with the device count?"
    if baseline:
        yield "What exactly was the baseline, and was it as recent and as well tuned?"
    if "output_tokens_per_s" in figures:
        yield "Does the throughput count output tokens only, over all devices, and at what latency?"
    if any(metric.endswith("_ms") for metric in figures):
        yield "Is each latency a mean, a median or a percentile, and does TTFT include queueing?"
    if side.stated.speculative is None:
        yield "Was speculative decoding on, or the prefix cache warm?"
    elif side.stated.is_speculative:
        yield "How many tokens were drafted and accepted per step, and on which prompts?"
    if side.stated.framework_version is None:
        yield "Which engine version and flags?"
    yield "May we have the command and the raw results, to repeat the run?"
