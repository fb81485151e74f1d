"""The decision where nothing is feasible: why, and what would work."""

from advisor.domain.figure_text import listed
from advisor.domain.recommendation import Recommendation, WorkloadResult
from advisor.domain.sentence import Sentence
from advisor.report.document import Block, Bullets, Text
from advisor.report.naming import option_name


def refusal_blocks(answer: Recommendation, result: WorkloadResult) -> list[Block]:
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
        nearest = f"The nearest miss is {option_name(limit)}."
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
