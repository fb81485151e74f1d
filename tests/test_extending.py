"""The examples of docs/extending.md, added to a copy of the project and run there."""

import csv
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from pypdf import PdfReader

ROOT = Path(__file__).parents[1]
PAGE = (ROOT / "docs/extending.md").read_text(encoding="utf-8")
ADDITIONS = dict(re.findall(r"`(\S+)`:\n\n```(?!sh)\w+\n(.*?)```", PAGE, re.S))
COMMANDS = {line.split()[1]: shlex.split(line)[1:] for line in re.findall(r"^advisor .*", PAGE, re.M)}
TOYSERVE = f"""#!{sys.executable}
import sys, time
sys.path.append({str(ROOT / "tests/probing")!r})
from scripted_server import ScriptedServer
ScriptedServer(pages={{"/health": {{}}}}, port=int(sys.argv[-1]))
time.sleep(120)
"""
PROBE_PAGE = """
from pathlib import Path
from streamlit.testing.v1 import AppTest
app = AppTest.from_file(Path("app.py").absolute(), default_timeout=120).run()
app.switch_page("advisor/ui/views/probe.py").run()
print(*next(each for each in app.selectbox if each.label == "Engine").options)
"""


@pytest.fixture(scope="module")
def copy(tmp_path_factory):
    folder = tmp_path_factory.mktemp("extended")
    for name in ("advisor", "probes", "data", ".streamlit"):
        shutil.copytree(ROOT / name, folder / name)
    shutil.copy(ROOT / "app.py", folder)
    for name, text in ADDITIONS.items():
        with (folder / name).open("a", encoding="utf-8") as file:
            file.write(text)
    (folder / "bin").mkdir()
    (folder / "bin/toyserve").write_text(TOYSERVE)
    (folder / "bin/toyserve").chmod(0o755)
    return folder


def python_in(copy, code, *arguments, status=0):
    variables = {"PYTHONPATH": copy, "ADVISOR_HOME": copy / "home", "XDG_CACHE_HOME": copy / "cache"}
    variables["PATH"] = f"{copy / 'bin'}{os.pathsep}{os.environ['PATH']}"
    command = [sys.executable, "-c", code, *arguments]
    done = subprocess.run(command, cwd=copy, env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done.stderr if status else done.stdout


def shown_command(copy, name, status=0):
    return python_in(copy, "from advisor.cli.main import app; app()", *COMMANDS[name], status=status)


def test_the_page_edits_no_code_and_its_examples_are_not_shipped():
    assert COMMANDS.keys() == {"recommend", "memo", "evidence", "import", "probe"}
    code = [name for name in ADDITIONS if name.endswith(".py")]
    assert (len(code), [name for name in code if (ROOT / name).exists()]) == (2, [])
    assert [path for path in (ROOT / "data").rglob("*.*") if re.search(rb"\btoy", path.read_bytes())] == []


def test_a_framework_and_a_device_are_ranked_with_a_launch_command(copy):
    options = json.loads(shown_command(copy, "recommend"))["workloads"][0]["options"]
    pairs = {(each["framework"], each["hardware"]): each for each in options}
    assert pairs.keys() == {("toyserve", "toy-48"), ("vllm", "toy-48")}
    toy = pairs["toyserve", "toy-48"]
    assert "--host 127.0.0.1 --port 9000" in toy["launch_command"]
    assert toy["launch_command"].startswith("toyserve") and "toy-manual" in toy["tpot_ms"]["sources"]


def test_they_are_in_the_memo_with_their_source(copy):
    shown_command(copy, "memo")
    text = " ".join(" ".join(page.extract_text() for page in PdfReader(copy / "toy.pdf").pages).split())
    assert [each for each in ("Toyserve", "x Toy 48", "The made-up manual") if each not in text] == []


def test_a_sources_runs_are_in_the_store(copy):
    shown_command(copy, "evidence")
    with (copy / "runs.csv").open(encoding="utf-8-sig", newline="") as file:
        runs = [row for row in csv.DictReader(file) if row["source"] == "toy-lab"]
    assert [(float(run["tpot_ms"]), run["publisher"]) for run in runs] == [(21, "Toy Lab"), (30, "Toy Lab")]


def test_an_importer_reads_its_format(copy):
    (run,) = json.loads(shown_command(copy, "import"))["measurements"]
    assert (run["concurrency"], run["ttft_ms"]["value"], run["hardware"]) == (4, 125, "toy-48")


def test_a_probe_has_its_command_and_its_place_on_the_page(copy):
    result = json.loads(shown_command(copy, "probe"))
    (level,) = result["measurements"]
    assert (level["framework"], level["completed"], bool(result["import_id"])) == ("toyserve", 4, True)
    assert level["predicted"]["tpot_ms"]["value"] > 0
    assert "Toyserve" in python_in(copy, PROBE_PAGE)


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("frameworks/toyserve.toml", "max_sequences =", "max_sequence =", "max_sequence: unknown key"),
        ("frameworks/toyserve.toml", "hardware =", "# ", "facts.hardware: missing"),
        ("frameworks/toyserve.toml", "nvidia-ada", "nvidia-adda", "unknown platform 'nvidia-adda'"),
        ("frameworks/toyserve.toml", "{tp}", "{shards}", "launch: unknown placeholder 'shards'"),
        ("frameworks/toyserve.toml", "= 256", "= 0", "max_sequences: "),
        ("hardware.toml", "{ value = 7000 }", "7000", "toy-48: price_usd: must be a table"),
        ("frameworks/toyserve.toml", "= 256", "= = 256", "not valid TOML"),
        ("frameworks/vllm.toml", '"vllm-gaudi"', '"vllm-gaudy"', "unknown framework 'vllm-gaudy'"),
        ("platforms.toml", 'name = "NVIDIA Turing"', "", "nvidia-turing: name: missing"),
        ("sources/toys.csv", "primary", "first", "toy-manual: verification: "),
        ("evidence/toy-lab.csv", "closed_loop", "closed", "toy-lab-1: mode: "),
        ("evidence/toy-lab.csv", "tpot_ms", "tpot", "toy-lab-1: tpot: unknown key"),
    ],
)
def test_a_slip_in_the_data_is_named(copy, name, old, new, message):
    sound = (path := copy / "data" / name).read_bytes()
    path.write_bytes(sound.replace(old.encode(), new.encode()))
    try:
        assert f"data/{name}: {message}" in shown_command(copy, "recommend", status=2)
    finally:
        path.write_bytes(sound)
