"""What a memo says, and in what order. The PDF and the Markdown both draw this."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date

from advisor.catalog.scenarios import scenario_toml
from advisor.domain.claim import Audit
from advisor.domain.figure import sources_of
from advisor.domain.figure_text import listed
from advisor.domain.recommendation import Recommendation, WorkloadResult
from advisor.domain.scenario import Workload
from advisor.report import (
    cost,
    grounds,
    inputs,
    judgements,
    launch,
    memo_claims,
    next_steps,
    performance,
    profile,
    ranking,
    rejections,
    rubrics,
    sureness,
)
from advisor.report.citations import with_sources
from advisor.report.document import Block, Bullets, Chart, Section, Table, Text
from advisor.report.memo_cover import decision_of, joint_decision
from advisor.report.naming import shown_options
from advisor.report.tiers import tiers_section

CHAPTERS = (
    REQUIREMENTS := "Requirements",
    OPTIONS := "Options and rejections",
    PERFORMANCE := "Performance",
    CLAIMS := "Sourced figures against vendor claims",
    COST := "Total cost of ownership",
    LOCK_IN := "Lock-in and operations",
    JUDGEMENTS := "Key judgements",
    LIMITS := "What the evidence cannot support",
    PROOF := "Proof-of-concept plan",
    ASSUMPTIONS := "Assumptions",
)
AXES_WITH_CHAPTERS = ("Lock-in", "Operations", "Cost")
COVER, APPENDIX = "cover", "appendix"
ROWS_IN_BODY, ROWS_IN_BODY_OF_SEVERAL, DETAILED = 5, 3, 4
Filed = Iterator[tuple[str, Section]]  # each section with the chapter that it goes in


@dataclass(frozen=True)
class Chapter:
    title: str
    sections: list[Section]  # one without a title reads on from the heading above it


@dataclass(frozen=True)
class Memo:
    title: str
    byline: list[str]
    notes: str
    versions: str
    cover: list[Section]
    chapters: list[Chapter]
    appendices: list[Chapter]
    scenario_toml: str  # with its traces' paths as they are attached
    traces: dict[str, bytes]

    @property
    def sections(self) -> list[Section]:
        return [*self.cover, *(x for each in (*self.chapters, *self.appendices) for x in each.sections)]


def memo_of(answer: Recommendation, audits: list[Audit], today: date) -> Memo:
    scenario, several = answer.scenario, len(answer.workloads) > 1
    pairs = list(zip(scenario.workloads, answer.workloads, strict=True))
    filed: dict[str, list[Section]] = defaultdict(list)
    appendices = []
    for workload, result in pairs:
        for chapter, section in _Workload(answer, workload, result).sections():
            title = section.title
            if several and chapter != APPENDIX:
                title = ": ".join(filter(None, (result.name, title)))
            filed[chapter].append(with_sources(replace(section, title=title), _sources(result)))
        appendices.append(Chapter(f"Details of {result.name}" if several else "Details", filed.pop(APPENDIX)))
    for chapter, section in _shared_sections(answer, audits):
        at = 0 if chapter == REQUIREMENTS else len(filed[chapter])
        filed[chapter].insert(at, with_sources(section, ()))
    if several:
        joint = joint_decision(answer, [decision_of(answer, *pair) for pair in pairs])
        everywhere = tuple(key for result in answer.workloads for key in _sources(result))
        filed[COVER] = [with_sources(joint, everywhere)]
    appendices.append(Chapter("Claims and hardware" if audits else "Hardware", filed[APPENDIX]))
    beside_traces = tuple(w.model_copy(update={"trace": r.trace.name}) if r.trace else w for w, r in pairs)
    return Memo(
        title=scenario.memo.title or scenario.title,
        byline=list(filter(None, (scenario.memo.author, scenario.memo.organisation, today.isoformat()))),
        notes=scenario.memo.notes.strip(),
        versions=f"Inference advisor {answer.product_version}, data {answer.data_version}",
        cover=filed[COVER],
        chapters=[Chapter(title, filed[title]) for title in CHAPTERS if filed[title]],
        appendices=appendices,
        scenario_toml=scenario_toml(scenario.model_copy(update={"workloads": beside_traces})),
        traces={each.trace.name: each.trace.content for each in answer.workloads if each.trace},
    )


def _sources(result: WorkloadResult) -> tuple[str, ...]:
    """Those behind the answer as a whole."""
    if result.options:
        return sources_of(result.options[0].ttft_ms, result.options[0].tco_usd)
    nearest = result.binding_limit
    return (*nearest.sources, *sources_of(nearest.best_tpot_ms)) if nearest else ()


def _shared_sections(answer: Recommendation, audits: list[Audit]) -> Filed:
    listed_hardware = f"{listed(answer.hardware_facts)}. " * any(
        not x.owned for x in answer.scenario.hardware
    )
    hardware = Text(listed_hardware + inputs.ownership_text(answer), label="Hardware")
    yield REQUIREMENTS, Section("", [hardware])
    if answer.tiers:
        yield OPTIONS, replace(tiers_section(answer, answer.tiers), title="All workloads together")
    yield CLAIMS, memo_claims.verdicts_section(audits)
    if doubts := judgements.unsupported_claims(audits):
        yield LIMITS, Section("Vendor claims" * bool(answer.workloads[1:]), [Bullets(doubts)])
    yield LIMITS, replace(grounds.limits_section(), title="Not modelled, and other limits")
    yield ASSUMPTIONS, _untitled(inputs.assumptions_section(answer))
    yield from ((APPENDIX, each) for each in memo_claims.appendix_sections(audits))
    yield APPENDIX, replace(inputs.hardware_section(answer), title="Hardware" * bool(audits))


def _untitled(section: Section) -> Section:
    return replace(section, title="")


def _performance_only(axes: Section) -> Section:
    def kept(table: Table) -> Table:
        return replace(
            table, rows=[row for row in table.rows if not str(row[0]).startswith(AXES_WITH_CHAPTERS)]
        )

    return Section("", [kept(each) if isinstance(each, Table) else each for each in axes.blocks])


def _split(section: Section) -> tuple[Section, Section]:
    """Its words and tables, and its charts."""
    charts = [block for block in section.blocks if isinstance(block, Chart)]
    rest: list[Block] = [block for block in section.blocks if not isinstance(block, Chart)]
    return replace(section, blocks=rest), Section("", [*charts])


class _Workload:
    """With several workloads, more of each goes to the appendix, so that the body stays short."""

    def __init__(self, answer: Recommendation, workload: Workload, result: WorkloadResult) -> None:
        self.answer, self.workload, self.result = answer, workload, result
        self.is_alone = len(answer.workloads) == 1
        self.rows = ROWS_IN_BODY if self.is_alone else ROWS_IN_BODY_OF_SEVERAL
        self.shown = shown_options(result)

    def sections(self) -> Filed:
        answer, workload, result = self.answer, self.workload, self.result
        decision = decision_of(answer, workload, result)
        yield (COVER, decision) if self.is_alone else (APPENDIX, replace(decision, title="Decision"))
        yield REQUIREMENTS, _untitled(inputs.requirements_section(workload, result))
        scale = [Text(judgements.NOTE, "note")] * bool(self.shown and result is answer.workloads[0])
        yield JUDGEMENTS, Section("", [judgements.judgements_table(workload, result), *scale])
        if doubts := judgements.unsupported(result):
            yield LIMITS, Section("", [Bullets(doubts)])
        if self.shown:
            yield from self._ranking()
        yield from self._ruled_out()
        yield CLAIMS, grounds.evidence_section(result, self.shown[: self.rows])
        if self.shown:
            yield from self._consequences()
            yield from ((APPENDIX, each) for each in self._details())
        capacity = next_steps.capacity_sections(answer, result)
        yield from ((APPENDIX if self.shown else PERFORMANCE, each) for each in capacity)

    def _or_appendix(self, chapter: str) -> str:
        return chapter if self.is_alone else APPENDIX

    def _ranking(self) -> Filed:
        answer, workload, result = self.answer, self.workload, self.result
        # One row over is not worth a table in the appendix.
        rows = self.rows + (len(self.shown) == self.rows + 1)
        leaders, chart = _split(ranking.options_section(answer, workload, result, self.shown[:rows]))
        if self.is_alone and result.options[1:]:
            yield COVER, chart
        yield OPTIONS, Section("", leaders.blocks[:1])
        note = "Latencies are at the peak load, with the spares out of service."
        if rest := self.shown[rows:]:
            note += f" These lead {result.option_count:,} feasible options; the appendix has more."
            further = ranking.options_section(answer, workload, result, rest).blocks[:1]
            yield APPENDIX, Section("Further options", further)
        if self.is_alone:
            yield OPTIONS, Section("", [Text(note, "note")])
        axes = profile.axes_section(answer, workload, result)
        yield (PERFORMANCE, _performance_only(axes)) if self.is_alone else (APPENDIX, axes)
        yield from ((PERFORMANCE, each) for each in profile.load_sections(workload, result))

    def _ruled_out(self) -> Filed:
        section = rejections.rejections_section(self.result)
        table, *notes = section.blocks
        if not isinstance(table, Table) or len(table.rows) <= self.rows:
            yield OPTIONS, section
            return
        nearest, rest = table.rows[: self.rows - 1], table.rows[self.rows - 1 :]
        note = Text("These are the nearest misses. The appendix has the rest.", "note")
        yield OPTIONS, replace(section, blocks=[replace(table, rows=nearest), note])
        yield APPENDIX, Section("Also ruled out", [replace(table, rows=rest), *notes])

    def _consequences(self) -> Filed:
        answer, result = self.answer, self.result
        for section in cost.sourcing_sections(answer, result):
            charts = cost.ways_charts(answer, result) * self.is_alone
            yield COST, Section("", [*section.blocks, *charts])
        yield from ((COST, each) for each in cost.baseline_sections(answer, result, self.shown[: self.rows]))
        yield from ((self._or_appendix(COST), each) for each in cost.unpriced_sections(result, False))
        yield LOCK_IN, Section("", [rubrics.weakest_table(self.shown)])
        for section in sureness.sureness_sections(result):
            yield self._or_appendix(JUDGEMENTS), replace(section, title="What would change the answer")
        yield PROOF, Section("", [next_steps.gates_table(result)])
        yield from ((self._or_appendix(PROOF), each) for each in next_steps.probe_sections(result))
        yield self._or_appendix(PROOF), Section(next_steps.REOPEN, [Bullets(list(result.reopen_when))])

    def _details(self) -> Iterator[Section]:
        answer, result, shown = self.answer, self.result, self.shown
        leaders = shown[: DETAILED if self.is_alone else self.rows]
        yield ranking.scores_section(answer, result.name, shown)
        yield profile.memory_section(result.name, [each for each in shown if each.profile])
        yield performance.percentiles_section(leaders)
        if self.is_alone:
            yield from performance.scaling_sections(self.workload, shown[:1])
            yield from performance.bounds_sections(leaders)
        yield cost.lines_section(answer, leaders)
        yield replace(cost.workings_section(result.options[0]), title="How each cost is worked out")
        yield from sureness.sweep_sections(result)
        yield replace(rubrics.rubric_section(shown), title="Lock-in and operations, line by line")
        yield launch.launch_section(shown[:2], composed=1)
