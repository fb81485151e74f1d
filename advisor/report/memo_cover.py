"""The memo's first page, which an executive may read alone."""

from advisor.domain.figure_text import counted, listed
from advisor.domain.outlook import Tiers
from advisor.domain.recommendation import Recommendation, WorkloadResult
from advisor.domain.scenario import Workload
from advisor.domain.sentence import Sentence, joined
from advisor.report.document import Block, Cell, KeyFigures, Section, Table, Text
from advisor.report.judgements import refusal_confidence, sizing_confidence
from advisor.report.naming import fleet_name, horizon_text, option_name, percentile_text, setup_text
from advisor.report.tiers import finding_text, overruling_text, tiers_text
from advisor.report.verdict import summary


def decision_of(answer: Recommendation, workload: Workload, result: WorkloadResult) -> Section:
    """The decision as on screen. Where nothing is feasible, an executive's lines are added."""
    blocks, lines = summary(answer, workload, result).blocks, {}
    if not result.options:
        level, why = refusal_confidence(workload, result.binding_limit)
        change = "one of the changes that would work" if result.what_would_work else "another model or SLO"
        lines = {
            "Spend": "Nothing, until the requirements or the hardware change.",
            "How sure": f"{level} confidence: {why}.",
            "Runner-up": "None: no option passes the hard limits.",
            "Main risk": "Building on this hardware all the same, and missing the requirements.",
            "Next step": f"Choose {change}, and rank again.",
        }
    present = {block.label for block in blocks if isinstance(block, Text)}
    return Section("", [*blocks, *(Text(text, label=x) for x, text in lines.items() if x not in present)])


def joint_decision(answer: Recommendation, decisions: list[Section]) -> Section:
    """For several workloads."""
    results, horizon, tiers = answer.workloads, horizon_text(answer), answer.tiers
    blocks: list[Block] = [Text("Nothing meets the requirements of any workload.", "lead")]
    if tiers and tiers.plans[0].tiers:
        blocks = _best_plan(tiers, horizon)
    # Under another plan, what the workloads' own first options would cost is not what is spent.
    labels = ["Spend"] * (not (tiers and overruling_text(tiers))) + ["Today", "Main risk", "Next step"]
    labels += ["Evidence"] * answer.scenario.independent_only
    header = ["Workload", "Its first option", f"{horizon} TCO", "Confidence", "Runner-up"]
    pairs = zip(answer.scenario.workloads, results, strict=True)
    blocks.append(Table(header, [_row(*pair) for pair in pairs], [0.9, 1.6, 0, 1.1, 1]))
    for label in labels:
        names: dict[str, list[str]] = {}
        for result, decision in zip(results, decisions, strict=True):
            for text in (x.text for x in decision.blocks if isinstance(x, Text) and x.label == label):
                names.setdefault(text, []).append(result.name)
        lines = (Sentence(f"For {listed(each)}: ", text) for text, each in names.items())
        if names:
            blocks.append(Text(joined("\n", lines), label=label))
    return Section("", [*blocks, Text("The appendix has each workload's decision in full.", "note")])


def _best_plan(tiers: Tiers, horizon: str) -> list[Block]:
    best = tiers.plans[0]
    served: dict[str, list[str]] = {}
    for tier in best.tiers:
        served.setdefault(tier.name, []).append(tier.workload)
    runs = ", and ".join(f"{name} for {listed(workloads)}" for name, workloads in served.items())
    tco = best.tco_usd
    cost = "at an unknown cost" if tco.value is None else Sentence(f"at a {horizon} cost of ", tco)
    unserved = f" Nothing serves {listed(best.unserved)}." if best.unserved else ""
    figures = {
        f"{horizon} TCO of {counted(len(best.tiers), 'workload')}": tco,
        "Of which for further frameworks": best.further_stacks_usd,
        "Weighted score, out of 100": best.total_score,
    }
    finding = finding_text(tiers)
    if overruling_text(tiers):
        finding = f"This plan replaces the workloads' own first options, below. It runs {tiers_text(best)}."
    lead = Sentence(f"Run {runs}, ", cost, f".{unserved}")
    return [Text(lead, "lead"), KeyFigures(figures), Text(finding, label="Together")]


def _row(workload: Workload, result: WorkloadResult) -> list[Cell]:
    name = f"{result.name}\n{result.model_name}"
    if not result.options:
        confidence = "\n".join(refusal_confidence(workload, result.binding_limit))
        return [name, "Nothing is feasible", "none", confidence, "none"]
    first, *others = result.options
    confidence = Sentence(f"{sizing_confidence(first)} in the sizing\n", first.slo_chance, " to meet the SLO")
    if others and first.first_chance:
        confidence += Sentence("\n", first.first_chance, " to rank first")
    choice = f"{fleet_name(first)}\n{setup_text(first)}"
    return [
        name,
        Sentence(choice, f"\n{percentile_text(workload)} TTFT ", first.ttft_ms, ", TPOT ", first.tpot_ms),
        first.tco_usd,
        confidence,
        option_name(others[0]) + "\na tie" * others[0].ties_with_first if others else "none",
    ]
