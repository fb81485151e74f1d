"""What a claim is held against: independent runs, and the fit."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

from advisor.catalog.hardware import devices, evidence_machines
from advisor.decision.audit.departures import departures, named_shape, shape_of
from advisor.decision.audit.side import Side
from advisor.decision.nearest import Columns, Target
from advisor.decision.support import Support
from advisor.domain.base import InputError
from advisor.domain.hardware import Device
from advisor.domain.likeness import Matching, PairSummary
from advisor.domain.measurement import Measurement
from advisor.domain.model import Model
from advisor.domain.precision import SIXTEEN_BIT
from advisor.domain.recommendation import Recommendation
from advisor.performance.calibration import Calibration
from advisor.performance.estimate import Estimate, estimate

NEAREST_KEPT = 4
NEAREST_GROUPS = 6

Groups = dict[tuple[str, str], list[Measurement]]  # by the model's shape and the framework


@dataclass
class Grounds:
    runs_on: Callable[[list[str]], list[Measurement]]  # the sound, independent runs on these machines
    pairs: Callable[[Matching], list[PairSummary]]  # by source, model, hardware and device count
    model_names: list[str]  # as the store spells them
    calibration_on: Callable[[Device], Calibration]
    support: Support
    answer: Recommendation | None = None  # the user's own scenario, for claims about cost
    _groups: dict[tuple[str, ...], Groups] = field(default_factory=dict)

    def estimate(self, side: Side) -> Estimate:
        """Raises an InputError where there is none."""
        if side.missing or side.device is None:
            raise InputError("conditions are missing")
        calibration = self.calibration_on(side.device)
        return estimate(side.deployment(self.support, calibration), side.load, calibration)

    def spellings(self, model: Model) -> list[str]:
        return [name for name in self.model_names if named_shape(name) == shape_of(model)] or [model.name]

    def like_runs(self, side: Side, metric: str) -> list[Measurement]:
        if not (side.model and side.device and side.framework) or side.missing:
            return []
        runs = self._grouped((side.device.evidence_id,)).get((shape_of(side.model), side.framework.id), [])
        return [run for run in runs if not next(departures(side, run, metric), None) and run.value(metric)]

    def nearest_runs(self, side: Side, metric: str) -> list[Measurement]:
        """On the claim's device, or failing that on others of its platform."""
        if side.device is None:
            return []
        known = (*devices().values(), *evidence_machines().values())
        kin = tuple(each.id for each in known if each.platform.id == side.device.platform.id)
        stated = side.stated
        precisions = SIXTEEN_BIT if stated.precision in SIXTEEN_BIT else (stated.precision or "",)
        target = Target(
            side.model,
            precisions,
            side.devices,
            stated.concurrency,
            stated.input_tokens,
            stated.output_tokens,
        )

        def gap(run: Measurement, distance: float) -> float:
            is_other_engine = side.framework is not None and run.framework != side.framework.id
            unlike = bool(run.speculative) != stated.is_speculative or bool(run.disaggregated)
            return distance + is_other_engine + 2 * unlike + 0.5 * bool(run.settings)

        for machines in ((side.device.evidence_id,), kin):
            groups = self._grouped(machines).values()
            measured = [runs for group in groups if (runs := [run for run in group if run.value(metric)])]
            model_only = Target(side.model, precisions, None, None, None, None)
            in_order = Columns([runs[0] for runs in measured]).distances(model_only).argsort(kind="stable")
            if candidates := [run for group in in_order[:NEAREST_GROUPS] for run in measured[group]]:
                candidates.sort(key=lambda run: run.date or "", reverse=True)
                pairs = zip(candidates, Columns(candidates).distances(target), strict=True)
                return [run for run, _ in sorted(pairs, key=lambda pair: gap(*pair))[:NEAREST_KEPT]]
        return []

    def _grouped(self, machines: tuple[str, ...]) -> Groups:
        if machines not in self._groups:
            groups: Groups = defaultdict(list)
            for run in self.runs_on(list(machines)):
                groups[named_shape(run.model), run.framework].append(run)
            self._groups[machines] = groups
        return self._groups[machines]
