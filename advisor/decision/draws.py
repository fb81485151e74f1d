"""An option's score under drawn errors of speed, prices and facts.

Each error has a name and a seed of its own, so options that share an error share its draws, and adding an
option changes no other's.
"""

import math
import zlib
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from advisor.decision.lines import Doubt
from advisor.decision.response import FARTHEST, Response
from advisor.decision.scores import POINTS_PER_DOUBLING
from advisor.decision.sizing import INTERVAL_END_Z
from advisor.decision.standings import Standing, standing_of
from advisor.domain.figure import Figure
from advisor.performance.arrays import Floats

SEED = 0
DRAWS = 2000
# Assumptions: the shares of a speed error's variance. Packagings of one engine share all of it.
SAME_DEVICE_CORRELATION = 0.5
SAME_ENGINE_CORRELATION = 0.25
# An assumption for what no interval holds: the rubrics' points, and the choice among near-equal layouts.
JUDGEMENT_POINTS = 2.0
FURTHER_STAFF_FACTOR = 3  # an assumption: for the staff that a framework takes beyond the easiest


@lru_cache(maxsize=1024)
def error(name: str) -> Floats:
    """In half-widths of an 80% interval. Each draw has its opposite, so none is off centre."""
    half = np.random.default_rng([SEED, zlib.crc32(name.encode())]).standard_normal(DRAWS // 2)
    return np.concatenate([half, -half]) / INTERVAL_END_Z


def slowness_draws(engine: str, hardware: str) -> Floats:
    own_share = 1 - SAME_DEVICE_CORRELATION - SAME_ENGINE_CORRELATION
    drawn = (
        math.sqrt(SAME_DEVICE_CORRELATION) * error(f"device {hardware}")
        + math.sqrt(SAME_ENGINE_CORRELATION) * error(f"engine {engine}")
        + math.sqrt(own_share) * error(f"{engine} on {hardware}")
    )
    return np.clip(drawn, -FARTHEST, FARTHEST)


@lru_cache(maxsize=256)
def _factors(doubt: Doubt | None) -> Floats:
    return np.ones(DRAWS) if doubt is None else doubt.factor ** error(doubt.name)


@dataclass(frozen=True)
class Draws:
    """Arrays are by draw. A speed at which the option cannot meet the SLO or a limit gives NaN."""

    slowness: Floats
    tco_usd: Floats  # NaN also where a price is unknown
    tco_points: Floats
    parts: dict[str, Floats]  # of the weighted score, by what is in doubt; that of speed holds its level

    @cached_property
    def total(self) -> Floats:
        total: Floats = np.sum(list(self.parts.values()), axis=0)
        return total


def interval(values: Floats) -> list[float]:
    """The middle 80% of those that are known."""
    known = np.sort(values[~np.isnan(values)])
    return [float(known[len(known) // 10]), float(known[-1 - len(known) // 10])] if len(known) else []


def draws_of(standing: Standing, response: Response, step: float) -> Draws:
    """Fleets are priced at slownesses `step` apart."""
    framework, hardware = standing.pair
    slowness, shares = slowness_draws(*standing.engine_pair), standing.terms.shares
    reach = round(FARTHEST / step)
    counts, fleet_of_node = np.unique(
        response.serving_at(step * np.arange(-reach, reach + 1.0)), return_inverse=True
    )
    fleet_of_draw = fleet_of_node[np.rint(slowness / step).astype(np.int64) + reach]
    fleets = [_refitted(standing, int(count)) for count in counts]
    tco_usd, scored_usd = _costs(fleets, fleet_of_draw)
    listed_points = np.array([each.points["tco"] if each else np.nan for each in fleets])[fleet_of_draw]
    tco_points = np.where(np.isnan(scored_usd), listed_points, _tco_points(scored_usd, standing))
    rubrics = {"lock_in": standing.rubric.lock_in, "ops_cost": standing.rubric.ops_cost}
    level = sum(shares[name] * figure.known for name, figure in rubrics.items())
    facts = [shares[name] * _unsourced(figure, f"{name} of {framework}") for name, figure in rubrics.items()]
    judged = error(f"points of {framework}") + error(f"layout of {framework} on {hardware}")
    parts = {
        "speed": level
        + shares["performance"] * response.performance_at(slowness)
        + shares["tco"] * listed_points,
        "prices": shares["tco"] * (tco_points - listed_points),
        "facts": facts[0] + facts[1],
        "judgement": JUDGEMENT_POINTS * INTERVAL_END_Z / math.sqrt(2) * judged
        + shares["tco"] * _staff_points(standing),
    }
    return Draws(slowness, tco_usd, tco_points, parts)


def _staff_points(standing: Standing) -> Floats:
    """The change in the TCO score if the framework takes more or less staff than its rubric says."""
    if not (scored_usd := standing.bill.scored_usd):
        return np.zeros(DRAWS)
    factors = _factors(Doubt(f"staff for {standing.framework.engine}", FURTHER_STAFF_FACTOR))
    drawn_usd = scored_usd + standing.bill.further_staff_usd * (factors - 1)
    return _tco_points(drawn_usd, standing) - _tco_points(np.array([scored_usd]), standing)


def _tco_points(scored_usd: Floats, standing: Standing) -> Floats:
    """`points_against` for arrays. That one is kept free of NumPy, as sweeps call it so often."""
    doublings = np.log2(np.maximum(scored_usd, 1e-9) / standing.yardstick_usd)
    return np.clip(50 - POINTS_PER_DOUBLING * doublings, 0, 100)


def _refitted(standing: Standing, serving: int) -> Standing | None:
    if serving in (0, standing.sized.serving):
        return standing if serving else None
    other = standing_of(standing.terms, standing.site, standing.sized, serving)
    return None if other is None or other.breach() else other


def _costs(fleets: list[Standing | None], fleet_of_draw: np.ndarray) -> tuple[Floats, Floats]:
    """The TCO, and the part of it that is scored."""
    by_doubt: dict[Doubt | None, Floats] = {None: np.zeros((2, len(fleets)))}
    for index, fleet in enumerate(fleets):
        if fleet is None or fleet.bill.total_usd is None:
            by_doubt[None][:, index] = np.nan
            continue
        for name, line in fleet.bill.lines.items():
            if line.doubt not in by_doubt:
                by_doubt[line.doubt] = np.zeros((2, len(fleets)))
            amounts, usd = by_doubt[line.doubt], line.usd or 0
            amounts[0, index] += usd
            amounts[1, index] += usd - fleet.bill.unscored_usd.get(name, 0)
    # Every fleet under every draw's prices; each draw then takes its own fleet.
    amounts = np.array(list(by_doubt.values())).reshape(len(by_doubt), -1)
    drawn = (amounts.T @ np.array(list(map(_factors, by_doubt)))).reshape(2, len(fleets), DRAWS)
    total, scored = drawn[:, fleet_of_draw, np.arange(DRAWS)]
    return total, scored


def _unsourced(score: Figure, name: str) -> Floats:
    """The change in a rubric score, within its range."""
    low, high = score.bounds
    return np.clip(error(name), -1, 1) * (high - low) / 2
