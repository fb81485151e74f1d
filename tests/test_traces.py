"""Reading traces, replaying them, and carrying them in a memo."""

import json
from itertools import count, islice, takewhile
from pathlib import Path

import numpy as np
import pytest
from pypdf import PdfReader
from streamlit.testing.v1 import AppTest

from advisor.catalog.scenarios import example_paths, read_scenario
from advisor.domain.base import InputError
from advisor.evidence.traces import read_trace
from advisor.performance.calibration import shipped_calibration
from advisor.performance.replay import Replay
from advisor.performance.serving import Simulator
from advisor.performance.traffic import draw_traffic
from advisor.services.recommend import recommend

FIXTURES = Path(__file__).parent / "fixtures" / "traces"
AZURE, MOONCAKE, ARXIV = (
    (FIXTURES / name).read_text() for name in ("azure.csv", "mooncake.jsonl", "arxiv.csv")
)
CHAT = read_scenario(example_paths()["h100-chat"]).workloads[0]
SCENARIO = """
frameworks = ["vllm"]
[[hardware]]
id = "h100-sxm"
[[workloads]]
name = "replay"
model = "Qwen/Qwen3-8B"
trace = "logs/day.txt"
slo = { ttft_ms = 20000, tpot_ms = 100, percentile = 99 }
"""


@pytest.fixture
def scenario_with(tmp_path):
    def write(trace, keys=""):
        (tmp_path / "logs").mkdir(exist_ok=True)
        (tmp_path / "logs" / "day.txt").write_bytes(trace.encode())
        (tmp_path / "mine.toml").write_text(SCENARIO + keys)
        return tmp_path / "mine.toml"

    return write


@pytest.fixture
def replayed(scenario_with, tmp_path):
    return lambda *arguments: recommend(read_scenario(scenario_with(*arguments)), tmp_path).workloads[0]


def columns(text):
    trace = read_trace(text.encode())
    arrays = (trace.input_tokens, trace.output_tokens, trace.arrivals_s, trace.blocks)
    return [None if array is None else array.round(6).tolist() for array in arrays]


def with_blocks(prompts, gap_ms=1000):
    rows = (
        {"timestamp": gap_ms * index, "input_length": 512 * len(ids), "output_length": 2, "hash_ids": ids}
        for index, ids in enumerate(prompts)
    )
    return "\n".join(map(json.dumps, rows))


def simulator(deployment, text, **changes):
    workload = CHAT.model_copy(update={"requests_per_s": None, "trace": "x", **changes})
    traffic = draw_traffic(workload, None, read_trace(text.encode()))
    return Simulator(deployment, traffic, shipped_calibration(), history_idle_s=30)


def test_the_three_formats():
    assert [each[:3] for each in columns(AZURE)] == [
        [374, 396, 879],
        [44, 109, 55],
        [0, 4.314579, 4.541877],
        [],
    ]
    inputs, outputs, arrivals_s, blocks = columns(MOONCAKE)
    assert (inputs[:2], outputs[:2], blocks[12:16]) == ([6758, 7322], [500, 490], [12, 13, 0, 14])
    assert arrivals_s[-1] == json.loads(MOONCAKE.splitlines()[-1])["timestamp"] / 1000
    inputs, outputs, arrivals_s, _ = columns(ARXIV)
    assert (inputs[:2], outputs[:2], arrivals_s) == ([3772, 2015], [54, 156], None)


@pytest.mark.parametrize(
    ("clean", "saved"),
    [
        (AZURE, "\ufeff" + AZURE.replace("\n", "\r\n") + ",,\r\n"),
        (AZURE, "Our traffic\n\n" + AZURE.replace(",", ";").replace("ContextTokens", "Context tokens")),
        (AZURE, "\n".join([AZURE.splitlines()[0], *AZURE.splitlines()[:0:-1]])),
        (ARXIV, ARXIV.replace("3772,", '"3,772",').replace(",54,", ",54.0,")),
        ("input_tokens,output_tokens\n1000,5\n20,5", "input_tokens;output_tokens\n1.000;5\n20;5"),
        (MOONCAKE, "\ufeff" + MOONCAKE.replace("\n", "\r\n\r\n")),
    ],
    ids=["Windows", "title and semicolons", "newest first", "number formats", "thousands", "JSON on Windows"],
)
def test_a_trace_as_people_save_it_reads_the_same(clean, saved):
    assert columns(saved) == columns(clean)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (AZURE.replace(",396,", ",,"), "line 3: ContextTokens must be a whole number from 1"),
        (AZURE.replace(",109", ",0"), "line 3: GeneratedTokens must be a whole number from 1"),
        (AZURE.replace(",396,", ",1,396,"), "line 3: 4 cells under 3 headings"),
        (AZURE.replace(":50.9951690", ""), "line 3: TIMESTAMP must be written like"),
        (AZURE.replace("50.9951690", "50Z"), "line 3: give every TIMESTAMP a time zone, or none"),
        (AZURE.replace("2023", "1970", 1), "span over 366 days"),
        (AZURE + "Total,9,9", "line 62: 'Total' sums up other rows"),
        ("timestamp,input_tokens,output_tokens\n5,1,1", "line 2: timestamp '5' has no unit"),
        ("timestamp_s,input_tokens,output_tokens\n5,1,1\n5,1,1", "are all the same"),
        ("input_tokens;output_tokens\n1.000;5", "line 2: input_tokens '1.000' may be 1 or 1000"),
        ("input_tokens,output_tokens\n", "holds no request"),
        ("a,b\n1,2", "no header names both an input column"),
        ("# exported today\n" + MOONCAKE, "line 1: not valid JSON"),
        (MOONCAKE[:-20], "line 40: not valid JSON"),
        (MOONCAKE.replace("7322", "true"), "line 2: input_length must be a whole number"),
        (MOONCAKE.replace("7322", "900"), "line 2: 15 hash_ids for 900 tokens"),
        (MOONCAKE.replace('"timestamp":0,', "", 1), "line 1: timestamp must be a number of milliseconds"),
    ],
    ids=lambda text: text[-30:],
)
def test_a_faulty_trace_names_the_line_and_cause(text, message):
    with pytest.raises(InputError, match=message):
        read_trace(text.encode())


@pytest.mark.parametrize(
    ("trace", "keys", "message"),
    [
        (ARXIV, "", "workloads[1].trace: logs/day.txt: has no times"),
        (AZURE, "concurrency = 4", "has its own times; leave out concurrency"),
        (AZURE, "burstiness = 4", "burstiness goes with requests_per_s"),
        (AZURE, "fixed_lengths = true", "trace and fixed_lengths each set how lengths spread"),
        (ARXIV, "concurrency = 4\nload_multiplier = 2", "change concurrency instead"),
        (MOONCAKE, "shared_prefix_tokens = 9", "its hash_ids say what is cached"),
    ],
    ids=lambda text: text[-30:],
)
def test_keys_that_do_not_go_with_a_trace(run, scenario_with, trace, keys, message):
    result = run("recommend", scenario_with(trace, keys))
    assert result.exit_code == 2 and message in result.stderr


def test_a_replay_keeps_the_recorded_times_on_each_replica(deploy):
    # Each minute, 16 prompts arrive at once. Each fills a step, and its reply ends with its first token.
    burst = "timestamp_s,input_tokens,output_tokens\n" + "".join(
        f"{n // 16 * 60},8192,1\n" for n in range(160)
    )
    fleet = simulator(deploy("Qwen/Qwen3-8B"), burst)
    step_ms = 1000 * fleet.trials.busy_s(fleet._lane_load(1, 1)[0])
    waits_ms = [fleet.run(replicas).ttft_ms - fleet.alone().ttft_ms for replicas in (1, 2, 16)]
    assert waits_ms == pytest.approx([15 * step_ms, 7 * step_ms, 0], abs=0.01)
    doubled = simulator(deploy("Qwen/Qwen3-8B"), burst, load_multiplier=2).run(4)
    assert doubled.ttft_ms == pytest.approx(fleet.run(2).ttft_ms)
    assert doubled.requests_per_s == pytest.approx(2 * 159 / 540)


@pytest.mark.parametrize(("room_blocks", "found"), [(99, 3), (6, 3), (5, 2), (4, 1), (3, 0)])
def test_a_prefix_is_found_while_memory_holds_it(room_blocks, found):
    trace = read_trace(with_blocks([[1, 2, 3], [4, 5, 6], [1, 2, 3]]).encode())
    cached = Replay(trace, trace.arrivals_s).cached_tokens(1, (room_blocks + 0.5) / 3)
    assert cached.tolist() == [0, 0, 512 * found]


@pytest.mark.parametrize("room_blocks", [1, 7, 30, 200])
def test_the_cache_evicts_the_least_recently_used_block(room_blocks):
    random, prompts, fresh = np.random.default_rng(5), [[0]], count(1)
    for _ in range(300):
        earlier = prompts[random.integers(len(prompts))]
        prompts.append([*earlier[: random.integers(len(earlier) + 1)], *islice(fresh, random.integers(1, 5))])
    held, expected = [], []
    for prompt in prompts:
        expected.append(512 * len(list(takewhile(held.__contains__, prompt))))
        held = [*prompt, *(block for block in held if block not in prompt)][:room_blocks]
    trace = read_trace(with_blocks(prompts).encode())
    prompts_kept = (room_blocks + 0.5) * len(prompts) / len(trace.blocks)
    assert Replay(trace, trace.arrivals_s).cached_tokens(1, prompts_kept).tolist() == expected


def test_conversations_keep_to_their_replicas_and_more_memory_finds_more(deploy):
    # 100 conversations of 16 blocks, behind one common block, take 5 turns each. One H100 holds 45 of them.
    prompts = [[0, *range(100 * user + 1, 100 * user + 17)] for _ in range(5) for user in range(100)]
    fleet = simulator(
        deploy("Qwen/Qwen3-8B"), with_blocks(prompts), slo=CHAT.slo.model_copy(update={"percentile": 50})
    )
    one, three = fleet.run(1), fleet.run(3)
    assert (one.hit_share, three.hit_share) == pytest.approx((1 / 17, 0.8 + 0.2 / 17), abs=0.002)
    assert three.ttft_ms < one.ttft_ms / 2


def test_a_file_of_lengths_takes_another_load(replayed):
    option = replayed(ARXIV, "requests_per_s = 3").options[0]
    assert option.goodput.value == pytest.approx(3) and option.context_tokens == 4096
    workload = CHAT.model_copy(update={"trace": "x"})
    mix = draw_traffic(workload, None, read_trace(ARXIV.encode())).mix
    assert (mix.input_tokens.mean(), mix.output_tokens.mean()) == tuple(map(np.mean, columns(ARXIV)[:2]))


def test_requests_beyond_the_context_are_reported(replayed):
    too_long = sum(
        row["input_length"] + row["output_length"] > 40_960 for row in map(json.loads, MOONCAKE.splitlines())
    )
    refused = replayed(MOONCAKE)
    assert refused.verdict == "none_feasible" and too_long > 0
    assert refused.binding_limit.reason.startswith(f"{too_long} of the trace's requests")
    rest = replayed(MOONCAKE, "max_context_tokens = 40960")
    assert rest.options[0].caveats[0].startswith(f"{too_long} of the trace's 40 requests exceed the context")
    assert rest.trace.facts["too_long"].value == too_long
    assert "Every request" in replayed(MOONCAKE, "max_context_tokens = 10").binding_limit.reason


def test_a_memos_attachments_make_the_same_memo(run, scenario_with, tmp_path):
    saved = "\ufeff" + AZURE.replace("\n", "\r\n")
    assert run("memo", scenario_with(saved, "load_multiplier = 3"), "-o", tmp_path / "one.pdf").exit_code == 0
    one, folder = PdfReader(tmp_path / "one.pdf"), tmp_path / "elsewhere"
    folder.mkdir()
    for name, (content,) in one.attachments.items():
        (folder / name).write_bytes(content)
    assert (folder / "day.txt").read_bytes() == saved.encode()
    assert run("memo", folder / "scenario.toml", "-o", folder / "two.pdf").exit_code == 0
    two = PdfReader(folder / "two.pdf")
    assert [page.extract_text() for page in one.pages] == [page.extract_text() for page in two.pages]


def test_a_trace_can_be_uploaded():
    app = AppTest.from_file(Path(__file__).parents[1] / "app.py", default_timeout=120).run()

    def shown():
        assert not app.exception
        return " ".join(element.proto.body for element in app.get("html"))

    def upload(name, text):
        uploader = next(each for each in app.file_uploader if each.label == "Upload a trace")
        uploader.set_value((name, text.encode(), "text/csv")).run()

    next(each for each in app.selectbox if each.label == "Load given as").select("A trace").run()
    upload("bad.csv", AZURE.replace(",396,", ",x,"))
    assert "bad.csv: line 3: ContextTokens" in shown()
    upload("lengths.csv", ARXIV)
    assert "Requests per second" in [field.label for field in app.number_input]
    upload("day.csv", AZURE)
    app.switch_page("advisor/ui/views/recommendation.py").run()
    for section, text in {"Requirements": "day.csv", "Launch and caveats": "too few for a firm P99"}.items():
        app.session_state["details chat"] = section
        app.run()
        assert text in shown()
