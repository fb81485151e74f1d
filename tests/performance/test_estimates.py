import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from advisor.catalog.frameworks import frameworks
from advisor.catalog.hardware import devices
from advisor.catalog.models.lookup import catalogue_model_ids
from advisor.domain.figure import assumed
from advisor.performance.calibration import shipped_calibration
from advisor.performance.ceiling import Ceiling, Load
from advisor.performance.closed_form import batch_of, closed_loop, fixed_batch
from advisor.performance.step_time import weights_with_prompt_s
from advisor.performance.training_runs import training_runs
from advisor.performance.work import ceiling_tokens_per_s, step_work

QUERY = {
    "model": "Qwen/Qwen3-8B",
    "hardware": "l40s",
    "framework": "vllm",
    "precision": "bf16",
    "tp": 1,
    "concurrency": 16,
    "input_tokens": 1024,
    "output_tokens": 256,
}


def width(figure):
    return figure["high"] / figure["low"]


def decode_step_s(deployment, sequences, context_tokens):
    fit = shipped_calibration().coefficients(deployment)
    return fixed_batch(step_work(deployment), fit, batch_of(deployment, sequences, context_tokens, 1)).tpot_s


@settings(derandomize=True, deadline=None, max_examples=300, database=None)
@given(
    model=st.sampled_from(catalogue_model_ids()),
    hardware=st.sampled_from(sorted(devices())),
    framework=st.sampled_from(sorted(frameworks())),
    precision=st.sampled_from(["bf16", "fp8", "int4", "q4_k_m"]),
    tp=st.sampled_from([1, 2, 8]),
    sequences=st.integers(1, 512),
    context=st.integers(1, 100_000),
)
def test_steps_obey_physics(deploy, model, hardware, framework, precision, tp, sequences, context):
    deployment = deploy(model, hardware, framework, precision, tp=tp)
    step_s = decode_step_s(deployment, sequences, context)
    assert step_s >= 1 / ceiling_tokens_per_s(deployment)
    assert decode_step_s(deployment, sequences + 1, context) >= step_s
    assert decode_step_s(deployment, sequences, 2 * context) >= step_s
    doubled = assumed(2 * deployment.device.bandwidth_gb_s.value, "GB/s")
    faster = deployment.device.model_copy(update={"peak_bandwidth_gb_s": doubled})
    assert decode_step_s(deploy(model, faster, framework, precision, tp=tp), sequences, context) <= step_s


@settings(derandomize=True, deadline=None, max_examples=300, database=None)
@given(
    model=st.sampled_from(catalogue_model_ids()),
    hardware=st.sampled_from(sorted(devices())),
    framework=st.sampled_from(sorted(frameworks())),
    precision=st.sampled_from(["bf16", "fp8", "int4", "q4_k_m"]),
    layout=st.sampled_from([{}, {"tp": 4}, {"tp": 16}, {"pp": 4}, {"dp": 4, "ep": 4}, {"threads": 3}]),
    kv_precision=st.sampled_from(["fp16", "fp8"]),
    load=st.tuples(st.integers(1, 256), st.integers(0, 30_000), st.integers(2, 2000)),
    pace=st.sampled_from([0.01, 1.0]),
)
def test_no_estimate_beats_the_ceiling_even_after_a_very_fast_probe(
    deploy, model, hardware, framework, precision, layout, kv_precision, load, pace
):
    deployment = deploy(model, hardware, framework, precision, kv_precision=kv_precision, **layout)
    fit = shipped_calibration().coefficients(deployment)._replace(decode_pace=pace, compute_pace=pace).paced()
    work = step_work(deployment)
    ttft_s, tpot_s = closed_loop(work, fit, batch_of(deployment, *load))
    shards = deployment.expert_shards
    ceiling = Ceiling(
        deployment.model, deployment.device, precision, kv_precision, deployment.devices, shards
    )
    limits = ceiling.limits(Load(*load))
    assert 1000 * ttft_s >= limits["ttft_ms"].value and 1000 * tpot_s >= limits["tpot_ms"].value
    assert np.all(np.diff(weights_with_prompt_s(work, fit, np.arange(1.0, 8192, 7))) >= 0)


def test_flagged_speculative_and_split_runs_do_not_calibrate(measurements):
    assert any(row.flag for row in measurements) and any(row.speculative for row in measurements)
    used = [run.measurement for run in training_runs(measurements)]
    assert not [row for row in used if row.flag or row.speculative or row.disaggregated]
    assert not [row for row in used if row.source == "field-report-a" and row.ttft_ms]


def test_an_answer_is_three_consistent_figures(estimates):
    (answer,) = estimates(QUERY)
    ttft, tpot, throughput = (answer[key] for key in ("ttft_ms", "tpot_ms", "output_tokens_per_s"))
    for figure in (ttft, tpot, throughput):
        assert figure["provenance"] == "estimate" and figure["sources"]
        assert figure["low"] < figure["value"] < figure["high"]
    # 15.1 GB of weights and 16 x 1,152 x 147,456 bytes of cache, at 864 GB/s.
    assert tpot["value"] > 20.6
    assert throughput["value"] == pytest.approx(16 * 256 / (ttft["value"] + 255 * tpot["value"]) * 1000)


def test_requests_beyond_the_cache_queue(estimates):
    full, over = estimates(*(QUERY | {"input_tokens": 16_000, "concurrency": count} for count in (50, 100)))
    assert full["running_requests"] == over["running_requests"] == 10  # 23.9 GiB over 2.2 GiB each
    assert over["tpot_ms"]["value"] == full["tpot_ms"]["value"]
    assert over["ttft_ms"]["value"] > 2 * full["ttft_ms"]["value"]


def test_intervals_widen_away_from_the_evidence(estimates):
    near, far, unmeasured, sized = estimates(
        QUERY | {"hardware": "h100-sxm"},
        QUERY,
        QUERY | {"framework": "lmdeploy"},
        QUERY | {"framework": "lmdeploy", "model": {"name": "x", "parameters": 8e9}},
    )
    assert [each["measured_on"] for each in (near, far, unmeasured)] == ["device", "class", "none"]
    assert (
        width(near["ttft_ms"])
        < width(far["ttft_ms"])
        < width(unmeasured["ttft_ms"])
        < width(sized["ttft_ms"])
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model": "Qwen/Qwen3-8b-x"}, "nearest valid: Qwen/Qwen3-8B"),
        ({"hardware": "mi300x", "framework": "tensorrt-llm"}, "does not run on MI300X"),
        ({"precision": "q4_k_m"}, "precision: nothing shows"),
        ({"model": "Qwen/Qwen2.5-72B"}, "GiB of weights"),
        ({"tp": 3}, "does not divide"),
        ({"input_tokens": 50_000}, "40,960"),
        ({"speculative": True}, "not modelled"),
        ({"weight_bytes": 10**400}, "must be in bytes"),
        ({"weight_bytes": 16}, "must be in bytes"),
        ({"kv_precision": "q4_0"}, "kv_precision: nothing shows"),
        ({"hardware": "apple-m4-max", "framework": "mlx-lm", "tp": 2}, "not modelled"),
        ({"concurency": 1}, "nearest valid: concurrency"),
        ({"concurrency": 0}, "concurrency: must be greater"),
        (
            {"hardware": {"kind": "cpu", "name": "x", "memory_gib": 8, "peak_bandwidth_gb_s": 9}},
            "cores and isa",
        ),
    ],
)
def test_a_bad_query_gets_an_error_and_the_rest_go_on(estimates, change, message):
    bad, good = estimates(QUERY | change, QUERY)
    assert list(bad) == ["error"] and message in bad["error"]
    assert good["tpot_ms"]["value"] > 0


def test_a_batch_file_saved_on_windows(run, estimates, tmp_path):
    path = tmp_path / "queries.jsonl"
    path.write_bytes(f"{json.dumps(QUERY)}\r\n\r\n{{oops\r\n[]\r\n".encode("utf-8-sig"))
    result = run("estimate", "--batch", path)
    good, broken, no_object = map(json.loads, result.stdout.splitlines())
    assert (result.exit_code, good) == (0, estimates(QUERY)[0])
    assert "line 3: not valid JSON" in broken["error"] and "line 4" in no_object["error"]


def test_threads_speed_up_a_typed_in_cpu_by_less_than_their_number(estimates):
    cpu = {
        "kind": "cpu",
        "name": "x",
        "memory_gib": 64,
        "measured_bandwidth_gb_s": 80,
        "cores": 16,
        "isa": ["AVX2"],
    }
    query = QUERY | {"hardware": cpu, "framework": "ollama", "precision": "Q4_K_M", "concurrency": 1}
    few, many = (answer["tpot_ms"]["value"] for answer in estimates(query | {"threads": 4}, query))
    assert 1 < few / many < 4


@pytest.mark.parametrize("output_tokens", [1, 2, 8, 64])
def test_short_replies_do_not_outrun_the_compute_peak(estimates, output_tokens):
    (answer,) = estimates(QUERY | {"hardware": "h100-sxm", "concurrency": 64, "output_tokens": output_tokens})
    prompt_tokens_per_s = answer["output_tokens_per_s"]["value"] / output_tokens * 1024
    assert prompt_tokens_per_s * 2 * 6.9e9 < 989e12


def test_an_estimate_explains_itself(run, estimates):
    alone, crowded, spread = estimates(
        QUERY | {"concurrency": 1},
        QUERY | {"concurrency": 32, "input_tokens": 4000, "output_tokens": 64},
        QUERY | {"tp": 4},
    )
    assert (alone["bound_by"], crowded["bound_by"]) == ("reading weights", "other requests' prompts")
    exchanges = [each["time_shares"]["exchanges between devices"]["value"] for each in (alone, spread)]
    assert exchanges[0] == 0 < exchanges[1]
    assert sum(share["value"] for share in spread["time_shares"].values()) == pytest.approx(100, abs=3)
    query = QUERY | {
        "model": "meta-llama/Llama-3.3-70B-Instruct",
        "hardware": "h100-sxm",
        "precision": "fp8",
        "tp": 4,
    }
    answer = json.loads(run("estimate", "--batch", "-", "--explain", input=json.dumps(query)).stdout)
    nearest = answer["nearest_runs"][0]
    assert (nearest["hardware"], nearest["tp"], nearest["concurrency"]) == ("h100-sxm", 4, 16)


def test_tensor_parallelism_scales_worse_over_pcie_and_between_servers(estimates):
    def speedup(hardware, model, fewer, more):
        query = QUERY | {"hardware": hardware, "model": model, "input_tokens": 4096, "concurrency": 1}
        slow, fast = estimates(query | {"tp": fewer}, query | {"tp": more})
        return slow["ttft_ms"]["value"] / fast["ttft_ms"]["value"]

    assert speedup("l40s", "Qwen/Qwen3-14B", 1, 4) < speedup("a100-80gb-sxm", "Qwen/Qwen3-14B", 1, 4) < 4
    assert speedup("h100-sxm", "Qwen/Qwen2.5-72B", 8, 16) < speedup("h100-sxm", "Qwen/Qwen2.5-72B", 4, 8) < 2


def test_an_old_release_is_estimated_as_it_ran(estimates):
    query = QUERY | {"hardware": "mi300x"}
    now, newer, old, older = (
        answer["output_tokens_per_s"]["value"]
        for answer in estimates(
            *(query | {"framework_version": name} for name in (None, "0.11.0", "0.6.1", "v0.4"))
        )
    )
    assert now == newer > 1.2 * old and old == older


@pytest.mark.parametrize(
    ("listed", "typed", "change"),
    [
        ("h100-sxm", {"name": "NVIDIA H100", "bf16_tflops": 989}, {"tp": 8, "precision": "fp8"}),
        ("h100-sxm", {"name": "our card", "bf16_tflops": 989}, {"tp": 8, "precision": "fp8"}),
        ("mi300x", {"name": "theirs", "bf16_tflops": 1307}, {"precision": "fp8"}),
        (
            "core-ultra-7-258v-igpu",
            {"name": "Intel 7-258V"},
            {"framework": "openvino-genai", "precision": "int4"},
        ),
    ],
)
def test_typed_in_hardware_is_estimated_like_its_catalogue_twin(estimates, listed, typed, change):
    device = devices()[listed]
    facts = {"kind": device.platform.kind, "vendor": device.vendor, "memory_gib": device.memory_gib.value}
    facts["peak_bandwidth_gb_s"] = device.peak_bandwidth_gb_s.value
    known, unknown = estimates(*(QUERY | change | {"hardware": each} for each in (listed, facts | typed)))
    for metric in ("ttft_ms", "tpot_ms"):
        assert unknown[metric]["value"] == pytest.approx(known[metric]["value"], rel=0.3)


def test_a_second_server_does_not_mend_pcie_and_a_rack_link_spans_servers(estimates):
    query = QUERY | {"model": "Qwen/Qwen2.5-72B", "precision": "fp8"}
    ttft_ms = [
        answer["ttft_ms"]["value"]
        for answer in estimates(
            *(query | {"hardware": name, "tp": tp} for name in ("l40s", "gb200") for tp in (8, 16))
        )
    ]
    assert ttft_ms[1] > 0.9 * ttft_ms[0] and ttft_ms[3] < 1.2 * ttft_ms[2]


def test_runs_as_sources_write_them_are_estimated(estimates):
    local = QUERY | {"model": "meta-llama/Meta-Llama-3-8B", "framework": "llama.cpp", "concurrency": 1}
    answers = estimates(
        QUERY
        | {
            "model": "openai/gpt-oss-120b",
            "hardware": "h200-sxm",
            "framework": "tensorrt-llm",
            "precision": "fp4",
        },
        local | {"input_tokens": 8192, "output_tokens": 0},
        local | {"hardware": "rtx-5060-ti-16gb", "input_tokens": 0},
        QUERY
        | {
            "model": "deepseek-ai/DeepSeek-R1",
            "hardware": "b200",
            "precision": "fp8",
            "tp": 8,
            "dp": 8,
            "ep": 8,
        },
    )
    assert [each.get("error") or each["devices"] for each in answers] == [1, 1, 1, 8]


def test_an_interval_stops_at_the_ceiling(estimates):
    query = QUERY | {"model": "Qwen/Qwen3-32B", "hardware": "h20", "concurrency": 1, "input_tokens": 8000}
    (answer,) = estimates(query)
    # 31.2 billion weights in the layers, at two operations each.
    assert answer["ttft_ms"]["low"] >= 1000 * 2 * 31.2e9 * 8000 / (devices()["h20"].bf16_tflops.value * 1e12)
