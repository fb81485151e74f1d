"""What a move from the current stack costs, and whether it pays."""

from advisor.domain.figure import Figure, estimated, sources_of
from advisor.domain.recommendation import Option, Recommendation, Rejection, WorkloadResult
from advisor.domain.sentence import Sentence
from advisor.report.naming import edges, horizon_text, is_baseline, option_name


def is_beyond_horizon(answer: Recommendation, months: Figure) -> bool:
    return months.value is not None and months.value > 12 * answer.assumptions["horizon_years"].known


def is_unpaid_move(answer: Recommendation, result: WorkloadResult) -> bool:
    """The first option replaces a stack that works, and is known not to pay back in time."""
    first, today = result.options[0], result.baseline
    payback = first.payback_months
    if not (payback and isinstance(today, Option)) or None in (first.tco_usd.value, today.tco_usd.value):
        return False
    return payback.value is None or is_beyond_horizon(answer, payback)


def reasons_against(result: WorkloadResult, today: Option) -> list[str]:
    """Why the current stack may not be chosen, though it meets the SLO."""
    return [each.reason for each in result.rejected if is_baseline(result, each)]


def migration_text(answer: Recommendation, result: WorkloadResult, today: Option | Rejection) -> str:
    first, name = result.options[0], option_name(today)
    if isinstance(today, Rejection):
        return Sentence(f"{name}, which you run, cannot serve this workload. ", today.reason)
    if is_baseline(result, first):
        return "This is the stack that you run, so nothing is spent on migration."
    text = Sentence(f"Moving from {name} takes ", first.cost_lines["Porting"], " of work, and ")
    months = first.payback_months if first.payback_months and first.payback_months.value is not None else None
    if not is_unpaid_move(answer, result):
        return text + (Sentence("pays back in ", months, ".") if months else "its payback is unknown.")
    late = f"does not pay back within the {horizon_text(answer)} horizon: that would take "
    text += Sentence(late, months, ".") if months else "never pays back in money."
    return text + _why_move(answer, result, today)


def _why_move(answer: Recommendation, result: WorkloadResult, today: Option) -> str:
    first = result.options[0]
    saving_usd = first.tco_usd.known - today.tco_usd.known
    text: str = ""
    if saving_usd > 0:
        sources = sources_of(first.tco_usd, today.tco_usd)
        saving = estimated(saving_usd, "USD", "the TCO after the move, less that of staying", sources)
        text = Sentence(" Staying would save ", saving, " over the horizon.")
    if reasons := reasons_against(result, today):
        return Sentence(text, " The move is advised because what you run is ruled out. ", reasons[0])
    ahead, _ = edges(answer, first, today)
    if ahead == "TCO":
        return text + " The move leads on TCO only by the value that is left in new hardware at the end."
    text += f" The move ranks first for its better {ahead or 'weighted'} score, and not to save money."
    is_tie = any(each.ties_with_first and is_baseline(result, each) for each in result.options)
    return text + " The two tie, so staying is as sound a choice." if is_tie else text
