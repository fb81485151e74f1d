import json
import time
from itertools import cycle

import pytest
import tomli_w
from playwright.sync_api import expect

from advisor.catalog.scenarios import read_scenario
from advisor.domain.figure import Figure
from advisor.domain.figure_text import value_text
from advisor.services.kept_scenarios import keep_draft

pytestmark = pytest.mark.browser
MODELS = ("Qwen/Qwen3-1.7B", "Qwen/Qwen3-8B")
DEVICES = ("l40s", "h100-sxm", "l4")


def scenario(number):
    """Neighbours share a model, a device or a whole workload, and so whatever is cached for those."""
    workload = {"name": "chat", "model": MODELS[number % 2], "requests_per_s": 2 + 3 * (number // 4)}
    workload |= {"input_tokens": 1000, "output_tokens": 250, "slo": {"ttft_ms": 2000, "tpot_ms": 80}}
    hardware = {"id": DEVICES[number % 3], "price_usd": 9000 * (number + 1)}
    return tomli_w.dumps({"title": f"Plan {number}", "hardware": [hardware], "workloads": [workload]})


def test_ten_sessions_at_once_each_get_the_command_lines_answer(
    serve, new_browser, run, tmp_path, monkeypatch
):
    server = serve("--shared")
    expected, tabs = [], []
    for number in range(10):
        (path := tmp_path / "scenario.toml").write_text(scenario(number))
        answer = json.loads(run("recommend", path, "--json").stdout)
        first = answer["workloads"][0]["options"][0]
        expected.append([value_text(Figure(**first[key])) for key in ("ttft_ms", "tpot_ms", "tco_usd")])
        # Each browser comes back to a draft of its own, since typing ten forms would take minutes.
        with monkeypatch.context() as patch:
            patch.setenv("ADVISOR_HOME", str(server.home))
            keep_draft(draft_id := f"{number:032x}", read_scenario(path).model_dump_json(exclude_none=True))
        tabs.append(new_browser(f"{server.url}/probe", advisor_draft=draft_id)())
    assert len(set(map(tuple, expected))) == 10

    # Each page clicks by its own clock, since one click after another would let the first finish alone.
    links = [
        tab.page.get_by_role("link", name=name).element_handle()
        for tab, name in zip(tabs, cycle(["Recommendation", "Memo", "Memo"]))
    ]
    moment_ms = 1000 * time.time() + 2000
    for link in links:
        link.evaluate("(link, at) => { setTimeout(() => link.click(), at - Date.now()); }", moment_ms)
    for number, (tab, figures) in enumerate(zip(tabs, expected, strict=True)):
        expect(tab.page.locator(".advisor-note").first).to_contain_text(f"Plan {number}")
        keys = tab.page.locator(".advisor-keys").first
        for text in figures:
            expect(keys).to_contain_text(text)
        tab.settle()
