import json
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect
from pypdf import PdfReader

from advisor.domain.figure_text import value_text

pytestmark = pytest.mark.browser
SERVE_JSON = Path(__file__).parents[1] / "imports" / "samples" / "serve.json"


def lead(tab):
    return tab.page.locator(".advisor-lead").first


def test_one_click_gives_an_answer_whose_figures_open(open_tab, example):
    tab, first = open_tab(), example("h100-chat").workloads[0].options[0]
    tab.click("Rank the options")
    for text in (first.framework_name, value_text(first.tco_usd), value_text(first.slo_chance)):
        expect(lead(tab)).to_contain_text(text)
    for title in ("Side by side", "Latency against load", "Memory per device", "Scores", "Ruled out"):
        expect(tab.page.get_by_role("heading", name=title)).to_be_visible()
    expect(tab.page.locator(".js-plotly-plot").filter(has_text="Requests a second")).to_contain_text("SLO")
    figure = tab.page.locator(".advisor-keys .advisor-figure").first
    expect(figure).to_have_text(f"{value_text(first.ttft_ms)} estimate")
    figure.click()
    grounds = tab.page.locator(".advisor-grounds:popover-open")
    expect(grounds).to_contain_text(first.ttft_ms.formula)
    expect(grounds.get_by_role("listitem")).to_have_count(len(first.ttft_ms.sources))
    main = tab.page.get_by_test_id("stMain")
    assert main.evaluate("main => main.scrollWidth <= main.clientWidth")


def test_a_weight_changes_the_scores_at_once(open_tab):
    tab = open_tab()
    tab.click("Rank the options")
    tab.page.get_by_role("slider", name="TCO").press("Home")
    expect(tab.page.get_by_role("columnheader", name="TCO 0%")).to_be_visible()
    expect(tab.page.get_by_role("columnheader", name="Performance 60%")).to_be_visible()


def test_a_fault_shows_beside_its_field_and_each_tab_survives_a_reload(open_tab):
    tab = open_tab()
    tab.fill("Requests per second", "-3")
    beside = tab.field("Requests per second").locator('xpath=ancestor::*[@data-testid="stVerticalBlock"][1]')
    expect(beside.get_by_role("alert")).to_have_text(re.compile("^Must be greater than 0"))
    other = open_tab()
    other.fill("Requests per second", "7")
    for each, typed in ((other, "7"), (tab, "-3"), (other, "7")):
        each.reload()
        expect(each.field("Requests per second")).to_have_value(typed)
    other.click("Cost", "link")
    other.reload()
    other.click("Requirements", "link")
    expect(other.field("Requests per second")).to_have_value("7")


def test_a_field_that_is_left_by_a_click_on_a_page_link_changes_nothing_else(open_tab):
    tab = open_tab()
    tab.field("TTFT limit (ms)").fill("900")
    tab.click("Recommendation", "link")
    expect(lead(tab)).to_contain_text("Llama-3.3-70B")
    tab.click("Requirements", "link")
    for label, value in {"TTFT limit (ms)": "900", "Requests per second": "12"}.items():
        expect(tab.field(label)).to_have_value(value)
    expect(open_tab().field("TTFT limit (ms)")).to_have_value("900")


def test_a_scenario_is_saved_compared_reopened_and_read_by_the_command_line(open_tab, run):
    tab = open_tab()
    tab.fill("Title", "<b>Plan</b> **A**")
    tab.click("Save the scenario")
    toml = tab.download("Download scenario.toml")
    assert json.loads(run("recommend", toml, "--json").stdout)["scenario"]["title"] == "<b>Plan</b> **A**"
    tab.click("Save")
    expect(tab.page.get_by_text("The scenario is saved.")).to_be_visible()
    tab.page.get_by_text("RAG", exact=True).click()
    expect(tab.field("Input tokens, mean")).to_have_value("6000")
    tab.click("Rank the options")
    tab.pick("Compare with", "Saved: <b>Plan")
    expect(
        tab.page.get_by_role("row", name="Workload 1: Input tokens, mean").get_by_role("cell")
    ).to_have_text(["Workload 1: Input tokens, mean", "6,000", "1,024"])
    tab.click("Requirements", "link")
    tab.click("Saved scenarios")
    tab.click("Open")
    expect(tab.field("Input tokens, mean")).to_have_value("1024")
    tab.open_scenario(toml.read_bytes().replace(b"1024", b"777"))
    expect(tab.field("Input tokens, mean")).to_have_value("777")


def test_a_tools_file_is_imported(open_tab):
    tab = open_tab()
    tab.click("Evidence", "link")
    tab.click("Import and export", "tab")
    tab.page.locator("input[type=file]").set_input_files(SERVE_JSON)
    panel = tab.page.get_by_role("tabpanel")
    for label, option in {"Provenance": "third party", "Hardware": "l4", "Framework": "vllm"}.items():
        panel.get_by_role("combobox", name=label).click()
        panel.get_by_role("combobox", name=label).fill(option)
        tab.page.get_by_role("option", name=option, exact=True).click()
        tab.settle()
    tab.click("Import")
    expect(tab.page.get_by_text("Added 1 measurement")).to_be_visible()


def test_a_claim_beyond_the_hardware_is_called_impossible(open_tab):
    tab = open_tab()
    tab.click("Claims", "link")
    conditions = {"Model": "Qwen/Qwen3-8B", "Hardware": "L40S", "Framework": "vLLM", "Weight format": "bf16"}
    for label, option in conditions.items():
        tab.pick(label, option)
    # 16 GB of weights at 864 GB/s allow one stream under 60 tokens a second.
    for label, text in {"Devices": "1", "Concurrency or batch": "1", "Claimed (tokens/s)": "500"}.items():
        tab.fill(label, text)
    expect(lead(tab)).to_contain_text(re.compile("impossible", re.IGNORECASE))


def test_the_memo_downloads_with_the_forms_answer(open_tab):
    tab = open_tab()
    tab.pick("Start from an example", "office-desktop")
    tab.fill("Title", "推理选型 #1")
    tab.click("Rank the options")
    expect(lead(tab)).to_contain_text("MiniCPM5-2B")
    cost = lead(tab).locator(".advisor-value").first.inner_text()
    tab.click("Get the memo", "link")
    first_page = PdfReader(tab.download("Download the PDF")).pages[0].extract_text()
    assert ("推理选型 #1" in first_page, cost in first_page) == (True, True)
