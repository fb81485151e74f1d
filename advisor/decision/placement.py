"""Which servers hold a fleet's replicas, and the spares that its availability target takes."""

import math
from collections import Counter
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from advisor.decision.search import smallest

MOST_SERVERS = 2**20
HIGHEST_TARGET = 1 - 1e-9  # beyond it, rounding decides
FURTHER_HOSTS_TRIED = 8
MOST_SPARES_RATIO = 256


@dataclass(frozen=True)
class Stock:
    """The devices of one kind that are at hand, and the servers around them."""

    per_server: int
    comes_filled: bool  # a baseboard; cards and sockets are bought one by one
    can_add: bool = True
    devices: int = 0
    rooms: tuple[tuple[int, int], ...] = ()  # free places in a server, and the servers with that many
    powered: int = 0  # of the devices: bought for another workload, which pays for their space and idling

    def owning(self, devices: int) -> "Stock":
        full, rest = divmod(devices, self.per_server)
        return replace(self, devices=devices, rooms=_rooms(Counter({self.per_server: full, rest: 1})))

    @property
    def emptied(self) -> "Stock":
        return Stock(self.per_server, self.comes_filled)


class Reliability(NamedTuple):
    target: float | None
    replica: float  # the share of the time that one is up, on a working server
    server: float


class Group(NamedTuple):
    """Servers that hold the same. Where a replica spans several, those count as one here."""

    room: int  # devices
    replicas: int  # on each
    servers: int
    is_new: bool


class Placement(NamedTuple):
    serving: int
    replicas: int
    devices: int
    servers: int
    new_servers: int
    devices_on_new: int
    availability: float
    groups: tuple[Group, ...]

    @property
    def spares(self) -> int:
        return self.replicas - self.serving


def _rooms(servers: Counter[int]) -> tuple[tuple[int, int], ...]:
    return tuple(sorted((room, count) for room, count in servers.items() if room and count))


@lru_cache(maxsize=16384)
def availability(serving: int, held: tuple[tuple[int, int], ...], replica: float, server: float) -> float:
    """That `serving` replicas are up. `held` is the replicas on a server, and the servers with that many."""
    replicas, fullest = sum(each * count for each, count in held), max(each for each, _ in held)
    mean_down, spares = replicas * (1 - replica * server), replicas - serving
    # By Bernstein's inequality, more are down with a chance under 1e-12.
    most_down = min(replicas, math.ceil(mean_down + 8 * math.sqrt(fullest * mean_down) + 20 * fullest))
    size = 2 ** most_down.bit_length()
    # The generating function of the number that are down, at the roots of unity.
    roots = np.exp(-2j * np.pi * np.arange(size // 2 + 1) / size)
    one_replica, down = replica + (1 - replica) * roots, np.ones_like(roots)
    for each, count in held:
        down *= ((1 - server) * roots**each + server * one_replica**each) ** count
    return min(max(float(np.fft.irfft(down, size)[: spares + 1].sum()), 0), 1)


def _packed(empty: list[Group], replicas: int, size: int) -> list[Group]:
    """The smallest gaps first, which leaves whole servers free."""
    groups = []
    for group in empty:
        each = group.room // size
        full = min(group.servers, replicas // each)
        rest = replicas - full * each if full < group.servers else 0
        groups += [group._replace(replicas=each, servers=full), group._replace(replicas=rest, servers=1)]
        replicas -= full * each + rest
    return groups


def _spread(empty: list[Group], replicas: int, size: int) -> list[Group]:
    """As evenly as the servers allow, so that the loss of one takes the least."""
    done, filling = [], empty
    while replicas and filling:
        raised = []
        for room, held, count, is_new in filling:
            taken = min(count, replicas) if (held + 1) * size <= room else 0
            replicas -= taken
            done.append(Group(room, held, count - taken, is_new))
            raised += [Group(room, held + 1, taken, is_new)] if taken else []
        filling = raised
    return done + filling


@dataclass(frozen=True)
class _Floor:
    """The servers on which one size of replica may go."""

    serving: int
    size: int
    span: int  # servers that one replica takes
    new_room: int
    own: tuple[Group, ...]
    reliability: Reliability

    def capacity(self, added: int) -> int:
        return sum(each.room // self.size * each.servers for each in self.own) + added * (
            self.new_room // self.size
        )

    def _groups(self, replicas: int, added: int) -> tuple[Group, ...]:
        fill = _packed if self.reliability.target is None else _spread
        filled = fill([*self.own, Group(self.new_room, 0, added, True)], replicas, self.size)
        return tuple(each for each in filled if each.replicas and each.servers)

    def _availability(self, groups: tuple[Group, ...]) -> float:
        held = tuple(sorted((each.replicas, each.servers) for each in groups))
        return availability(self.serving, held, self.reliability.replica, self.reliability.server**self.span)

    def holds(self, added: int, replicas: int) -> bool:
        target = self.reliability.target
        if target is None or replicas < self.serving:
            return replicas >= self.serving
        return self._availability(self._groups(replicas, added)) >= min(target, HIGHEST_TARGET)

    def can_hold(self, added: int) -> bool:
        # The cap keeps a vast stock from slowing the sum; the least reliable servers allowed need fewer.
        return self.holds(added, min(self.capacity(added), MOST_SPARES_RATIO * (self.serving + 1)))

    def placed(self, added: int) -> Placement:
        """With the fewest spares. One server's worth is the usual answer."""
        capacity = self.capacity(added)
        on_one = math.ceil(self.serving / max(added + sum(each.servers for each in self.own) - 1, 1))
        replicas = smallest(partial(self.holds, added), self.serving, capacity, self.serving + on_one)
        groups = self._groups(replicas, added)
        new = [each for each in groups if each.is_new]
        return Placement(
            self.serving,
            replicas,
            replicas * self.size,
            servers=self.span * sum(each.servers for each in groups),
            new_servers=self.span * sum(each.servers for each in new),
            devices_on_new=self.size * sum(each.replicas * each.servers for each in new),
            availability=self._availability(groups),
            groups=groups,
        )


@lru_cache(maxsize=16384)
def place(serving: int, size: int, stock: Stock, reliability: Reliability) -> Placement | None:
    """`size` is a replica's devices. None where the stock is a limit, and too small."""
    span = math.ceil(size / stock.per_server)
    new_room = span * stock.per_server
    rooms = stock.rooms if span == 1 else ((new_room, dict(stock.rooms).get(stock.per_server, 0) // span),)
    own = tuple(Group(room, 0, count, False) for room, count in rooms if room >= size and count)
    floor = _Floor(serving, size, span, new_room, own, reliability)
    if floor.can_hold(0):
        return floor.placed(0)
    least = max(1, math.ceil((serving - floor.capacity(0)) / (new_room // size)))
    if not stock.can_add or (added := smallest(floor.can_hold, least, MOST_SERVERS, least)) > MOST_SERVERS:
        return None
    # More hosts, each with fewer cards, need fewer spares. A host is taken to cost about as much as a card.
    best = floor.placed(added)
    for count in () if stock.comes_filled else range(added + 1, added + 1 + FURTHER_HOSTS_TRIED):
        if (serving + 1) * size + count * span >= best.devices + best.new_servers:
            break
        best = min(best, floor.placed(count), key=lambda each: each.devices + each.new_servers)
    return best


def to_buy(stock: Stock, placement: Placement) -> int:
    if stock.comes_filled:
        return placement.new_servers * stock.per_server
    return max(placement.devices - stock.devices, 0)


def left_after(stock: Stock, placement: Placement, rents: bool) -> Stock:
    """What another workload may use. Room on rented instances is not passed on."""
    servers, size = Counter(dict(stock.rooms)), placement.devices // placement.replicas
    for room, replicas, count, is_new in placement.groups:
        span = math.ceil(room / stock.per_server)
        if not is_new:
            servers[room // span] -= count * span
        if not (is_new and rents):
            servers[room - replicas * size] += count
    bought = 0 if rents else to_buy(stock, placement)
    used = placement.devices - (placement.devices_on_new if rents else 0)
    from_stock = used - placement.devices_on_new if stock.comes_filled and not rents else used - bought
    powered = max(stock.powered - from_stock, 0) + bought - (used - from_stock)
    return replace(stock, devices=stock.devices + bought - used, rooms=_rooms(servers), powered=powered)
