"""Answers a scenario."""

import hashlib
from collections.abc import Iterator
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple, TypeVar

from advisor.catalog.assumptions import assumptions_of
from advisor.catalog.files import DATA_DIR
from advisor.catalog.hardware import FACT_UNITS
from advisor.catalog.sources import source_of, sources
from advisor.decision.decide import Decision
from advisor.decision.options import likeness_target
from advisor.decision.question import Question, scaled_load
from advisor.decision.sizer import sizer_for
from advisor.decision.standings import Case, Standing, contest
from advisor.decision.terms import Terms
from advisor.decision.tiers import after, compare_plans, deciding_order
from advisor.domain.figure import Figure
from advisor.domain.hardware import Device
from advisor.domain.recommendation import (
    SHORTLIST_LENGTH,
    Option,
    Recommendation,
    Rejection,
    WithVendors,
    WorkloadResult,
    shortlist,
)
from advisor.domain.scenario import CustomHardware, Scenario
from advisor.domain.terms import Sizing
from advisor.services.models import model_facts
from advisor.services.published import Published, published
from advisor.services.resolve import Resolved, resolve
from advisor.services.traces import trace_file

Entry = TypeVar("Entry", Option, Rejection)
ONLY_PRICED = dict.fromkeys(("daily_shape", "growth_per_year", "current", "api"))


class Detail(NamedTuple):
    with_curves: bool = False
    with_sweep: bool = False
    every_option: bool = False


def recommend(
    scenario: Scenario,
    base_dir: Path | None = None,
    with_curves: bool = False,
    with_sweep: bool = True,
    every_option: bool = True,
) -> Recommendation:
    """The paths of models and traces are relative to `base_dir`.

    The sweep, and the options far behind, can each take half the time. Without the one there are no swings or
    flips, and without the other those options are only counted. All else is the same.
    """
    resolved, detail = resolve(scenario, base_dir), Detail(with_curves, with_sweep, every_option)
    answer = _with_sources(_recommend(scenario, resolved, scenario.independent_only, detail))
    if not scenario.independent_only:
        return answer
    pairs = zip(answer.workloads, _recommend(scenario, resolved, False, Detail()).workloads, strict=True)
    return answer.model_copy(update={"workloads": tuple(_set_against(*pair) for pair in pairs)})


def _set_against(independent: WorkloadResult, full: WorkloadResult) -> WorkloadResult:
    def choice(result: WorkloadResult) -> list[tuple[object, ...]]:
        return [(each.framework, each.hardware, each.precision, each.devices) for each in result.options[:1]]

    changes = (independent.verdict, choice(independent)) != (full.verdict, choice(full))
    other = WithVendors(verdict=full.verdict, first=next(iter(full.options), None), answer_changes=changes)
    return independent.model_copy(update={"with_vendors": other})


def cases_of(scenario: Scenario, resolved: Resolved, evidence: Published) -> Iterator[Case]:
    """Each workload as if it were the only one."""
    assumptions = assumptions_of(scenario)
    devices = tuple(site.device for site in resolved.searched)
    calibration = evidence.calibration_on(devices)
    of_sizing = {key: assumptions[key].known for key in Sizing.model_fields}
    for workload, named in zip(scenario.workloads, resolved.workloads, strict=True):
        # What only prices the workload is left out, so that changing it simulates nothing again.
        at_peak = workload.model_copy(update=scaled_load(workload, named.demand.growth) | ONLY_PRICED)
        sizer = sizer_for(
            Question(at_peak, named.model, of_sizing, evidence.support, calibration, named.trace)
        )
        terms = Terms(
            assumptions,
            scenario.weights,
            scenario.costs.basis == "rent",
            resolved.provider,
            tuple(each for each in resolved.typed_lines if each.workload in (None, workload.name)),
            scenario.must_have,
            resolved.needs,
            named.demand,
            workload.api,
            evidence.seen_running(named.model),
            named.baseline,
        )
        yield Case(sizer, resolved.searched, named.frameworks, terms)


def _recommend(
    scenario: Scenario, resolved: Resolved, independent_only: bool, detail: Detail
) -> Recommendation:
    evidence = published(independent_only)
    cases = list(cases_of(scenario, resolved, evidence))
    typed_hardware = {each.name: each for each in scenario.hardware if isinstance(each, CustomHardware)}
    ranked: list[list[Standing]] = []
    by_name: dict[str, WorkloadResult] = {}
    for alone in (in_order := deciding_order(cases)):
        case = after(alone, [next(iter(each), None) for each in ranked])
        standings, rejected = contest(case)
        ranked.append(standings)
        by_name[case.question.workload.name] = _result(
            Decision(case, standings, rejected, typed_hardware, detail.every_option), evidence, detail
        )
    results: list[WorkloadResult] = []
    for case in cases:
        attached = trace_file(case.question, [result.trace for result in results if result.trace])
        results.append(by_name[case.question.workload.name].model_copy(update={"trace": attached}))

    leading = {result.options[place].hardware for result in results for place in shortlist(result.options)}
    shown = [site.device for site in resolved.searched if scenario.hardware or site.device.id in leading]
    return Recommendation(
        scenario=scenario,
        workloads=tuple(results),
        tiers=compare_plans(in_order, ranked) if len(cases) > 1 else None,
        rent_provider=resolved.provider,
        hardware_facts={device.name: _device_facts(device) for device in shown},
        assumptions=cases[0].terms.assumptions,
        sources={},
        product_version=version("inference-advisor"),
        data_version=data_version(),
    )


def _with_sources(answer: Recommendation) -> Recommendation:
    # These are the bulk of the text, and cite nothing that ttft_ms, tco_usd and the scores do not.
    repeats = {"percentiles", "rubric", "total_score", "goodput", "max_load", "slo_chance", "compose_file"}
    bulk = {"workloads": {"__all__": {"options": {"__all__": repeats}}}}
    quoted = set(answer.model_dump_json(exclude=bulk).split('"'))
    cited = [key for key in sources() if key in quoted]
    for result in answer.workloads:
        cited += [point.tpot_ms.sources[0] for curve in result.load_curves for point in curve.measured]
        cited += [run.source for option in result.options for run in option.nearest_runs]
        cited += [run.source for rejection in result.rejected for run in rejection.nearest_runs]
    return answer.model_copy(update={"sources": {key: source_of(key) for key in cited}})


@cache
def data_version() -> str:
    files = sorted(path for path in DATA_DIR.rglob("*") if path.is_file())
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()[:12]


def _result(decision: Decision, evidence: Published, detail: Detail) -> WorkloadResult:
    question, options, rejected = decision.case.question, decision.options, decision.rejected
    evidence_ids = {site.device.id: site.device.evidence_id for site in decision.case.sites}
    detailed = {(options[place].framework, options[place].hardware) for place in shortlist(options)}
    too_slow = [(entry.framework, entry.hardware) for entry in rejected if entry.limit == "speed"]
    detailed |= set(too_slow[:SHORTLIST_LENGTH])
    entries: list[Option | Rejection] = [*options, *rejected]
    evidence.read_runs(
        (entry.engine, evidence_ids[entry.hardware])
        for entry in entries
        if (entry.framework, entry.hardware) in detailed
    )

    def with_runs(entry: Entry) -> Entry:
        if (entry.framework, entry.hardware) not in detailed:
            return entry
        nearest = evidence.runs_of(entry.engine, evidence_ids[entry.hardware]).nearest(
            likeness_target(question, entry)
        )
        return entry.model_copy(update={"nearest_runs": nearest})

    return WorkloadResult(
        name=question.workload.name,
        model_name=question.model.name,
        model_facts=model_facts(question.model),
        options=tuple(map(with_runs, options)),
        rejected=tuple(map(with_runs, rejected)),
        load_curves=tuple(decision.load_curves(evidence.runs_of)) if detail.with_curves else (),
        **decision.fields(detail.with_sweep),
    )


def _device_facts(device: Device) -> dict[str, Figure]:
    return {key: figure for key in FACT_UNITS if (figure := getattr(device, key))}
