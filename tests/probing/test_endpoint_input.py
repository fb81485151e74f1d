"""What a probe of an endpoint is given and hands on: keys, addresses, prompts and the results file."""

import json

import pytest
from scripted_server import events, prompt_of
from test_endpoint_probe import VLLM, measured

from advisor.domain.base import InputError
from advisor.evidence.store import store_path
from advisor.services.probing.request import prompts_in
from probes.engines.endpoint import api_url

KEY = "sk-not-to-be-seen-1234"
ON_AN_L40S = ["--hardware", "l40s", "--model-id", "Qwen/Qwen3-8B", "--precision", "bf16", "--devices", 1]


def test_the_key_is_sent_but_never_printed_or_stored(serve, run, monkeypatch, stored):
    monkeypatch.setenv("ADVISOR_API_KEY", KEY)
    server = serve(lambda body: (500, f"bad key {KEY}") if len(measured(server)) == 2 else events(body))
    result = run(
        "probe",
        "endpoint",
        "m",
        "--url",
        server.url,
        "--concurrency",
        1,
        "--requests",
        3,
        "--output-tokens",
        10,
    )
    assert {body["headers"]["Authorization"] for body in server.requests} == {f"Bearer {KEY}"}
    assert "bad key ***" in stored()[0].note
    files = b"".join(path.read_bytes() for path in store_path().parent.rglob("*.*"))
    assert KEY not in result.output + files.decode(errors="replace")


def test_openais_key_is_not_sent_unasked(serve, probe_endpoint, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    probe_endpoint(server := serve())
    assert not any("Authorization" in body["headers"] for body in server.requests)


def test_a_redirect_is_not_followed(serve, probe_endpoint):
    other = serve()
    said = probe_endpoint(
        serve(lambda body: (307, "", [("Location", f"{other.url}/v1/completions")])), status=2
    )
    assert ("redirects" in said, other.requests) == (True, [])


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ({"answer": lambda body: (401, "no key")}, "put its key in ADVISOR_API_KEY"),
        (
            {"answer": lambda body: (404, "no model"), "pages": {"/v1/models": {"data": [{"id": "other"}]}}},
            "it offers other",
        ),
        (
            {"pages": {"/v1/models": {"data": [{"id": "other", "owned_by": "llamacpp"}]}}},
            "has no m; it offers other",
        ),
    ],
)
def test_a_wrong_key_or_model_is_bad_input(serve, probe_endpoint, script, message):
    assert message in probe_endpoint(serve(**script), status=2)


def test_a_closed_port_is_bad_input(serve, probe_endpoint):
    server = serve()
    server.shutdown()
    server.server_close()
    assert f"url: no answer from {server.url}/v1" in probe_endpoint(server, status=2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--concurrency", "1,x"], "concurrency: must be numbers"),
        (["--concurrency", "0"], "concurrency[1]: must be greater"),
        (["--concurrency", "1.5"], "concurrency[1]"),
        (["--request-rate", "2"], "either concurrency or request_rate"),
        (["--requests", 10**6], "requests: must be less"),
        (["--url", "ftp://127.0.0.1"], "url: must have the form"),
        (["--url", f"http://ann:{KEY}@127.0.0.1:1"], "url: must hold no password"),
        (["--api-key-env", KEY], "give its name, not the key"),
        (["--precision", "bf61"], "nearest valid: bf16"),
        (["--model-id", "Qwen3-8C"], "model_id: unknown model"),
        (["--tp", 4, "--devices", 2], "devices must be at least tp x pp"),
        (["--device", "GPU"], "device: endpoint does not take it"),
        (["--prompts", "missing.txt"], "missing.txt: cannot be read"),
    ],
)
def test_bad_input_is_named_and_sends_nothing(serve, probe_endpoint, options, message):
    said = probe_endpoint(server := serve(), *options, status=2)
    assert (message in said, KEY in said, server.requests) == (True, False, []), said


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("box:8000", "http://box:8000/v1"),
        ("http://box:8000/", "http://box:8000/v1"),
        ("http://box:8000/v1/", "http://box:8000/v1"),
        ("https://box/llm/v1/chat/completions", "https://box/llm/v1"),
        ("http://box:8000/v3", "http://box:8000/v3"),
        ("http://box/llm", "http://box/llm/v1"),
    ],
)
def test_an_address_may_be_typed_in_any_usual_way(typed, expected):
    assert api_url(typed) == expected


def test_own_prompts_are_sent_whole_behind_a_unique_start(serve, probe_endpoint, tmp_path):
    (path := tmp_path / "prompts.txt").write_bytes("\ufeffWhat is 推理?\r\n\r\nSum this up.\r\n".encode())
    (level,) = probe_endpoint(server := serve(), "--prompts", path)
    assert {prompt_of(body).partition(" ")[2] for body in measured(server)} == {
        "What is 推理?",
        "Sum this up.",
    }
    assert level["dataset"] == "own prompts"


def test_json_lines_of_prompts():
    lines = ['{"prompt": "a\\nb"}', '"c\u2028"', '{"messages": [{"content": "d"}, {"content": "e"}]}']
    assert prompts_in("p.jsonl", "\n".join(lines).encode()) == ("a\nb", "c\u2028", "d\n\ne")
    with pytest.raises(InputError, match=r'p\.jsonl: line 2: needs text under "prompt"'):
        prompts_in("p.jsonl", b'"a"\n{"input_length": 5}')


def test_the_file_imports_elsewhere_as_the_same_rows(
    serve, probe_endpoint, run, stored, tmp_path, monkeypatch
):
    probe_endpoint(serve(pages=VLLM), *ON_AN_L40S, "-o", tmp_path / "results.json")
    here = stored()
    monkeypatch.setenv("ADVISOR_HOME", str(tmp_path / "elsewhere"))
    assert json.loads(run("import", tmp_path / "results.json", "--json").stdout)["added"] == 1
    assert stored() == here


def test_a_locked_out_store_loses_no_result(serve, run):
    store_path().write_bytes(b"not a database")
    result = run(
        "probe",
        "endpoint",
        "m",
        "--url",
        serve().url,
        "--concurrency",
        1,
        "--requests",
        2,
        "--output-tokens",
        2,
    )
    (kept,) = (store_path().parent / "probes").glob("*.json")
    assert (result.exit_code, f"advisor import {kept}" in result.stderr) == (1, True)
    assert json.loads(kept.read_bytes())["measurements"][0]["requests"] == 2


@pytest.mark.parametrize(
    ("layout", "expected"),
    [
        (["--tp", 8, "--pp", 2], (16, 8, None)),
        (["--tp", 4, "--devices", 16], (16, 4, "several replicas")),
        (["--devices", 16], (16, None, None)),
    ],
)
def test_a_cluster_is_not_taken_for_one_replica(serve, probe_endpoint, layout, expected):
    (level,) = probe_endpoint(serve(), *layout, "--concurrency", 1)
    assert (level["devices"], level["tp"], level["settings"]) == expected
