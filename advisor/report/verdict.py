"""The decision in words: what to run, why, how sure, and what to do next."""

from advisor.domain.figure_text import listed
from advisor.domain.model import short_name
from advisor.domain.recommendation import Recommendation, WithVendors, WorkloadResult
from advisor.domain.scenario import Workload
from advisor.domain.sentence import Sentence
from advisor.report.document import Block, KeyFigures, Section, Text
from advisor.report.migration import is_unpaid_move, migration_text
from advisor.report.naming import edges, fleet_name, horizon_text, option_name, percentile_text, setup_text
from advisor.report.refusal import refusal_blocks
from advisor.report.spend import spend_text, unpriced_text, uses_room_left
from advisor.report.sureness import tie_breaker_text
from advisor.report.tiers import overruling_text

TIES_NAMED = 3
USUAL_RISK = "Real traffic may be heavier, or its prompts longer, than was stated."
EVIDENCE_WORDS = {
    "own": "Your own runs of this model and engine on this device calibrate the estimates.",
    "device": "Published runs of this engine on this device calibrate the estimates.",
    "class": "The nearest runs of this engine are on other devices of this class, or in other formats.",
    "none": "The estimates borrow from other engines and formats, so their intervals are wide.",
}


def summary(answer: Recommendation, workload: Workload, result: WorkloadResult) -> Section:
    blocks = _decision(answer, workload, result) if result.options else refusal_blocks(answer, result)
    if answer.tiers and (overruling := overruling_text(answer.tiers)):
        blocks.insert(1, Text(overruling, label="But"))
    if result.with_vendors:
        blocks.append(Text(_independence(result.with_vendors), label="Evidence"))
    return Section("Decision", blocks, is_essential=True)


def _independence(full: WithVendors) -> str:
    text = (
        "Independent only: vendors' measurements are left out, though their specifications and prices remain."
    )
    if not full.answer_changes:
        return f"{text} The answer does not change."
    if full.first is None:
        return f"{text} The answer changes: with them, nothing is feasible."
    standing = "in a tie" if full.verdict == "tie" else "alone"
    choice = fleet_name(full.first)
    return (
        f"{text} The answer changes: with them, {choice} ({setup_text(full.first)}) comes first, {standing}."
    )


def _decision(answer: Recommendation, workload: Workload, result: WorkloadResult) -> list[Block]:
    first, percentile = result.options[0], percentile_text(workload)
    key_figures = {
        f"TTFT, {percentile}": first.ttft_ms,
        f"TPOT, {percentile}": first.tpot_ms,
        "Most load within the SLO": first.max_load,
        f"{horizon_text(answer).capitalize()} TCO": first.tco_usd,
        "Per million output tokens": first.usd_per_million_output_tokens,
    }
    blocks: list[Block] = [
        Text(_lead(answer, result), "lead"),
        KeyFigures(key_figures),
        Text(f"{result.model_name} at {setup_text(first)}.", label="Set-up"),
        Text(_runner_up(answer, result), label="Runner-up"),
        Text(spend_text(workload, result), label="Spend"),
    ]
    if unpriced := unpriced_text(answer, result):
        blocks.append(Text(unpriced, label="No price"))
    if result.baseline:
        blocks.append(Text(migration_text(answer, result, result.baseline), label="Today"))
    blocks.append(Text(_how_sure(result), label="How sure"))
    risks = [*(f"Unverified. {text}" for text in first.unverified[:1]), *first.caveats]
    blocks.append(Text(" ".join(risks[:2]) or USUAL_RISK, label="Main risk"))
    return [*blocks, Text(_next_step(result), label="Next step")]


def _lead(answer: Recommendation, result: WorkloadResult) -> str:
    """What, on what, at what cost, how sure, and why."""
    first, *others = result.options
    model = short_name(result.model_name)
    aside = f" (of {first.devices_to_buy:,} to buy)" if first.devices_to_buy > first.devices else ""
    aside += " that another workload leaves free" * uses_room_left(first)
    choice = f"Run {model} with {fleet_name(first)}{aside}, "
    cost = (
        "at an unknown cost"
        if first.tco_usd.value is None
        else Sentence(f"for a {horizon_text(answer)} cost of ", first.tco_usd)
    )
    ahead, _ = edges(answer, first, others[0]) if others else (None, None)
    unpaid = result.baseline if is_unpaid_move(answer, result) else None
    leads = "leads the runner-up" if unpaid else "leads"  # staying may well be cheaper than both
    why = f"{leads} on {ahead}" if ahead else "scores as high as any" if others else "is the only option left"
    if tied := [each for each in others if each.ties_with_first]:
        rival = tied[0].framework_name if tied[0].hardware == first.hardware else option_name(tied[0])
        why += f", but in a tie with {rival}" + (f" and {len(tied) - 1} more" if tied[1:] else "")
    lead = Sentence(choice, cost, ": its chance of meeting the SLO is ", first.slo_chance, f", and it {why}.")
    if unpaid:
        lead += f" The move from {option_name(unpaid)} does not pay back within the horizon."
    return lead


def _runner_up(answer: Recommendation, result: WorkloadResult) -> str:
    first, *others = result.options
    if not others:
        return "None: every other option fails a hard limit."
    second = others[0]
    behind, ahead = edges(answer, first, second)
    text = Sentence(f"{fleet_name(second)}, for ")
    text += Sentence(second.tco_usd) if second.tco_usd.value is not None else "an unknown cost"
    gaps = [f"behind on {behind}"] * bool(behind) + [f"ahead on {ahead}"] * bool(ahead)
    text += f". It is {listed(gaps)}." if gaps else ". It scores the same."
    tied = [option_name(each) for each in others if each.ties_with_first]
    if tied == [option_name(second)]:
        text += " The evidence cannot separate the two."
    elif tied:
        names = tied[:TIES_NAMED] + [f"{len(tied) - TIES_NAMED} more"] * (len(tied) > TIES_NAMED)
        text += f" The evidence cannot separate the first from {listed(names, 'or')}."
    return text


def _how_sure(result: WorkloadResult) -> str:
    first = result.options[0]
    fleet = "with its spares out of service" if first.spares else "as sized"
    text = Sentence(f"Its chance of meeting the SLO {fleet} is ", first.slo_chance)
    if first.first_chance and result.options[1:]:
        text += Sentence(", and of ranking first ", first.first_chance)
    if any(
        each.first_chance and first.first_chance and (each.first_chance.value or 0) > first.first_chance.known
        for each in result.options[1:2]
    ):
        text += "; the runner-up's is higher, but it scores less when sized with caution"
    ours = [
        each
        for each in (result.sureness.decided_by_assumptions if result.sureness else ())
        if "alone decides" in each
    ]
    return text + " ".join([".", EVIDENCE_WORDS[first.measured_on], *ours[:1]])


def _next_step(result: WorkloadResult) -> str:
    sureness = result.sureness
    if sureness and sureness.rival:
        return tie_breaker_text(result.options[0], sureness)
    return "Before you commit, run one replica with your own prompts and check the latencies above."
