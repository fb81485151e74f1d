"""How many replicas hold the SLO and the availability target."""

import math
from dataclasses import dataclass, replace
from functools import partial
from statistics import NormalDist

from advisor.decision.placement import Placement, Stock, place
from advisor.decision.question import Question
from advisor.decision.search import smallest
from advisor.domain.precision import WEIGHT_FORMATS
from advisor.performance.serving import Simulator

MAX_REPLICAS = 2**16
INTERVAL_END_Z = NormalDist().inv_cdf(0.9)
# Loads are tried on rungs 1.6% apart, from a millionth of the stated load to a billion times it.
RUNG_RATIO = 4096 ** (1 / 512)
LOWEST_RUNG, HIGHEST_RUNG = -850, 1275
FIRST_STRIDE_RUNGS = 8


@dataclass(frozen=True)
class Margin:
    """What a fleet is sized to withstand: a slower engine, or more load."""

    slowness: float = 0
    load_scale: float = 1


# Near the limit of one request's speed, withstanding a slower engine takes replicas without end. This
# margin caps their number. It is an assumption, and under 2 so that one client stays one.
LOAD_MARGIN = Margin(load_scale=1.9)


@dataclass(frozen=True)
class Fleet:
    simulator: Simulator
    placement: Placement
    margin: Margin


def sizing_slowness(question: Question) -> float:
    return NormalDist().inv_cdf(question.assume("confidence")) / INTERVAL_END_Z


def most_replicas(question: Question, size: int, stock: Stock, most: int = MAX_REPLICAS) -> int:
    """That can serve, at `size` devices each, and leave room for the spares."""
    if stock.can_add:
        return most

    def is_too_many(serving: int) -> bool:
        return place(serving, size, stock, question.reliability) is None

    most = min(most, stock.devices // size)
    return smallest(is_too_many, 1, most, guess=most) - 1


def _most_useful(question: Question, simulator: Simulator, stock: Stock) -> int:
    """No replica is without a client."""
    most = min(question.workload.clients or MAX_REPLICAS, MAX_REPLICAS)
    return most_replicas(question, simulator.deployment.devices, stock, most)


def _fleet(
    question: Question, simulator: Simulator, stock: Stock, serving: int, margin: Margin
) -> Fleet | None:
    placement = place(serving, simulator.deployment.devices, stock, question.reliability)
    return placement and Fleet(simulator, placement, margin)


def size_fleet(
    question: Question, simulator: Simulator, stock: Stock, margin: Margin, device_limit: int | None = None
) -> Fleet | None:
    def passes(serving: int) -> bool:
        return simulator.holds_slo(serving, margin.slowness, margin.load_scale)

    most = _most_useful(question, simulator, stock)
    if device_limit is not None:
        most = min(most, device_limit // simulator.deployment.devices)
    # A limit is usually a rival's size, which most layouts cannot match; one trial then settles it.
    # Without one, a layout that is too slow for a lone request need not be tried at any size.
    is_limited = device_limit is not None or not stock.can_add
    if not most or not (passes(most) if is_limited else simulator.holds_slo_alone(margin.slowness)):
        return None
    guess = math.ceil(margin.load_scale / simulator.saturating_scale(1, margin.slowness)) if most > 1 else 1
    serving = smallest(passes, 1, most, guess)
    fleet = _fleet(question, simulator, stock, serving, margin) if serving <= most else None
    return fleet if fleet and (device_limit is None or fleet.placement.devices <= device_limit) else None


def best_fleet(question: Question, simulators: list[Simulator], stock: Stock) -> Fleet | None:
    """The fewest devices that hold either margin; failing both, all that may be used, if they are enough."""
    fleets: list[Fleet] = []
    preference = partial(_preference, question, stock)
    for margin in (Margin(sizing_slowness(question)), LOAD_MARGIN):
        for simulator in simulators:
            limit = None
            if fleets:
                # A layout that would lose among equals must need fewer devices.
                lead = min(fleets, key=preference)
                rank = preference(replace(lead, simulator=simulator, margin=margin))
                limit = lead.placement.devices - (rank > preference(lead))
                limit = max(limit, (rank[0] - 1) * stock.per_server)
            if fleet := size_fleet(question, simulator, stock, margin, limit):
                fleets.append(fleet)
    if not fleets:
        for simulator in simulators:
            most = _most_useful(question, simulator, stock)
            if most and simulator.holds_slo(most):
                fleets += filter(None, [_fleet(question, simulator, stock, most, Margin())])
    if not fleets:
        return None
    best = min(map(preference, fleets))
    equals = [fleet for fleet in fleets if preference(fleet) == best]
    return min(equals, key=lambda fleet: fleet.simulator.alone().tpot_ms) if equals[1:] else equals[0]


def _preference(question: Question, stock: Stock, fleet: Fleet) -> tuple[int, int, bool, bool]:
    """Among equals, take the safer margin, then the model's own precision. Speed settles what is left."""
    bits = {
        WEIGHT_FORMATS[name].body_bits
        for name in (fleet.simulator.deployment.precision, question.model.precision)
    }
    is_converted = len(bits) > 1
    # A baseboard is paid for whole, and spares may spread fewer devices over more of them.
    baseboards = fleet.placement.servers if stock.comes_filled and stock.can_add else 0
    return baseboards, fleet.placement.devices, not fleet.margin.slowness, is_converted


def load_headroom(fleet: Fleet) -> float:
    """The most load that the serving replicas carry within the SLO, over the stated load."""
    return max(1, most_load_scale(fleet.simulator, fleet.placement.serving, lowest_rung=0))


def most_load_scale(
    simulator: Simulator,
    replicas: int,
    slowness: float = 0,
    guess: float | None = None,
    lowest_rung: int = LOWEST_RUNG,
    rungs_apart: int = 1,
) -> float:
    """Over the stated load; 0 where no load is light enough. Only every `rungs_apart`-th rung is tried."""
    ratio = RUNG_RATIO**rungs_apart
    lowest, highest = lowest_rung // rungs_apart, HIGHEST_RUNG // rungs_apart

    def fails(step: int) -> bool:
        return not simulator.holds_slo(replicas, slowness, ratio**step)

    if clients := simulator.workload.clients:
        lowest = max(lowest, math.ceil(math.log(1 / clients, ratio)))
    start = math.floor(math.log(guess or simulator.saturating_scale(replicas, slowness), ratio))
    step = smallest(fails, lowest, highest, start, FIRST_STRIDE_RUNGS // rungs_apart) - 1
    return float(ratio**step) if step >= lowest else 0
