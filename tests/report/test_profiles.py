"""The five axes, the load curves, and the scenarios that the app keeps."""

import json
import re

import pytest

from advisor.catalog.scenarios import example_paths, presets, read_scenario
from advisor.catalog.validation import validated
from advisor.domain.base import InputError
from advisor.domain.figure import Provenance, estimated
from advisor.domain.progress import progress_to
from advisor.domain.scenario import Workload
from advisor.domain.sentence import Sentence, parts_of
from advisor.report.document import Text
from advisor.report.outline import workload_reports
from advisor.services import kept_scenarios
from advisor.services.recommend import recommend


@pytest.fixture
def own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("ADVISOR_HOME", str(tmp_path))


def charted(name):
    return recommend(read_scenario(example_paths()[name]), with_curves=True).workloads[0]


@pytest.mark.parametrize("name", ["h100-chat", "thousand-agents", "office-desktop"])
def test_a_curve_passes_through_the_options_own_figures_and_rises(name):
    result = charted(name)
    assert result.load_curves
    for curve in result.load_curves:
        option = result.options[curve.place - 1]
        (at_peak,) = (point for point in curve.points if point.load == result.peak_load.value)
        assert (at_peak.ttft_ms.value, at_peak.tpot_ms.value) == pytest.approx(
            (option.ttft_ms.value, option.tpot_ms.value)
        )
        assert curve.points[-1].tpot_ms.value > curve.points[0].tpot_ms.value


def test_throughput_per_device_is_the_most_load_over_the_serving_devices(example):
    first = example("h100-chat").workloads[0].options[0]
    serving_devices = (first.replicas - first.spares) * first.tp
    assert first.profile.tokens_per_s_per_device.value == pytest.approx(
        first.max_load.value * 256 / serving_devices
    )
    assert 1 < first.profile.doubling_speedup.value < 2
    # Four H100s read 70 GB of weights in 5.2 ms.
    alone_ms = next(each.tpot_ms.value for each in first.scaling if (each.tp, each.pp) == (4, 1))
    assert first.profile.ceiling_share.value == pytest.approx(100 * 5.2 / alone_ms, rel=0.1)


def test_only_a_like_run_is_drawn_and_its_load_is_scaled_to_the_fleet(own_home, tmp_path, run):
    first = charted("h100-chat").options[0]
    like = {
        "model": "meta-llama/Llama-3.3-70B-Instruct",
        "hardware": "h100-sxm",
        "framework": first.framework,
        "precision": "fp8",
    }
    like |= {
        "tp": first.tp,
        "devices": first.tp,
        "input_tokens": 1024,
        "output_tokens": 256,
        "mode": "request_rate",
    }
    like |= {"requests_per_s": 3, "p99_ttft_ms": 222, "p99_tpot_ms": 22}
    unlike = [
        {"input_tokens": 8192},
        {"precision": "bf16"},
        {"tp": 8, "devices": 8},
        {"flag": "busy"},
        {"model": "Qwen/Qwen3-8B"},
    ]
    rows = [like, *(like | each for each in unlike)]
    (path := tmp_path / "probe.json").write_text(
        json.dumps({"format": "advisor-probe", "version": 1, "measurements": rows})
    )
    assert run("import", path).exit_code == 0
    (point,) = (
        each
        for each in charted("h100-chat").load_curves[0].measured
        if each.tpot_ms.provenance == "local_probe"
    )
    assert (point.load, point.tpot_ms.value, point.label) == (3 * (first.replicas - first.spares), 22, "P99")


def test_a_sentence_keeps_its_figures_through_joining():
    figure = estimated(3, "ms", "a formula")
    sentence = "It takes " + Sentence(figure) + ", or 4 ms [assumption]."
    assert sentence == "It takes 3 ms [estimate], or 4 ms [assumption]."
    assert parts_of(sentence) == ["It takes ", figure, ", or 4 ms ", Provenance.ASSUMPTION, "."]


def test_each_preset_completes_a_workload():
    assert list(presets()) == ["Chat", "RAG", "Batch", "Coding", "Agents", "Desktop"]
    for preset in presets().values():
        assert (
            validated(Workload, preset | {"name": "w", "model": "m"}).input_tokens == preset["input_tokens"]
        )


def test_saving_replaces_nothing_unasked(own_home):
    first, second = (read_scenario(example_paths()[name]) for name in ("tiered", "office-desktop"))
    kept_scenarios.save_scenario(name := "it's ../推理", first, replaces=False)
    with pytest.raises(InputError, match="is saved already"):
        kept_scenarios.save_scenario(name, second, replaces=False)
    assert kept_scenarios.saved_scenario(name) == first
    kept_scenarios.save_scenario(name, second, replaces=True)
    assert kept_scenarios.saved_scenario(name) == second
    kept_scenarios.remove_scenario(name)
    assert kept_scenarios.saved_times() == {}


def test_a_cookie_names_only_a_draft(own_home, tmp_path):
    kept_scenarios.keep_draft("a" * 32, '{"title": "mine"}')
    (tmp_path / "other.json").write_text("{}")
    assert [kept_scenarios.kept_draft(each) for each in ("a" * 32, "b" * 32, "../other")] == [
        {"title": "mine"},
        None,
        None,
    ]


def test_a_search_reports_its_progress(edited):
    steps = []
    with progress_to(lambda *step: steps.append(step)):
        recommend(
            read_scenario(edited("which-accelerator", {"requests_per_s = 8": "requests_per_s = 1.234"}))
        )
    assert steps[:3] == [(1, 3), (2, 3), (3, 3)]


def decision_lines(answer, number=0):
    blocks = workload_reports(answer)[number].decision.blocks
    return {each.label or each.style: each.text for each in blocks if isinstance(each, Text)}


def test_the_decision_names_listed_hardware_that_lacks_a_price(answer_to):
    lines = decision_lines(
        answer_to("which-accelerator", {'"gaudi3"': '"gaudi2"', "requests_per_s = 8": "requests_per_s = 1"})
    )
    assert "Gaudi2 also meets the SLO, but ranks low for want of a price" in lines["No price"]


def test_a_workload_that_is_crowded_out_is_not_called_too_slow(answer_to):
    first = example_paths()["h100-chat"].read_text().partition("[[workloads]]")
    answer = answer_to(
        "h100-chat", appended="".join(first[1:]).replace('"chat"', '"more"').replace("= 12", "= 11")
    )
    assert decision_lines(answer, 1)["lead"].endswith("on the devices that chat leaves free.")


def test_the_figures_of_a_refusal_and_of_its_remedies_keep_their_sources(example):
    result = example("cpu-too-slow").workloads[0]
    for text in (result.binding_limit.reason, *result.what_would_work):
        assert not any(isinstance(part, Provenance) for part in parts_of(text))
        assert any(getattr(part, "sources", ()) for part in parts_of(text))


def test_a_looser_slo_is_not_offered_on_hundreds_of_idle_replicas(answer_to):
    card = 'kind = "gpu"\nname = "Mine"\nvendor = "NVIDIA"\nmemory_gib = 96\n'
    card += "peak_bandwidth_gb_s = 1800\nbf16_tflops = 400"
    remedies = answer_to("h100-chat", {'id = "h100-sxm"\nowned = 16': card}).workloads[0].what_would_work
    devices = [
        int(re.search(r"on ([\d,]+) x Mine", each)[1].replace(",", ""))
        for each in remedies
        if "Relax" in each
    ]
    assert 0 < max(devices) < 1000
