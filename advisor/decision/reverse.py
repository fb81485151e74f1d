"""The reverse question: the most load that the owned devices serve within the SLO."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from advisor.decision.candidates import candidates
from advisor.decision.placement import place
from advisor.decision.question import Question, Site
from advisor.decision.service import most_load, speed_sources
from advisor.decision.sizer import unpriced
from advisor.decision.sizing import most_load_scale, most_replicas, sizing_slowness
from advisor.decision.standings import Case, Standing
from advisor.domain.figure import Figure, estimated
from advisor.domain.framework import Framework
from advisor.domain.outlook import Capacity
from advisor.domain.recommendation import Rejection
from advisor.performance.serving import Simulator

FRAMEWORKS_ASKED = 2  # on each kind of device
KINDS_ASKED = 4
ROUGH_RUNGS = 4


def owned_capacity(
    case: Case, standings: Sequence[Standing], rejected: Sequence[Rejection]
) -> list[Capacity]:
    """If they served this workload alone. The leading frameworks are asked, then those short of devices."""
    short = sorted(
        (each for each in rejected if each.limit in ("budget", "power", "devices")), key=lambda e: e.distance
    )
    pairs = [*(each.pair for each in standings), *((each.framework, each.hardware) for each in short)]
    by_id, found = {each.id: each for each in case.frameworks}, []
    for site in [each for each in case.sites if each.owned][:KINDS_ASKED]:
        whole = unpriced(replace(site, stock=replace(site.stock.emptied.owning(site.owned), can_add=False)))
        on_it = [framework for framework, hardware in pairs if hardware == site.device.id]
        for key in on_it[:FRAMEWORKS_ASKED]:
            work = partial(_capacity, case.question, whole, by_id[key])
            found.append(case.sizer.remembered(("capacity", whole, key), work))
    return [each for each in found if each]


def _capacity(question: Question, site: Site, framework: Framework) -> Capacity | None:
    deployments, slowness = candidates(question, framework, site), sizing_slowness(question)
    if isinstance(deployments, Rejection):
        return None
    fleets = [
        (question.simulator(each), most_replicas(question, each.devices, site.stock)) for each in deployments
    ]

    def carried(fleet: tuple[Simulator, int]) -> tuple[float, float]:
        cautious = most_load_scale(*fleet, slowness, rungs_apart=ROUGH_RUNGS)
        return cautious, 0 if cautious else most_load_scale(*fleet, rungs_apart=ROUGH_RUNGS)

    best = max((each for each in fleets if each[1]), key=carried, default=None)
    if best is None or not (scale := most_load_scale(*best)):
        return None
    (simulator, serving), deployment = best, best[0].deployment
    placement = place(serving, deployment.devices, site.stock, question.reliability)
    load = most_load(simulator, serving, scale, speed_sources(simulator))
    cautious = question.shown_limit(question.load * most_load_scale(simulator, serving, slowness))
    requests_per_s, users = _both_ways(question, load, simulator, serving, scale)
    return Capacity(
        framework=framework.id,
        framework_name=framework.name,
        hardware=site.device.id,
        hardware_name=site.device.name,
        owned=site.owned,
        precision=deployment.precision,
        tp=deployment.tp,
        pp=deployment.pp,
        replicas=placement.replicas if placement else serving,
        spares=placement.spares if placement else 0,
        requests_per_s=requests_per_s,
        users=users,
        load_to_plan_on=estimated(
            cautious, load.unit, "the most load at the speed that is sized for", load.sources
        ),
    )


def _both_ways(
    question: Question, load: Figure, simulator: Simulator, serving: int, scale: float
) -> tuple[Figure, Figure]:
    """Requests a second and users, by Little's law."""
    outcome, clients = simulator.run(serving, load_scale=scale), question.workload.clients
    if clients:
        rate, *ends = (
            each * outcome.requests_per_s / max(load.known, 1) for each in (load.known, *load.bounds)
        )
        return estimated(
            rate, "requests/s", "those clients / the time of a pause and a reply", load.sources, ends
        ), load
    pause_s = question.assume("history_idle_s")
    cycle_s = pause_s + outcome.in_flight * serving / outcome.requests_per_s
    users, *user_ends = (math.floor(each * cycle_s) for each in (load.known, *load.bounds))
    return load, estimated(
        users,
        "users",
        f"that rate x the time of a reply and an assumed pause of {pause_s:g} s",
        load.sources,
        user_ends,
    )
