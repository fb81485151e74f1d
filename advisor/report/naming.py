"""How options, their places and their leads are named, wherever they are shown."""

from advisor.domain.figure import Figure, estimated
from advisor.domain.figure_text import counted, number_text
from advisor.domain.outlook import Capacity
from advisor.domain.precision import SIXTEEN_BIT
from advisor.domain.recommendation import (
    CRITERION_WORDS,
    Option,
    Recommendation,
    Rejection,
    WorkloadResult,
    shortlist,
)
from advisor.domain.scenario import Workload
from advisor.report.document import Cell

EVIDENCE_LABELS = {
    "own": "your own runs",
    "device": "this device",
    "class": "similar runs",
    "none": "no like run",
}


def shown_options(result: WorkloadResult, everything: bool = False) -> list[Option]:
    return list(result.options) if everything else [result.options[at] for at in shortlist(result.options)]


def option_name(option: Option | Rejection) -> str:
    return f"{option.framework_name} on {option.hardware_name}"


def placed_name(option: Option) -> str:
    return f"{option.place}. {option_name(option)}"


def fleet_name(option: Option) -> str:
    return f"{option.framework_name} on {option.devices:,} x {option.hardware_name}"


def setup_text(option: Option) -> str:
    parts = [option.precision]
    parts += [f"{option.kv_precision} KV"] if option.kv_precision not in SIXTEEN_BIT else []
    return ", ".join([*parts, layout_text(option)])


def layout_text(fleet: Option | Capacity) -> str:
    parts = [f"TP {fleet.tp}"] if fleet.tp > 1 else []
    parts += [f"PP {fleet.pp}"] if fleet.pp > 1 else []
    serving = counted(fleet.replicas - fleet.spares, "replica")
    parts.append(f"{serving} + {counted(fleet.spares, 'spare')}" if fleet.spares else serving)
    return ", ".join(parts)


def devices_figure(option: Option) -> Figure:
    return estimated(
        option.devices, "", "replicas, spares included, x devices per replica", option.ttft_ms.sources
    )


def percentile_text(workload: Workload) -> str:
    return f"P{workload.slo.percentile:g}"


def horizon_text(answer: Recommendation) -> str:
    return f"{number_text(answer.assumptions['horizon_years'].known, 3)}-year"


def is_baseline(result: WorkloadResult, option: Option | Rejection) -> bool:
    today = result.baseline
    return today is not None and (today.framework, today.hardware) == (option.framework, option.hardware)


def standing_text(result: WorkloadResult, option: Option) -> str:
    """Reads on from setup_text."""
    marks = {
        "runs today": is_baseline(result, option),
        "unverified": bool(option.unverified),
        "provisional": option.tco_usd.value is None,
    }
    return "".join(f"; {mark}" for mark, applies in marks.items() if applies)


def or_why_not(figure: Figure | None) -> Cell:
    """For a figure whose absence is itself an answer, such as "never: ..."."""
    if figure is None:
        return ""
    return figure if figure.value is not None else (figure.reason or "").replace(": ", "\n", 1)


def edges(answer: Recommendation, first: Option, second: Option) -> tuple[str | None, str | None]:
    """The criteria on which the first leads and trails the most, in the scores as they are shown."""
    shares = answer.scenario.weights.shares
    gaps = {
        CRITERION_WORDS[name]: share * (round(first.scores[name]) - round(second.scores[name]))
        for name, share in shares.items()
    }
    best, worst = max(gaps, key=gaps.__getitem__), min(gaps, key=gaps.__getitem__)
    return best if gaps[best] > 0 else None, worst if gaps[worst] < 0 else None
