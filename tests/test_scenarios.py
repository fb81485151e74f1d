"""The six shipped questions get answers that an inference engineer would accept."""

import json

import pytest

from advisor.catalog.scenarios import example_paths, parse_scenario, read_scenario, scenario_toml

OPTION_FIELDS = {
    "framework",
    "hardware",
    "precision",
    "tp",
    "replicas",
    "devices",
    "scores",
    "launch_command",
}
FIGURE_FIELDS = ("ttft_ms", "tpot_ms", "tco_usd", "usd_per_million_output_tokens")


def by_pair(entries):
    return {(entry.framework, entry.hardware): entry for entry in entries}


@pytest.mark.parametrize("name", example_paths())
def test_the_json_answer_is_whole_and_coherent(run, name):
    scenario, result = read_scenario(example_paths()[name]), run("recommend", example_paths()[name], "--json")
    answer = json.loads(result.stdout)
    for workload, found in zip(scenario.workloads, answer["workloads"], strict=True):
        assert (found["verdict"] == "none_feasible") == (not found["options"])
        totals = [option["total_score"]["value"] for option in found["options"]]
        assert totals == sorted(totals, reverse=True)
        for option in found["options"]:
            assert option.keys() >= OPTION_FIELDS
            assert option["devices"] == option["replicas"] * option["tp"] * option["pp"]
            assert option["ttft_ms"]["value"] <= workload.slo.ttft_ms
            assert option["tpot_ms"]["value"] <= workload.slo.tpot_ms
            assert all(
                0 <= option["scores"][key] <= 100 for key in ("performance", "lock_in", "ops_cost", "tco")
            )
            for figure in map(option.get, FIGURE_FIELDS):
                assert (
                    figure["provenance"] == "estimate" and set(figure["sources"]) <= answer["sources"].keys()
                )
        pairs = [(each["framework"], each["hardware"]) for each in found["options"] + found["rejected"]]
        assert len(set(pairs)) == len(pairs) == 16 * len({hardware for _, hardware in pairs})
        assert all(each["reason"] for each in found["rejected"])


@pytest.mark.parametrize("name", example_paths())
def test_a_saved_scenario_reads_back_the_same(name):
    scenario = read_scenario(example_paths()[name])
    assert parse_scenario(scenario_toml(scenario).encode()) == scenario


def test_h100_chat(example):
    (chat,) = example("h100-chat").workloads
    assert {"vllm", "sglang", "tensorrt-llm"} <= {option.framework for option in chat.options}
    for option in chat.options:
        # 99.9% must outlast a day's repair of a server, so each of the two carries the whole load.
        assert option.devices <= 16 and option.servers == 2 and option.replicas == 2 * option.spares
        assert option.cost_lines["Devices"].value == 0
    assert "archived" in by_pair(chat.rejected)["ipex", "h100-sxm"].reason


def test_which_accelerator(example):
    (summaries,) = example("which-accelerator").workloads
    assert {option.hardware for option in summaries.options} == {"h200-sxm", "mi300x", "gaudi3"}
    for hardware in ("mi300x", "gaudi3"):
        assert "NVIDIA GPU only" in by_pair(summaries.rejected)["tensorrt-llm", hardware].reason
    assert {option.precision for option in summaries.options} <= {"bf16", "fp8", "int8", "q8_0"}
    assert all(option.devices_to_buy % 8 == 0 for option in summaries.options)
    assert by_pair(summaries.options)["vllm-gaudi", "gaudi3"].measured_on == "none"


def test_office_desktop_agrees_with_the_published_test_of_that_machine(example):
    (assistant,) = example("office-desktop").workloads
    options, rejected = by_pair(assistant.options), by_pair(assistant.rejected)
    measured_tokens_per_s = {
        ("llama.cpp", "core-i5-12600k"): 25.69,
        ("openvino-genai", "core-i5-12600k"): 23.23,
        ("openvino-genai", "uhd-770"): 20.31,
    }
    for pair, rate in measured_tokens_per_s.items():
        assert options[pair].tpot_ms.value == pytest.approx(1000 / rate, rel=0.1)
        assert options[pair].nearest_runs[0].provenance == "third_party"
    assert rejected["llama.cpp", "uhd-770"].best_tpot_ms.value == pytest.approx(1000 / 13.37, rel=0.1)
    assert options["openvino-genai", "uhd-770"].launch_command is None
    assert ("ollama", "core-i5-12600k") in options  # its documents omit CPUs, but a run proves it


def test_cpu_too_slow(example):
    (assistant,) = example("cpu-too-slow").workloads
    assert assistant.verdict == "none_feasible"
    assert "Memory bandwidth is the limit" in assistant.binding_limit.reason
    assert (
        "ceiling of 11.2 tokens/s"
        in by_pair(assistant.rejected)["llama.cpp", "Core Ultra 7 270K Plus"].reason
    )
    assert assistant.what_would_work[0].startswith("Relax TPOT to")
    assert assistant.what_would_work[1].startswith("Use other hardware")


def test_the_relaxed_slo_that_is_offered_works(example, answer_to):
    limit_ms = example("cpu-too-slow").workloads[0].what_would_work[0].split()[3]
    assert answer_to("cpu-too-slow", {"tpot_ms = 40": f"tpot_ms = {limit_ms}"}).workloads[0].options


def test_thousand_agents_hold_their_histories_in_memory(example):
    (agents,) = example("thousand-agents").workloads
    assert {option.hardware for option in agents.options} == {"xeon-6980p", "l40s", "h100-sxm"}
    first = agents.options[0]
    assert first.hardware != "xeon-6980p"
    assert first.devices * first.memory["Room for KV cache"].value * 2**30 > 0.9 * 436e9


def test_tiered_searches_only_datacentre_hardware(example):
    answers, routing = example("tiered").workloads
    offered = {option.hardware for option in answers.options + routing.options}
    assert not offered & {"rtx-4090", "apple-m4-max", "core-ultra-7-258v", "dgx-spark"}
    assert answers.options[0].precision == "mxfp4" and answers.options[0].spares >= 1
    # The small model goes on a GPU that is left over in the server bought for the large one.
    small = routing.options[0]
    assert (small.hardware, small.devices, small.devices_to_buy) == (answers.options[0].hardware, 1, 0)
    assert routing.verdict == "recommended"  # another framework would need staff of its own
    assert small.cost_lines["Staff"].value == 0 < answers.options[0].cost_lines["Staff"].value
