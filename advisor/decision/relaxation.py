"""The least that an SLO must be loosened for some framework to meet it."""

import math
from functools import partial

from advisor.decision.candidates import barred, candidates
from advisor.decision.question import Question, Site
from advisor.decision.search import rounded, smallest
from advisor.decision.sizer import unpriced
from advisor.decision.sizing import Fleet, best_fleet
from advisor.decision.standings import Case
from advisor.domain.framework import Framework
from advisor.domain.scenario import Slo
from advisor.performance.serving import SharedTrials

# A limit is loosened in steps of 5%, up to about a thousand times.
STEP, MOST_STEPS, FIRST_STRIDE = 1.05, 142, 8
FEW_REPLICAS = 8
Limits = tuple[str, ...]


def least_relaxations(case: Case) -> list[tuple[Limits, Slo]]:
    """On the case's one kind of device: TPOT alone and TTFT alone, or both together if neither is enough."""
    site = unpriced(case.sites[0])
    allowed = [each for each in case.frameworks if not barred(each, site.device, case.terms.needs.must_have)]

    def least(*choices: Limits) -> list[tuple[Limits, Slo]]:
        return [(keys, slo) for keys in choices if (slo := _least(case.question, site, allowed, keys))]

    key = ("relaxations", site, *(each.id for each in allowed))
    return case.sizer.remembered(
        key, lambda: least(("tpot_ms",), ("ttft_ms",)) or least(("ttft_ms", "tpot_ms"))
    )


def _loosened(slo: Slo, steps: dict[str, int]) -> Slo:
    return slo.model_copy(
        update={key: rounded(getattr(slo, key) * STEP**n, math.ceil) for key, n in steps.items()}
    )


def _is_used(fleet: Fleet) -> bool:
    """A limit that only an idle replica can meet takes hundreds of them, which is no remedy."""
    serving = fleet.placement.serving
    return serving <= FEW_REPLICAS or fleet.simulator.run(serving).in_flight >= 1


def _least(question: Question, site: Site, frameworks: list[Framework], keys: Limits) -> Slo | None:
    slo = question.workload.slo
    layouts = [found for each in frameworks if isinstance(found := candidates(question, each, site), list)]

    def works(fixed: dict[str, int], moved: Limits, count: int) -> bool:
        loose = question.with_workload(slo=_loosened(slo, fixed | dict.fromkeys(moved, count)))
        shared: SharedTrials = {}
        fleets = (
            best_fleet(loose, [loose.simulator(e, shared) for e in each], site.stock) for each in layouts
        )
        return any(fleet and _is_used(fleet) for fleet in fleets)

    if not works({}, keys, MOST_STEPS):
        return None
    steps = dict.fromkeys(keys, smallest(partial(works, {}, keys), 1, MOST_STEPS, FIRST_STRIDE, FIRST_STRIDE))
    for key in keys if len(keys) > 1 else ():  # each in turn is brought back as far as it goes
        steps[key] = smallest(partial(works, steps, (key,)), 1, steps[key], steps[key])
    return _loosened(slo, steps)
