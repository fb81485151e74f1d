"""The search that sizing, placement and the remedies share."""

import math
from collections.abc import Callable


def smallest(passes: Callable[[int], bool], least: int, most: int, guess: int, stride: int = 1) -> int:
    """The first of `least` to `most` that passes, or `most` + 1. Strides double outward from the guess."""
    failing, passing = least - 1, most + 1
    trial = min(max(guess, least), most)
    while passing - failing > 1:
        if passes(trial):
            passing, trial = trial, max(trial - stride, least)
        else:
            failing, trial = trial, min(trial + stride, most)
        stride *= 2
        if failing >= least and passing <= most:
            trial = (failing + passing) // 2
    return passing


def rounded(value: float, toward: Callable[[float], int]) -> float:
    """To two digits, with math.ceil or math.floor, so that a threshold that was found stays on its side."""
    unit = 10.0 ** (math.floor(math.log10(value or 1)) - 1)
    return round(unit * toward(round(value / unit, 9)), 12)
