"""The manual against the product: its commands run, its links hold, and its references are whole."""

import json
import re
import shlex
import shutil
import tomllib
from pathlib import Path

import pytest
import typer
from markdown_it import MarkdownIt

from advisor.catalog.validation import validated
from advisor.cli.main import app
from advisor.domain.claim import Claimed
from advisor.domain.query import Tuning
from advisor.domain.recommendation import Option, WorkloadResult
from advisor.domain.scenario import Scenario
from advisor.evidence.store import Store, store_path
from advisor.services.recommend import recommend

ROOT = Path(__file__).parents[1]
PAGES = {path.name: path for path in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}
MANUAL = [name for name in PAGES if name != "sample-memo.md"]
# Their TOML is not a scenario's, or their commands need the edits that they describe.
FOR_DEVELOPERS = ("extending.md",)
# The files that the pages take a reader to have.
AT_HAND = {
    "scenario.toml": "data/scenarios/h100-chat.toml",
    "serve.json": "tests/imports/samples/serve.json",
    "monday.csv": "tests/fixtures/traces/azure.csv",
}
# A snippet is laid over this.
SMALL = {
    "frameworks": ["vllm"],
    "hardware": [{"id": "h100-sxm", "owned": 8, "can_add": True}],
    "workloads": [
        {"name": "chat", "model": "Qwen/Qwen3-1.7B", "requests_per_s": 2}
        | {"input_tokens": 1000, "output_tokens": 250, "slo": {"ttft_ms": 1000, "tpot_ms": 40}}
    ],
}
COMMAND = re.compile(r"^(?:echo '(?P<input>.*)' \| )?(?:\w+=\S+ )*(?:\S*/)?advisor (?P<words>[^|>\n]*)", re.M)
CLI = typer.main.get_command(app)


def text_of(page):
    return PAGES[page].read_text(encoding="utf-8")


def tokens_of(page):
    return MarkdownIt("commonmark").enable("table").parse(text_of(page))


def fences_of(page):
    return [(token.info, token.content) for token in tokens_of(page) if token.type == "fence"]


def commands_in(code):
    found = COMMAND.finditer(code.replace("\\\n", " "))
    return [(shlex.split(each["words"], comments=True), each["input"]) for each in found]


def needs_more(words):
    """A server, an engine, or minutes."""
    return words[0] in ("ui", "probe", "validate", "calibrate")


def leaves_of(command, name=""):
    if not hasattr(command, "commands"):
        return {name: command}
    inner = (leaves_of(each, f"{name} {key}".strip()) for key, each in command.commands.items())
    return {key: leaf for leaves in inner for key, leaf in leaves.items()}


def rows_of(page, heading):
    """The cells of each row of the tables whose first column has this heading."""
    tables = re.findall(rf"^\| {heading} \|.*\n.*\n((?:\|.*\n)+)", text_of(page), re.M)
    return [row.strip("| ").split(" | ") for table in tables for row in table.splitlines()]


def names_in(page, heading):
    return [name for row in rows_of(page, heading) for name in re.findall("`([^`]+)`", row[0])]


def has_work(page):
    is_work = (kind == "toml" or commands_in(code) for kind, code in fences_of(page))
    return page not in FOR_DEVELOPERS and any(is_work)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A reader's working folder, and a store that the page may change."""
    shutil.copytree(ROOT / "data/scenarios", tmp_path / "data/scenarios")
    for name, sample in AT_HAND.items():
        shutil.copy(ROOT / sample, tmp_path / name)
    filled = Store(store_path()).path
    monkeypatch.setenv("ADVISOR_HOME", str(tmp_path))
    shutil.copy(filled, store_path())
    monkeypatch.chdir(tmp_path)
    return tmp_path


def checked_output(run, words, typed):
    result = run(*words, input=typed)
    assert result.exit_code == 0 and result.stdout.strip(), (words, result.output)
    if "--batch" in words:
        answers = list(map(json.loads, result.stdout.splitlines()))
        assert len(answers) == len(typed.splitlines()) and not any("error" in each for each in answers)
    elif "--json" in words:
        assert json.loads(result.stdout)
    if "-o" in words:
        written = Path(words[words.index("-o") + 1])
        assert written.read_bytes().startswith({".pdf": b"%PDF", ".md": b"# "}.get(written.suffix, b""))
    return " ".join(result.stdout.split())


@pytest.mark.parametrize("page", list(filter(has_work, MANUAL)))
def test_a_pages_commands_and_scenarios_give_what_it_shows(page, run, folder):
    """A `text` block quotes the last command's output, and "..." stands for anything."""
    output = ""
    for kind, code in fences_of(page):
        if kept := re.match(r"# (?:Save as|Add to) (\S+)", code):
            with (folder / kept[1]).open("a", encoding="utf-8") as file:
                file.write(code)
        elif kind == "toml":
            answer = recommend(validated(Scenario, SMALL | tomllib.loads(code)), folder)
            assert all(each.options for each in answer.workloads), code
        elif kind == "text" and output:
            quoted = [re.escape(" ".join(part.split())) for part in code.split("...")]
            assert re.search(".*?".join(quoted), output), f"{code}\nis not in\n{output[:3000]}"
        else:
            for words, typed in commands_in(code):
                output = "" if needs_more(words) else checked_output(run, words, typed)


def test_every_command_that_is_shown_parses():
    shown = [words for page in MANUAL for _, code in fences_of(page) for words, _ in commands_in(code)]
    assert len(list(filter(needs_more, shown))) >= 4
    for words in filter(needs_more, shown):
        CLI.commands[words[0]].make_context(words[0], words[1:])


def anchors_of(page):
    tokens = tokens_of(page)
    titles = (tokens[at + 1].content for at, token in enumerate(tokens) if token.type == "heading_open")
    slugs = {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}
    return slugs | set(re.findall('<a id="([^"]+)"', text_of(page)))


def links_of(page):
    inline = (child for token in tokens_of(page) for child in token.children or ())
    targets = (child.attrGet("href") or child.attrGet("src") for child in inline)
    return {each for each in targets if each and "://" not in each}


def test_every_link_leads_to_a_file_and_a_heading():
    anchors, broken = {PAGES[page]: anchors_of(page) for page in PAGES}, []
    for page, path in PAGES.items():
        for link in links_of(page):
            name, _, anchor = link.partition("#")
            target = (path.parent / name).resolve() if name else path
            if not target.exists() or (anchor and anchor not in anchors.get(target, ())):
                broken.append(f"{page}: {link}")
    assert broken == []


def test_the_readme_links_to_every_page():
    assert {f"docs/{page}" for page in PAGES if page != "README.md"} <= links_of("README.md")


def test_the_command_reference_has_every_option_and_no_other():
    documented = {
        re.match("`([a-z -]+)", row[0])[1].strip(): set(re.findall("`(--[a-z-]+)`", row[-1]))
        for row in rows_of("commands.md", "Command")
    }
    assert documented == {
        name: {flag for option in command.params for flag in option.opts if flag.startswith("--")}
        for name, command in leaves_of(CLI).items()
    }


def test_the_scenario_reference_has_every_key_and_no_other(scenario_keys):
    documented = set()
    for section in text_of("scenarios.md").split("\n## "):
        within = {"Hardware": "hardware.", "Workloads": "workloads."}.get(section.partition("\n")[0], "")
        table = ""
        for key in re.findall("`([^`]+)`", " ".join(re.findall(r"^\| (`.*?) \|", section, re.M))):
            key = table + key if key.startswith(".") else within + key
            table = key.rpartition(".")[0]
            documented.add(key)
    assert documented == {key.replace("[]", "") for key in scenario_keys}


def test_the_json_references_name_real_fields():
    workload, option = (names_in("commands.md", f"Field of {each}") for each in ("a workload", "an option"))
    assert workload and set(workload) <= WorkloadResult.model_fields.keys()
    assert option and set(option) <= {*Option.model_fields, *Option.model_computed_fields}
    assert set(names_in("commands.md", "Optional field")) == Tuning.model_fields.keys()
    assert set(names_in("claims.md", "Under `claimed`")) == Claimed.model_fields.keys()


def test_the_stated_errors_are_those_measured():
    scores = json.loads((ROOT / "data/accuracy.json").read_text(encoding="utf-8"))["scores"]
    plain, own, unnamed, tails = (
        scores[f"Mean error{ending}"]
        for ending in (
            "",
            " after one run of your own",
            " of CPUs typed in without their chip's name",
            " of the simulated P99",
        )
    )
    rows = rows_of("method.md", "Mean error of")
    assert [(row[1], f"{row[2]} groups") for row in rows] == [
        (f"{each['percent']}%", each["basis"]) for each in (*plain, *unnamed, *tails)
    ]
    assert [row[4] for row in rows[: len(own)]] == [f"{each['percent']}%" for each in own]
    *covered, _ = sorted(each["percent"] for each in scores["Measurements inside the 80% interval"])
    pairs = scores["The faster of two engines is named rightly"]
    stated = [
        f"from {covered[0]}% to {covered[-1]}%",
        pairs[0]["basis"],
        *(f"{x['percent']}%" for x in pairs),
    ]
    assert [each for each in stated if each not in " ".join(text_of("method.md").split())] == []
    tpot, ttft, stream, _, cpu, _ = (round(each["percent"]) for each in plain)
    headline = f"{tpot}% for GPU servers, {stream}% for one stream on GPUs and Macs, and {cpu}% for CPUs."
    assert f"{headline} A server's TTFT error is {ttft}%" in " ".join(text_of("README.md").split())
