import re
from pathlib import Path

import pytest
from streamlit.testing.v1 import AppTest

from advisor.catalog.scenarios import example_paths, parse_scenario
from advisor.domain.figure_text import value_text

APP_PATH = Path(__file__).parents[1] / "app.py"


@pytest.fixture
def app():
    return AppTest.from_file(APP_PATH, default_timeout=120).run()


def labelled(widgets, label):
    return next(widget for widget in widgets if widget.label == label)


def visit(app, page):
    app.switch_page(f"advisor/ui/views/{page}.py").run()
    assert not app.exception
    return " ".join(element.proto.body for element in app.get("html"))


def words(app, page, tab=None):
    """The text of a page, with one of the first workload's tabs open."""
    if tab:
        app.session_state[f"details {app.session_state.draft['workloads'][0]['name']}"] = tab
    return re.sub(r"<[^>]*>", "", visit(app, page))


def open_example(app, name):
    labelled(app.selectbox, "Start from an example").select(name).run()
    assert not app.exception


@pytest.mark.parametrize("name", example_paths())
def test_each_example_loads_and_gives_the_command_lines_answer(app, example, name):
    open_example(app, name)
    assert labelled(app.text_input, "Title").value == example(name).scenario.title
    shown = visit(app, "recommendation")
    for result in example(name).workloads:
        if len(example(name).workloads) > 1:
            labelled(app.selectbox, "Show in detail").select(result.name)
            shown = visit(app, "recommendation")
        expected = [value_text(option.tco_usd) for option in result.options[:5]] or ["Memory bandwidth"]
        assert [text for text in expected if text not in shown] == []


def test_a_changed_value_survives_other_pages(app):
    open_example(app, "thousand-agents")
    labelled(app.number_input, "Users").set_value(200).run()
    assert "Users200 assumption" in words(app, "recommendation", "Requirements")
    visit(app, "memo")
    assert [button.proto.label for button in app.get("download_button")] == [
        "Download the PDF",
        "Download as Markdown",
    ]
    visit(app, "requirements")
    assert labelled(app.number_input, "Users").value == 200


def test_the_sweep_is_run_when_its_section_is_opened(app, example):
    flip = example("h100-chat").workloads[0].sureness.flips[0]
    assert value_text(flip.at) + " assumption" not in words(app, "recommendation")
    assert value_text(flip.at) + " assumption" in words(app, "recommendation", "How sure")
    assert "Sweep" in [each.value for each in app.subheader]


def test_weights_reorder_the_options(app):
    open_example(app, "thousand-agents")
    assert re.search(r"Run \S+ with \S+ on \d+ \S L40S", words(app, "recommendation"))
    labelled(app.slider, "TCO").set_value(0).run()
    assert re.search(r"Run \S+ with \S+ on \d+ \S H100 SXM", words(app, "recommendation"))


def test_a_bad_value_is_explained_on_every_page(app):
    labelled(app.number_input, "Requests per second").set_value(-3).run()
    assert "Requests per second: must be greater than 0" in visit(app, "requirements")
    for page in ("recommendation", "memo"):
        assert "requests_per_s: must be greater than 0" in visit(app, page)


def test_a_scenario_can_be_typed_in(app):
    labelled(app.button, "Remove").click().run()
    labelled(app.button, "Type in other hardware").click().run()
    labelled(app.text_input, "Name").set_value("<b>Mine</b>").run()
    labelled(app.selectbox, "Vendor").select("NVIDIA").run()
    labelled(app.selectbox, "Load given as").select("Requests at once").run()
    labelled(app.selectbox, "Model known by").select("Its size alone").run()
    labelled(app.text_input, "Model name").set_value("small").run()
    numbers = {"Memory per device (GiB)": 48, "Peak bandwidth (GB/s)": 900, "Dense BF16 (TFLOPS)": 300}
    for label, value in (numbers | {"Concurrency": 4, "Parameters": 3e9}).items():
        labelled(app.number_input, label).set_value(value).run()
    shown = visit(app, "recommendation")
    assert "x &lt;b&gt;Mine&lt;/b&gt;" in shown and "<b>Mine" not in shown


def test_an_uploaded_file_replaces_the_form_only_if_it_is_sound(app):
    content = example_paths()["cpu-too-slow"].read_bytes()
    app.file_uploader[0].set_value(("mine.toml", content, "application/toml")).run()
    app.file_uploader[0].set_value(("bad.toml", b"titel = 1", "application/toml")).run()
    assert "nearest valid: title" in " ".join(element.proto.body for element in app.get("html"))
    assert labelled(app.text_input, "Title").value == parse_scenario(content).title


def test_changing_a_devices_kind_clears_what_the_form_no_longer_shows(app):
    open_example(app, "cpu-too-slow")
    labelled(app.selectbox, "Kind").select("gpu").run()
    labelled(app.number_input, "Dense BF16 (TFLOPS)").set_value(50).run()
    labelled(app.selectbox, "Kind").select("cpu").run()
    assert app.session_state.draft["hardware"][0]["bf16_tflops"] is None
    assert "needs cores and isa" in visit(app, "recommendation")


def test_the_saved_scenario_holds_the_edits(app):
    labelled(app.number_input, "TPOT limit (ms)").set_value(88)
    labelled(app.button, "Save the scenario").click().run()
    assert parse_scenario(app.code[0].value.encode()).workloads[0].slo.tpot_ms == 88


def test_the_cost_page_changes_a_price_and_a_line_for_every_page(app):
    assert "Use the devices at hand" in visit(app, "cost")
    labelled(app.number_input, "Datacentre space, per kW and month").set_value(0).run()
    labelled(app.button, "Replace a cost line").click().run()
    assert "Amount over the horizon (USD): missing" in visit(app, "cost")
    labelled(app.number_input, "Amount over the horizon (USD)").set_value(12345).run()
    for page in ("cost", "recommendation"):
        assert "staff $12,345 assumption" in (shown := words(app, page, "Cost")) and "space $" not in shown


def test_the_form_sets_the_shape_the_baseline_and_the_must_haves(app):
    labelled(app.selectbox, "Daily shape, with the load above as its peak").select("typed in").run()
    shape = next(each for each in app.text_input if each.label.startswith("The load in equal parts"))
    shape.set_value("1, 0.5 0,5").run()
    assert "daily_shape[3]" in visit(app, "requirements")
    next(each for each in app.text_input if each.key == shape.key).set_value("1, 0.5 0").run()
    labelled(app.selectbox, "Your framework today").select("sglang").run()
    labelled(app.checkbox, "Open-source licence").check().run()
    labelled(app.button, "Save the scenario").click().run()
    saved = parse_scenario(app.code[0].value.encode())
    assert (saved.workloads[0].daily_shape, saved.current.framework) == ((1, 0.5, 0), "sglang")
    shown = visit(app, "recommendation")
    assert "runs today" in shown and "Open-source licence is a must-have" in shown


def test_every_option_is_shown_on_request(app, example):
    open_example(app, "tiered")
    costs = {value_text(each.tco_usd) for each in example("tiered").workloads[0].options}
    shown = visit(app, "recommendation")
    assert [cost for cost in costs if cost not in shown]
    labelled(app.toggle, "Show every option").set_value(True)
    shown = visit(app, "recommendation")
    assert [cost for cost in costs if cost not in shown] == []


def test_a_page_that_is_drawn_again_is_the_same_and_each_figure_has_its_grounds(app):
    shown = visit(app, "cost")
    assert visit(app, "cost") == shown
    ids = re.findall(r'class="advisor-grounds" id="([\w-]+)"', shown)
    assert ids and sorted(ids) == sorted(set(re.findall(r'popovertarget="([^"]+)"', shown)))


def test_many_workloads_are_edited_one_at_a_time_and_anothers_fault_is_still_shown():
    app = AppTest.from_file(APP_PATH, default_timeout=120).run()
    for _ in range(3):
        labelled(app.button, "Add a workload").click().run()
    (name,) = (each for each in app.text_input if each.label == "Workload name")
    assert name.value == "workload 4"
    name.set_value("workload 2").run()
    labelled(app.selectbox, "Workload to edit").select("3. workload 3").run()
    assert labelled(app.text_input, "Workload name").value == "workload 3"
    assert "workloads[4].model: missing" in visit(app, "requirements")
    labelled(app.selectbox, "Workload to edit").select("4. workload 2").run()
    assert labelled(app.text_input, "Workload name").value == "workload 2"
