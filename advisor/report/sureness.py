"""How sure the ranking is: what would break a tie, swing the lead, or flip the answer."""

from advisor.domain.figure import Figure, estimated
from advisor.domain.figure_text import listed
from advisor.domain.outlook import Flip, Sureness, Swing
from advisor.domain.recommendation import Option, WorkloadResult
from advisor.report.document import Block, Bullets, Cell, IntervalChart, Panel, Section, Table, Text
from advisor.report.naming import option_name, or_why_not

BARS = 8
KIND_LABELS = {"weight": "a weight", "price": "a price", "load": "the load"}
TIE_BREAKERS = {
    "speed": "a measurement of one replica of each, on your own prompts",
    "prices": "quotes for both",
    "facts": "the facts that the rubric lacks",
    "judgement": "what your team knows and prefers",
}


def tie_breakers_text(sureness: Sureness) -> str:
    # What can be found out comes before what is a matter of taste.
    kinds = sorted(sureness.tie_breakers, key=lambda kind: kind == "judgement")
    return "; then ".join(TIE_BREAKERS[kind] for kind in kinds)


def tie_breaker_text(first: Option, sureness: Sureness) -> str:
    breakers = tie_breakers_text(sureness)
    return f"What should break the tie between {option_name(first)} and {sureness.rival}: {breakers}."


def sureness_sections(result: WorkloadResult) -> list[Section]:
    if (sureness := result.sureness) is None:
        return []
    first = result.options[0]
    findings = [*same_speed(result), *sureness.decided_by_assumptions]
    nearest = [next((each for each in sureness.flips if each.kind == kind), None) for kind in KIND_LABELS]
    blocks: list[Block] = [Bullets(findings)] if findings else []
    if flips := [each for each in sureness.flips if each in nearest]:
        blocks.append(_flips_table(flips, "Smallest change that flips it"))
    if steady := [label for label, flip in zip(KIND_LABELS.values(), nearest, strict=True) if flip is None]:
        reach = "Weights and prices were moved up to tenfold either way, and the load up to threefold."
        blocks.append(Text(f"No change of {listed(steady, 'or')} flips it. {reach}", "note"))
    if sureness.lead and sureness.swings:
        blocks.append(_tornado(result.name, first, sureness.lead, sureness.swings[:BARS]))
    return [Section("How sure", blocks, is_essential=True)]


def same_speed(result: WorkloadResult) -> list[str]:
    first, *others = result.options
    rivals = {
        each.engine: each
        for each in reversed(others)
        if each.hardware == first.hardware and each.engine != first.engine
    }
    low, high = first.max_load.bounds

    def overlaps(other: Option) -> bool:
        ratio = ((first.replicas - first.spares) * first.tp * first.pp) / (
            (other.replicas - other.spares) * other.tp * other.pp
        )
        return low <= other.max_load.known * ratio <= high

    names = [each.framework_name for each in others if rivals.get(each.engine) is each and overlaps(each)]
    if not names:
        return []
    return [
        (
            f"On {first.hardware_name}, the estimates cannot tell {first.framework_name}'s "
            f"throughput from that of {listed(names, 'or')}."
        )
    ]


def _flips_table(flips: list[Flip], title: str) -> Table:
    rows: list[list[Cell]] = [
        [each.input, each.now, each.at, each.winner or "none of the leaders is feasible"] for each in flips
    ]
    return Table([title, "From", "To", "Then first"], rows, [1, 0, 0, 1])


def _tornado(key: str, first: Option, lead: Figure, swings: tuple[Swing, ...]) -> IntervalChart:
    known = [lead.known, *(each.value for swing in swings for each in swing.leads if each.value is not None)]
    edge = min(*known, 0) - max(max(known) - min(known), 1) / 4  # where a bar ends if the first drops out

    def bar(swing: Swing) -> Figure:
        ends = [edge if each.reason == "it drops out" else each.value for each in swing.leads]
        return estimated(
            lead.known,
            lead.unit,
            "the lead at both settings",
            lead.sources,
            [x for x in ends if x is not None],
        )

    def label(swing: Swing) -> str:
        bad, good = sorted(
            zip(swing.leads, swing.settings, strict=True),
            key=lambda end: edge if end[0].value is None else end[0].value,
        )
        return f"{swing.input}: {bad[1]}{' (drops out)' * (bad[0].reason == 'it drops out')} to {good[1]}"

    caption = (
        f"The lead of {option_name(first)} over the best other as each input moves alone from its worse "
        "setting to its better. The dot is the lead now; left of the dashed line, it is no longer first. "
        "All are estimates."
    )
    panel = Panel("Lead, in points of the weighted score", list(map(bar, swings)), limit=0, is_tornado=True)
    return IntervalChart(f"tornado of {key}", list(map(label, swings)), [panel], caption)


def _setting_cells(swing: Swing, end: int) -> list[Cell]:
    setting = swing.settings[end]
    return [setting + " [assumption]" * any(map(str.isdigit, setting)), or_why_not(swing.leads[end])]


def sweep_sections(result: WorkloadResult) -> list[Section]:
    sureness = result.sureness
    if sureness is None or not (sureness.swings or sureness.flips):
        return []
    rows: list[list[Cell]] = [
        [each.input, *_setting_cells(each, 0), *_setting_cells(each, 1)] for each in sureness.swings
    ]
    blocks: list[Block] = (
        [Table(["Input", "At", "Lead", "At", "Lead"], rows, [1, 0, 0, 0, 0])] if rows else []
    )
    blocks += [_flips_table(list(sureness.flips), "Flips the answer")] if sureness.flips else []
    note = (
        "One input moves at a time. Weights are tried on every option, prices on the leaders, "
        "and loads on the nearest rivals, which are sized again."
    )
    return [Section("Sweep", [*blocks, Text(note, "note")])]
