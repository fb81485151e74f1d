"""Input beyond a limit is refused with that limit, and before it is all read."""

import io
import os
import re
import struct
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest
from openpyxl import Workbook

from advisor.catalog.models.lookup import find_model
from advisor.catalog.scenarios import example_paths, parse_scenario
from advisor.domain import limits
from advisor.domain.base import InputError
from advisor.domain.imports import Conditions
from advisor.evidence.importers import read_upload
from advisor.evidence.traces import read_trace

ROOT = Path(__file__).parents[2]
SCENARIO = example_paths()["h100-chat"].read_bytes()
UNPAIRED = b'"a"b'  # after too many rows: a reader that got this far would say something else
pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="it needs sparse files and named pipes")


def beyond(limit):
    return pytest.raises(InputError, match=f"more than the limit of {limit.text}; ")


@pytest.fixture
def huge(tmp_path):
    """A sparse file of 10 GB."""

    def make(name, start=b""):
        (path := tmp_path / name).write_bytes(start)
        os.truncate(path, 10**10)
        return path

    yield make
    for path in tmp_path.glob("huge.*"):
        path.unlink()


def commands_for(path, edited):
    traced = {"requests_per_s = 12": f"trace = '{path}'", "input_tokens =": "#", "output_tokens =": "#"}
    return {
        "import": (["import", path], limits.FILE_BYTES),
        "scenario": (["recommend", path], limits.SCENARIO_BYTES),
        "trace": (["recommend", edited("h100-chat", traced)], limits.TRACE_BYTES),
        "model": (["model", path], limits.MODEL_DESCRIPTION_BYTES),
        "estimate": (["estimate", "--batch", path], limits.FILE_BYTES),
        "audit": (["audit", "--batch", path], limits.FILE_BYTES),
    }


@pytest.mark.parametrize("use", ["import", "scenario", "trace", "model", "estimate", "audit"])
def test_a_huge_file(run, edited, huge, use):
    command, limit = commands_for(huge("huge.json"), edited)[use]
    result = run(*command)
    assert result.exit_code == 2 and f"huge.json: it has more than the limit of {limit.text}" in result.stderr


@pytest.mark.parametrize("use", ["import", "scenario", "trace", "model"])
def test_a_device_or_a_named_pipe(run, edited, tmp_path, use):
    os.mkfifo(pipe := tmp_path / "pipe.json")
    for path in (pipe, "/dev/zero"):
        result = run(*commands_for(path, edited)[use][0])
        assert result.exit_code == 2 and "a device or a pipe, not a file" in result.stderr


def test_a_shells_pipe_is_read(run):
    reading, writing = os.pipe()
    os.write(writing, b"provenance,model,hardware,framework,tpot_ms\nlocal_probe,m,l4,vllm,70")
    os.close(writing)
    assert "adds 1 measurement" in run("import", f"/dev/fd/{reading}", "--dry-run").stdout
    os.close(reading)


def test_lines_of_a_batch(run):
    result = run("estimate", "--batch", "-", input="{}\n" * (limits.BATCH_LINES.most + 1))
    assert (result.exit_code, result.stdout) == (2, "") and limits.BATCH_LINES.text in result.stderr


def test_rows_and_lines_of_an_import():
    with beyond(limits.IMPORT_ROWS):
        read_upload(b"model,ttft_ms\n" + b"m,1\n" * (limits.IMPORT_ROWS.most + 100) + UNPAIRED, Conditions())
    with beyond(limits.IMPORT_ROWS):
        read_upload(b"[%b{}]" % (b'{"pl":1},' * limits.IMPORT_ROWS.most), Conditions())
    with beyond(limits.FILE_LINES):
        read_upload(b"\n" * (limits.FILE_LINES.most + 1), Conditions())
    with beyond(limits.TABLE_CELLS):  # short rows under a wide header
        read_upload(b"model,ttft_ms" + b"," * 40_000 + b"\nm,1" * 1000, Conditions())


def test_requests_of_a_trace():
    too_many = limits.TRACE_REQUESTS.most + 100
    for content in (
        b"input_tokens,output_tokens\n" + b"1,1\n" * too_many,
        b'{"input_length":1}\n' * too_many,
    ):
        with beyond(limits.TRACE_REQUESTS):
            read_trace(content + UNPAIRED)


def test_a_workbook_that_unpacks_to_too_much():
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("xl/workbook.xml", b"")
        archive.infolist()[0].file_size = limits.UNPACKED_WORKBOOK_BYTES.most + 1
    with beyond(limits.UNPACKED_WORKBOOK_BYTES):
        read_upload(content.getvalue(), Conditions())


def test_a_small_workbook_with_cells_far_apart():
    book = Workbook()
    for row in range(1, 2500):
        book.active.cell(row, 16_384, "x")
    book.save(content := io.BytesIO())
    with beyond(limits.TABLE_CELLS):
        read_upload(content.getvalue(), Conditions())


def test_the_size_of_a_scenario():
    workload = SCENARIO[SCENARIO.index(b"[[workloads]]") :]
    with beyond(limits.SCENARIO_BYTES):
        parse_scenario(SCENARIO + b"#" * limits.SCENARIO_BYTES.most)
    with pytest.raises(InputError, match=f"workloads: .*at most {limits.MOST_WORKLOADS} "):
        parse_scenario(workload * (limits.MOST_WORKLOADS + 1))
    with pytest.raises(InputError, match=f"hardware: .*at most {limits.MOST_HARDWARE_ENTRIES} "):
        parse_scenario(b"[[hardware]]\nid = 'l4'\n" * (limits.MOST_HARDWARE_ENTRIES + 1) + workload)


@pytest.mark.parametrize(
    ("header", "limit"),
    [
        (struct.pack("<QQ", 10**9, 0), limits.GGUF_ENTRIES),
        (struct.pack("<QQQ", 0, 1, 10**11), limits.MODEL_DESCRIPTION_BYTES),
        (struct.pack("<QQQ1sIIQ", 0, 1, 1, b"k", 9, 8, 10**11), limits.MODEL_DESCRIPTION_BYTES),
    ],
    ids=["tensors", "length of a key", "strings of a list"],
)
def test_the_counts_in_a_gguf_header(huge, header, limit):
    path = huge("huge.gguf", b"GGUF\3\0\0\0" + header)
    with beyond(limit):
        find_model(str(path))


def test_the_page_and_the_manual_state_the_same_limits():
    config = tomllib.loads((ROOT / ".streamlit" / "config.toml").read_text())
    assert config["server"]["maxUploadSize"] * limits.MB == limits.FILE_BYTES.most
    rows = re.findall(r"\| ([^|]+) \| `(\w+)` \|", (ROOT / "docs" / "limits.md").read_text())
    stated = {name: text for text, name in rows}
    known = {name: each.text for name, each in vars(limits).items() if isinstance(each, limits.InputLimit)}
    assert stated == known | {
        name: str(each) for name, each in vars(limits).items() if name.startswith("MOST_")
    }
