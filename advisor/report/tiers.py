"""Several workloads together: one framework for all, against the best for each."""

from advisor.domain.figure_text import listed
from advisor.domain.outlook import Plan, Tiers
from advisor.domain.recommendation import Recommendation
from advisor.domain.sentence import Sentence
from advisor.report.document import Cell, Section, Table, Text
from advisor.report.naming import horizon_text

LEVEL_POINTS = 1  # plans nearer than this are not told apart
NOTE = (
    "The largest workload chooses first, unless that leaves another with no option. The others may use the "
    "devices and the room that it leaves, owned or bought, and pay only for what they add."
)


def tiers_section(answer: Recommendation, tiers: Tiers) -> Section:
    rows: list[list[Cell]] = [
        [_name(plan), tiers_text(plan), plan.tco_usd, plan.further_stacks_usd, plan.total_score]
        for plan in tiers.plans
    ]
    header = ["Plan", "Runs", f"{horizon_text(answer)} TCO", "Of which for\nfurther stacks", "Score"]
    table = Table(header, rows, [1, 2.2, 0, 0, 0])
    return Section("Tiers", [Text(finding_text(tiers)), table, Text(NOTE, "note")], is_essential=True)


def _name(plan: Plan) -> str:
    return " = ".join(plan.labels) + "\nas ranked" * plan.is_as_ranked


def tiers_text(plan: Plan) -> str:
    parts = [
        f"{each.workload}: {each.name}, {each.devices:,} in use, {each.devices_to_buy:,} to buy"
        for each in plan.tiers
    ]
    return "; ".join([*parts, *(f"{name}: nothing" for name in plan.unserved)])


def overruling_text(tiers: Tiers) -> str | None:
    """Where another plan beats each workload's own first option."""
    best, ranked = tiers.plans[0], next(plan for plan in tiers.plans if plan.is_as_ranked)
    serves_more = len(best.unserved) < len(ranked.unserved)
    if not serves_more and best.total_score.known <= ranked.total_score.known + LEVEL_POINTS:
        return None
    runs = listed(f"{each.name} for {each.workload}" for each in best.tiers)
    why = "serves more of them" if serves_more else "scores higher"
    return (
        f"Taken together, run {runs}. That {why} than each workload's own first option, and replaces those."
    )


def finding_text(tiers: Tiers) -> str:
    if text := overruling_text(tiers):
        return text
    ranked = next(plan for plan in tiers.plans if plan.is_as_ranked)
    if ranked.unserved:
        return f"No plan that was tried also serves {listed(ranked.unserved)}."
    if len({each.framework for each in ranked.tiers}) > 1:
        added = ranked.further_stacks_usd
        return Sentence("Run more than one framework, although that adds ", added, " of staff and porting.")
    second = Sentence(" A second would add at least ", usd, ".") if (usd := tiers.second_stack_usd) else ""
    return Sentence("Run one framework for all.", second)
