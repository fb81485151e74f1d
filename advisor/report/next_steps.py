"""What to do next, and what the owned hardware can serve."""

from advisor.domain.outlook import ProbeAdvice
from advisor.domain.recommendation import Recommendation, WorkloadResult
from advisor.domain.sentence import Sentence, joined
from advisor.report.document import Block, Bullets, Cell, Section, Table, Text
from advisor.report.naming import layout_text, option_name

REOPEN = "Reopen the decision when"


def next_sections(result: WorkloadResult) -> list[Section]:
    first, probe = result.options[0], result.sureness and result.sureness.probe
    blocks: list[Block] = [
        *(_probe_blocks(probe) if probe else []),
        Text(f"Proof of concept for {option_name(first)}", "subheading"),
        *([Text(first.launch_command, "code")] if first.launch_command else []),
        *([Text(first.preparation, "note")] if first.preparation else []),
        gates_table(result),
        Text(REOPEN, "subheading"),
        Bullets(list(result.reopen_when)),
    ]
    return [Section("What to do next", blocks, is_essential=True)]


def gates_table(result: WorkloadResult) -> Table:
    rows: list[list[Cell]] = [
        [each.name, each.test, each.passes, each.fails] for each in result.proof_of_concept
    ]
    return Table(["Check", "Do", "Pass", "Fail"], rows, [0, 1.5, 1, 1])


def probe_sections(result: WorkloadResult) -> list[Section]:
    probe = result.sureness and result.sureness.probe
    return [Section("The first measurement", _probe_blocks(probe))] if probe else []


def _probe_blocks(probe: ProbeAdvice) -> list[Block]:
    odds = (
        Sentence("The chance that its result changes the choice is ", probe.switch_chance, ".")
        if probe.switch_chance.value
        else "No single speed is likely to change the choice, but this checks the sizing."
    )
    steps = [probe.preparation, "Start the server, then measure it:" if probe.start_first else None]
    text = joined(" ", filter(None, [f"The probe most worth running is of {probe.name}.", odds, *steps]))
    return [Text(text), *(Text(each, "code") for each in (probe.start_first, probe.command) if each)]


def capacity_sections(answer: Recommendation, result: WorkloadResult) -> list[Section]:
    if not result.owned_capacity:
        return []
    rows: list[list[Cell]] = [
        [
            (
                f"{each.framework_name} on {each.owned:,} x {each.hardware_name}\n{each.precision}, "
                f"{layout_text(each)}"
            ),
            each.requests_per_s,
            each.users,
            each.load_to_plan_on,
        ]
        for each in result.owned_capacity
    ]
    note = (
        "The most within the SLO, with spares for its availability. Plan on the "
        "last column, which allows for a slower engine."
    )
    if result.peak_load.unit == "requests/s":
        note += Sentence(
            " Users are taken to pause for ", answer.assumptions["history_idle_s"], " after a reply."
        )
    if len(answer.workloads) > 1:
        note += " It is for this workload alone."
    table = Table(["Owned", "Requests", "Users", "Plan on"], rows, [1, 0, 0, 0])
    return [Section("What your hardware can serve", [table, Text(note, "note")], is_essential=True)]
