"""Bills worked out by hand from the prices in data/, and the ways to pay."""

import math
import socket

import pytest

from advisor.catalog.hosted import hosted_prices
from advisor.domain.base import InputError
from advisor.domain.figure_text import value_text
from advisor.report.outline import workload_reports

YEAR_H = 8760
ENGINEER_USD = 144_570 * 1.3
L40S, H100 = {"id": "l40s"}, {"id": "h100-sxm"}
ALWAYS_BUSY = {"requests_per_s": None, "concurrency": 2}
VLLM = {"frameworks": ["vllm"]}
NO_WORK = {"wage_usd_per_year": 0}


def first(answer):
    return answer.workloads[0].options[0]


def lines_of(option):
    return {name: line.value for name, line in option.cost_lines.items()}


def by_framework(answer):
    return {option.framework: option for option in answer.workloads[0].options}


def test_one_bought_card(decide):
    options = by_framework(decide(L40S, workload=ALWAYS_BUSY, frameworks=["vllm", "nim"]))
    option = options["vllm"]
    expected = {
        "Devices": 8500,
        "Hosts": 6000 + 1500,
        "Value left": -16_000 * 2 / 5,
        "Power": 0.350 * 0.7 * 1.4 * 1.54 * 3 * YEAR_H * 0.1282,
        "Space": 0.350 * 1.4 * 150 * 36,
        "Porting": 4 * ENGINEER_USD / 52,
        "Staff": 0.25 * (2 - option.scores["ops_cost"] / 100) * ENGINEER_USD * 3,
    }
    assert option.devices == 1 and lines_of(option) == pytest.approx(expected)
    assert option.tco_usd.value == pytest.approx(sum(expected.values()))
    assert option.purchase_usd.value == 16_000 and option.peak_power_kw.value == pytest.approx(0.49)
    assert lines_of(options["nim"])["Licences"] == 3 * 4500
    assert value_text(option.cost_lines["Value left"]) == "-$6,400"


def test_a_baseboard_is_bought_whole_and_its_idle_devices_draw_power(decide):
    option = first(decide(H100, workload=ALWAYS_BUSY, **VLLM))
    lines = lines_of(option)
    assert (option.devices, option.devices_to_buy, lines["Devices"] + lines["Hosts"]) == (1, 8, 310_000)
    watts = 490 + 7 * 105 + 8 * 490 * 0.4
    assert lines["Power"] == pytest.approx(watts / 1000 * 1.54 * 3 * YEAR_H * 0.1282)


def test_owned_hardware_is_sunk_and_shown(decide):
    option = first(decide(H100 | {"owned": 8}, **VLLM))
    assert [lines_of(option)[name] for name in ("Devices", "Hosts")] == [0, 0]
    assert option.sunk_usd.value == 30_000 and "Value left" not in option.cost_lines


def test_a_long_horizon_renews_the_hardware_and_a_discount_spares_a_quote(decide):
    costs = {"horizon_years": 6, "depreciation_years": 4, "purchase_discount": 0.2}
    lines = lines_of(first(decide(L40S, costs=costs, **VLLM)))
    assert (lines["Devices"], lines["Renewal"]) == pytest.approx((6800, (6800 + 7500) / 2))
    assert lines_of(first(decide(L40S | {"price_usd": 7000}, costs=costs, **VLLM)))["Devices"] == 7000


def test_a_daily_shape_keeps_the_fleet_and_cuts_the_power_and_the_tokens(decide):
    flat, shaped = (
        first(decide(L40S, workload=ALWAYS_BUSY | {"daily_shape": shape}, **VLLM))
        for shape in (None, [8, 2, 0, 0])
    )
    # Two requests in flight at the peak: busy for all of one quarter, and half of the next.
    watts = 350 * (0.15 + 0.7 * 0.4 + (0.7 - 0.15) * 1.5 / 4)
    assert lines_of(shaped)["Power"] == pytest.approx(watts / 1000 * 1.54 * 3 * YEAR_H * 0.1282)
    tokens = [each.tco_usd.value / each.usd_per_million_output_tokens.value for each in (flat, shaped)]
    assert shaped.devices == flat.devices and tokens[1] / tokens[0] == pytest.approx(1.25 / 4)


def test_the_cost_per_million_counts_output_tokens_alone(decide):
    # 1,000 output tokens a second beside 8,000 of input, at $3.60 an hour.
    load = {"requests_per_s": 1, "input_tokens": 8000, "output_tokens": 1000, "fixed_lengths": True}
    answer = decide(
        H100 | {"usd_per_hour": 3.6}, workload=load, costs={"basis": "rent"}, team=NO_WORK, **VLLM
    )
    assert first(answer).devices == 1 and first(answer).usd_per_million_output_tokens.value == pytest.approx(
        1
    )


def test_growth_sizes_for_the_last_year_and_pays_year_by_year(decide):
    rented = {"costs": {"basis": "rent"}, "team": NO_WORK, **VLLM}
    site, load = L40S | {"usd_per_hour": 2}, {"requests_per_s": 40, "growth_per_year": 1}
    grown = first(decide(site, workload=load, **rented))
    alone = [
        first(decide(site, workload={"requests_per_s": rate}, **rented)).devices for rate in (80, 160, 320)
    ]
    assert grown.devices == alone[-1] and grown.devices_by_year == pytest.approx(alone, abs=1)
    assert grown.tco_usd.value == pytest.approx(2 * YEAR_H * sum(grown.devices_by_year))
    # The integral of 40 x 2^t over three years.
    millions = 40 * 7 / math.log(2) * YEAR_H * 3600 * 250 / 1e6
    assert grown.usd_per_million_output_tokens.value == pytest.approx(grown.tco_usd.value / millions)


def test_cards_bought_later_have_more_value_left(decide):
    free_hosts = {"server_usd": 0, "server_usd_per_card": 0}
    option = first(
        decide(L40S, workload={"requests_per_s": 40, "growth_per_year": 1}, costs=free_hosts, **VLLM)
    )
    one, two, three = option.devices_by_year
    left = one * 2 / 5 + (two - one) * 3 / 5 + (three - two) * 4 / 5
    assert one < two < three and lines_of(option)["Value left"] == pytest.approx(-8500 * left)


def test_rent_is_one_providers_for_every_option_and_in_whole_instances(decide):
    costs = {"basis": "rent", "rent_discount": 0.25}
    answer = decide(L40S, {"id": "h200-sxm"}, {"id": "a10"}, costs=costs, **VLLM)
    rents = {option.hardware: option.cost_lines["Rent"] for option in answer.workloads[0].options}
    # AWS: one L40S for 1.861 an hour, H200s only in eights, and no A10.
    assert rents["l40s"].value == pytest.approx(1.861 * 0.75 * 3 * YEAR_H)
    assert rents["h200-sxm"].value == pytest.approx(63.296 * 0.75 * 3 * YEAR_H)
    assert rents["a10"].value is None and "azure or lambda" in rents["a10"].reason
    assert "2026-07-20" in rents["l40s"].formula
    at_nebius = first(decide(L40S, costs={"basis": "rent", "provider": "nebius"}, **VLLM))
    assert lines_of(at_nebius)["Rent"] == pytest.approx(1.5484 * 3 * YEAR_H)


def test_only_what_is_not_owned_is_rented(decide):
    site = L40S | {"owned": 1, "can_add": True, "usd_per_hour": 2}
    load = {"requests_per_s": 100}
    option = first(decide(site, workload=load, costs={"basis": "rent"}, **VLLM))
    assert option.devices_rented == option.devices - option.tp * (option.tp == 1) > 0
    assert lines_of(option)["Rent"] == pytest.approx(option.devices_rented * 2 * 3 * YEAR_H)


def test_any_line_can_be_typed(decide):
    typed = [{"line": "Hosts", "usd": 1500}, {"line": "Licences", "usd": 900_000, "framework": "vllm"}]
    before, after = (
        decide(L40S, frameworks=["vllm", "sglang"], costs={"lines": each}) for each in ([], typed)
    )
    assert (first(before).framework, first(after).framework) == ("vllm", "sglang")
    lines = by_framework(after)["vllm"].cost_lines
    assert (lines["Licences"].value, lines["Hosts"].provenance) == (900_000, "assumption")
    assert lines["Value left"].value == pytest.approx(-(8500 + 1500) * 2 / 5)
    assert "Licences" not in first(after).cost_lines


def test_own_rent_and_api_side_by_side(decide):
    quote = {"api": {"input_usd_per_million": 0.5, "output_usd_per_million": 2}}
    site, costs = L40S | {"usd_per_hour": 2}, {"electricity_usd_per_kwh": 0}
    sourcing = decide(site, workload=quote, costs=costs, team=NO_WORK, **VLLM).workloads[0].sourcing
    own, rent, *_, api = sourcing.ways
    # A request costs 1,000 x 0.5 + 250 x 2 millionths of a dollar: $4 a million output tokens.
    assert api.tco_usd.value == pytest.approx(0.001 * 2 * 3 * YEAR_H * 3600)
    assert api.usd_per_million_output_tokens.value == pytest.approx(4)
    own_usd, rent_usd = 16_000 * 3 / 5 + 0.49 * 150 * 36, 2 * 3 * YEAR_H
    assert (own.tco_usd.value, rent.tco_usd.value) == pytest.approx((own_usd, rent_usd))
    volumes = [way.break_even_tokens_per_month.value for way in (own, rent)]
    assert volumes == pytest.approx([own_usd / 36 / 4, rent_usd / 36 / 4], rel=0.03)
    assert sourcing.owning_pays_after_months.value == pytest.approx(16_000 / (1460 - 73.5), rel=0.05)


def test_an_api_that_undercuts_a_full_fleet_is_never_beaten_and_staff_is_named_where_it_decides(decide):
    def sourcing(usd):
        quote = {"api": {"input_usd_per_million": 0, "output_usd_per_million": usd}}
        return decide(L40S, workload=quote, **VLLM).workloads[0].sourcing

    assert sourcing(0.001).ways[0].break_even_tokens_per_month.reason.startswith("never")
    assert [sourcing(usd).staff_decides for usd in (0.001, 1, 10)] == [False, True, False]


def test_hosted_prices_are_of_that_model_offline_and_never_free(monkeypatch):
    monkeypatch.setattr(socket, "socket", None)
    prices = hosted_prices("meta-llama/Llama-3.3-70B-Instruct", 1000, 0, 250, 5001)
    by_provider = {each.provider: each.usd_per_request for each in prices}
    assert by_provider["groq"] == pytest.approx((1000 * 0.59 + 250 * 0.79) / 1e6) and len(prices) > 5
    assert min(by_provider.values()) > 0
    assert not [each for each in prices if "swallow" in each.model.lower() or "nemotron" in each.model]
    assert "novita" not in {p.provider for p in hosted_prices("Llama-3.3-70B", 1000, 0, 250, 200_000)}
    assert hosted_prices("推理", 1000, 0, 250, 2048) == ()


def test_a_model_that_nobody_hosts_has_no_api_price(decide):
    api = decide(L40S, **VLLM).workloads[0].sourcing.ways[-1]
    assert api.tco_usd.value is None and "no host" in api.tco_usd.reason


@pytest.mark.parametrize(("basis", "key"), [("own", "price_usd"), ("rent", "usd_per_hour")])
def test_an_unpriced_option_wins_at_the_price_shown_and_not_above(decide, basis, key):
    def options(**price):
        unpriced = {"id": "h100-pcie", **price}
        load = {"requests_per_s": 200}
        return decide(L40S, unpriced, workload=load, costs={"basis": basis}, **VLLM).workloads[0].options

    priced, unpriced = options()
    assert (priced.hardware, unpriced.tco_usd.value, unpriced.first_chance.value) == ("l40s", None, None)
    price = unpriced.winning_price.value
    assert [options(**{key: price * factor})[0].hardware for factor in (1, 1.15)] == ["h100-pcie", "l40s"]


def test_the_current_stack_is_the_baseline(decide):
    answer = decide(H100 | {"owned": 8}, current={"framework": "nim"}, frameworks=["vllm", "sglang"])
    options = by_framework(answer)
    today, vllm = options["nim"], options["vllm"]
    assert answer.workloads[0].baseline.tco_usd == today.tco_usd and today.payback_months is None
    # Two weeks for another framework, and two more for another engine.
    weeks = [lines_of(options[name])["Porting"] / (ENGINEER_USD / 52) for name in ("nim", "vllm", "sglang")]
    assert weeks == pytest.approx([0, 2, 4])
    monthly_saving = (today.tco_usd.value - vllm.tco_usd.value + lines_of(vllm)["Porting"]) / 36
    assert vllm.payback_months.value == pytest.approx(2 * ENGINEER_USD / 52 / monthly_saving, rel=0.05)
    staying = by_framework(decide(H100 | {"owned": 8}, current={"framework": "vllm"}, frameworks=["nim"]))
    assert staying["nim"].payback_months.reason.startswith("never")


def test_a_stack_that_may_not_be_chosen_is_still_the_baseline(decide):
    (result,) = decide(H100 | {"owned": 8}, current={"framework": "tgi"}, **VLLM).workloads
    assert [option.framework for option in result.options] == ["vllm"]
    assert result.baseline.framework == "tgi" and result.baseline.tco_usd.value > 0
    assert result.options[0].payback_months is not None


def test_budget_and_power_filter_the_options(decide):
    def result(**must_have):
        return decide(L40S, H100, must_have=must_have, **VLLM).workloads[0]

    for limits in ({"budget_usd": 200_000}, {"purchase_budget_usd": 16_000}, {"power_kw": 0.5}):
        assert [option.hardware for option in result(**limits).options] == ["l40s"]
        assert next(iter(limits)) in result(**limits).rejected[0].reason
    none = result(purchase_budget_usd=15_999)
    assert (none.verdict, none.binding_limit.hardware) == ("none_feasible", "l40s")
    assert none.what_would_work[0].startswith(
        "Raise the budget for purchases (purchase_budget_usd) to 16,000 USD: vLLM"
    )


def test_an_unknown_price_does_not_pass_a_budget_unremarked(decide):
    option = first(decide({"id": "h100-pcie"}, must_have={"budget_usd": 1e6}, **VLLM))
    assert "It may exceed the budget" in option.caveats[0]


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"costs": {"provider": "nebus"}}, "costs.provider: unknown provider 'nebus'; nearest valid: nebius"),
        ({"costs": {"lines": [{"line": "Tea", "usd": 1}]}}, r"costs.lines\[1\].line: must be 'Devices'"),
        ({"costs": {"lines": [{"line": "Staff", "usd": 1, "hardware": "l4"}]}}, "nearest valid: l40s"),
        ({"costs": {"lines": [{"line": "Staff", "usd": 1, "workload": "x"}]}}, "unknown workload"),
        ({"current": {"framework": "vllm"}}, "current: its L40S would be bought again"),
        ({"current": {"hardware": "l40s"}}, "current: give the framework"),
        (
            {"workload": {"daily_shape": "office"}},
            "daily_shape: unknown shape 'office'; nearest valid: office-",
        ),
        ({"workload": {"daily_shape": [0, 0]}}, "daily_shape: needs a value above zero"),
        ({"workload": {"daily_shape": [1, -1]}}, r"daily_shape\[2\]: must be greater than or equal to 0"),
        ({"workload": {"growth_per_year": 10}}, "0.3 means 30% a year"),
        ({"workload": {"api": {"input_usd_per_million": 1}}}, "go together"),
    ],
)
def test_bad_terms_are_explained(decide, tables, message):
    with pytest.raises(InputError, match=message):
        decide(L40S, **tables)


def test_what_is_best_to_own_is_set_against_what_is_best_to_rent(decide):
    ways = decide({"id": "b200", "owned": 8}, {"id": "l4"}, **VLLM).workloads[0].sourcing.ways
    same, other = (next(way for way in ways if text in way.terms) for text in ("all from aws", "L4 instead"))
    assert other.tco_usd.value < same.tco_usd.value / 5


def test_a_quote_beside_list_prices_is_pointed_out(decide):
    def text(*hardware):
        answer = decide(*hardware, **VLLM)
        return " ".join(getattr(each, "text", "") for each in workload_reports(answer)[0].costs[0].blocks)

    assert "Your price for L40S stands against list prices for H100" in text(L40S | {"price_usd": 7000}, H100)
    assert "Your price" not in text(L40S, H100)
