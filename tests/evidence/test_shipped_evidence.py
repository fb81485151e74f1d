"""The shipped rows against physics, and against figures worked out from the originals."""

from collections import Counter, defaultdict

import pytest

from advisor.catalog.files import DATA_DIR, read_rows
from advisor.catalog.models.catalogue import catalogue_model
from advisor.catalog.sources import sources
from advisor.domain.figure import Provenance
from advisor.domain.measurement import METRIC_UNITS
from advisor.performance.run_conditions import share_of_ceiling

MOST_UNCHECKED = 0.3
FILES = sorted((DATA_DIR / "evidence").glob("*.csv"))


def having(measurements, **conditions):
    return [
        row for row in measurements if all(getattr(row, key) == value for key, value in conditions.items())
    ]


def one(measurements, **conditions):
    return having(measurements, **conditions)[0]


def standing(row):
    share = share_of_ceiling(row)
    if share is None:
        return "unchecked"
    return "within" if share <= 1 else "explained" if row.flag or row.speculative else "beyond"


def test_no_row_is_beyond_the_ceiling_without_an_explanation(measurements):
    standings = {row.id: standing(row) for row in measurements}
    assert [row_id for row_id, found in standings.items() if found == "beyond"] == []
    counts = Counter(standings.values())
    # Rented CPUs have a measured bandwidth only, which makes no ceiling.
    rented = sum(row.source == "sparecores-cloud-cpu" for row in measurements)
    assert counts["unchecked"] - rented < MOST_UNCHECKED * (len(measurements) - rented), counts
    assert counts["explained"] < 0.01 * len(measurements), counts


@pytest.mark.parametrize(
    ("row_id", "metric", "factor"),
    [
        ("inferencex-dsr1-1", "tpot_ms", 1 / 1000),  # seconds taken for milliseconds
        ("amd-rocm-vllm-1", "e2e_ms", 1 / 1000),
        ("argonne-llm-inference-bench-1", "output_tokens_per_s", 2),  # input counted as output
        ("mlperf-inference-1", "output_tokens_per_s", 8),  # a server's rate taken for one GPU's
    ],
)
def test_a_unit_error_is_beyond_the_ceiling(measurements, row_id, metric, factor):
    row = one(measurements, id=row_id)
    assert standing(row) == "within"
    assert standing(row.model_copy(update={metric: getattr(row, metric) * factor})) == "beyond"


def test_each_sources_units_are_honoured(measurements):
    # Argonne publishes 371.93 tokens/s for this run, counting input and output.
    argonne = one(measurements, id="argonne-llm-inference-bench-1")
    assert (argonne.output_tokens_per_s, argonne.e2e_ms) == pytest.approx((371.93 / 2, 688.3), rel=1e-3)
    # InferenceX publishes seconds, a rate per GPU, and upper bounds of lengths.
    inferencex = one(measurements, id="inferencex-dsr1-1")
    assert (inferencex.tpot_ms, inferencex.output_tokens_per_s) == pytest.approx(
        (9.6187, 4 * 98.988), rel=1e-3
    )
    assert inferencex.input_tokens == 922
    # llama-batched-bench publishes 109.71 tokens/s over the batch of two.
    batched = one(measurements, source="llamacpp-official-benches", concurrency=2)
    assert batched.tpot_ms == pytest.approx(2000 / 109.71, rel=1e-3)
    assert not [
        row
        for row in measurements
        if row.harness == "argonne" and row.framework == "llama.cpp" and row.concurrency > 1
    ]


# A source, the conditions of one of its runs, and what the original's figures come to.
WORKED_OUT = {
    "amd-rocm-vllm": (  # a throughput of unknown basis is not output
        {"date": "2025-07-16", "requests": 3200},
        {"total_tokens_per_s": 12638.9, "output_tokens_per_s": None},
    ),
    "apple-m4max-runtime-comparison": (  # not mlx-lm
        {"model": "Qwen/Qwen3-8B", "input_tokens": 10721, "ttft_ms": 14158},
        {"tpot_ms": 1000 / 71.9961, "framework": "mlx-swift"},
    ),
    "argonne-llm-inference-bench": (  # milliwatts
        {"model": "meta-llama/Llama-2-7b-hf", "framework": "vllm", "e2e_ms": 13977},
        {"power_w": 222122 / 1000, "total_tokens_per_s": 146.53},
    ),
    "cloudrift": (
        {"id": "cloudrift-1"},
        {"total_tokens_per_s": 5589.55, "p50_ttft_ms": 2414.09, "requests": 1024},
    ),
    "dstack": (  # the offline rate counts input too
        {"hardware": "h100-sxm", "requests": 4, "input_tokens": 32784},
        {"output_tokens_per_s": 4 * 2048 / 236.124, "total_tokens_per_s": 590.06},
    ),
    "google-tpu-recipes": (
        {"concurrency": 64},
        {"output_tokens_per_s": 3_000_000 / 1202.5, "input_tokens": 999},
    ),
    "gpustack-perf-lab": (  # the headline is the total, and the page's "2 GPUs" is the machine
        {"model": "openai/gpt-oss-120b", "hardware": "h100-sxm", "settings": None, "tpot_ms": 54.1},
        {"output_tokens_per_s": 195544 / 67.4, "devices": 1, "mode": "all_at_once"},
    ),
    "inferencex-dsr1": (  # per GPU, and seconds
        {"id": "inferencex-dsr1-1"},
        {"total_tokens_per_s": 4 * 198.945, "power_w": 4 * 628.907, "p50_ttft_ms": 102.174},
    ),
    "intel-client-openvino-kiosk": (  # the rate includes prefill
        {"hardware": "arc-a770m", "precision": "int4", "dataset": "kiosk greeting", "settings": None},
        {"output_tokens_per_s": 30.2, "e2e_ms": 432, "tpot_ms": None},
    ),
    "intel-ovms-xeon-serving": (  # a request rate is not a concurrency, and the throughput is not output
        {"hardware": "xeon-8580", "requests_per_s": 2, "tpot_ms": 255.67},
        {"total_tokens_per_s": 779.35, "output_tokens_per_s": None, "concurrency": None},
    ),
    "lhl-lunar-lake": (
        {"framework": "openvino-genai", "model": "meta-llama/Llama-3.2-1B-Instruct"},
        {"tpot_ms": 1000 / 32.2, "ttft_ms": 157.8},
    ),
    "lhl-strix-halo": (  # the best of 14 settings, and too short a run for power
        {"precision": "q4_0", "output_tokens": 128},
        {"tpot_ms": 1000 / 52.0307, "power_w": None},
    ),
    "lmdeploy-a100": (  # seconds, and lengths from the rates
        {"model": "meta-llama/Llama-2-70b-hf"},
        {"ttft_ms": 1075, "output_tokens": round(1682.738 / 7.231), "devices": 4},
    ),
    "mlenergy-v2": (  # seconds, and GPUs are TP times PP
        {"model": "meta-llama/Meta-Llama-3.1-405B", "concurrency": 255},
        {"tpot_ms": 215.737, "devices": 16, "power_w": 2178.22 / 451.468 * 916.863},
    ),
    "mlenergy-v3": (  # ITL is not TPOT, and power is already over all GPUs
        {"model": "meta-llama/Meta-Llama-3.1-70B", "hardware": "h100-sxm", "devices": 4, "concurrency": 8},
        {"itl_ms": 16.573, "tpot_ms": None, "statistic": "median", "power_w": 3.75871 * 469.689},
    ),
    "mlperf-inference": (  # nanoseconds, and 11 nodes of 8 of which 87 GPUs ran
        {"devices": 87, "harness": "mlperf-server"},
        {"p99_ttft_ms": 640102305 / 1e6, "output_tokens_per_s": 1016380, "framework": "not stated"},
    ),
    "nollama": (  # a prefill rate, by an interested party
        {"hardware": "arc-pro-b60", "framework": "openvino-genai", "input_tokens": 2048},
        {"ttft_ms": 2048 / 5.497, "tpot_ms": 1000 / 62.5, "provenance": Provenance.VENDOR_CLAIM},
    ),
    "nvidia-nim-llama33-70b": (  # the TPOT that its 51.67 tokens/s implies
        {"concurrency": 1},
        {"tpot_ms": (500_000 / 51.67 - 406.77) / 499, "devices": 2},
    ),
    "nvidia-trtllm-perf-overview": (  # per GPU
        {"model": "deepseek-ai/DeepSeek-R1", "hardware": "b200", "input_tokens": 1000},
        {"output_tokens_per_s": 4 * 6463, "devices": 4},
    ),
    "oaklight-meteor-lake": (
        {"hardware": "core-ultra-7-155h-igpu", "input_tokens": 512},
        {"ttft_ms": 512_000 / 70.18, "flag": "repeats differ by over 20%"},
    ),
    "openarc-38": ({"ttft_ms": 5200}, {"tpot_ms": 1000 / 9.6, "input_tokens": 512}),
    "openarc-43": ({"ttft_ms": 13070}, {"tpot_ms": 1000 / 6.6, "framework_version": "0.12.6 vulkan"}),
    "optimum-habana-baselines": (  # listed for both generations, and kept for Gaudi 2 alone
        {"model": "mistralai/Mixtral-8x7B-v0.1", "concurrency": 768},
        {"output_tokens_per_s": 3428.65, "hardware": "gaudi2"},
    ),
    "pmzfx-arc-pro-b70": (  # the idle card's 7.84 W is left out
        {"model": "Qwen/Qwen3.5-27B", "input_tokens": 16384, "kv_precision": "fp16"},
        {"ttft_ms": 16_384_000 / 445.47, "power_w": 223.09},
    ),
    "reddit-lunar-lake": (  # tg128 starts from an empty context
        {"framework": "ipex-llm", "output_tokens": 128},
        {"tpot_ms": 1000 / 24.35, "input_tokens": 0, "verification": "second_hand"},
    ),
    "sglang-cookbook": (  # the command says 1,000 in and 1,000 out
        {"model": "deepseek-ai/DeepSeek-R1", "concurrency": 16, "tpot_ms": 17.56},
        {"input_tokens": round(39668 / 80), "output_tokens": round(40725 / 80)},
    ),
    "skypilot-vllm-vs-sglang": (  # the last of three repeats, whose harness gives no TPOT
        {"framework_version": "0.4.5.post3", "requests": 200, "input_tokens": 1000},
        {"output_tokens_per_s": 400_000 / 122.1, "tpot_ms": None},
    ),
    "xiongjiedai-gpu-llamacpp": (  # split by layer
        {"hardware": "a40", "devices": 4, "precision": "q4_k_m", "output_tokens": 512, "tpot_ms": 11.64},
        {"tpot_ms": 1000 / 85.91, "tp": 1, "pp": 4},
    ),
}


@pytest.mark.parametrize("source", WORKED_OUT)
def test_a_figure_worked_out_from_the_original(measurements, source):
    conditions, expected = WORKED_OUT[source]
    (row,) = having(measurements, source=source, **conditions)
    for key, value in expected.items():
        is_figure = key in METRIC_UNITS and value is not None
        assert getattr(row, key) == (pytest.approx(value, rel=5e-4) if is_figure else value), key


def test_what_a_source_cannot_support_is_left_out(measurements):
    guidellm = having(measurements, source="gpustack-perf-lab", harness="guidellm")
    assert guidellm
    assert not [row.id for row in guidellm if row.tpot_ms or row.itl_ms or row.concurrency]
    # dstack's offline figures for two replicas are those of one, doubled.
    offline = having(measurements, source="dstack", harness="vllm-bench-throughput")
    assert len(offline) == 93 - 19
    # MLPerf lists one run under two accuracy targets.
    mlperf = having(measurements, source="mlperf-inference")
    assert len({(row.note, row.dataset, row.output_tokens_per_s) for row in mlperf}) == len(mlperf)
    assert {row.verification for row in mlperf if row.date == "2025"} == {"second_hand"}
    assert {row.verification for row in mlperf if row.date != "2025"} == {"peer_reviewed"}


def test_gpustacks_engines_run_under_the_same_conditions(measurements):
    rows = having(
        measurements,
        source="gpustack-perf-lab",
        model="openai/gpt-oss-120b",
        hardware="h100-sxm",
        dataset="ShareGPT",
        mode="all_at_once",
        devices=1,
        requests=1000,
        settings=None,
        flag=None,
    )
    assert sorted(row.framework for row in rows) == ["sglang", "tensorrt-llm", "vllm"]


def test_the_data_stays_under_10_mb():
    assert sum(path.stat().st_size for path in DATA_DIR.rglob("*") if path.is_file()) < 10**7


def test_every_row_is_loaded_under_an_id_of_its_own(measurements):
    ids = [row["id"] for path in FILES for row in read_rows(path)]
    assert sorted(ids) == sorted(row.id for row in measurements)


def test_every_row_has_a_result_and_a_registered_source(measurements):
    for row in measurements:
        assert row.source in sources(), row.id
        assert row.verification, row.id
        assert row.publisher or row.provenance != Provenance.VENDOR_CLAIM, row.id
        assert any(getattr(row, metric) for metric in METRIC_UNITS), row.id


def test_a_catalogue_model_has_one_spelling(measurements):
    spellings = defaultdict(set)
    for name in {row.model for row in measurements}:
        if model := catalogue_model(name):
            spellings[model.sources, model.parameters].add(name)
    assert [names for names in spellings.values() if len(names) > 1] == []


def test_share_alike_data_is_in_files_of_its_own(measurements):
    licences = defaultdict(set)
    for row in measurements:
        licences[row.source].add(row.licence or "")
    share_alike = {
        source: found
        for source, found in licences.items()
        if any("BY-SA" in licence or "GPL" in licence for licence in found)
    }
    assert share_alike.keys() >= {"sparecores-cloud-cpu", "inferencex-dsr1"}
    assert share_alike == {source: {sources()[source].licence} for source in share_alike}
    assert share_alike.keys() <= {path.stem for path in FILES}
