"""The judgements that a decision rests on, how far each can be trusted, and what cannot be said."""

from advisor.domain.claim import Audit
from advisor.domain.figure import Figure
from advisor.domain.figure_text import counted, listed
from advisor.domain.precision import SIXTEEN_BIT
from advisor.domain.recommendation import Option, Rejection, WorkloadResult
from advisor.domain.scenario import Workload
from advisor.domain.sentence import Sentence, joined
from advisor.report.document import Cell, Table
from advisor.report.naming import option_name
from advisor.report.spend import api_standing
from advisor.report.sureness import same_speed, tie_breakers_text

HIGH_PERCENT, MODERATE_PERCENT = 90, 60
LOOSE_COST_FACTOR = 1.5
NAMES_LISTED = 3
NOTE = (
    f"A chance of {HIGH_PERCENT}% or more is high confidence, and one under {MODERATE_PERCENT}% is low. "
    "Sizing is rated high only with runs of your own. Costs rest on assumptions, so none is rated high."
)
Row = list[Cell]


def judgements_table(workload: Workload, result: WorkloadResult) -> Table:
    if result.options:
        first = result.options[0]
        rows = [_choice(result), _sizing(first), _cost(first), *_hosting(result), *_leaving(first)]
    else:
        level, why = refusal_confidence(workload, result.binding_limit)
        action = "Make one of the changes that would work" if result.what_would_work else "Change the model"
        rows = [["No option passes the hard limits.", f"{level}\n{why}", f"{action}, and rank again."]]
    return Table(["Judgement", "Confidence", "Action"], rows, [1.15, 1, 1.15])


def _level(chance: Figure) -> str:
    return (
        "High" if chance.known >= HIGH_PERCENT else "Moderate" if chance.known >= MODERATE_PERCENT else "Low"
    )


def sizing_confidence(first: Option) -> str:
    level = "Low" if first.measured_on == "none" else _level(first.slo_chance)
    return "Moderate" if level == "High" and first.measured_on != "own" else level


def _choice(result: WorkloadResult) -> Row:
    first, sureness = result.options[0], result.sureness
    name, chance = option_name(first), first.first_chance
    if not result.options[1:]:
        confidence = "Not rated\nit has no rival here"
        return [f"{name} is the only option that passes.", confidence, "Add hardware to see rivals."]
    confidence = "Low\nits chance to rank first is unknown"
    if chance and chance.value is not None:
        confidence = Sentence(f"{_level(chance)}\n", chance, " chance to rank first")
    action = "Go on to the proof of concept."
    if sureness and sureness.rival:
        action = f"Settle it against {sureness.rival} by {tie_breakers_text(sureness)}."
    return [f"{name} is the best choice.", confidence, action]


def _sizing(first: Option) -> Row:
    thin = ", with no like run" * (first.measured_on == "none")
    return [
        f"{first.devices:,} x {first.hardware_name} will hold the SLO at the peak.",
        Sentence(f"{sizing_confidence(first)}\n", first.slo_chance, f" chance{thin}"),
        "Pass the proof of concept's speed check before you commit.",
    ]


def _cost(first: Option) -> Row:
    tco = first.tco_usd
    if tco.value is None:
        return ["Its cost is unknown.", f"Low\n{tco.reason}", "Get a quote, and rank again."]
    largest = max(first.cost_lines, key=lambda name: first.cost_lines[name].value or 0)
    is_loose = tco.bounds[1] > LOOSE_COST_FACTOR * tco.known
    return [
        Sentence("It will cost about ", tco, "."),
        "Low\nits interval is wide" if is_loose else "Moderate\nit rests on assumed prices and staff time",
        Sentence(f"Check the largest line: {largest.lower()}, at ", first.cost_lines[largest], "."),
    ]


def _hosting(result: WorkloadResult) -> list[Row]:
    own = result.options[0].tco_usd
    ways = result.sourcing.ways if result.sourcing else ()
    api = next((way.tco_usd for way in ways if way.kind == "api"), None)
    if api is None or api.value is None or own.value is None:
        return []
    overlap = api.bounds[0] <= own.bounds[1] and own.bounds[0] <= api.bounds[1]
    standing = api_standing(api, own)
    return [
        [
            Sentence(f"A hosted API would cost {standing}: ", api, "."),
            "Low\nthe two ranges overlap" if overlap else "Moderate\nthe two ranges do not overlap",
            "If your data may leave, get a host's quote and test its latency."
            if standing != "more" or overlap
            else "Compare again if the load falls.",
        ]
    ]


def _leaving(first: Option) -> list[Row]:
    if first.leaving_weeks.value is None:
        return []
    return [
        [
            Sentence(f"Leaving {first.framework_name} would take ", first.leaving_weeks, "."),
            "Low\nporting times are assumptions",
            "Keep the original weights, and keep engine-specific calls out of clients.",
        ]
    ]


def refusal_confidence(workload: Workload, nearest: Rejection | None) -> tuple[str, str]:
    """How sure it is that nothing is feasible, and why."""
    if nearest is None or nearest.limit not in ("speed", "devices", "budget", "power"):
        return "High", "the limit is a matter of capacity or of record, not of estimated speed"
    bests = ((nearest.best_ttft_ms, workload.slo.ttft_ms), (nearest.best_tpot_ms, workload.slo.tpot_ms))
    if any(best and best.value is not None and best.bounds[0] > limit for best, limit in bests):
        return "High", "the nearest miss fails even at the fast end of its interval"
    return "Moderate", "the nearest miss rests on estimates, which a probe or a quote could move"


def unsupported(result: WorkloadResult) -> list[str]:
    """Things that a reader might take the memo to say."""
    if not result.options:
        return ["That nothing at all could meet the need. Only a few changes were tried, one at a time."]
    first = result.options[0]
    items: list[str] = []
    if tied := [option_name(each) for each in result.options if each.ties_with_first]:
        more = [counted(len(tied) - NAMES_LISTED, "other")] * (len(tied) > NAMES_LISTED)
        rivals = listed([*tied[:NAMES_LISTED], *more], "or")
        items.append(f"That {option_name(first)} is better than {rivals}. They tie.")
    if same_speed(result):
        items.append(f"That {first.framework_name} is the fastest engine. Its estimates overlap its rivals'.")
    if first.measured_on != "own":
        items.append("That these latencies were observed. No run of yours has this model, engine and device.")
    if first.precision not in SIXTEEN_BIT:
        items.append(f"That answers in {first.precision} are good enough. Their quality was not checked.")
    if first.unverified:
        items.append(joined(" ", ["That it runs as described.", *first.unverified]))
    if any(each.tco_usd.value is None for each in result.options):
        items.append("That the options without a price are worse. Their places are provisional.")
    return items


def unsupported_claims(audits: list[Audit]) -> list[str]:
    text = "That an unverifiable claim holds, or fails. Its conditions, or like runs, are missing."
    return [text] * any(audit.verdict == "unverifiable" for audit in audits)
