"""The folder that each release wrote opens whole."""

import json
import tarfile
from importlib.metadata import version
from pathlib import Path

import pytest

from advisor.catalog.validation import validated
from advisor.domain.scenario import Scenario
from advisor.evidence.store import Store, store_path
from advisor.services import claims, imports, kept_scenarios
from advisor.services.recommend import recommend

ARCHIVES = sorted((Path(__file__).parent / "fixtures" / "stores").glob("*.tar.xz"))


def stated(record):
    return record.model_dump(mode="json", exclude_defaults=True)


def test_this_release_has_one():
    assert f"{version('inference-advisor')}.tar.xz" in [path.name for path in ARCHIVES]


@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda path: path.name)
def test_nothing_is_lost(archive, measurements, tmp_path, monkeypatch, run):
    with tarfile.open(archive) as packed:
        packed.extractall(tmp_path, filter="data")
    monkeypatch.setenv("ADVISOR_HOME", str(tmp_path))
    expected, store = json.loads((tmp_path / "expected.json").read_text()), Store(store_path())

    assert list(map(stated, store.select("NOT shipped", []))) == expected["runs"]
    assert store.select("shipped", []) == measurements
    listed = [[each.id, each.name, each.added, each.measurements] for each in imports.list_imports()]
    assert listed == expected["imports"]
    assert list(map(stated, claims.your_claims())) == expected["claims"]
    scenario = kept_scenarios.saved_scenario("mine")
    assert stated(scenario) == expected["scenario"]
    assert validated(Scenario, kept_scenarios.kept_draft("0" * 32)) == scenario
    assert recommend(scenario, with_sweep=False).workloads[0].trace.facts["requests"].value == 60
    # Rows keep their ids, so what was imported then is not added twice.
    again = run("import", tmp_path / "table.csv", *(tmp_path / "probes").glob("*endpoint.json"))
    assert "Added 0 measurements" in again.stdout and "probe results" in again.stdout
