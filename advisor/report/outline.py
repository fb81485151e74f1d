"""Which sections a report has, and in what order."""

from dataclasses import dataclass

from advisor.domain.recommendation import SHORTLIST_LENGTH, Recommendation, WorkloadResult
from advisor.domain.scenario import Workload
from advisor.report import comparison, cost, grounds, next_steps, profile, service, sureness
from advisor.report.document import Section
from advisor.report.rubrics import rubric_section
from advisor.report.tiers import tiers_section
from advisor.report.verdict import summary

LAUNCHES_SHOWN = 3
LEADERS_SHOWN = 4


@dataclass(frozen=True)
class WorkloadReport:
    name: str
    decision: Section
    options: list[Section]  # empty where nothing is feasible, as are `performance`, `scores` and `costs`
    performance: list[Section]
    scores: list[Section]
    ruled_out: Section
    costs: list[Section]
    outlook: list[Section]  # how sure it is, and what to do next
    details: list[Section]  # a memo's appendix, with `cost_details`
    cost_details: list[Section]

    @property
    def ranking(self) -> list[Section]:
        return [*self.options, *self.performance, *self.scores, self.ruled_out]


def workload_reports(answer: Recommendation, everything: bool = False) -> list[WorkloadReport]:
    """With `everything`, tables hold every option and rejection instead of a shortlist."""
    pairs = zip(answer.scenario.workloads, answer.workloads, strict=True)
    return [_workload_report(answer, workload, result, everything) for workload, result in pairs]


def _workload_report(
    answer: Recommendation, workload: Workload, result: WorkloadResult, everything: bool
) -> WorkloadReport:
    decision = summary(answer, workload, result)
    shown = comparison.placed(result, everything)
    capacity = next_steps.capacity_sections(answer, result)
    ruled_out = grounds.rejections_section(result, everything)
    grounding = [grounds.evidence_section(result, shown), grounds.requirements_section(workload, result)]
    if not shown:
        return WorkloadReport(result.name, decision, [], [], [], ruled_out, [], capacity, grounding, [])
    options = [
        profile.axes_section(answer, workload, result),
        comparison.options_section(answer, workload, result, shown),
    ]
    scores = [
        comparison.scores_section(
            answer, shown, profile.score_chart(answer, result.name, shown[:SHORTLIST_LENGTH])
        )
    ]
    outlook = [*sureness.sureness_sections(result), *next_steps.next_sections(result), *capacity]
    leaders = shown if everything else shown[:LEADERS_SHOWN]
    profiled = [each for each in shown if each[1].profile]
    performance = [*profile.load_sections(workload, result), profile.memory_section(result.name, profiled)]
    details = [
        comparison.launch_section(
            shown if everything else shown[:LAUNCHES_SHOWN], len(shown) if everything else 1
        ),
        service.percentiles_section(leaders),
        *service.scaling_sections(workload, comparison.placed(result, everything=True)),
        *service.bounds_sections(leaders),
        *sureness.sweep_sections(result),
        rubric_section(shown, everything),
        *grounding,
    ]
    costs = [
        *cost.sourcing_sections(answer, result),
        *cost.baseline_sections(result, shown),
        *cost.unpriced_sections(result, everything),
    ]
    cost_details = [cost.lines_section(answer, shown), cost.workings_section(result.options[0])]
    return WorkloadReport(
        result.name, decision, options, performance, scores, ruled_out, costs, outlook, details, cost_details
    )


def joint_sections(answer: Recommendation) -> list[Section]:
    return [tiers_section(answer, answer.tiers)] if answer.tiers else []


def closing_sections(answer: Recommendation) -> list[Section]:
    return [grounds.limits_section(), grounds.hardware_section(answer), grounds.assumptions_section(answer)]
