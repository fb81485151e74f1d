import pytest
from pydantic import ValidationError

from advisor.catalog.frameworks import find_framework, frameworks
from advisor.catalog.hardware import find_device
from advisor.catalog.rubrics import resolve_needs
from advisor.catalog.sources import sources
from advisor.decision.porting import Stack, porting_weeks
from advisor.decision.rubrics import assess
from advisor.domain.base import InputError
from advisor.domain.needs import MustHaves, TeamProfile
from advisor.report.document import Table
from advisor.report.rubrics import rubric_section


def rubric(name, hardware="h100-sxm", devices=8, replica_devices=1, planned=(), **team):
    needs = resolve_needs(MustHaves(), TeamProfile(**team), planned)
    return assess(find_framework(name), find_device(hardware), devices, replica_devices, needs)


def line(assessed, label):
    return next(each for each in assessed.lines if each.label == label)


def stack(name, hardware):
    return Stack(find_framework(name), find_device(hardware).platform)


def test_a_lock_in_score_worked_out_by_hand():
    # One vendor 0, format 100, no conversion 100, API 100, licence 100, a vendor's governance 20,
    # and 8 of 16 weeks to leave, 50.
    expected = (20 * 0 + 10 * 100 + 10 * 100 + 15 * 100 + 15 * 100 + 10 * 20 + 20 * 50) / 100
    assert rubric("tensorrt-llm").lock_in.bounds == (expected, expected)


def test_facts_that_are_not_sourced_widen_the_range_and_are_not_no():
    assessed = rubric("tensorrt-llm")
    gaps = [each.label for each in assessed.lines if each.points is None]
    assert gaps == ["Helm chart or operator", "Latest release", "Commercial support"]
    low, high = assessed.ops_cost.bounds
    assert (assessed.ops_cost.value - low, high - low) == (12.5, 25)


def test_a_sourced_absence_scores_nothing():
    metrics = line(rubric("ollama"), "Prometheus metrics")
    assert (metrics.finding, metrics.points) == ("not found", 0)


@pytest.mark.parametrize("hardware", ["h100-sxm", "core-i5-12600k"])
@pytest.mark.parametrize("name", frameworks())
def test_the_visible_lines_add_up_to_the_scores(name, hardware):
    assessed = rubric(name, hardware)
    for criterion, figure in (("lock_in", assessed.lock_in), ("ops_cost", assessed.ops_cost)):
        own = [each for each in assessed.lines if each.criterion == criterion]
        assert sum(each.weight_share for each in own) == pytest.approx(1)
        total = sum(each.weight_share * (50 if each.points is None else each.points) for each in own)
        assert figure.value == pytest.approx(total, abs=0.051)
        assert set(figure.sources) == {each.fact.source for each in own if each.fact} <= sources().keys()


@pytest.mark.parametrize(
    ("origin", "target", "weeks"),
    [
        (("vllm", "h100-sxm"), ("vllm", "h200-sxm"), 0),
        (("vllm", "h100-sxm"), ("vllm", "b200"), 1),
        (("vllm", "h100-sxm"), ("nim", "h100-sxm"), 2),
        (("vllm", "h100-sxm"), ("vllm", "mi300x"), 4),
        (("tensorrt-llm", "h100-sxm"), ("sglang", "mi300x"), 2 + 2 + 4),
        (("ollama", "h100-sxm"), ("llama.cpp", "h100-sxm"), 2),
        (("llama.cpp", "xeon-6980p"), ("openvino-genai", "xeon-6980p"), 2 + 2 + 1 + 6 + 3),
        (None, ("vllm", "h100-sxm"), 4),
        (None, ("openvino-genai", "xeon-6980p"), 4 + 1 + 6),
    ],
)
def test_porting_adds_up_the_steps_that_a_move_needs(origin, target, weeks):
    figure = porting_weeks(origin and stack(*origin), stack(*target), "datacentre")
    assert (figure.value, figure.bounds) == (weeks, (weeks / 2, weeks * 2))


def test_the_cost_of_leaving_follows_the_planned_hardware():
    def weeks(name, *planned):
        return rubric(name, planned=planned).leaving_weeks.value

    assert weeks("tensorrt-llm", "b200") == weeks("vllm", "b200") == 1
    assert (weeks("tensorrt-llm", "mi300x"), weeks("vllm", "mi300x")) == (8, 4)
    assert weeks("tensorrt-llm", "b200", "amd-cdna4") == 8  # the hardest move, named by its platform
    assert weeks("vllm") == (4 + 6) / 2  # no plan: to AMD as it is, and to Gaudi's plug-in
    staying, moving = (rubric("tensorrt-llm", planned=[name]).lock_in.value for name in ("b200", "mi300x"))
    assert staying - moving == pytest.approx(0.2 * 100 * 7 / 16, abs=0.1)


def test_more_nodes_and_fewer_engineers_cost_operations_points():
    by_fleet = [rubric("vllm", devices=devices).ops_cost.value for devices in (8, 9, 64, 512)]
    assert by_fleet == sorted(set(by_fleet), reverse=True)
    assert rubric("vllm", devices=1).ops_cost == rubric("vllm", devices=8).ops_cost  # one server
    small, large = (rubric("vllm", devices=64, size=size) for size in (1, 8))
    assert (line(small, "Team size").points, line(large, "Team size").points) == (60, 100)
    assert line(rubric("vllm", devices=16, replica_devices=16), "Nodes in one replica").points == 20


def test_experience_counts_most_for_the_framework_that_the_team_has_run():
    def points(name, **team):
        return line(rubric(name, **team), "Team experience").points

    assert [points(name, knows=["vLLM"]) for name in ("vllm", "nim", "sglang")] == [100, 85, 45]
    assert [points("sglang", experience=level) for level in ("none", "expert")] == [15, 70]


def test_bad_needs_are_named():
    with pytest.raises(InputError, match=r"team.knows: unknown framework 'vlm'.*vllm"):
        rubric("vllm", knows=["vlm"])
    with pytest.raises(InputError, match=r"planned_hardware: unknown .*mi300x"):
        rubric("vllm", planned=["mi30x"])
    for size in (0, True, "3"):
        with pytest.raises(ValidationError):
            TeamProfile(size=size)


def test_the_full_report_shows_every_frameworks_lines_with_their_sources(example):
    options = example("h100-chat").workloads[0].options
    blocks = rubric_section(list(options), everything=True).blocks
    tables = [block for block in blocks if isinstance(block, Table)]
    assert sum(table.header.count("Points") for table in tables) == len(options) > 3
    for expected in options[0].rubric:
        [(label, finding, points)] = [
            row[:3] for row in tables[0].rows if row[0].startswith(f"{expected.label}\n")
        ]
        assert label.endswith(f"{expected.weight_share:.0%} [assumption]") and finding.startswith(
            expected.finding
        )
        assert points.provenance == "assumption"
        assert points.sources == ((expected.fact.source,) if expected.fact else ())


def test_a_scenarios_plans_and_team_reach_its_options(answer_to):
    changes = {"title = ": 'planned_hardware = ["mi300x"]\ntitle = '}
    options = answer_to("h100-chat", changes, '\n[team]\nknows = ["tensorrt-llm"]\n').workloads[0].options
    option = next(each for each in options if each.framework == "tensorrt-llm")
    assert option.leaving_weeks.value == 8 and "MI300X" in option.leaving_weeks.formula
    assert next(each.points for each in option.rubric if each.label == "Team experience") == 100
