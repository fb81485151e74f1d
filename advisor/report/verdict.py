"""The decision in words: what to run, why, how sure, and what to do next."""

from advisor.domain.figure import estimated
from advisor.domain.figure_text import counted, listed
from advisor.domain.recommendation import (
    CRITERION_WORDS,
    Option,
    Recommendation,
    Rejection,
    WithVendors,
    WorkloadResult,
)
from advisor.domain.scenario import Workload
from advisor.domain.sentence import Sentence
from advisor.report.document import Block, Bullets, KeyFigures, Section, Text
from advisor.report.naming import horizon_text, is_baseline, option_name, percentile_text, setup_text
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
    blocks = _decision(answer, workload, result) if result.options else _no_decision(answer, result)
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
    choice = f"{full.first.framework_name} on {full.first.devices:,} x {full.first.hardware_name}"
    return (
        f"{text} The answer changes: with them, {choice} ({setup_text(full.first)}) comes first, {standing}."
    )


def _no_decision(answer: Recommendation, result: WorkloadResult) -> list[Block]:
    is_slo = not result.binding_limit or result.binding_limit.limit not in ("budget", "power", "must_have")
    unmet = "this SLO" if is_slo else "these must-haves"
    limit = result.binding_limit
    takers = [
        each.name
        for each in answer.workloads
        if limit and each.options and each.options[0].hardware == limit.hardware
    ]
    is_crowded_out = takers and limit and limit.limit == "devices"
    where = (
        f"on the devices that {listed(takers)} {'leave' if takers[1:] else 'leaves'} free"
        if is_crowded_out
        else "on this hardware"
    )
    blocks: list[Block] = [Text(f"Nothing meets {unmet} for {result.model_name} {where}.", "lead")]
    if limit:
        nearest = f"The nearest miss is {limit.framework_name} on {limit.hardware_name}."
        blocks.append(Text(Sentence(nearest, " ", limit.reason), label="Why"))
    if most := max(result.owned_capacity, key=lambda each: each.load_to_plan_on.known, default=None):
        text = (
            f"With {most.framework_name}, the {most.owned:,} x {most.hardware_name} that you own could serve"
        )
        load = most.users if most.load_to_plan_on.unit != "requests/s" else most.requests_per_s
        blocks.append(
            Text(
                Sentence(
                    f"{text} about ", load, " within this SLO, against a peak of ", result.peak_load, "."
                ),
                label="Alone" if answer.workloads[1:] else "As it is",
            )
        )
    if result.what_would_work:
        return [*blocks, Text("What would work", "subheading"), Bullets(list(result.what_would_work))]
    advice = "No single change that was tried: more devices, a looser SLO, 4-bit weights or other hardware."
    return [*blocks, Text(advice, label="What would work")]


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
        Text(_spend(result), label="Spend"),
    ]
    if unpriced := _unpriced(answer, result):
        blocks.append(Text(unpriced, label="No price"))
    if result.baseline:
        blocks.append(Text(_against_today(result, result.baseline), label="Today"))
    blocks.append(Text(_how_sure(result), label="How sure"))
    risks = [*(f"Unverified. {text}" for text in first.unverified[:1]), *first.caveats]
    blocks.append(Text(" ".join(risks[:2]) or USUAL_RISK, label="Main risk"))
    return [*blocks, Text(_next_step(result), label="Next step")]


def _lead(answer: Recommendation, result: WorkloadResult) -> str:
    """One sentence: what, on what, at what cost, how sure, and why."""
    first, *others = result.options
    model, tied = (
        result.model_name.rpartition("/")[2] or result.model_name,
        [each for each in others if each.ties_with_first],
    )
    aside = f" (of {first.devices_to_buy:,} to buy)" if first.devices_to_buy > first.devices else ""
    aside += " that another workload leaves free" * _uses_room_left(first)
    choice = f"Run {model} with {first.framework_name} on {first.devices:,} x {first.hardware_name}{aside}, "
    cost = (
        "at an unknown cost"
        if first.tco_usd.value is None
        else Sentence(f"for a {horizon_text(answer)} cost of ", first.tco_usd)
    )
    ahead, _ = _edges(answer, first, others[0]) if others else (None, None)
    why = (
        "is the only option that passes"
        if not others
        else f"leads on {ahead}"
        if ahead
        else "scores as high as any"
    )
    if tied:
        rival = tied[0].framework_name if tied[0].hardware == first.hardware else option_name(tied[0])
        why += f", but in a tie with {rival}" + (f" and {len(tied) - 1} more" if tied[1:] else "")
    return Sentence(choice, cost, ": its chance of meeting the SLO is ", first.slo_chance, f", and it {why}.")


def _uses_room_left(option: Option) -> bool:
    is_paid_for = (
        option.devices_rented or option.devices_to_buy or option.purchase_usd.value or option.sunk_usd
    )
    return option.tco_usd.value is not None and not is_paid_for


def _edges(answer: Recommendation, first: Option, second: Option) -> tuple[str | None, str | None]:
    """The criteria on which the first leads and trails the most, in the scores as they are shown."""
    shares = answer.scenario.weights.shares
    gaps = {
        CRITERION_WORDS[name]: share * (round(first.scores[name]) - round(second.scores[name]))
        for name, share in shares.items()
    }
    best, worst = max(gaps, key=gaps.__getitem__), min(gaps, key=gaps.__getitem__)
    return best if gaps[best] > 0 else None, worst if gaps[worst] < 0 else None


def _runner_up(answer: Recommendation, result: WorkloadResult) -> str:
    first, *others = result.options
    if not others:
        return "None: every other option fails a hard limit."
    second = others[0]
    behind, ahead = _edges(answer, first, second)
    text = Sentence(f"{second.framework_name} on {second.devices:,} x {second.hardware_name}, for ")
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


def _spend(result: WorkloadResult) -> str:
    option = result.options[0]
    if option.tco_usd.value is None:
        return f"Unknown: {option.tco_usd.reason}."
    text: str
    if option.devices_rented:
        text = Sentence(
            f"Rent {option.devices_rented:,} x {option.hardware_name} for ", option.cost_lines["Rent"], "."
        )
    elif option.purchase_usd.value or option.devices_to_buy:
        whole = ", as it comes eight to a server," if option.devices_to_buy > option.devices else ""
        bought = (
            f"{option.devices_to_buy:,} x {option.hardware_name}{whole}" if option.devices_to_buy else "hosts"
        )
        text = Sentence(f"Buy {bought} for ", option.purchase_usd, ".")
        if (left := option.cost_lines.get("Value left")) and left.value:
            worth = estimated(-left.value, left.unit, left.formula or "", left.sources)
            text += Sentence(" The TCO deducts the ", worth, " that is left of its value at the end.")
    elif _uses_room_left(option):
        text = "It goes into room left on the servers that another workload buys."
    else:
        text = "The hardware is already owned, so its price is sunk."
    if len(set(option.devices_by_year)) > 1:
        text += (
            " That is over the horizon: the first year runs on "
            f"{counted(option.devices_by_year[0], 'device')}."
        )
    if option.spares:
        text += f" The fleet spans {counted(option.servers, 'server')} for its availability target."
    api = result.sourcing.ways[-1] if result.sourcing else None
    if api and api.tco_usd.value is not None:
        is_less = api.tco_usd.value < option.tco_usd.value
        text += Sentence(
            f" The median hosted API would cost {'less' if is_less else 'more'}: ", api.tco_usd, "."
        )
        if not is_less and api.tco_usd.bounds[0] < option.tco_usd.value:
            text += " The cheapest host would cost less."
    return text


def _unpriced(answer: Recommendation, result: WorkloadResult) -> str | None:
    """Only for hardware that the user listed: a search of the catalogue always meets some."""
    option = next((each for each in result.options if each.winning_price), None)
    if not (answer.scenario.hardware and option and option.winning_price):
        return None
    text = f"{option_name(option)} also meets the SLO, but ranks low for want of a price. "
    if option.winning_price.value is None:
        return text + "Type in its price to place it."
    return Sentence(text, "It would come first at up to ", option.winning_price, " a device, so get a quote.")


def _against_today(result: WorkloadResult, today: Option | Rejection) -> str:
    first, name = result.options[0], f"{today.framework_name} on {today.hardware_name}"
    if isinstance(today, Rejection):
        return Sentence(f"{name}, which you run, cannot serve this workload. ", today.reason)
    if is_baseline(result, first):
        return "This is the stack that you run, so nothing is spent on migration."
    payback = first.payback_months
    text = Sentence(f"Moving from {name} takes ", first.cost_lines["Porting"], " of work")
    if payback and payback.value is not None:
        return Sentence(text, ", and pays back in ", payback, ".")
    is_unknown = None in (first.tco_usd.value, today.tco_usd.value)
    return text + f", and {'its payback is unknown' if is_unknown else 'never pays back in money'}."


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
