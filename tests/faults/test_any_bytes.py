"""Whatever a file holds, each parser gives a result or an InputError."""

import io
import json
import re
import zipfile
from pathlib import Path

import damage
import gguf
import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from advisor.catalog.claims import shipped_claims
from advisor.catalog.models.catalogue import entries
from advisor.catalog.models.lookup import find_model
from advisor.catalog.scenarios import example_paths, parse_scenario, scenario_toml
from advisor.domain.base import InputError
from advisor.domain.imports import Conditions
from advisor.domain.measurement import Measurement
from advisor.evidence.importers import read_upload
from advisor.evidence.store import Store, store_path
from advisor.evidence.tables.text import guarded, unguarded
from advisor.evidence.traces import read_trace
from advisor.services.claims import audit_batch
from advisor.services.estimate import estimate_batch
from advisor.services.import_checks import check_rows
from advisor.services.import_conditions import complete_rows
from advisor.services.probing.request import prompts_in
from advisor.services.resolve import resolve

TESTS = Path(__file__).parents[1]
ODD = st.sampled_from(
    [
        *damage.ODD_VALUES,
        *rb'1 0.5 2147483648 9223372036854775808 nan inf Infinity {"\ud800":1}'.split(),
        *(
            b"\r",
            b"\0",
            b"0x" + b"f" * 5000,
            b"[" * 300 + b"]" * 300,
            b"[" * 900 + b"]" * 900,
            b"a" + b".a" * 900,
        ),
    ]
)
ODD_NUMBERS = [number.to_bytes(8, "little") for number in (0, 1, 9, 2001, 2**31, 2**32 - 1, 2**63, 2**64 - 1)]


def seeded(examples):
    return settings(damage.seeded, max_examples=examples)


def damaged(*samples):
    """Mostly a whole sample with odd values, since that gets furthest."""
    kinds = [damage.mutations(samples, ODD)] * 6 + [damage.damaged(samples), st.binary()]
    return st.sampled_from(kinds).flatmap(lambda kind: kind)


def unless_refused(parse, *arguments):
    """None after an InputError, whose message must be fit to print."""
    try:
        return parse(*arguments)
    except InputError as error:
        assert str(error).encode()
        return None


def check_import(content):
    given = Conditions(
        provenance="third_party", hardware="l40s", framework="vllm", model="Qwen3-8B", devices=1
    )

    def rows_in():
        complete_rows(reading := read_upload(content, given), given)
        check_rows(reading.rows)
        return reading.rows

    rows = unless_refused(rows_in)
    assert rows is None or (rows and all(Measurement(**row).model_dump_json() for row in rows.values()))


@pytest.mark.parametrize(
    "sample", sorted((TESTS / "imports" / "samples").iterdir()), ids=lambda path: path.name
)
@seeded(40)
@given(st.data())
def test_importers(sample, data):
    check_import(data.draw(damaged(sample.read_bytes())))


@seeded(150)
@given(st.text())
def test_a_table_of_any_text(text):
    check_import(f"model,ttft_ms,date\n{text}".encode())


@seeded(100)
@given(st.data())
def test_the_parts_of_a_workbook(data):
    with zipfile.ZipFile(TESTS / "imports" / "samples" / "table.xlsx") as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    name = data.draw(st.sampled_from([name for name in parts if re.search("sheet1|shared|workbook", name)]))
    parts[name] = data.draw(damage.mutations([parts[name]], ODD, re.compile(rb'(?<=[>"])[\w.]+(?=[<"])')))
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, part in parts.items():
            archive.writestr(name, part)
    check_import(content.getvalue())


TRACES = [
    b"\n".join(path.read_bytes().splitlines()[:5])
    for path in sorted((TESTS / "fixtures" / "traces").glob("*.[cj]*"))
]


@seeded(300)
@example(b"timestamp_s,input_tokens,output_tokens\n0,1,1\n1e-320,1,1")
@given(damaged(*TRACES, b"timestamp_ms;input_tokens;output_tokens\n0,5;10;20\n900;1.000;5"))
def test_traces(content):
    if trace := unless_refused(read_trace, content):
        assert trace.input_tokens.min() >= 1 and trace.output_tokens.min() >= 1
        assert trace.gaps_s is None or np.isfinite(1 / trace.gaps_s.mean())
        assert trace.block_starts[-1] == len(trace.blocks)


@seeded(400)
@example(b"title = 0x" + b"f" * 5000)
@given(damaged(*(re.sub(rb"#.*", b"", path.read_bytes()) for path in example_paths().values())))
def test_scenarios(content):
    if scenario := unless_refused(parse_scenario, content):
        assert parse_scenario(scenario_toml(scenario).encode()) == scenario
        unless_refused(resolve, scenario, None)


def check_model(path):
    if model := unless_refused(find_model, str(path)):
        assert 0 < model.active_parameters <= model.parameters and model.model_dump_json()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return lambda: tmp_path_factory.mktemp("model")


@seeded(400)
@given(damaged(*(json.dumps(entry["config"]).encode() for entry in entries().values())))
def test_model_configs(folder, content):
    (path := folder() / "config.json").write_bytes(content)
    check_model(path)


CONFIG = entries()["Qwen/Qwen3-8B"]["config"]
GROUPS = {"group_0": {"targets": ["Linear"], "weights": {"type": "int", "num_bits": 4, "group_size": 128}}}
QUANTISATIONS = [
    {"quant_method": "gptq", "bits": 4, "group_size": 32, "dynamic": {"-:.*attn.*": {}}},
    {"quant_method": "fp8", "modules_to_not_convert": ["model.layers.*.self_attn"]},
    {"quant_method": "compressed-tensors", "config_groups": GROUPS, "ignore": ["re:.*self_attn"]},
]
BESIDE_A_CONFIG = {
    "model.safetensors.index.json": {
        "metadata": {"total_size": 16 * 10**9},
        "weight_map": {"a": "config.json"},
    },
    "hf_quant_config.json": {
        "quantization": {"quant_algo": "NVFP4", "group_size": 16, "exclude_modules": ["a*"]}
    },
}


@seeded(200)
@given(st.data())
def test_checkpoints(folder, data):
    (config := folder() / "config.json").write_text(json.dumps(CONFIG))
    name = data.draw(st.sampled_from([*BESIDE_A_CONFIG, config.name]))
    samples = [BESIDE_A_CONFIG[name]] if name in BESIDE_A_CONFIG else QUANTISATIONS
    content = data.draw(damaged(*(json.dumps(each).encode() for each in samples)))
    if name == config.name:
        content = b'{"quantization_config": %b, %b' % (content, config.read_bytes()[1:])
    config.with_name(name).write_bytes(content)
    check_model(config)


@pytest.fixture(scope="module")
def gguf_sample(folder):
    writer = gguf.GGUFWriter(path := folder() / "tiny.gguf", "llama")
    for key, value in {"block_count": 1, "embedding_length": 8, "attention.head_count": 2}.items():
        writer.add_uint32(f"llama.{key}", value)
    writer.add_array("llama.attention.head_count_kv", [1])
    writer.add_token_list(["a", "b"])
    for name in ("token_embd", "blk.0.attn_q", "blk.0.ffn_up"):
        writer.add_tensor(f"{name}.weight", np.ones((1, 8), np.float16))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    assert find_model(str(path)).parameters == 24
    return path.read_bytes()


@pytest.mark.filterwarnings("error")
@seeded(400)
@given(st.data())
def test_gguf_files(folder, gguf_sample, data):
    content = bytearray(gguf_sample)
    for _ in range(data.draw(st.integers(1, 2))):
        odd = data.draw(st.sampled_from(ODD_NUMBERS) | st.binary(min_size=1, max_size=8))
        odd, start = (
            odd[: data.draw(st.sampled_from([1, 4, 8]))],
            data.draw(st.sampled_from(range(len(content)))),
        )
        content[start : start + len(odd)] = odd
    (path := folder() / "tiny.gguf").write_bytes(
        content[: data.draw(st.sampled_from([None, None, None, start]))]
    )
    check_model(path)


QUERY = {"model": "Qwen/Qwen3-8B", "hardware": "l40s", "framework": "vllm", "precision": "bf16", "tp": 1}
QUERY |= {"concurrency": 16, "input_tokens": 1024, "output_tokens": 256}
QUERIES = [
    QUERY | {"pp": 1, "dp": 1, "ep": 1, "weight_bytes": 16 * 10**9, "framework_version": "0.11.0"},
    QUERY
    | {
        "model": {"name": "mine", "parameters": 7e9},
        "framework": "llama.cpp",
        "precision": "q4_0",
        "threads": 8,
    }
    | {
        "hardware": {
            "kind": "cpu",
            "name": "box",
            "memory_gib": 64,
            "measured_bandwidth_gb_s": 80,
            "cores": 8,
            "isa": ["avx2"],
        }
    },
]
CLAIMS = [QUERY | {"claimed": {"tpot_ms": 12}}, QUERY | {"claimed": {"ttft_ms": 0.5}, "baseline": QUERIES[1]}]


def check_batch(answer_all, content, key):
    # The file is held open, or each line would open it again.
    with Store(store_path()).connect(read_only=True):
        answers = list(answer_all(content))
    assert len(answers) == sum(bool(line.strip()) for line in content.splitlines())
    assert all(key in each or each["error"] for each in answers)
    assert json.dumps(answers, allow_nan=False)


def lines_like(samples):
    return st.lists(damaged(*samples), min_size=15, max_size=15).map(b"\n".join)


@seeded(20)
@given(lines_like([json.dumps(query).encode() for query in QUERIES]))
def test_estimate_batches(content):
    check_batch(estimate_batch, content, "tpot_ms")


@seeded(20)
@given(
    lines_like(
        [json.dumps(claim).encode() for claim in CLAIMS] * 5
        + [claim.model_dump_json(exclude_defaults=True).encode() for claim in shipped_claims()]
    )
)
def test_claims(content):
    check_batch(lambda content: audit_batch(content, None, None), content, "verdict")


@seeded(100)
@given(damaged(b'{"prompt": "a"}\n{"messages": [{"role": "user", "content": "b"}]}\n"c"'))
def test_a_probes_prompts(content):
    prompts = unless_refused(prompts_in, "prompts.jsonl", content)
    assert prompts is None or (prompts and all(isinstance(prompt, str) for prompt in prompts))


@seeded(500)
@given(st.text(min_size=1) | st.text("'\"=-@#;\t\n na", min_size=1))
def test_any_text_survives_its_guard_and_starts_no_formula(text):
    cell = guarded(text)
    assert unguarded(cell) == text
    assert not re.search(r'(^|[;\t\r\n])[ "]*[=+@-]', cell)
