"""Spares and servers, against sums over every combination of failures."""

import itertools
import math
import random

import pytest
from scipy.stats import binom

from advisor.decision.placement import Reliability, Stock, availability, left_after, place, to_buy

BASEBOARDS, CARDS = Stock(8, comes_filled=True), Stock(8, comes_filled=False)
NO_TARGET = Reliability(None, 0.995, 0.997)


def enumerated(serving, on_servers, replica, server):
    total = 0
    for are_up in itertools.product((True, False), repeat=len(on_servers)):
        alive = sum(count for count, is_up in zip(on_servers, are_up, strict=True) if is_up)
        chance = math.prod(server if is_up else 1 - server for is_up in are_up)
        total += chance * binom.sf(serving - 1, alive, replica)
    return total


def on_each_server(placement):
    return sorted(group.replicas for group in placement.groups for _ in range(group.servers))


def limited(stock, devices):
    return Stock(stock.per_server, stock.comes_filled, can_add=False).owning(devices)


def test_two_servers_by_hand():
    # One replica on each, and one is enough: down only if both are.
    assert availability(1, ((1, 2),), 0.99, 0.98) == pytest.approx(1 - (1 - 0.99 * 0.98) ** 2)
    # Two on one server are no better than the server.
    assert availability(1, ((2, 1),), 0.99, 0.98) == pytest.approx(0.98 * (1 - 0.01**2))


@pytest.mark.parametrize("seed", range(25))
def test_a_placement_holds_its_target_and_has_no_spare_to_spare(seed):
    draw = random.Random(seed)
    serving, size, target = draw.randint(1, 6), draw.choice((1, 2, 4)), draw.choice((0.99, 0.999, 0.9999))
    stock = draw.choice((BASEBOARDS, CARDS)).owning(draw.choice((0, 0, 6, 16)))
    placement = place(serving, size, stock, Reliability(target, 0.995, 0.997))
    held = on_each_server(placement)
    assert sum(held) == placement.replicas and max(held) * size <= 8
    assert placement.availability == pytest.approx(enumerated(serving, held, 0.995, 0.997))
    assert placement.availability >= target > enumerated(serving, [*held[:-1], held[-1] - 1], 0.995, 0.997)


@pytest.mark.parametrize("serving", [1, 10, 100, 5000])
def test_where_servers_never_fail_the_spares_are_binomial(serving):
    spares = place(serving, 8, BASEBOARDS, Reliability(0.99999, 0.995, 1)).spares
    assert binom.sf(serving - 1, serving + spares, 0.995) >= 0.99999
    assert binom.sf(serving - 1, serving + spares - 1, 0.995) < 0.99999


def test_a_target_above_a_servers_own_needs_a_second_server():
    assert place(1, 1, BASEBOARDS, Reliability(0.996, 0.995, 0.997)).servers == 1
    assert place(1, 1, BASEBOARDS, Reliability(0.998, 0.995, 0.997)).servers == 2
    assert place(1, 1, limited(BASEBOARDS, 8), Reliability(0.998, 0.995, 0.997)) is None
    owned = BASEBOARDS.owning(8)
    assert to_buy(owned, place(1, 1, owned, Reliability(0.998, 0.995, 0.997))) == 8


def test_cards_go_into_more_hosts_rather_than_doubling():
    placement = place(8, 1, CARDS, Reliability(0.999, 0.995, 0.997))
    assert placement.devices + placement.servers < 16 + 2


def test_a_replica_over_two_servers_fails_with_either():
    placement = place(1, 16, BASEBOARDS.owning(12), NO_TARGET)
    assert (placement.servers, placement.new_servers) == (2, 2)
    assert placement.availability == pytest.approx(0.995 * 0.997**2)


@pytest.mark.parametrize("seed", range(20))
def test_workloads_in_turn_neither_lose_nor_invent_a_device(seed):
    draw = random.Random(seed)
    stock = draw.choice((BASEBOARDS, CARDS)).owning(at_hand := draw.choice((0, 3, 8, 12)))
    for _ in range(4):
        reliability = NO_TARGET._replace(target=draw.choice((None, 0.999)))
        placement = place(draw.randint(1, 5), draw.choice((1, 2, 4, 16)), stock, reliability)
        at_hand += to_buy(stock, placement) - placement.devices
        stock = left_after(stock, placement, rents=False)
        assert stock.devices == at_hand >= stock.powered >= 0
        places = sum(room * servers for room, servers in stock.rooms)
        assert places == at_hand if stock.comes_filled else places >= at_hand


def test_gaps_on_two_servers_do_not_make_one_replica():
    left = left_after(
        stock := limited(BASEBOARDS, 16), place(1, 4, stock, NO_TARGET._replace(target=0.999)), False
    )
    assert left.devices == 8 and place(1, 8, left, NO_TARGET) is None and place(2, 4, left, NO_TARGET)
