"""The load over the horizon: its daily shape, and its growth."""

import math
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import NamedTuple


class Period(NamedTuple):
    """A span in which the fleet stays the same. Loads are daily peaks, over the one that is sized for."""

    years: float
    last_load: float
    mean_load: float


@dataclass(frozen=True)
class Demand:
    daily_shares: tuple[float, ...]
    growth_per_year: float
    horizon_years: float

    @property
    def horizon_months(self) -> float:
        return 12 * self.horizon_years

    @property
    def growth(self) -> float:
        """The load at the horizon's end, over today's."""
        return float((1 + self.growth_per_year) ** self.horizon_years)

    @cached_property
    def periods(self) -> tuple[Period, ...]:
        rate = math.log1p(self.growth_per_year)
        if not rate:
            return (Period(self.horizon_years, 1, 1),)
        periods = []
        for start in range(math.ceil(self.horizon_years)):
            years = min(1, self.horizon_years - start)
            last = math.exp(rate * (start + years - self.horizon_years))
            periods.append(Period(years, last, last * -math.expm1(-rate * years) / (rate * years)))
        return tuple(periods)

    @cached_property
    def mean_share(self) -> float:
        """Of the peak that is sized for."""
        over_years = sum(each.mean_load * each.years for each in self.periods) / self.horizon_years
        return fmean(self.daily_shares) * over_years

    def busy_share(self, in_flight_at_peak: float) -> float:
        """Of a day. A replica works whenever it holds a request, however small its batch."""
        return sum(min(in_flight_at_peak * share, 1) for share in self.daily_shares) / len(self.daily_shares)
