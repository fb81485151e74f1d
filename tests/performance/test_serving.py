"""Drawn loads on simulated fleets, and the figures that come of them."""

import io
import json
import subprocess
import sys
from datetime import date
from pathlib import Path

import numpy as np
import pytest
from pypdf import PdfReader

from advisor.catalog.assumptions import length_spreads
from advisor.catalog.scenarios import example_paths, read_scenario
from advisor.catalog.sources import sources
from advisor.decision.sizing import RUNG_RATIO, most_load_scale
from advisor.domain.figure_text import value_text
from advisor.performance import trials
from advisor.performance.calibration import shipped_calibration
from advisor.performance.ceiling import Load
from advisor.performance.estimate import estimate
from advisor.performance.percentile_check import percentile_errors, simulated_ms
from advisor.performance.serving import Simulator
from advisor.performance.traffic import draw_traffic, unit_gaps
from advisor.performance.training_runs import training_runs
from advisor.report.memo import memo_pdf

CHAT = read_scenario(example_paths()["h100-chat"]).workloads[0]
SMALL = "Qwen/Qwen3-8B"


def slo(**changes):
    return CHAT.slo.model_copy(update=changes)


def users(count, pause_s):
    return {"requests_per_s": None, "users": count, "seconds_between_requests": pause_s}


def simulator(deployment, **changes):
    traffic = draw_traffic(CHAT.model_copy(update=changes), None)
    return Simulator(deployment, traffic, shipped_calibration(), history_idle_s=30)


@pytest.mark.parametrize("name", length_spreads())
def test_drawn_lengths_keep_their_means_and_spread(name):
    mix = draw_traffic(CHAT.model_copy(update={"length_spread": name}), None).mix
    assert (mix.input_tokens.mean(), mix.output_tokens.mean()) == pytest.approx((1024, 256), rel=0.002)
    # The P99 over the mean of each source's inputs.
    expected = {"azure-conversation": 4142 / 1155, "azure-code": 7436 / 2048}
    expected |= {"mooncake-conversation": 85399 / 12035, "arxiv-summaries": 3933 / 2588}
    assert np.percentile(mix.input_tokens, 99) / 1024 == pytest.approx(expected[name], rel=0.15)
    assert length_spreads()[name].source in sources()


@pytest.mark.parametrize("limit_tokens", [1280, 1281, 2000, 4000])
def test_a_context_limit_narrows_the_spread_and_keeps_the_load(limit_tokens):
    mix = draw_traffic(CHAT, limit_tokens).mix
    assert (mix.input_tokens.mean(), mix.output_tokens.mean()) == pytest.approx((1024, 256), rel=0.002)
    assert (mix.input_tokens + mix.output_tokens).max() <= limit_tokens == mix.context_tokens


@pytest.mark.parametrize("burstiness", [0, 0.1, 1, 3, 13])
def test_gaps_keep_the_rate_and_have_the_stated_burstiness(burstiness):
    gaps = unit_gaps(40_000, burstiness)
    assert gaps.mean() == pytest.approx(1, rel=0.001) and gaps.std() == pytest.approx(burstiness, rel=0.05)


def test_bursts_lengthen_the_tail_also_over_several_replicas(deploy):
    ttfts_ms = [simulator(deploy(SMALL), burstiness=each).run(4).ttft_ms for each in (0, 3, 13)]
    assert ttfts_ms == sorted(ttfts_ms) and ttfts_ms[2] > 3 * ttfts_ms[0]


@pytest.mark.parametrize("clients", [1, 16, 64])
def test_simulation_and_closed_form_agree_on_throughput(deploy, clients):
    deployment = deploy(CHAT.model, precision="fp8", tp=4)
    simulated = simulator(deployment, requests_per_s=None, concurrency=clients, fixed_lengths=True).run(1)
    closed_form = estimate(deployment, Load(clients, 1024, 256), shipped_calibration())
    assert simulated.requests_per_s * 256 == pytest.approx(closed_form.output_tokens_per_s.value, rel=0.15)


def test_an_overload_fails_however_lax_the_slo(deploy):
    lax = slo(ttft_ms=1e8, tpot_ms=1e6)
    overloaded = simulator(deploy(CHAT.model, precision="fp8", tp=2), slo=lax, requests_per_s=30)
    # 30 requests/s of 1,280 tokens at 140 GFLOP each is 5.4 PFLOPS; two H100s peak at 4.
    assert not overloaded.holds_slo(replicas=1)
    assert overloaded.holds_slo(replicas=8)


@pytest.mark.parametrize("load", [{}, users(300, 5), {"output_tokens": 2}, users(9000, 600)])
@pytest.mark.parametrize("metric", ["ttft_ms", "tpot_ms"])
def test_a_run_that_stops_early_gives_the_percentiles_verdict(deploy, load, metric):
    lax = {"ttft_ms": 1e8, "tpot_ms": 1e6}
    value_ms = getattr(simulator(deploy(SMALL), slo=slo(**lax), **load).run(2), metric)
    above, below = (slo(**lax | {metric: value_ms * factor}) for factor in (1 + 1e-6, 1 - 1e-6))
    assert simulator(deploy(SMALL), slo=above, **load).holds_slo(2)
    assert not simulator(deploy(SMALL), slo=below, **load).holds_slo(2)


def test_the_most_load_is_the_last_that_holds_wherever_the_search_starts(deploy):
    fleet = simulator(deploy(SMALL))
    scale = most_load_scale(fleet, 1)
    assert fleet.holds_slo(1, load_scale=scale) and not fleet.holds_slo(1, load_scale=scale * RUNG_RATIO)
    assert [most_load_scale(fleet, 1, guess=guess) for guess in (0.01, 1e4)] == pytest.approx(
        [scale] * 2, 0.05
    )
    assert most_load_scale(simulator(deploy(SMALL), slo=slo(tpot_ms=0.1)), 1) == 0


def test_goodput_counts_the_requests_within_both_limits(deploy):
    percentiles_ms = simulator(deploy(SMALL)).run(1).percentiles_ms
    ttft_ms, tpot_ms = percentiles_ms["ttft_ms"][0], percentiles_ms["tpot_ms"][1]
    shares = [
        simulator(deploy(SMALL), slo=slo(ttft_ms=first, tpot_ms=later)).run(1).good_share
        for first, later in ((ttft_ms, 1e6), (1e8, tpot_ms), (ttft_ms, tpot_ms))
    ]
    assert shares[:2] == pytest.approx([0.5, 0.95], abs=0.001) and 0.45 <= shares[2] < shares[0]


@pytest.mark.parametrize("utilisation", [0.5, 0.8, 0.9, 1.2, 30])
def test_a_crowd_fares_as_if_every_user_were_simulated(deploy, monkeypatch, utilisation):
    busy_s = simulator(deploy(SMALL)).trials.busy_s(trials.Arrivals(1))
    load = users(6000, 6000 * busy_s / utilisation)
    thinned = simulator(deploy(SMALL), **load).run(1)
    monkeypatch.setattr(trials, "MAX_CLIENTS", 6000)
    whole = simulator(deploy(SMALL), **load).run(1)
    assert thinned.requests_per_s == pytest.approx(whole.requests_per_s, rel=0.02)
    assert thinned.percentiles_ms["e2e_ms"][:2] == pytest.approx(whole.percentiles_ms["e2e_ms"][:2], rel=0.1)


def test_agents_beyond_the_memory_pay_for_their_prompts_again(deploy):
    # 54 GiB of room at 144 KiB a token holds 49 histories of 8,030 tokens.
    agents = {"input_tokens": 8000, "output_tokens": 30, "fixed_lengths": True, "slo": slo(percentile=50)}
    few, many = (
        simulator(deploy(SMALL), cached_prefix_share=0.95, **users(count, 20 * count), **agents).run(1)
        for count in (40, 490)
    )
    uncached = simulator(deploy(SMALL), **users(490, 9800), **agents).run(1)
    assert (few.hit_share, many.hit_share) == pytest.approx((1, 0.1), abs=0.01)
    assert many.ttft_ms == pytest.approx(uncached.ttft_ms, rel=0.01) and few.ttft_ms < many.ttft_ms / 2


def test_every_option_has_its_percentiles_and_goodput(run):
    answer = json.loads(run("recommend", example_paths()["h100-chat"], "--json").stdout)
    for option in answer["workloads"][0]["options"]:
        for metric in ("ttft_ms", "tpot_ms", "e2e_ms"):
            p50, p95, p99 = (option["percentiles"][metric][key] for key in ("p50", "p95", "p99"))
            assert p50["low"] < p50["value"] < p95["value"] < p99["value"] < p99["high"]
        assert [option["percentiles"][key]["p99"] for key in ("ttft_ms", "tpot_ms")] == [
            option["ttft_ms"],
            option["tpot_ms"],
        ]
        assert 0.98 * 12 <= option["goodput"]["value"] <= 12 <= option["max_load"]["value"]
        misses_when_slow = option["ttft_ms"]["high"] > 1000 or option["tpot_ms"]["high"] > 40
        assert not misses_when_slow or option["max_load"]["low"] < 12


def test_a_ttft_limit_within_the_published_error_is_a_caveat(answer_to):
    def option(limit_ms):
        changes = {"_s = 12": '_s = 0.01\nframeworks = ["vllm"]', "= 1000": f"= {limit_ms}", "= 40": "= 400"}
        return answer_to("h100-chat", changes | {CHAT.model: SMALL, ', "fp8"': ""}).workloads[0].options[0]

    lax = option(1e5)
    tight = option(lax.ttft_ms.high * 0.99)
    said = [any("TTFT is less sure" in text for text in each.caveats) for each in (lax, tight)]
    assert said == [False, True]


def test_terminal_and_memo_show_the_percentiles_and_the_scaling(run, example):
    first = example("h100-chat").workloads[0].options[0]
    figures = [first.percentiles["e2e_ms"]["p99"], first.goodput, first.scaling[-1].efficiency]
    pages = PdfReader(io.BytesIO(memo_pdf(example("h100-chat"), [], date(2027, 1, 1)))).pages
    for text in (
        run("recommend", example_paths()["h100-chat"]).stdout,
        " ".join(p.extract_text() for p in pages),
    ):
        assert [each for each in map(value_text, figures) if each not in " ".join(text.split())] == []


def test_scaling_is_against_the_chosen_layout_and_crosses_servers(example):
    first = example("h100-chat").workloads[0].options[0]
    smallest = first.scaling[0]
    base = next(layout for layout in first.scaling if (layout.tp, layout.pp) == (first.tp, first.pp))
    assert (smallest.speedup.value, base.efficiency.value) == (1, 100)
    assert {(each.tp, each.pp) for each in first.scaling if each.servers == 2} == {(16, 1), (8, 2), (4, 4)}
    for layout in first.scaling:
        assert layout.speedup.value <= layout.tp / smallest.tp * 1.01
    assert all((layout.efficiency.value or 0) < 200 for layout in first.scaling)
    fleet_load = base.max_load_per_device.value * first.tp * first.pp * (first.replicas - first.spares)
    # Several replicas carry a little more each, as dealing requests in turn evens their gaps.
    assert 0.7 * first.max_load.value < fleet_load < 1.05 * first.max_load.value


def test_another_process_writes_the_same_memo(run, edited, tmp_path):
    path = edited("h100-chat", {"requests_per_s = 12": "requests_per_s = 6\nburstiness = 2"})
    assert run("memo", path, "-o", tmp_path / "one.pdf").exit_code == 0
    subprocess.run(
        [Path(sys.executable).with_name("advisor"), "memo", path, "-o", tmp_path / "two.pdf"], check=True
    )
    one, two = (
        [page.extract_text() for page in PdfReader(tmp_path / name).pages] for name in ("one.pdf", "two.pdf")
    )
    assert one == two and "Burstiness" in " ".join(one)


def test_percentile_errors_weigh_every_group_alike(measurements):
    runs = [run for run in training_runs(measurements) if run.measurement.source == "inferencex-dsr1"]
    first = next(run for run in runs if run.measurement.p99_ttft_ms)
    other = next(run for run in runs if run.measurement.p99_ttft_ms and run.group != first.group)

    def measured_at(run, p99_factor, mean_factor):
        p99_ms, mean_ms = simulated_ms(run, shipped_calibration())[0]
        changes = {"p99_ttft_ms": p99_ms / p99_factor, "ttft_ms": mean_ms / mean_factor, "p99_tpot_ms": None}
        return run._replace(measurement=run.measurement.model_copy(update=changes))

    chosen = [*[measured_at(first, 1.5, 1.5)] * 3, measured_at(other, 0.9, 1)]
    errors = percentile_errors(chosen, shipped_calibration())
    assert errors["ttft_ms"] == pytest.approx((30, 5, 2)) and errors["tpot_ms"].groups == 0


def test_the_simulated_tail_of_tpot_is_near_the_measured_one(measurements):
    error = percentile_errors(training_runs(measurements), shipped_calibration())["tpot_ms"]
    assert error.groups >= 20 and error.ratio_percent < 15
