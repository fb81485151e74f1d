"""From bytes and their arrival times to metrics. The times are given, so no test here depends on a clock."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from probes import checks
from probes.load.driver import arrivals_s
from probes.load.metrics import Reply, summarise
from probes.load.streams import EventStream, OllamaStream
from probes.spec import Load
from probes.state import Usage

SAMPLES = Path(__file__).with_name("samples")
DONE = "[DONE]"
FINISH = {"choices": [{"delta": {}, "finish_reason": "length"}]}
IDLE = Usage(client_cpu_share=0.05, client_stalled_share=0)


def delta(**fields):
    return {"choices": [{"delta": fields}]}


def usage(tokens, **more):
    return {"choices": [], "usage": {"prompt_tokens": 100, "completion_tokens": tokens, **more}}


def read(*timed):
    stream = EventStream(Reply(due_s=0, sent_s=0))
    for at_ms, event in timed:
        text = event if isinstance(event, str) else json.dumps(event)
        stream.feed(f"data: {text}\n\n".encode(), at_ms / 1000)
    stream.close(9)
    stream.reply.ended_s = 9
    return stream.reply


def read_bytes(pieces, kind=EventStream):
    stream = kind(Reply(due_s=0, sent_s=0))
    for second, piece in enumerate(pieces, start=1):
        stream.feed(piece, second)
    stream.close(len(pieces) + 1)
    return stream.reply


def reply(sent_s, ttft_s, tpot_s, tokens=11, **fields):
    first_s = sent_s + ttft_s
    last_s = first_s + tpot_s * (tokens - 1)
    counts = {"text_chunks": tokens, "output_tokens": tokens, "input_tokens": 100, "due_s": sent_s}
    return Reply(
        sent_s=sent_s, first_token_s=first_s, last_token_s=last_s, ended_s=last_s, **(counts | fields)
    )


@pytest.mark.parametrize(
    "empty", [delta(role="assistant"), delta(content=None), delta(content=""), {"choices": [{"text": ""}]}]
)
def test_an_empty_first_chunk_is_no_token(empty):
    assert read((5, empty), (214, delta(content="a")), (220, FINISH)).ttft_ms == pytest.approx(214)


def test_tokens_are_counted_from_usage_and_not_from_chunks():
    chunks = [(100 + 40 * index, delta(content="abcd")) for index in range(11)]
    assert read(*chunks, (500, FINISH), (500, usage(41))).tpot_ms == pytest.approx(10)


def test_one_token_has_no_tpot():
    metrics = summarise([[read((100, delta(content="a")), (130, FINISH), (130, usage(1)))]])
    assert (metrics.tpot, metrics.ttft.mean_ms, metrics.completed) == (None, pytest.approx(100), 1)


@pytest.mark.parametrize("ending", [[(300, usage(25))], []])
def test_a_short_reply_is_counted_as_it_came_and_is_labelled_without_usage(ending):
    chunks = [(100 + 5 * index, delta(content="a")) for index in range(25)]
    metrics = summarise([[read(*chunks, (300, FINISH), *ending, (300, DONE))]])
    assert (metrics.tpot.mean_ms, metrics.output_tokens) == (pytest.approx(5), 25)
    assert metrics.tokens_are_chunks == (not ending)


def test_tokens_without_text_take_their_time():
    texts = ["a", "b", "", "", ""]
    chunks = [(100 + 10 * index, {"choices": [{"text": text}]}) for index, text in enumerate(texts)]
    assert read(*chunks, (140, FINISH), (140, usage(5))).tpot_ms == pytest.approx(10)


@pytest.mark.parametrize("field", ["reasoning_content", "reasoning"])
def test_reasoning_tokens_are_tokens(field):
    thinking = [(100 + 10 * index, delta(**{field: "hm"})) for index in range(9)]
    counts = usage(10, completion_tokens_details={"reasoning_tokens": 9})
    found = read(*thinking, (190, delta(content="a")), (190, FINISH), (190, counts))
    assert (found.ttft_ms, found.tpot_ms, found.hides_reasoning) == (
        pytest.approx(100),
        pytest.approx(10),
        False,
    )
    assert read((190, delta(content="a")), (190, FINISH), (190, counts)).hides_reasoning


TOKENS = [(100 + index, delta(content="a")) for index in range(3)]


@pytest.mark.parametrize(
    ("timed", "message"),
    [
        ([*TOKENS, (200, {"error": {"message": "engine died"}}), (200, DONE)], "engine died"),
        ([*TOKENS, (200, {"object": "error", "message": "engine died"}), (200, DONE)], "engine died"),
        ([*TOKENS, (200, {"choices": [{"delta": {}, "finish_reason": "abort"}]}), (200, DONE)], "abort"),
        ([*TOKENS, (200, "{not json"), (200, DONE)], "not an event"),
        (TOKENS, "cut before it finished"),
        ([(5, delta(role="assistant")), (6, FINISH), (6, usage(0)), (6, DONE)], "empty"),
        ([], "empty"),
    ],
)
def test_a_fault_inside_a_200_is_a_failure_with_its_message(timed, message):
    metrics = summarise([[read(*timed)]])
    assert (metrics.completed, metrics.failed, metrics.ttft, metrics.output_tokens_per_s) == (
        0,
        1,
        None,
        None,
    )
    assert message in next(iter(metrics.errors))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'event: error\ndata: {"detail": "no room"}\n\n', "no room"),
        (b'error: {"message": "no room"}\n\n', "no room"),
        (b'{"error": {"message": "no room"}}', "not a stream: no room"),
    ],
)
def test_other_shapes_of_error_keep_their_message(content, message):
    assert read_bytes([content]).error == message


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("vllm-chat.sse", (37, 8)),
        ("vllm-chat-no-usage.sse", (None, None)),
        ("vllm-completions-stream-interval-4.sse", (4, 16)),
        ("vllm-completions-multibyte.sse", (24, 24)),
        ("llama-server-chat.sse", (37, 16)),
        ("llama-server-completions-multibyte.sse", (24, 24)),
        ("ollama-chat.sse", (16, 16)),
        ("ollama-completions.sse", (13, 16)),
        ("ollama-overlong-completions-stream.txt", (640, 4)),
        ("ollama-api-generate-stream.ndjson", (16, 32)),
    ],
)
@pytest.mark.parametrize(("line_end", "size"), [(b"\n", 1), (b"\r\n", 7), (b"\n", 10**6)])
def test_real_streams_read_alike_however_they_are_cut(name, counts, line_end, size):
    is_native = name.endswith("ndjson")
    content = (b"" if is_native else b": ping\n\n") + (SAMPLES / name).read_bytes()
    content = content.replace(b"\n", line_end)
    found = read_bytes(
        [content[at : at + size] for at in range(0, len(content), size)],
        OllamaStream if is_native else EventStream,
    )
    assert (found.error, found.input_tokens, found.output_tokens) == (None, *counts)


JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-5, 10**400) | st.floats() | st.text(max_size=3),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(
            st.sampled_from(["choices", "delta", "text", "usage", "completion_tokens", "error", "done"]),
            inner,
        )
    ),
)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.binary() | JSON.map(lambda value: f"data: {json.dumps(value)}\n".encode())))
def test_any_bytes_give_a_reply_or_a_named_failure(pieces):
    found = read_bytes(pieces)
    assert found.error or found.tokens > 0


def test_each_request_of_a_batch_has_the_whole_ttft():
    assert summarise([[reply(0, 1, 0.05) for _ in range(10)]]).ttft.mean_ms == 1000


def test_percentiles_throughput_and_spread_pool_the_repeats():
    # Two runs of 2 s and 4 s, an hour apart, each with 22 tokens.
    metrics = summarise(
        [[reply(0, 0.1, 0.1), reply(0, 0.2, 0.18)], [reply(3600, 0.3, 0.1), reply(3600, 1.0, 0.3)]]
    )
    ttft = metrics.ttft
    assert (ttft.samples, ttft.mean_ms, ttft.p50_ms, ttft.p95_ms, ttft.p99_ms) == pytest.approx(
        (4, 400, 250, 895, 979)
    )
    assert ttft.spread == pytest.approx((650 - 150) / 400)
    assert metrics.output_tokens_per_s == pytest.approx(44 / 6)
    assert metrics.throughput_spread == pytest.approx((11 - 5.5) / 8.25)
    assert metrics.e2e.mean_ms == pytest.approx((1100 + 2000 + 1300 + 4000) / 4)


def test_failures_count_against_the_slo_and_stay_out_of_the_latencies():
    replies = [
        reply(0, 0.1, 0.01),
        reply(0, 0.3, 0.01),
        reply(0, 0.2, 0.05),
        reply(0, 0.001, 0.001, error="HTTP 500"),
    ]
    metrics = summarise([replies], slo_ttft_ms=250, slo_tpot_ms=20)
    assert (metrics.slo_met_share, metrics.completed, metrics.failed) == (0.25, 3, 1)
    assert metrics.ttft.mean_ms == pytest.approx(200)


def test_a_client_that_sends_late_is_the_bottleneck():
    """Due at 50 a second, and sent at 10."""
    late = [reply(index / 10, 0.2, 0.01, due_s=index / 50) for index in range(50)]
    punctual = [reply(index / 50 + 0.001, 0.2, 0.01, due_s=index / 50) for index in range(50)]

    def faults(replies, **used):
        return list(checks.client_faults(summarise([replies]), IDLE.model_copy(update=used), replies))

    assert faults(punctual) == []
    assert faults(late) == ["the client was the bottleneck: it sent requests up to 3724 ms late"]
    assert "95% of a core" in faults(punctual, client_cpu_share=0.95)[0]
    assert "stalled 50%" in faults(punctual, client_stalled_share=0.5)[0]


@pytest.mark.parametrize(
    ("used", "cores", "on_cpu", "is_busy"),
    [
        ({"other_cores": 0.1}, 2, True, False),
        ({"other_cores": 0.25}, 2, True, True),
        ({"other_cores": 4.0}, 16, True, True),
        ({"other_cores": 4.0}, 16, False, False),
        ({"gpu_utilisation_before": 0.6}, 16, False, True),
    ],
)
def test_a_busy_machine_is_flagged(used, cores, on_cpu, is_busy):
    assert bool(list(checks.machine_faults(IDLE.model_copy(update=used), cores, on_cpu))) == is_busy


@pytest.mark.parametrize(
    ("times_ms", "is_buffered"),
    [
        ([1100] * 64, True),
        ([740 + index // 16 for index in range(64)], True),
        ([260 + 160 * (index // 16) for index in range(64)], True),
        ([100 + 10 * index for index in range(64)], False),
    ],
)
def test_tokens_that_were_held_back_are_flagged(times_ms, is_buffered):
    replies = [read(*((at_ms, delta(content="a")) for at_ms in times_ms), (1200, FINISH), (1200, usage(64)))]
    assert ["buffering" in fault for fault in checks.reply_faults(summarise([replies]), replies)] == [
        True
    ] * is_buffered


@pytest.mark.parametrize(("service_s", "falls_behind"), [(1 / 7, True), (1 / 25, False)])
def test_a_rate_beyond_the_server_is_flagged(service_s, falls_behind):
    replies = [reply(index / 20, service_s + index * max(service_s - 1 / 20, 0), 0.01) for index in range(40)]
    faults = checks.load_faults(Load(None, 20, 40, 1), summarise([replies]), [replies], cut_off=0)
    assert ["fell behind 20 requests/s" in fault for fault in faults] == [True] * falls_behind


def test_a_few_clients_beyond_the_slots_are_noticed():
    replies = [reply(0, 0.1 + 2 * (index >= 10), 0.01, tokens=128) for index in range(16)]
    assert (
        checks.queueing(Load(16, None, 16, 1), summarise([replies]))
        == "the server generated at most 10 at once"
    )


def test_a_server_that_takes_requests_in_turn_is_told_from_one_that_batches():
    load = Load(4, None, 4, 1)
    in_turn = [reply(0, 0.1 + 2 * index, 0.1) for index in range(4)]
    assert checks.queueing(load, summarise([in_turn])) == "the server generated at most 1 at once"
    assert checks.queueing(load, summarise([[reply(0, 0.1 * index, 0.1) for index in range(1, 5)]])) is None


def test_arrivals_are_random_at_exactly_the_rate():
    times_s = arrivals_s(101, 50)
    assert (times_s[0], times_s[-1]) == (0, pytest.approx(2))
    assert times_s == sorted(times_s) != arrivals_s(101, 50)
