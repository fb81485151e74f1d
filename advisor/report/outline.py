"""Which sections a report has, and in what order."""

from dataclasses import dataclass

from advisor.domain.recommendation import Recommendation, WorkloadResult
from advisor.domain.scenario import Workload
from advisor.report import (
    cost,
    grounds,
    inputs,
    launch,
    next_steps,
    performance,
    profile,
    ranking,
    rejections,
    rubrics,
    sureness,
)
from advisor.report.document import Section
from advisor.report.naming import shown_options
from advisor.report.tiers import tiers_section
from advisor.report.verdict import summary

LAUNCHES_SHOWN = 3
LEADERS_SHOWN = 4


@dataclass(frozen=True)
class WorkloadReport:
    name: str
    decision: Section
    ranking: list[Section]  # ends with what was ruled out
    costs: list[Section]  # empty where nothing is feasible
    outlook: list[Section]  # how sure it is, and what to do next
    details: list[Section]
    cost_details: list[Section]


def workload_reports(answer: Recommendation, everything: bool = False) -> list[WorkloadReport]:
    """With `everything`, tables hold every option and rejection instead of a shortlist."""
    pairs = zip(answer.scenario.workloads, answer.workloads, strict=True)
    return [_workload_report(answer, workload, result, everything) for workload, result in pairs]


def _workload_report(
    answer: Recommendation, workload: Workload, result: WorkloadResult, everything: bool
) -> WorkloadReport:
    decision = summary(answer, workload, result)
    shown = shown_options(result, everything)
    capacity = next_steps.capacity_sections(answer, result)
    ruled_out = rejections.rejections_section(result, everything)
    grounding = [grounds.evidence_section(result, shown), inputs.requirements_section(workload, result)]
    if not shown:
        return WorkloadReport(result.name, decision, [ruled_out], [], capacity, grounding, [])
    ranked = [
        profile.axes_section(answer, workload, result),
        ranking.options_section(answer, workload, result, shown),
        *profile.load_sections(workload, result),
        profile.memory_section(result.name, [each for each in shown if each.profile]),
        ranking.scores_section(answer, result.name, shown),
        ruled_out,
    ]
    outlook = [*sureness.sureness_sections(result), *next_steps.next_sections(result), *capacity]
    leaders = shown if everything else shown[:LEADERS_SHOWN]
    details = [
        launch.launch_section(
            shown if everything else shown[:LAUNCHES_SHOWN], len(shown) if everything else 1
        ),
        performance.percentiles_section(leaders),
        *performance.scaling_sections(workload, list(result.options)),
        *performance.bounds_sections(leaders),
        *sureness.sweep_sections(result),
        rubrics.rubric_section(shown, everything),
        *grounding,
    ]
    costs = [
        *cost.sourcing_sections(answer, result),
        *cost.baseline_sections(answer, result, shown),
        *cost.unpriced_sections(result, everything),
    ]
    cost_details = [cost.lines_section(answer, shown), cost.workings_section(result.options[0])]
    return WorkloadReport(result.name, decision, ranked, costs, outlook, details, cost_details)


def joint_sections(answer: Recommendation) -> list[Section]:
    return [tiers_section(answer, answer.tiers)] if answer.tiers else []


def closing_sections(answer: Recommendation) -> list[Section]:
    return [grounds.limits_section(), inputs.hardware_section(answer), inputs.assumptions_section(answer)]
