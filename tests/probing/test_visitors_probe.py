import json

import pytest
from streamlit.testing.v1 import AppTest
from test_pages import APP_PATH, labelled, visit

from advisor.domain import access
from advisor.domain.base import InputError
from advisor.services.imports import list_imports
from advisor.services.probing import latest


def test_a_visitors_probe_is_theirs_alone_and_moves_no_estimate(monkeypatch, serve, stored, tmp_path):
    monkeypatch.setattr(latest, "_latest", None)
    monkeypatch.setenv("ADVISOR_SHARED", "1")
    monkeypatch.setenv("ADVISOR_ALLOW", "endpoints")
    ann, bob = (AppTest.from_file(APP_PATH, default_timeout=120).run() for _ in range(2))
    visit(ann, "probe")
    for label, text in {"Model": "m", "Address": serve().url, "Levels": "1"}.items():
        labelled(ann.text_input, label).set_value(text)
    for label, count in {"Requests at each level": 2, "Output tokens": 10}.items():
        labelled(ann.number_input, label).set_value(count)
    labelled(ann.button, "Run the probe").click().run()
    probe = latest.latest_probe()
    assert probe.wait(120)

    shown = visit(ann, "probe")
    assert "2 completed" in shown and str(tmp_path) not in shown
    assert "2 completed" not in visit(bob, "probe")
    assert "machine" not in json.loads(probe.results_file())["details"]
    assert [access.VISITORS_FLAG in row.flag for row in stored()] == [True]
    assert probe.owner and [each.owner for each in list_imports()] == [probe.owner]
    monkeypatch.setattr(access, "_identify", lambda: access.Visitor("bob", frozenset()))
    with pytest.raises(InputError, match="--allow remove"):
        probe.cancel()
