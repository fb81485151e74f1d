"""`advisor probe endpoint` against a scripted server."""

import json
import threading
import time

import pytest
from scripted_server import events, prompt_of

VLLM = {"/v1/models": {"data": [{"id": "m", "owned_by": "vllm"}]}, "/version": {"version": "0.32.0"}}


def measured(server):
    """The requests of the levels; a warm-up asks for fewer tokens."""
    return [body for body in server.requests if body["max_tokens"] == 10]


def test_each_level_is_printed_and_stored(serve, probe_endpoint, stored):
    server = serve(pages=VLLM)
    levels = probe_endpoint(server, "--concurrency", "1, 2", "--slo-tpot-ms", 0.001)
    assert [(each["concurrency"], each["completed"], each["failed"]) for each in levels] == [
        (1, 4, 0),
        (2, 4, 0),
    ]
    assert len(measured(server)) == 8
    for level in levels:
        assert (level["input_tokens"], level["output_tokens"], level["slo_met"]["value"]) == (100, 10, 0)
        assert {level[name]["provenance"] for name in ("ttft_ms", "p99_tpot_ms", "output_tokens_per_s")} == {
            "local_probe"
        }
        assert level["samples"] == {"ttft_ms": 4, "tpot_ms": 4, "e2e_ms": 4}
    rows = {row.id: row for row in stored()}
    assert [rows[each["id"]].tpot_ms for each in levels] == [each["tpot_ms"]["value"] for each in levels]
    # Loopback may be a tunnel, so this machine's hardware is not assumed.
    assert {(row.framework, row.framework_version, row.hardware, row.machine) for row in rows.values()} == {
        ("vllm", "0.32.0", "not stated", None)
    }


def test_by_default_each_level_is_repeated(serve, run):
    result = run("probe", "endpoint", "m", "--url", serve().url, "--output-tokens", 2, "--json")
    levels = json.loads(result.stdout)["measurements"]
    assert [(each["concurrency"], each["completed"], each["repeats"]) for each in levels] == [
        (1, 18, 3),
        (4, 36, 3),
        (16, 144, 3),
    ]
    assert all("ttft_spread" in each and "throughput_spread" in each for each in levels)


def test_a_rate_sweep(serve, run):
    options = ["--request-rate", "20,40", "--requests", 5, "--output-tokens", 2, "--json"]
    levels = json.loads(run("probe", "endpoint", "m", "--url", serve().url, *options).stdout)["measurements"]
    assert [(each["mode"], each["requests_per_s"], each["completed"]) for each in levels] == [
        ("request_rate", 20, 5),
        ("request_rate", 40, 5),
    ]


def test_no_two_prompts_start_alike_across_warm_up_levels_and_runs(serve, probe_endpoint):
    server = serve()
    for _ in range(2):
        probe_endpoint(server, "--concurrency", "1,2")
    openings = [prompt_of(body).split()[0] for body in server.requests]
    assert len(set(openings)) == len(openings) > 16


def test_cache_hits_are_recorded_and_flagged(serve, probe_endpoint):
    (level,) = probe_endpoint(serve(lambda body: events(body, prompt_tokens_details={"cached_tokens": 96})))
    assert (level["cache_hit_tokens"]["value"], level["cached_tokens"], level["input_tokens"]) == (96, 96, 4)
    assert "96 tokens of each prompt came from the server's cache" in level["flag"]


def test_prompts_reach_the_length_asked_for_under_another_tokenizer(serve, probe_endpoint):
    server = serve(lambda body: events(body, prompt_tokens=round(1.5 * len(prompt_of(body).split())) + 30))
    (level,) = probe_endpoint(server, "--input-tokens", 1000)
    assert level["input_tokens"] == pytest.approx(1000, abs=3)


def test_no_pool_caps_the_concurrency(serve, probe_endpoint):
    everyone = threading.Barrier(200, timeout=60)

    def answer(body):
        if body["max_tokens"] == 10:
            everyone.wait()
        return events(body)

    (level,) = probe_endpoint(serve(answer), "--concurrency", 200, "--requests", 200)
    assert (level["completed"], level["most_in_flight"], level["mode"]) == (200, 200, "all_at_once")


def test_a_level_that_cannot_reach_its_concurrency_says_so(serve, probe_endpoint):
    (level,) = probe_endpoint(serve(), "--concurrency", 16)
    assert "only 4 requests were in flight at once, not 16" in level["flag"]


def test_a_proxy_is_used_only_when_named_and_is_then_recorded(serve, probe_endpoint, monkeypatch):
    server, proxy = serve(), serve()
    for name in ("HTTP_PROXY", "http_proxy", "ALL_PROXY"):
        monkeypatch.setenv(name, proxy.url)
    (direct,) = probe_endpoint(server)
    assert (proxy.requests, direct["engine_flags"]) == ([], "chat API, direct")
    (routed,) = probe_endpoint(server, "--proxy", proxy.url.replace("//", "//ann:secret@"))
    assert len(measured(proxy)) == 4
    assert routed["engine_flags"] == f"chat API, through the proxy 127.0.0.1:{proxy.server_port}"


def test_a_truncated_prompt_is_flagged_and_stored_at_its_real_length(serve, probe_endpoint, stored):
    def answer(body):
        words = len(prompt_of(body).split())
        return events(body, prompt_tokens=2050 if words > 4096 else words)

    probe_endpoint(serve(answer), "--input-tokens", 7900)
    (row,) = stored()
    assert row.input_tokens == 2050
    assert "reading 2,050 of at least 7,900 tokens (26%)" in row.flag


def failing(body):
    yield from list(events(body))[:3]
    yield {"error": {"message": "engine died"}}


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (failing, "engine died"),
        (lambda body: (400, {"error": {"message": "too long"}}), "HTTP 400: too long"),
    ],
)
def test_a_level_with_only_failures_has_no_figure_and_is_not_stored(
    serve, probe_endpoint, stored, answer, message
):
    (level,) = probe_endpoint(serve(answer))
    assert (level["completed"], level["failed"], level["notes"]) == (0, 4, [f"4 failed: {message}"])
    assert not {"ttft_ms", "tpot_ms", "output_tokens_per_s"} & level.keys()
    assert stored() == []


def test_some_failures_flag_the_run(serve, probe_endpoint):
    server = serve(
        lambda body: (
            (503, "busy") if body["max_tokens"] == 10 and len(measured(server)) == 2 else events(body)
        )
    )
    (level,) = probe_endpoint(server, "--concurrency", 1, "--slo-ttft-ms", 1e6)
    assert (level["completed"], level["failed"], level["slo_met"]["value"], level["samples"]["ttft_ms"]) == (
        3,
        1,
        75,
        3,
    )
    assert level["flag"]


def test_without_usage_the_figures_are_tagged_as_estimates(serve, probe_endpoint):
    (level,) = probe_endpoint(serve(lambda body: (each for each in events(body) if "usage" not in each)))
    assert [level[name]["provenance"] for name in ("ttft_ms", "tpot_ms", "output_tokens_per_s")] == [
        "local_probe",
        "estimate",
        "estimate",
    ]
    assert (level["input_tokens"], level["output_tokens"]) == (None, 10)
    assert "no token counts" in level["flag"]


@pytest.mark.parametrize(
    ("refused", "flags"),
    [("messages", "completions API, direct"), ("ignore_eos", "chat API, direct, no ignore_eos")],
)
def test_a_server_that_refuses_chat_or_ignore_eos_is_still_measured(serve, probe_endpoint, refused, flags):
    (level,) = probe_endpoint(serve(lambda body: (400, "unknown field") if refused in body else events(body)))
    assert (level["completed"], level["engine_flags"]) == (4, flags)


def stalling(body):
    time.sleep(20 * (body["max_tokens"] == 10))
    return events(body)


def test_the_probes_own_time_limit_is_no_failure_of_the_servers(serve, run):
    options = ["--concurrency", "1,2", "--output-tokens", 10, "--max-seconds", 3, "--json"]
    printed = json.loads(run("probe", "endpoint", "m", "--url", serve(stalling).url, *options).stdout)
    assert printed["measurements"] == []
    assert printed["notes"] == ["The time ran out before concurrency 1, concurrency 2; raise --max-seconds."]


def test_a_request_beyond_its_own_limit_fails(serve, probe_endpoint):
    (level,) = probe_endpoint(serve(stalling), "--requests", 2, "--request-seconds", 3)
    assert level["notes"] == ["2 failed: not finished within 3 s"]


def test_a_server_that_never_replies_is_a_failure(serve, probe_endpoint):
    server = serve(lambda body: stalling(body | {"max_tokens": 10}))
    assert "does not reply" in probe_endpoint(server, "--request-seconds", 1, status=1)
    assert len(server.requests) == 1


def test_truncated_code_is_noticed_though_it_has_few_spaces(serve, probe_endpoint, tmp_path):
    (path := tmp_path / "code.txt").write_text("result=frame.groupby(key).agg(total); " * 100)
    (level,) = probe_endpoint(serve(lambda body: events(body, prompt_tokens=256)), "--prompts", path)
    assert "reading 256 of at least 601 tokens" in level["flag"]
