import json
import tomllib
from pathlib import Path

import pytest
from streamlit.testing.v1 import AppTest

from advisor.services.probing import latest

APP_PATH = Path(__file__).parents[2] / "app.py"


@pytest.fixture
def app(monkeypatch):
    monkeypatch.setattr(latest, "_latest", None)
    return (
        AppTest.from_file(APP_PATH, default_timeout=120).run().switch_page("advisor/ui/views/probe.py").run()
    )


def labelled(widgets, label):
    return next(widget for widget in widgets if widget.label == label)


def shown(app):
    assert not app.exception
    return " ".join(element.proto.body for element in app.get("html"))


def shown_at_the_end(app):
    assert latest.latest_probe().wait(120)
    return shown(app.run())


def test_a_missing_engine_shows_its_install_command(app, monkeypatch):
    monkeypatch.setenv("PATH", "")
    labelled(app.selectbox, "Engine").select("Ollama").run()
    assert "not installed" in shown(app)
    assert [each.value for each in app.code] == ["conda install -c conda-forge ollama"]


def test_a_probe_takes_the_scenarios_lengths_and_shows_how_the_answer_moved(app, serve, stored):
    server = serve()
    labelled(app.selectbox, "Engine").select("A running server").run()
    texts = {"Model": "meta-llama/Meta-Llama-3.1-70B", "Address": server.url, "Levels": "1"}
    for label, text in texts.items():
        labelled(app.text_input, label).set_value(text)
    for label, choice in {"Its framework": "vllm", "Hardware": "h100-sxm", "Precision": "fp8"}.items():
        labelled(app.selectbox, label).select(choice)
    for label, count in {"Tensor parallel size": 4, "Requests at each level": 2, "Output tokens": 20}.items():
        labelled(app.number_input, label).set_value(count)
    labelled(app.button, "Run the probe").click().run()
    page = shown_at_the_end(app)
    (row,) = stored()
    assert (row.input_tokens, row.output_tokens, row.devices, row.provenance) == (1024, 20, 4, "local_probe")
    assert [each.value for each in app.subheader][:2] == [
        "How the recommendation moved",
        "Measured against predicted",
    ]
    assert ("Predicted beforehand" in page, "First, after" in page, "Requests within the SLO" in page) == (
        True,
        True,
        True,
    )


def test_cancel_keeps_the_finished_level(app, fake_engine, stored):
    engine = fake_engine("hangs")
    labelled(app.selectbox, "Engine").select("llama.cpp").run()
    for label, text in {"Model": engine.model, "Program": engine.program, "Levels": "1 2"}.items():
        labelled(app.text_input, label).set_value(str(text))
    for label, count in {"CPU threads": 1, "Requests at each level": 3, "Output tokens": 10}.items():
        labelled(app.number_input, label).set_value(count)
    labelled(app.button, "Run the probe").click().run()
    engine.wait_until_hanging()
    engine.wait_until(lambda: latest.latest_probe().result.levels)
    assert "3 completed, 0 failed" in shown(app.run())
    assert [each.proto.value for each in app.get("progress")] == [50]
    labelled(app.button, "Cancel").click().run()
    assert "Cancelled." in shown_at_the_end(app)
    assert ([row.concurrency for row in stored()], engine.survivors()) == ([1], [])


def test_bad_input_is_named(app):
    labelled(app.selectbox, "Engine").select("A running server").run()
    labelled(app.text_input, "Model").set_value("m")
    labelled(app.button, "Run the probe").click().run()
    assert "url: missing" in shown_at_the_end(app)
    labelled(app.text_input, "Levels").set_value("1, <b>")
    labelled(app.button, "Run the probe").click().run()
    assert "concurrency: must be numbers" in shown(app)


def test_this_machine_fills_in_the_hardware_as_the_command_does(app, run, tmp_path):
    printed = json.loads(run("probe", "hardware", "--json", "-o", tmp_path / "hardware.toml").stdout)
    assert {each["name"] for each in printed["engines"]} == {
        "endpoint",
        "llama.cpp",
        "ollama",
        "openvino",
        "vllm",
    }
    labelled(app.button, "Use this machine in the scenario").click().run()
    assert (
        app.session_state.draft["hardware"][0]
        == tomllib.loads((tmp_path / "hardware.toml").read_text())["hardware"][0]
    )
