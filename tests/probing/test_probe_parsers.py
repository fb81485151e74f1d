"""Whatever a server, an engine or a file says, a probe has a result or a named error."""

import asyncio
import json
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import pytest
from damage import as_text, for_any_content

from advisor.domain.base import InputError
from advisor.services.probing.levels import probed_level
from advisor.services.probing.request import numbers_in, probe_request, prompts_in
from probes import checks
from probes.child import read_state
from probes.crashes import likely_cause
from probes.engines._ggml import cpu_features
from probes.engines._openvino_ir import _grouping, weights_of
from probes.engines.endpoint import Endpoint, api_url
from probes.engines.llama_cpp import listed_gpus
from probes.load.client import Client, open_session
from probes.load.metrics import Reply, summarise
from probes.load.prompts import Prompts
from probes.load.streams import EventStream, OllamaStream
from probes.spec import Load, RefusedError, Spec
from probes.state import Level, Setup, State, Usage

SAMPLES = Path(__file__).with_name("samples")
COUNTS = {"prompt_tokens": 9, "completion_tokens": 3, "prompt_tokens_details": {"cached_tokens": 2}}
EVENTS = "".join(
    f"data: {json.dumps(event)}\n\n"
    for event in ({"choices": [{"text": "a"}]}, {"choices": [{"finish_reason": "stop"}], "usage": COUNTS})
)
LINES = '{"response": "a"}\n{"done": true, "eval_count": 3, "prompt_eval_count": 9}\n'
READ_BYTES = 97
LOAD = Load(1, None, 1, 1)


def assert_gives_a_level_or_a_named_failure(kind, content):
    stream = kind(reply := Reply(due_s=0, sent_s=0))
    for start in range(0, len(content), READ_BYTES):
        stream.feed(content[start : start + READ_BYTES], 1 + start)
    reply.ended_s = len(content) + 2
    stream.close(reply.ended_s)
    metrics = summarise([[reply]])
    faults = tuple(checks.reply_faults(metrics, [reply]))
    usage = Usage(client_cpu_share=0, client_stalled_share=0)
    level = Level(load=LOAD, setup=Setup(), metrics=metrics, usage=usage, faults=faults, notes=())
    (received,) = read_state(State(levels=[level]).model_dump_json().encode(), State()).levels
    run = probed_level(received, {"model": "m", "hardware": "l4"}, []).run
    assert (run.failed_requests, bool(run.ttft_ms)) == ((1, False) if reply.error else (0, True))


@for_any_content(EVENTS, *(path.read_bytes() for path in sorted(SAMPLES.glob("*.sse"))))
def test_any_events(content):
    assert_gives_a_level_or_a_named_failure(EventStream, content)


@for_any_content(LINES, (SAMPLES / "ollama-api-generate-stream.ndjson").read_bytes())
def test_any_lines_of_ollamas(content):
    assert_gives_a_level_or_a_named_failure(OllamaStream, content)


@for_any_content(State(running_pids=[7]).model_dump_json())
def test_any_line_gives_a_state_that_can_be_written_again(content):
    state = read_state(content, State(stage="Earlier"))
    assert read_state(state.model_dump_json().encode(), State()) == state


MODELS = json.dumps({"data": [{"id": "other", "aliases": ["m"], "owned_by": "llamacpp"}], "build_info": "b1"})


def test_any_list_of_models_gives_a_set_up_or_a_refusal(serve):
    server = serve(lambda body: iter(()))

    async def prepared():
        async with open_session(keeps_connections=False) as session:
            spec = Spec(engine="endpoint", model="m", url=server.url)
            engine = Endpoint(SimpleNamespace(spec=spec, client=Client(session, "", ""), prompts=Prompts()))
            await engine.prepare()
            async with engine.serve(0, None) as found:
                return found.setup

    @for_any_content(MODELS)
    def check(content):
        server.pages = {"/v1/models": content, "/props": content}
        with suppress(RefusedError):
            assert json.loads(asyncio.run(prepared()).model_dump_json())["model_name"] == "m"

    check()


@for_any_content(
    "Available devices:\n  CUDA0: NVIDIA L4 (23034 MiB, 22000 MiB free)\n",
    "system_info: CPU : SSE3 = 1 | AVX2 = 1 | \nCPU.0.AVX=1 failed to allocate",
)
def test_any_log_gives_only_what_it_holds(content):
    log = as_text(content)
    assert all(word in log for word in (*listed_gpus(log).values(), *cpu_features(log)))
    assert likely_cause(log, 1).endswith(".")


LAYER = '<layer type="Const"><data element_type="u4" shape="40, 1000"/></layer>'
IR = f'<?xml version="1.0" encoding="utf-8"?><net><layers>{LAYER}{LAYER.replace("u4", "f16")}</layers></net>'


@for_any_content(IR, f'<!DOCTYPE net [<!ENTITY a "b">]><net><layers>{LAYER}</layers></net>')
def test_any_ir_gives_its_weights_or_a_refusal(tmp_path, content):
    (tmp_path / "openvino_model.xml").write_bytes(content)
    (tmp_path / "openvino_model.bin").write_bytes(bytes(77))
    with suppress(RefusedError):
        assert Setup(**weights_of(tmp_path, None)).weight_bytes == 77


@for_any_content('{"text_config": {"hidden_size": 576, "intermediate_size": 1536}}')
def test_any_config_gives_a_group_size_or_a_refusal(tmp_path, content):
    (tmp_path / "config.json").write_bytes(content)
    with suppress(RefusedError):
        bench = SimpleNamespace(spec=Spec(engine="openvino", model="m"))
        assert _grouping(bench, tmp_path, "int4")[1] in ("128", "64", "32", "-1")


@pytest.mark.parametrize("name", ["prompts.txt", "prompts.jsonl"])
@for_any_content('{"prompt": "a b"}\n{"messages": [{"content": "c"}]}\n"d"\n')
def test_any_file_gives_prompts_or_names_its_fault(name, content):
    try:
        spec = probe_request({"engine": "vllm", "model": "m", "prompts": prompts_in(name, content)}).spec
    except InputError as error:
        assert str(error).startswith(name)
    else:
        assert spec.prompts and Spec.model_validate_json(spec.model_dump_json()) == spec


@pytest.mark.parametrize("option", ["concurrency", "request_rate"])
@for_any_content("1, 4,16")
def test_any_text_gives_levels_or_a_message(option, content):
    with suppress(InputError):
        spec = probe_request(
            {"engine": "vllm", "model": "m", option: numbers_in(option, as_text(content))}
        ).spec
        assert all(load.requests > 0 for load in spec.loads)


@for_any_content("http://127.0.0.1:8000/v1/chat/completions", "[::1]:80/v3")
def test_any_text_gives_an_address_or_a_refusal(content):
    with suppress(RefusedError):
        assert api_url(as_text(content)).startswith(("http://", "https://"))
