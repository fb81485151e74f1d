import json

import pytest

from advisor.catalog.claims import shipped_claims
from advisor.domain.figure_text import value_text
from advisor.services.claims import audit_claims, vendors

QUERY = {
    "model": "Qwen/Qwen3-8B",
    "hardware": "l40s",
    "framework": "vllm",
    "precision": "bf16",
    "tp": 1,
    "concurrency": 1,
    "input_tokens": 1024,
    "output_tokens": 256,
}
# InferenceX measured a TPOT of 9.1 ms under these conditions.
MEASURED = {"model": "deepseek-ai/DeepSeek-R1", "hardware": "b200", "framework": "sglang", "precision": "fp4"}
MEASURED |= {"tp": 4, "concurrency": 4, "input_tokens": 1024, "output_tokens": 1024}
ARGONNE = QUERY | {
    "model": "meta-llama/Meta-Llama-3-70B",
    "hardware": "h100-sxm",
    "precision": "fp16",
    "tp": 4,
}
ARGONNE |= {"concurrency": 16, "input_tokens": 1024, "output_tokens": 1024}


def without(query, *keys):
    return {key: value for key, value in query.items() if key not in keys}


@pytest.fixture
def audit(run):
    def ask(query, baseline=None, **claimed):
        claim = query | {"claimed": claimed} | ({} if baseline is None else {"baseline": baseline})
        result = run("audit", "--batch", "-", input=json.dumps(claim))
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout)

    return ask


@pytest.fixture(scope="module")
def shipped(home):
    return {each.claim.id: each for each in audit_claims(list(shipped_claims()))}


def everything_said(audit):
    lines = [line for check in audit.checks for line in check.arithmetic]
    return " ".join([audit.reason, *audit.findings, *lines, *audit.claim.source_notes])


FINDINGS = {
    "C1": ["how often each is answered"],
    "C2": ["57,344 B/token x 32,768 tokens x 1,000 = 1.88 TB", "Llama-2-7b-hf", "17.2 TB"],
    "C3": ["28.6 passes over the weights", "3,000 tokens/s", "steady batch of at least 105", "Chinese"],
    "C4": ["IPEX is archived"],
    "C5": ["not the same model"],
    "C6": ["For one stream it is impossible", "steady batch of at least 40"],  # 2,000 / (358.4 / 7)
    "D1": ["-3% to +6%", "Argonne", "4 x H100", "does not fit one H100", "unrelated paper"],
    "D2": ["has no P99", "-6% to +6%"],
    "D3": ["its own version 0.15, not against a rival", "December 2024"],
    "D4": [
        *(
            "the number of devices",
            "does not fit one H100",
            "does not fit one Gaudi",
            "+10% memory bandwidth",
        ),
        *(
            "in line with that",
            "no independent like-for-like run",
            "Not comparable with claim D1: concurrency",
        ),
    ],
    "D5a": ["the model"],
    "D6a": ["PyTorch Foundation"],
    "D8a": ["spares", "21.9 minutes"],
    "D8b": ["4.4 minutes"],
}


@pytest.mark.parametrize("claim_id", FINDINGS)
def test_the_field_reports_findings_are_reached(shipped, claim_id):
    assert [text for text in FINDINGS[claim_id] if text not in everything_said(shipped[claim_id])] == []


def test_the_field_reports_verdicts(shipped):
    assert {key[:2] for key in shipped} == {f"C{n}" for n in range(1, 7)} | {f"D{n}" for n in range(1, 9)}
    assert {key: each.verdict for key, each in shipped.items() if each.verdict != "unverifiable"} == {
        "C2": "impossible"
    }
    assert all(each.questions for each in shipped.values())


def test_a_head_count_is_shown_with_the_loads_under_which_it_holds(shipped):
    rows = shipped["C1"].checks[0].workings.rows
    by_case = {(row[0], row[1].value): row for row in rows}
    assert by_case["Qwen2.5-7B-Instruct", 2048][2].value == pytest.approx(57_344 * 2048 * 1000 / 1e9)
    assert by_case["Qwen2.5-1.5B", 2048][4].value < by_case["Qwen2.5-7B-Instruct", 2048][4].value
    assert "never from memory" in by_case["Qwen2.5-32B", 30_000][4]


def test_a_cost_claim_is_recomputed_on_the_users_scenario(example):
    answer = example("h100-chat")
    (audit,) = audit_claims([claim for claim in shipped_claims() if claim.id == "D7"], answer)
    options = {option.framework: option for option in answer.workloads[0].options}
    tco = next(check for check in audit.checks if check.metric == "tco")
    _, ours, theirs, ratio, claimed = tco.workings.rows[0]
    assert (ours, theirs) == (options["tensorrt-llm"].tco_usd, options["vllm"].tco_usd)
    assert (ratio.value, value_text(claimed)) == (ours.value / theirs.value, "0.78x")
    assert len(audit.checks) == 2 and all(check.workings for check in audit.checks)


@pytest.mark.parametrize(
    ("query", "claimed", "verdict", "words"),
    [
        # 15.1 GB at 864 GB/s is 17.5 ms.
        (QUERY, {"tpot_ms": 12}, "impossible", "memory bandwidth"),
        (without(QUERY, "framework", "input_tokens"), {"tpot_ms": 12}, "impossible", "memory bandwidth"),
        (QUERY | {"speculative": True}, {"tpot_ms": 12}, "unverifiable", "speculative"),
        # 2 x 6.9e9 x 1,024 operations at 362 TFLOPS is 39 ms.
        (QUERY, {"ttft_ms": 30}, "impossible", "compute"),
        (QUERY | {"concurrency": 200}, {"ttft_ms": 200, "tpot_ms": 25}, "impossible", "imply"),
        (QUERY | {"model": "Qwen/Qwen2.5-72B"}, {"tpot_ms": 500}, "impossible", "do not fit"),
        (without(QUERY, "tp"), {"tpot_ms": 12}, "unverifiable", "the number of devices"),
        (without(QUERY, "tp"), {"tpot_ms": 0.1}, "impossible", "even 32 x"),
        (without(QUERY, "precision"), {"tpot_ms": 12}, "unverifiable", "the weight format"),
        (without(MEASURED, "concurrency"), {"tpot_ms": 8}, "unverifiable", "nearest independent run gave"),
        (QUERY, {"tpot_ms": 24}, "plausible", "in line with"),
        (QUERY, {"tpot_ms": 240}, "plausible", "worse than"),
        (
            QUERY | {"hardware": "h100-sxm", "model": "Qwen/Qwen3-0.6B"},
            {"tpot_ms": 0.5},
            "doubtful",
            "estimate",
        ),
        (MEASURED, {"tpot_ms": 9}, "supported", "SemiAnalysis"),
        (MEASURED, {"tpot_ms": 2.5}, "contradicted", "SemiAnalysis"),
        (MEASURED, {"tpot_ms": 9, "ttft_ms": 15}, "contradicted", "TTFT"),
        (MEASURED, {"tpot_ms": 70}, "plausible", "did better still"),
        (
            QUERY | {"hardware": "mi300x", "framework": "tensorrt-llm"},
            {"tpot_ms": 9},
            "unverifiable",
            "does not run",
        ),
        (
            QUERY | {"concurrency": 16},
            {"tpot_ms": 100, "output_tokens_per_s": 500},
            "impossible",
            "at most 161",
        ),
        (
            QUERY | {"concurrency": 256, "input_tokens": 8000},
            {"ttft_ms": 900, "tpot_ms": 1800},
            "impossible",
            "decode at once",
        ),
        (QUERY | {"concurrency": 64}, {"ttft_ms": 100, "tpot_ms": 90}, "doubtful", "TTFT"),
        (QUERY, {"users": 100}, "unverifiable", "how often"),
        (without(QUERY, "concurrency") | {"reply_every_s": 60}, {"users": 20}, "plausible", "85.3 tokens/s"),
        (without(QUERY, "concurrency") | {"reply_every_s": 1}, {"users": 5000}, "impossible", "demand"),
    ],
)
def test_absolute_claims(audit, query, claimed, verdict, words):
    answer = audit(query, **claimed)
    assert (answer["verdict"], words in answer["reason"]) == (verdict, True), answer["reason"]


def test_a_vendors_own_runs_support_nothing(audit, measurements):
    row = next(row for row in measurements if row.source == "mlx-lm-benchmarks" and row.precision == "bf16")
    query = {key: getattr(row, key) for key in QUERY}
    assert audit(query, tpot_ms=row.tpot_ms)["verdict"] == "plausible"


@pytest.mark.parametrize(
    ("change", "ratio", "verdict"),
    [
        ({}, 1.27, "contradicted"),
        ({}, 1.03, "supported"),
        ({}, 0.6, "contradicted"),
        ({}, 0.99, "supported"),
        ({"tp": 1}, 1.03, "impossible"),
        ({"model": "Qwen/Qwen3-32B"}, 1.1, "plausible"),
        ({"model": "Qwen/Qwen3-32B"}, 4, "doubtful"),
    ],
)
def test_claims_of_a_ratio(audit, change, ratio, verdict):
    baseline = ARGONNE | change
    answer = audit(baseline | {"framework": "tensorrt-llm"}, baseline, output_tokens_per_s=ratio)
    assert answer["verdict"] == verdict, answer["reason"]


@pytest.mark.parametrize(
    ("query", "rival", "claimed", "verdict"),
    [
        (ARGONNE | {"hardware": "mi300x"}, "h100-sxm", {"output_tokens_per_s": 0.98}, "contradicted"),
        (QUERY, "h100-sxm", {"output_tokens_per_s": 0.99}, "doubtful"),
        (QUERY, "h100-sxm", {"tpot_ms": 1.05}, "doubtful"),
        (QUERY | {"hardware": "h100-sxm"}, "l40s", {"output_tokens_per_s": 0.95}, "plausible"),
    ],
)
def test_nearly_as_fast_is_a_claim_too(audit, query, rival, claimed, verdict):
    assert audit(query, query | {"hardware": rival}, **claimed)["verdict"] == verdict


def test_other_versions_are_shown_but_decide_nothing(audit):
    claim = ARGONNE | {"framework": "tensorrt-llm", "framework_version": "1.2.0"}
    answer = audit(claim, ARGONNE | {"framework_version": "0.11.0"}, output_tokens_per_s=1.2)
    assert answer["verdict"] == "plausible" and "other engine version" in answer["reason"]


def test_a_baseline_inherits_nothing(audit):
    answer = audit(ARGONNE, {"framework": "sglang"}, output_tokens_per_s=1.1)
    assert answer["verdict"] == "unverifiable" and "the model of the baseline" in answer["reason"]


def test_a_complete_claim_of_scaling_is_a_ratio(audit):
    one = ARGONNE | {"model": "meta-llama/Meta-Llama-3-8B", "tp": 1}
    answer = audit(one | {"tp": 4}, one, tensor_efficiency=0.95)
    assert answer["verdict"] == "contradicted" and "3.8 times" in answer["reason"]


@pytest.mark.parametrize(
    ("change", "gib", "verdict"),
    [
        ({"kv_precision": "fp16"}, 10, "plausible"),  # Llama-3.1-8B: 1 GiB for each 8,192 tokens
        ({"kv_precision": "fp16"}, 5, "impossible"),
        ({"kv_precision": "fp8"}, 5, "plausible"),
        ({}, 5, "unverifiable"),
        ({}, 1, "impossible"),
        (
            {"model": {"name": "7B", "parameters": 7e9}, "concurrency": 1000, "input_tokens": 32768},
            18,
            "impossible",
        ),
        ({"concurrency": None}, 5, "unverifiable"),
    ],
)
def test_claims_of_memory(audit, change, gib, verdict):
    query = {"model": "meta-llama/Meta-Llama-3.1-8B", "concurrency": 10, "input_tokens": 8192} | change
    assert audit(query, kv_cache_bytes=gib * 2**30)["verdict"] == verdict


@pytest.mark.parametrize(
    ("query", "claimed", "message"),
    [
        (QUERY, {}, "claimed: give one of"),
        (QUERY, {"tpot": 3}, "nearest valid: tpot_ms"),
        (QUERY, {"tpot_ms": 0}, "claimed.tpot_ms: must be greater"),
        (QUERY, {"tco": 0.5}, "needs a baseline"),
        (QUERY | {"baseline": {"hardware": "h1000"}}, {"tpot_ms": 1}, "baseline: hardware: unknown"),
    ],
)
def test_a_bad_claim_gets_an_error(audit, query, claimed, message):
    assert message in audit(query, **claimed)["error"]


def test_each_vendors_tables_are_set_against_independent_runs(measurements):
    standings = {each.publisher: each for each in vendors()}
    sound = [row for row in measurements if row.provenance == "vendor_claim" and not row.flag]
    assert sum(sum(each.verdicts.values()) for each in standings.values()) == len(sound)
    assert not any(each.verdicts.get("impossible") for each in standings.values())
    assert 0.5 < standings["NVIDIA"].lead_over_estimate.median < 2
    assert "Argonne National Laboratory" not in standings


def test_the_command_lists_claims_and_opens_one(run):
    assert "IPEX is archived" in " ".join(run("audit").stdout.split())
    assert "Questions to put to the vendor" in run("audit", "d1").stdout
    assert (run("audit", "D9").exit_code, run("audit", "D1", "--vendors").exit_code) == (2, 2)
