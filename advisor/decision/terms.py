"""Everything that prices, filters and weighs a workload's options, with every name resolved."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from advisor.decision.demand import Demand
from advisor.decision.porting import Stack, porting_weeks
from advisor.domain.figure import Figure, assumed
from advisor.domain.framework import Framework
from advisor.domain.hardware import Device
from advisor.domain.needs import Needs
from advisor.domain.terms import ApiPrice, MustHave, TypedLine, Weights


class Spent(NamedTuple):
    """What counts against the limits of [must_have]."""

    tco_usd: float = 0
    purchase_usd: float = 0
    power_kw: float = 0


class Baseline(NamedTuple):
    framework: Framework
    device: Device


@dataclass(frozen=True)
class Terms:
    assumptions: dict[str, Figure]
    weights: Weights
    rents: bool
    provider: str
    typed_lines: tuple[TypedLine, ...]  # those for this workload
    must_have: MustHave
    needs: Needs
    demand: Demand
    api: ApiPrice
    seen_running: frozenset[str]  # frameworks with a run of the model's architecture
    baseline: Baseline | None = None
    # Of the workloads that were decided before this one.
    running: tuple[Stack, ...] = ()
    spent: Spent = Spent()  # noqa: RUF009 - a tuple

    def assume(self, key: str) -> float:
        return self.assumptions[key].known

    def assuming(self, key: str, value: float) -> "Terms":
        figures = self.assumptions | {key: assumed(value, self.assumptions[key].unit)}
        demand = replace(self.demand, horizon_years=figures["horizon_years"].known)
        return replace(self, assumptions=figures, demand=demand)

    @cached_property
    def shares(self) -> dict[str, float]:
        return self.weights.shares

    def is_staffed(self, framework_id: str) -> bool:
        return any(stack.framework.id == framework_id for stack in self.running)

    @cached_property
    def _porting(self) -> dict[tuple[str, str, str], Figure]:
        return {}

    def porting_weeks(self, framework: Framework, device: Device) -> Figure:
        """From the nearest stack that already runs."""
        key = framework.id, device.platform.id, device.market
        if key not in self._porting:
            today = [Stack(self.baseline.framework, self.baseline.device.platform)] if self.baseline else []
            origins: list[Stack | None] = [*today, *self.running]
            target = Stack(framework, device.platform)
            moves = (porting_weeks(origin, target, device.market) for origin in origins or [None])
            self._porting[key] = min(moves, key=lambda weeks: weeks.known)
        return self._porting[key]
