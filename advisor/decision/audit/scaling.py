"""A claimed efficiency of tensor or pipeline parallelism: throughput over that of linear scaling."""

from advisor.decision.audit.grounds import Grounds
from advisor.decision.audit.pairs import PAIRS_SHOWN, pair_mark, stated_conditions
from advisor.decision.audit.ratio import ratio_check
from advisor.decision.audit.side import NEEDED, Side
from advisor.decision.audit.wording import ask_text, claimed_figure, times_text
from advisor.domain.claim import Check, Nearby
from advisor.domain.figure_text import counted
from advisor.domain.likeness import LAYOUT, Matching, RunFilter
from advisor.domain.measurement import INDEPENDENT, THROUGHPUT

MEASURED_COUNTS = (8, 4, 2)


def efficiency_check(
    side: Side, baseline: Side | None, metric: str, share: float, grounds: Grounds, source: str | None
) -> Check:
    if baseline and side.devices and baseline.devices:
        ratio = share * side.devices / baseline.devices
        check = ratio_check(side, baseline, THROUGHPUT, ratio, grounds, source)
        sum_text = (
            f"{share:.0%} on {side.devices} devices against {baseline.devices} is "
            f"{times_text(ratio)} the throughput."
        )
        return check.after_step(sum_text)
    nearest = _measured(side, "tp" if metric == "tensor_efficiency" else "pp", grounds)
    reason = ask_text([*side.missing, f"{NEEDED['tp']} that it is measured against"])
    if nearest:
        low, high = nearest[0].figure.bounds
        span = " to ".join(dict.fromkeys((f"{low:.0%}", f"{high:.0%}")))
        reason += (
            f" At an unchanged load, the nearest independent runs reach {span} of linear "
            f"({nearest[0].label}; {nearest[0].conditions})."
        )
    else:
        reason += " No independent run shows this scaling on this hardware."
    claimed = claimed_figure(share, "x", source)
    return Check(metric=metric, verdict="unverifiable", reason=reason, claimed=claimed, nearest=nearest)


def _measured(side: Side, degree: str, grounds: Grounds) -> tuple[Nearby, ...]:
    """Against one device, at the largest count that has runs."""
    stated = stated_conditions(side, grounds)
    if "hardware" not in stated:
        return ()
    known = {name: stated[name] for name in ("hardware", "framework", "model") if name in stated}
    runs = RunFilter(allowed=known | {"provenance": INDEPENDENT})
    for count in MEASURED_COUNTS:
        many, one = runs.narrowed(devices=[count], **{degree: [count]}), runs.narrowed(devices=[1])
        if summaries := grounds.pairs(Matching(many, one, LAYOUT)):
            summaries.sort(key=lambda each: -each.pairs)
            marks = [pair_mark(each, each.figure(1 / count)) for each in summaries[:PAIRS_SHOWN]]
            against = f"{counted(count, 'device')} against one"
            return tuple(
                mark.model_copy(update={"conditions": f"{against}, {mark.conditions}"}) for mark in marks
            )
    return ()
