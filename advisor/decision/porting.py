"""The engineer-weeks that it takes to bring up a stack, to move to it, and to leave it."""

from statistics import fmean
from typing import NamedTuple

from advisor.catalog.frameworks import frameworks
from advisor.catalog.rubrics import find_destination, porting_rules
from advisor.domain.figure import Figure, estimated, unknown
from advisor.domain.figure_text import listed
from advisor.domain.framework import Framework
from advisor.domain.hardware import Market, Platform
from advisor.domain.needs import Destination

UNIT = "engineer-weeks"
PUBLISHED_WEIGHTS = "a Hugging Face checkpoint"


class Stack(NamedTuple):
    framework: Framework
    platform: Platform

    @property
    def as_run(self) -> Framework:
        return self.framework.as_run_on(self.platform.hardware_class)


def _steps(origin: Stack | None, target: Stack) -> list[str]:
    """Keys of the steps in data/rubrics/porting.toml."""
    new = target.as_run
    is_library = new.launch is None
    if origin is None:
        needed = {"first_stack": True, "weights": new.weights != PUBLISHED_WEIGHTS, "server": is_library}
        return [key for key, is_needed in needed.items() if is_needed]
    old = origin.as_run
    changes_framework = old.id != new.id
    changes_vendor = origin.platform.hardware_class != target.platform.hardware_class
    needed = {
        "framework": changes_framework,
        "engine": old.engine != new.engine,
        "weights": _format(old) != _format(new),
        "server": changes_framework and is_library,
        "clients": changes_framework and "no" in (old.fact("openai_api"), new.fact("openai_api")),
        "vendor": changes_vendor,
        "generation": not changes_vendor and origin.platform.id != target.platform.id,
    }
    return [key for key, is_needed in needed.items() if is_needed]


def _format(framework: Framework) -> str:
    return "GGUF" if framework.loads_gguf else framework.weights


def _weeks(weeks: float, formula: str) -> Figure:
    factor = porting_rules().range_factor
    return estimated(round(weeks, 3), UNIT, formula, ends=(weeks / factor, weeks * factor))


def first_stack_weeks(market: Market) -> float:
    rules = porting_rules()
    return rules.steps["first_stack"].weeks * rules.market_share[market]


def porting_weeks(origin: Stack | None, target: Stack, market: Market) -> Figure:
    """From nothing, where `origin` is None. `market` is that of the target's hardware."""
    rules = porting_rules()
    steps = [rules.steps[key] for key in _steps(origin, target)]
    weeks = {step.label: step.weeks * rules.market_share[market] for step in steps}
    workings = " + ".join(f"{amount:g} to {label}" for label, amount in weeks.items())
    return _weeks(sum(weeks.values()), f"assumed weeks: {workings}" if weeks else "the stack stays as it is")


def _cheapest_move(stack: Stack, destination: Destination, market: Market) -> tuple[Figure, Framework] | None:
    platform = destination.platform
    able = [
        each
        for each in frameworks().values()
        if not each.inactive_status and each.documented_precisions(platform.id)
    ]
    if platform.id == stack.platform.id:
        able.append(stack.framework)  # it may be a published run that shows this
    moves = [(porting_weeks(stack, Stack(each, platform), market), each) for each in able]
    return min(moves, key=lambda move: move[0].known, default=None)


def leaving_weeks(stack: Stack, planned: tuple[Destination, ...], market: Market) -> Figure:
    """The hardest of the planned moves; with no plan, the mean move to another vendor."""
    usual = map(find_destination, porting_rules().usual_platforms[market])
    places = planned or [each for each in usual if each.platform.vendor != stack.platform.vendor]
    moves = {}
    for place in places:
        if (move := _cheapest_move(stack, place, market)) is None:
            return unknown(UNIT, f"no active framework is known to run on {place.name}")
        moves[place.name] = move
    if not planned:
        formula = f"no hardware is planned, so the mean of the cheapest moves to {listed(moves)}"
        return _weeks(fmean(weeks.known for weeks, _ in moves.values()), formula)
    name, (weeks, framework) = max(moves.items(), key=lambda item: item[1][0].known)
    return _weeks(weeks.known, f"to {framework.name} on {name}; {weeks.formula}")
