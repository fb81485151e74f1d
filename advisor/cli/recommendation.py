"""Which sections of a recommendation the terminal shows."""

from advisor.cli.terminal import open_console, print_section
from advisor.domain.recommendation import Recommendation
from advisor.report.outline import closing_sections, joint_sections, workload_reports


def print_recommendation(answer: Recommendation, everything: bool) -> None:
    console = open_console()
    console.print(answer.scenario.title, style="bold")
    for report in workload_reports(answer, everything):
        body = (report.decision, *report.ranking, *report.costs, *report.outlook)
        for section in (*body, *report.cost_details, *report.details):
            if everything or section.is_essential:
                print_section(console, section, f"{report.name}: ")
    for section in (*joint_sections(answer), *closing_sections(answer)):
        if everything or section.is_essential:
            print_section(console, section, "")
    if not everything:
        console.print(
            "\nAdd --all for every option, the rubrics, published runs and assumptions.", style="dim"
        )
