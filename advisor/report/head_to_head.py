"""One framework against another, from matching runs."""

from collections import defaultdict
from collections.abc import Iterator
from statistics import median

from advisor.catalog.frameworks import framework_name
from advisor.catalog.hardware import hardware_name
from advisor.catalog.sources import source_of
from advisor.domain.figure_text import PROVENANCE_LABELS, capitalised, counted, number_text
from advisor.domain.likeness import SPEED, HeadToHead, PairSummary
from advisor.domain.measurement import METRIC_LABELS, Measurement
from advisor.report.document import Block, Bullets, Cell, IntervalChart, Panel, Section, Table, Text
from advisor.report.runs import stack_text

CASES_SHOWN = 150
STACKS_SHOWN = 30
LEVEL_WITHIN = 1.1
DISAGREE_BEYOND = 1.25


def head_to_head_sections(found: HeadToHead) -> list[Section]:
    first, second = framework_name(found.first), framework_name(found.second)
    title = f"{first} against {second}"
    if not found.by_source:
        none = Text("No runs of the two match in their other conditions, so no ratio can be given.")
        return [Section(title, [none]), *_stacks_section(found.stacks)]
    what = "Speed" if found.metric == SPEED else METRIC_LABELS[found.metric]
    better = "below" if found.metric.endswith("_ms") else "above"
    ratio = f"{capitalised(what)} of {first} over {second}"
    note = (
        f"{ratio}: {better} 1, {first} is ahead. Each is the median over pairs of runs from one source that "
        "match in all else, with their whole range. Sources are never pooled."
    )
    labels = [f"{each.source} [{PROVENANCE_LABELS[each.provenance]}]" for each in found.by_source]
    panel = Panel(ratio, [each.figure() for each in found.by_source], 1)
    blocks: list[Block] = [Text(note, "note"), _table(found.by_source, by_case=False)]
    if conflicts := list(_conflicts(found)):
        blocks += [Text("Where sources disagree", "subheading"), Bullets(conflicts)]
    blocks.append(
        IntervalChart("head to head", labels, [panel], "Bars span all pairs; the dashed line is level.")
    )
    cases: list[Block] = [_table(found.by_case[:CASES_SHOWN], by_case=True)]
    if len(found.by_case) > CASES_SHOWN:
        cases.append(Text(f"The first {CASES_SHOWN} of {len(found.by_case):,}; filter for the rest.", "note"))
    return [Section(title, blocks), Section("By model and hardware", cases), *_stacks_section(found.stacks)]


def _publisher(summary: PairSummary) -> str:
    return source_of(summary.source).publisher or summary.source


def _table(summaries: list[PairSummary], by_case: bool) -> Table:
    rows: list[list[Cell]] = [
        [
            f"{_publisher(each)}\n{each.dates_text}",
            *[f"{each.model}\n{each.devices} x {hardware_name(each.hardware or '')}"] * by_case,
            f"{each.pairs:,}",
            each.figure(),
            each.versions_text.removeprefix("version "),
        ]
        for each in summaries
    ]
    header = ["Source", *["Model and hardware"] * by_case, "Pairs", "Ratio", "Engine versions"]
    return Table(header, rows, [1] * len(header))


def _conflicts(found: HeadToHead) -> Iterator[str]:
    by_model: dict[str, dict[str, list[PairSummary]]] = defaultdict(lambda: defaultdict(list))
    for case in found.by_case:
        by_model[case.model or ""][case.source].append(case)
    overall = {each.source: [each] for each in found.by_source}
    for subject, sources in {"Over all their models": overall, **by_model}.items():
        ratios = {key: median(case.median for case in cases) for key, cases in sources.items()}
        low, high = min(ratios.values()), max(ratios.values())
        flips = low < 1 < high and high / low > LEVEL_WITHIN
        if flips or (sources is not overall and high / low > DISAGREE_BEYOND):
            views = (
                f"{_publisher(cases[0])} gives {number_text(ratios[key], 3)} over "
                f"{counted(sum(case.pairs for case in cases), 'pair')}"
                for key, cases in sources.items()
            )
            yield (
                f"{subject}: {'; '.join(views)}. They differ on "
                f"{'which is ahead' if flips else 'the margin'}."
            )


def _stacks_section(stacks: list[tuple[Measurement, Measurement]]) -> list[Section]:
    if not stacks:
        return []

    def setup(run: Measurement) -> str:
        threads = f"{run.threads} threads" if run.threads else None
        return "\n".join((run.id, ", ".join(filter(None, (run.precision, threads, run.framework_version)))))

    rows: list[list[Cell]] = [
        [
            f"{first.model}\n{hardware_name(first.hardware)}",
            setup(first),
            first.figure("tpot_ms"),
            setup(second),
            second.figure("tpot_ms"),
            stack_text(first, second),
        ]
        for first, second in stacks[:STACKS_SHOWN]
    ]
    names = [framework_name(run.framework) for run in stacks[0]]
    note = (
        "Not like for like: one stream on one machine, but each with its own weight format and harness. This "
        "compares stacks, not runtimes, and says nothing of a server under concurrency."
    )
    if len(stacks) > STACKS_SHOWN:
        note += f" The first {STACKS_SHOWN} are shown; filter for the rest."
    table = Table(
        ["Model and hardware", names[0], "TPOT", names[1], "TPOT", "Result"], rows, [1, 1, 0, 1, 0, 2]
    )
    return [Section("Same machine, different stacks", [Text(note, "note"), table])]
