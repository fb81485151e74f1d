"""Turns a standing into an option: its figures, with their intervals and sources."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import Any

from advisor.decision.caveats import fleet_caveats, speed_caveats
from advisor.decision.cost import LINE_ORDER, PURCHASE
from advisor.decision.draws import Draws, interval
from advisor.decision.launch import launch_plan
from advisor.decision.nearest import Target
from advisor.decision.question import Question
from advisor.decision.response import Response, response_of, slo_chance
from advisor.decision.scores import POINTS_PER_DOUBLING, score
from advisor.decision.service import (
    SIMULATED,
    goodput,
    latency,
    latency_ends_ms,
    most_load,
    outcomes_of,
    percentile_figures,
    speed_sources,
)
from advisor.decision.sizer import Sized, Sizer, in_threads
from advisor.decision.sizing import Margin, sizing_slowness
from advisor.decision.standings import Standing
from advisor.decision.unverified import unverified
from advisor.domain.figure import Figure, estimated, sources_of, unknown
from advisor.domain.figure_text import counted
from advisor.domain.recommendation import Option, Rejection
from advisor.domain.units import GIB, HOURS_PER_YEAR
from advisor.performance.deployment import Deployment
from advisor.performance.memory import kv_budget_bytes, sequence_bytes, weight_bytes_per_device
from advisor.performance.serving import SharedTrials


@dataclass(frozen=True)
class Service:
    """What is simulated for an option beyond its size."""

    fields: dict[str, Any]  # of Option
    response: Response
    performance: Figure
    max_sequences: int
    hit_share: float | None  # where the sizing relies on cached histories
    caveats: tuple[str, ...]


def services_of(sizer: Sizer, standings: Sequence[Standing]) -> list[Service]:
    def on_one_device(group: list[Sized]) -> None:
        shared: SharedTrials = {}
        for sized in group:
            sizer.remembered(sized, partial(_service, sized, shared))

    missing = sorted(
        (each.sized for each in standings if not sizer.knows(each.sized)),
        key=lambda sized: sized.deployment.device.id,
    )
    in_threads(
        on_one_device, [list(g) for _, g in groupby(missing, lambda sized: sized.deployment.device.id)]
    )
    return [sizer.remembered(each.sized, partial(_service, each.sized, {})) for each in standings]


def _service(sized: Sized, shared: SharedTrials) -> Service:
    question, deployment = sized.question, sized.deployment
    simulator, context_tokens = question.simulator(deployment, shared), question.traffic.context_tokens
    outcomes, sources = outcomes_of(simulator, sized.serving), speed_sources(simulator)
    max_load = most_load(simulator, sized.serving, sized.headroom, sources)
    response = response_of(sized, simulator, max_load)
    formula = f"P{question.workload.slo.percentile:g} of {SIMULATED}"
    ttfts_ms = latency_ends_ms("ttft_ms", [each.ttft_ms for each in outcomes], simulator)
    fields = {
        "context_tokens": context_tokens,
        "memory": _memory(deployment, context_tokens),
        "requests_in_flight": sized.in_flight,
        "ttft_ms": latency(ttfts_ms, formula, sources),
        "tpot_ms": latency([each.tpot_ms for each in outcomes], formula, sources),
        "percentiles": percentile_figures(simulator, outcomes, sources),
        "goodput": goodput(outcomes, sources),
        "max_load": max_load,
        "measured_on": simulator.trust.nearness,
        "holds_slo_when_slower": sized.margin == Margin(sizing_slowness(question)),
        "slo_chance": slo_chance(response, simulator, outcomes, sources),
    }
    how = "half for the SLO's share that a lone request leaves, half for needing few devices"
    keeps_histories = simulator.trials.has_histories or simulator.trials.has_blocks
    return Service(
        fields,
        response,
        score(sized.performance_points, how, sources, list(response.performance_ends)),
        simulator.trials.lane.max_sequences,
        outcomes.estimated.hit_share if keeps_histories else None,
        tuple(speed_caveats(sized, simulator, outcomes.estimated)),
    )


def option_of(
    sizer: Sizer, standing: Standing, service: Service, draws: Draws, notes: Sequence[str]
) -> Option:
    """`notes` are caveats that come from how the hardware was described."""
    terms, rubric, costs = standing.terms, standing.rubric, _costs(standing, draws)
    scores = {
        "performance": service.performance,
        "lock_in": rubric.lock_in,
        "ops_cost": rubric.ops_cost,
        "tco": _tco_score(standing, draws, costs["tco_usd"]),
    }
    how = "the weighted mean of the four scores"
    gaps = unverified(standing.sized.deployment, terms.needs.must_have, terms.seen_running)
    return Option(
        **_configuration(sizer, standing, service),
        **service.fields,
        **costs,
        score_figures=scores,
        total_score=score(standing.total, how, sources_of(*scores.values()), interval(draws.total)),
        rubric=rubric.lines,
        leaving_weeks=rubric.leaving_weeks,
        unverified=gaps,
        caveats=(*fleet_caveats(standing, service.response), *service.caveats, *notes),
    )


def _configuration(sizer: Sizer, standing: Standing, service: Service) -> dict[str, Any]:
    """The fields of an option that say what runs, and how to start it."""
    sized, device, framework = standing.sized, standing.site.device, standing.framework
    deployment, placement, last = sized.deployment, standing.placement, standing.bill.holdings[-1]
    clients, must_have = sized.question.workload.clients, standing.terms.needs.must_have
    per_replica = clients and math.floor(clients * sized.margin.load_scale) / sized.serving
    launch = sizer.remembered(
        (sized, must_have),
        lambda: launch_plan(
            deployment, service.fields["context_tokens"], service.max_sequences, per_replica, must_have
        ),
    )
    uptime = f"that {counted(sized.serving, 'replica')} are up, if replicas and servers fail independently"
    return {
        "framework": framework.id,
        "framework_name": framework.name,
        "engine": framework.engine,
        "hardware": device.id,
        "hardware_name": device.name,
        "hardware_kind": device.platform.kind,
        "market": device.market,
        "precision": deployment.precision,
        "kv_precision": deployment.kv_precision,
        "tp": deployment.tp,
        "pp": deployment.pp,
        "replicas": placement.replicas,
        "spares": placement.spares,
        "devices": placement.devices,
        "devices_to_buy": last.bought,
        "devices_rented": last.rented,
        "devices_by_year": tuple(each.placement.devices for each in standing.bill.holdings),
        "servers": placement.servers,
        "availability": estimated(placement.availability, "share", uptime),
        "launch_command": launch.command,
        "preparation": launch.preparation,
        "compose_file": launch.compose_file,
        "launch_notes": launch.notes,
    }


def million_output_tokens(standing: Standing) -> float:
    """Over the horizon, at the real load."""
    sized, demand = standing.sized, standing.terms.demand
    requests = sized.requests_per_s * demand.mean_share * demand.horizon_years * HOURS_PER_YEAR * 3600
    return requests * sized.question.traffic.mean_output_tokens / 1e6


def per_million_tokens(standing: Standing, tco: Figure) -> Figure:
    if tco.value is None:
        return tco
    usd, *ends = (each / million_output_tokens(standing) for each in (tco.value, *tco.bounds))
    return estimated(
        usd, "USD", "TCO / the output tokens of the horizon, at the real load", tco.sources, ends
    )


def tco_figure(standing: Standing, draws: Draws) -> Figure:
    bill = standing.bill
    if bill.total_usd is None:
        return unknown("USD", bill.missing_price)
    formula = "the sum of the cost lines; the range is from drawn speeds, prices and staff time"
    return estimated(float(bill.total_usd), "USD", formula, bill.cited, interval(draws.tco_usd))


def _costs(standing: Standing, draws: Draws) -> dict[str, Any]:
    bill, tco = standing.bill, tco_figure(standing, draws)
    lines = {name: bill.lines[name].figure() for name in LINE_ORDER if name in bill.lines}
    purchase_usd, paid = bill.sum_of(PURCHASE), sources_of(*map(lines.get, PURCHASE))
    rated = "the devices that it adds on your premises x TDP, with their hosts; before PUE"
    return {
        "tco_usd": tco,
        "usd_per_million_output_tokens": per_million_tokens(standing, tco),
        "cost_lines": lines,
        "purchase_usd": tco
        if purchase_usd is None
        else estimated(float(purchase_usd), "USD", "devices + hosts", paid),
        "sunk_usd": _sunk(standing),
        "peak_power_kw": estimated(float(bill.peak_kw), "kW", rated, sources_of(standing.site.device.tdp_w)),
    }


def _sunk(standing: Standing) -> Figure | None:
    last, price = standing.bill.holdings[-1], standing.site.device.price_usd
    if not (owned := last.housed - last.bought):
        return None
    if price is None:
        return unknown("USD", "no price is on record, and none is needed")
    return estimated(owned * float(price.known), "USD", f"{owned:,} owned, at list price", price.sources)


def _tco_score(standing: Standing, draws: Draws, tco: Figure) -> Figure:
    if tco.value is None:
        return score(0, "no points until the price is known", [], [])
    formula = (
        f"50 at ${standing.yardstick_usd:,.0f} beyond the staff and set-up that any first stack takes, "
        f"less {POINTS_PER_DOUBLING} a doubling"
    )
    return score(standing.points["tco"], formula, tco.sources, interval(draws.tco_points))


def _memory(deployment: Deployment, context_tokens: int) -> dict[str, Figure]:
    sources = deployment.model.sources
    weights_bytes, room_bytes = weight_bytes_per_device(deployment), kv_budget_bytes(deployment)
    rest_bytes = deployment.device.memory_gib.known * GIB - weights_bytes - room_bytes
    sizes = {
        "Weights": (weights_bytes, "parameters x bits, or the file's size, per device"),
        "Room for KV cache": (room_bytes, "usable memory - weights - workspace"),
        "Workspace and reserve": (rest_bytes, "what the engine works in, and what it leaves unused"),
        "Longest request": (
            float(sequence_bytes(deployment, context_tokens)),
            "cache and state at the full context",
        ),
    }
    figures = {name: estimated(size / GIB, "GiB", how, sources) for name, (size, how) in sizes.items()}
    return {"Device memory": deployment.device.memory_gib} | figures


def likeness_target(question: Question, entry: Option | Rejection) -> Target:
    workload, traffic = question.workload, question.traffic
    precisions, devices, in_flight = workload.precisions, 1, 1.0
    if isinstance(entry, Option):
        precisions, devices, in_flight = (entry.precision,), entry.tp * entry.pp, entry.requests_in_flight
    lengths = traffic.mean_input_tokens, traffic.mean_output_tokens
    return Target(question.model, precisions, devices, max(in_flight, 1), *lengths)
