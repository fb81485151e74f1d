from collections import defaultdict
from itertools import product
from statistics import median

import pytest

from advisor.domain.likeness import ENGINE, Matching, RunFilter, differences, unstated
from advisor.evidence.pairs import paired_ids
from advisor.evidence.store import Store, store_path
from advisor.report.head_to_head import head_to_head_sections
from advisor.report.runs import comparability, two_runs_section
from advisor.services import evidence

EVERYTHING = RunFilter()


def words(*sections):
    return " ".join(str(block) for section in sections for block in section.blocks)


@pytest.fixture(scope="module")
def by_id(measurements):
    return {row.id: row for row in measurements}


@pytest.mark.parametrize("rivals", [("tensorrt-llm", "vllm"), ("sglang", "vllm")])
def test_the_store_pairs_exactly_the_runs_that_are_comparable(by_id, rivals):
    sides = [EVERYTHING.narrowed(framework=[name]) for name in rivals]
    pairs = paired_ids(Store(store_path()), Matching(*sides, ENGINE), 10_000)
    assert len(pairs) > 30
    assert [pair for pair in pairs if not comparability(*map(by_id.get, pair))[0]] == []
    # GPUStack repeats no set-up, so there every comparable pair must be found.
    runs = [
        row for row in by_id.values() if row.source == "gpustack-perf-lab" and not (row.flag or unstated(row))
    ]
    expected = {
        (first.id, second.id)
        for first, second in product(runs, runs)
        if (first.framework, second.framework) == rivals
        and {each.condition for each in differences(first, second)} <= set(ENGINE)
    }
    assert {pair for pair in pairs if pair[0].startswith("gpustack")} == expected


def test_a_ratio_is_the_median_of_matching_pairs(measurements):
    model = "meta-llama/Meta-Llama-3-70B"
    rates = defaultdict(lambda: defaultdict(list))
    for row in measurements:
        if (row.model, row.hardware, row.harness, row.flag) == (model, "h100-sxm", "argonne", None):
            rates[row.concurrency, row.input_tokens][row.framework].append(row.output_tokens_per_s)
    ratios = [
        median(each["tensorrt-llm"]) / median(each["vllm"]) for each in rates.values() if len(each) == 2
    ]
    chosen = EVERYTHING.narrowed(model=[model], hardware=["h100-sxm"])
    (summary,) = evidence.head_to_head(chosen, "tensorrt-llm", "vllm").by_source
    assert (summary.pairs, summary.first_versions) == (len(ratios), ["0.11.0"])
    assert (summary.median, summary.lowest, summary.highest) == pytest.approx(
        (median(ratios), min(ratios), max(ratios))
    )


def test_sources_that_disagree_are_shown_apart():
    found = evidence.head_to_head(EVERYTHING.narrowed(model=["openai/gpt-oss-120b"]), "tensorrt-llm", "vllm")
    assert {each.source for each in found.by_source} == {"aiconfigurator-silicon", "gpustack-perf-lab"}
    assert "Where sources disagree" in words(*head_to_head_sections(found))


def test_field_report_a_compares_stacks_and_not_runtimes():
    found = evidence.head_to_head(
        EVERYTHING.narrowed(source=["field-report-a"]), "openvino-genai", "llama.cpp"
    )
    assert not found.by_source
    said = words(*head_to_head_sections(found))
    expected = [
        *("llama.cpp decodes 10.6% faster", "They tie.", "OpenVINO GenAI decodes 51.9%", "12.6% larger"),
        *("read about 41 and 40 GB/s", "compares stacks, not runtimes", "server under concurrency"),
    ]
    assert [text for text in expected if text not in said] == []


def test_two_runs_are_told_apart(by_id, measurements):
    cpu, igpu = (
        next(
            row
            for row in measurements
            if (row.source, row.hardware) == ("field-report-a", name) and row.tpot_ms
        )
        for name in ("core-i5-12600k", "uhd-770")
    )
    said = words(two_runs_section(cpu, igpu))
    assert "only the hardware differs" in said and "shares the memory" in said
    said = words(two_runs_section(cpu, by_id["inferencex-dsr1-1"]))
    assert "Not comparable: they differ in source" in said and "One stream cannot be set against" in said
    assert not comparability(cpu, igpu.model_copy(update={"flag": "warm cache"}))[0]
    unsaid = cpu.model_copy(update={"input_tokens": None})
    is_comparable, why = comparability(unsaid, unsaid)
    assert not is_comparable and "neither states input tokens" in why


@pytest.mark.parametrize(
    ("chosen", "passes"),
    [
        (EVERYTHING.narrowed(framework=["tgi", "nim"]), lambda row: row.framework in ("tgi", "nim")),
        (EVERYTHING.narrowed(model=["'; DROP TABLE measurements; --"]), lambda row: False),
        (
            RunFilter(sound_only=True).narrowed(hardware=["b200"], provenance=["third_party"]),
            lambda row: (row.hardware, row.provenance, row.flag) == ("b200", "third_party", None),
        ),
        (
            RunFilter(since="2026-06-15"),
            lambda row: row.date in ("2026", "2026-06") or (row.date or "") >= "2026-06-15",
        ),
    ],
)
def test_filters(measurements, chosen, passes):
    assert evidence.list_runs(chosen).total == sum(map(passes, measurements))


def test_the_plot_is_per_device_and_marks_what_it_derives():
    points = evidence.list_runs(EVERYTHING.narrowed(id=["inferencex-dsr1-1", "field-report-a-1"])).points
    points = points.set_index("id")
    assert points.loc["inferencex-dsr1-1", "tokens_per_s_per_device"] == pytest.approx(98.988, rel=1e-3)
    assert points["is_derived"].to_dict() == {"inferencex-dsr1-1": False, "field-report-a-1": True}


def test_coverage_tells_unknown_from_unsupported():
    coverage = evidence.coverage(RunFilter(sound_only=True))
    assert coverage["L4"]["vllm"] == (0, 0, True)
    assert coverage["MI300X"]["tensorrt-llm"] == (0, 0, False)
    assert min(coverage["H100 SXM"]["vllm"][:2]) > 50
    assert coverage["Other CPUs"]["llama.cpp"].independent > 100


def test_the_commands(run):
    assert "Not comparable" in run("evidence", "compare", "field-report-a-1", "inferencex-dsr1-1").stdout
    assert "GPUStack" in run("evidence", "head-to-head", "sglang", "vllm", "--hardware", "h100-sxm").stdout
    for arguments in (
        ("compare", "x", "y"),
        ("head-to-head", "vlm", "sglang"),
        ("head-to-head", "vllm", "vllm"),
    ):
        assert run("evidence", *arguments).exit_code == 2
