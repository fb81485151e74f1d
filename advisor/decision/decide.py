"""From a workload's standings to its options, their chances, and what to do about them."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from advisor.decision import proof, ranking, sourcing, sweep, thresholds
from advisor.decision.caveats import typed_hardware_caveats
from advisor.decision.draws import Draws, draws_of
from advisor.decision.levers import totals_of
from advisor.decision.nearest import RunsOf
from advisor.decision.options import Service, option_of, services_of
from advisor.decision.probe_advice import probe_advice
from advisor.decision.profile import curve_points, load_curve, profile_of
from advisor.decision.remedies import binding_limit, what_would_work
from advisor.decision.response import STEP
from advisor.decision.reverse import owned_capacity
from advisor.decision.scaling import scaling
from advisor.decision.service import time_shares_of
from advisor.decision.sizer import Sized
from advisor.decision.standings import Case, Standing, best_on_each_device, best_priced
from advisor.domain.figure import estimated, unknown
from advisor.domain.figure_text import to_digits
from advisor.domain.outlook import Sureness
from advisor.domain.profile import LoadCurve
from advisor.domain.recommendation import SHORTLIST_LENGTH, Option, Rejection, leaders, shortlist
from advisor.domain.scenario import CustomHardware

# Options further behind than this all but never rank first, so their fleets are priced at fewer speeds.
CONTENDING_POINTS = 15
PROFILED, CURVES = 4, 3


def _is_contender(standing: Standing, standings: Sequence[Standing]) -> bool:
    return standing.total > standings[0].total - CONTENDING_POINTS


def front_runners(standings: Sequence[Standing]) -> set[Standing]:
    """All that is shown unasked. Only these are drawn against each other, so the rest can wait."""
    contenders = (each for each in standings if _is_contender(each, standings))
    return {*standings[:SHORTLIST_LENGTH], *contenders, *best_on_each_device(standings)}


class Decision:
    """The fields of one workload's result that follow from its standings."""

    def __init__(
        self,
        case: Case,
        ranked: Sequence[Standing],
        rejected: Sequence[Rejection],
        typed_hardware: Mapping[str, CustomHardware],
        every_option: bool,
    ) -> None:
        self.case, self.ranked, self.rejected, self.typed_hardware = case, ranked, rejected, typed_hardware
        self.front = front_runners(ranked)
        # These run parallel to the options.
        self.standings = [each for each in ranked if every_option or each in self.front]
        self.services = services_of(case.sizer, self.standings)
        self.draws = list(map(self._draws, self.standings, self.services))
        self.baseline = self._baseline()
        self.options = self._options() if ranked else []

    def _draws(self, standing: Standing, service: Service) -> Draws:
        return draws_of(standing, service.response, STEP if _is_contender(standing, self.ranked) else 1)

    def _baseline(self) -> Standing | Rejection | None:
        """Priced even where it is barred or over the budget, since it runs today."""
        if (today := self.case.terms.baseline) is None:
            return None
        site = next(each for each in self.case.sites if each.device.id == today.device.id)
        (sized,) = self.case.sizer.size(site, [today.framework])
        return best_priced(self.case.terms, site, sized) if isinstance(sized, Sized) else sized

    def _option(self, standing: Standing, service: Service, draws: Draws) -> Option:
        device, typed = standing.site.device, self.typed_hardware.get(standing.site.device.id)
        notes = list(typed_hardware_caveats(typed, device, standing.sized.deployment.tp)) if typed else []
        return option_of(self.case.sizer, standing, service, draws, notes)

    def _options(self) -> list[Option]:
        options = list(map(self._option, self.standings, self.services, self.draws))
        changes = [*map(self._against_the_others, self.standings)]
        for change, chances in zip(changes, self._chances(options), strict=True):
            change |= chances
        for place in shortlist(options):
            deployment = self.standings[place].sized.deployment
            changes[place]["time_shares"] = time_shares_of(self.case.question, deployment, options[place])
        for place in leaders(options, PROFILED):
            sized = self.standings[place].sized
            profile = partial(profile_of, sized, options[place])
            changes[place]["profile"] = self.case.sizer.remembered(("profile", sized), profile)
        tied = (place for place, change in enumerate(changes) if change["ties_with_first"])
        for place in {0, next((each for each in tied if options[each].hardware != options[0].hardware), 0)}:
            sized = self.standings[place].sized
            layouts = partial(scaling, sized.question, sized.deployment)
            changes[place]["scaling"] = self.case.sizer.remembered(("scaling", sized), layouts)
        return [option.model_copy(update=change) for option, change in zip(options, changes, strict=True)]

    def _against_the_others(self, standing: Standing) -> dict[str, Any]:
        change: dict[str, Any] = {"place": self.ranked.index(standing) + 1}
        leader = next((each for each in self.ranked if each.bill.total_usd is not None), None)
        if leader and standing.bill.total_usd is None:
            change["winning_price"] = thresholds.winning_price(standing, leader)
        if isinstance(self.baseline, Standing) and standing.pair != self.baseline.pair:
            change["payback_months"] = thresholds.payback_months(standing, self.baseline)
        return change

    def _is_comparable(self, place: int) -> bool:
        """Behind a priced leader, an unpriced option's chance depends on its price."""
        needs_price = self.case.terms.shares["tco"] and self.standings[0].bill.total_usd is not None
        return not needs_price or self.standings[place].bill.total_usd is not None

    def _chances(self, options: Sequence[Option]) -> Iterator[dict[str, Any]]:
        def chances_among(places: list[int]) -> dict[int, float]:
            return dict(zip(places, ranking.first_chances([self.draws[at] for at in places]), strict=True))

        comparable = list(filter(self._is_comparable, range(len(options))))
        in_front = [place for place in comparable if self.standings[place] in self.front]
        chances = chances_among(comparable) | chances_among(in_front)
        # A leader that nobody has measured cannot be told from the best that somebody has.
        best_measured = next((each for each in in_front if options[each].measured_on != "none"), None)
        formula = (
            "that it scores highest once speeds, prices and facts are known, and each fleet is sized again"
        )
        for place, draws in enumerate(self.draws):
            if place not in chances:
                yield {"first_chance": unknown("%", "it depends on its price"), "ties_with_first": False}
                continue
            is_close = (
                place in in_front and ranking.lead_chance(self.draws[0], draws) < ranking.CLEAR_LEAD_CHANCE
            )
            yield {
                "first_chance": estimated(round(100 * chances[place]), "%", formula),
                "ties_with_first": place > 0 and (is_close or place == best_measured),
            }

    def load_curves(self, runs_of: RunsOf) -> Iterator[LoadCurve]:
        for place in leaders(self.options, CURVES):
            sized = self.standings[place].sized
            points = self.case.sizer.remembered(("curve", sized), partial(curve_points, sized))
            yield load_curve(self.options[place].place, sized, points, runs_of)

    def fields(self, with_sweep: bool) -> dict[str, Any]:
        case, baseline, demand = self.case, self.baseline, self.case.terms.demand
        if isinstance(baseline, Standing):
            (service,) = services_of(case.sizer, [baseline])
            shown = self._option(baseline, service, draws_of(baseline, service.response, STEP))
        load = case.question.load if case.question.workload.clients else to_digits(case.question.load, 3)
        common = {
            "peak_load": estimated(
                load, case.question.load_unit, "the stated load, grown to the horizon's end"
            ),
            "mean_load_share": estimated(
                round(100 * demand.mean_share, 1), "%", "of that peak, by day and year"
            ),
            "option_count": len(self.ranked),
            "baseline": shown if isinstance(baseline, Standing) else baseline,
            "owned_capacity": tuple(owned_capacity(case, self.ranked, self.rejected)),
        }
        if not self.options:
            return common | {
                "verdict": "none_feasible",
                "binding_limit": binding_limit(self.rejected, case.question.workload.slo),
                "what_would_work": tuple(what_would_work(case, self.rejected)),
            }
        first, option, service, sureness = (
            self.standings[0],
            self.options[0],
            self.services[0],
            self._sureness(with_sweep),
        )
        return common | {
            "verdict": "tie" if any(each.ties_with_first for each in self.options) else "recommended",
            "sourcing": sourcing.sourcing(case.sizer, self.ranked),
            "sureness": sureness,
            "proof_of_concept": tuple(proof.gates(first, option, service.hit_share)),
            "reopen_when": tuple(proof.reopen_when(first, option, sureness.flips)),
        }

    def _sureness(self, with_sweep: bool) -> Sureness:
        standings, draws = self.standings, self.draws
        places = shortlist(self.options)
        rivals = [standings[place] for place in places]
        responses = [self.services[place].response for place in places]
        swings, flips = sweep.sweep(self.case, self.ranked, rivals, responses) if with_sweep else ((), ())
        tied = [place for place, each in enumerate(self.options) if each.ties_with_first]
        closest = min(tied, key=lambda place: ranking.lead_chance(draws[0], draws[place]), default=None)
        probed, switch_chance = ranking.most_worth_measuring(
            draws, list(filter(self._is_comparable, places))[: ranking.PROBED_RIVALS]
        )
        return Sureness(
            lead=sweep.lead_of(standings[0].name, totals_of(self.ranked)) if standings[1:] else None,
            swings=swings,
            flips=flips,
            decided_by_assumptions=tuple(sweep.decided_by_assumptions(self.ranked, rivals)),
            rival=None if closest is None else standings[closest].name,
            tie_breakers=() if closest is None else ranking.doubts_between(draws[0], draws[closest]),
            probe=probe_advice(standings[probed], self.options[probed], switch_chance),
        )
