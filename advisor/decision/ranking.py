"""Each option's chance of ranking first, and whether a lead is a tie."""

from collections.abc import Sequence
from typing import get_args

import numpy as np

from advisor.decision.draws import DRAWS, Draws
from advisor.domain.outlook import DoubtKind
from advisor.performance.arrays import Floats

CLEAR_LEAD_CHANCE = 0.8  # an assumption
NOTABLE_SHARE = 0.15  # of the variance between two options
SPEED_BANDS = 8
PROBED_RIVALS = 8


def _scores(draws: Sequence[Draws]) -> Floats:
    """By option and draw. An option that fails in a draw scores nothing there."""
    scores: Floats = np.array([each.total for each in draws])
    return np.where(np.isnan(scores), -np.inf, scores)


def first_chances(draws: Sequence[Draws]) -> list[float]:
    """They add up to less than 1 where, in some draws, every option fails."""
    scores = _scores(draws)
    winners = scores.argmax(axis=0)[np.isfinite(scores.max(axis=0))]
    return [float(count) / DRAWS for count in np.bincount(winners, minlength=len(draws))]


def lead_chance(first: Draws, other: Draws) -> float:
    """That `first` is the better once speeds, prices and facts are known, where either works."""
    ours, theirs = _scores([first, other])
    ahead, behind = np.count_nonzero(ours > theirs), np.count_nonzero(ours < theirs)
    return float(ahead / (ahead + behind)) if ahead + behind else 0.5


def doubts_between(first: Draws, other: Draws) -> tuple[DoubtKind, ...]:
    """What blurs the gap between two options, largest first."""
    both_work = ~np.isnan(first.total + other.total)
    if np.mean(np.isnan(first.total) != np.isnan(other.total)) > NOTABLE_SHARE or not both_work.any():
        return ("speed",)
    kinds: tuple[DoubtKind, ...] = get_args(DoubtKind)
    variances = {kind: float(np.var((first.parts[kind] - other.parts[kind])[both_work])) for kind in kinds}
    notable = [kind for kind in kinds if variances[kind] >= NOTABLE_SHARE * sum(variances.values())]
    return tuple(sorted(notable, key=variances.__getitem__, reverse=True))


def most_worth_measuring(draws: Sequence[Draws], candidates: Sequence[int]) -> tuple[int, float]:
    """The option whose true speed would most raise the expected score of the choice.

    Also the chance that, knowing that speed, another option than the first is the better bet.
    """
    scores = np.maximum(_scores([draws[index] for index in candidates]), 0)
    found = []
    for index in candidates:
        by_speed = scores[:, np.argsort(draws[index].slowness, kind="stable")]
        expected = by_speed.reshape(len(candidates), SPEED_BANDS, -1).mean(axis=2)
        found.append(
            (round(float(expected.max(axis=0).mean()), 1), index, np.mean(expected.argmax(axis=0) != 0))
        )
    _, index, switches = max(found, key=lambda each: each[0])
    return index, float(switches)
