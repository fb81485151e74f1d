import csv
from pathlib import Path

import pytest
from pydantic import ValidationError

from advisor.catalog.assumptions import default_assumptions
from advisor.catalog.frameworks import frameworks
from advisor.catalog.hardware import FACT_UNITS, devices, find_device, platforms
from advisor.catalog.prices import cloud_offers, price_facts
from advisor.catalog.sources import sources
from advisor.domain.figure import Figure, assumed, estimated, unknown
from advisor.domain.figure_text import interval_text, value_text
from advisor.domain.needs import TeamProfile
from advisor.domain.terms import Costs, Sizing, Team


def test_every_fact_names_a_registered_source(measurements):
    figures = [getattr(device, key) for device in devices().values() for key in FACT_UNITS]
    figures = [*filter(None, figures), *price_facts().values()]
    assert [figure for figure in figures if not figure.sources and figure.provenance != "assumption"] == []
    cited = {source for figure in figures for source in figure.sources}
    cited |= {fact.source for framework in frameworks().values() for fact in framework.facts.values()}
    cited |= {row.source for row in (*cloud_offers(), *measurements)}
    assert cited <= sources().keys()


def test_the_catalogues_are_whole_and_refer_to_each_other():
    # Lower bounds, since an addition must be an edit to data/ alone.
    assert len([key for key in devices() if not key.endswith(("-igpu", "-npu"))]) >= 73
    assert len(frameworks()) >= 16 and len(cloud_offers()) >= 388
    supported = {name for each in frameworks().values() for entry in each.support for name in entry.platforms}
    assert supported == platforms().keys()
    assert {offer.hardware for offer in cloud_offers()} - {None} <= devices().keys()
    not_numbers = {"basis", "provider", "lines", *TeamProfile.model_fields}
    keys = {*Costs.model_fields, *Team.model_fields, *Sizing.model_fields}
    assert default_assumptions().keys() == keys - not_numbers


def test_integrated_devices_go_by_their_chips_id():
    assert find_device("core-i5-12600k-igpu").id == "uhd-770"
    assert find_device("core-ultra-7-258v-npu").peak_bandwidth_gb_s.value == 136.53


def test_the_h100_entry_matches_a_real_card():
    with (Path(__file__).with_name("fixtures") / "nvidia-smi-h100.csv").open() as file:
        (card,) = csv.DictReader(file, skipinitialspace=True)
    entry = find_device("h100-sxm")
    assert entry.memory_gib.value == pytest.approx(float(card["memory.total [MiB]"]) / 1024, rel=0.005)
    assert entry.tdp_w.value == float(card["power.max_limit [W]"])


@pytest.mark.parametrize(
    "fields",
    [
        {"value": 1},
        {"value": None, "provenance": "estimate"},
        {"value": 1, "provenance": "estimate", "low": 2, "high": 3},
        {"value": 1, "provenance": "estimate", "low": 0},
    ],
    ids=["no provenance", "unknown without a reason", "outside its interval", "half an interval"],
)
def test_an_incoherent_figure_is_refused(fields):
    with pytest.raises(ValidationError):
        Figure(unit="ms", **fields)


@pytest.mark.parametrize(
    ("figure", "texts"),
    [
        (estimated(38.127, "ms", "", ends=[34.02, 43.6]), ("38 ms", "34 to 44")),
        (estimated(1_234_567.0, "USD", ""), ("$1,200,000", None)),
        (estimated(0.6, "USD", "", ends=[2.04]), ("$0.60", "$0.60 to $2.00")),
        (estimated(1234, "", ""), ("1,234", None)),
        (assumed(0.1282, "USD/kWh"), ("$0.1282/kWh", None)),
        (unknown("USD", "no price"), ("unknown", None)),
    ],
)
def test_digits_match_the_precision(figure, texts):
    assert (value_text(figure), interval_text(figure)) == texts
