"""What the options cost, and what else the money could buy."""

from advisor.decision.cost import LINE_ORDER, PORTING
from advisor.decision.thresholds import NO_PRICE_WINS
from advisor.domain.figure import Figure
from advisor.domain.figure_text import capitalised, counted, listed
from advisor.domain.recommendation import Option, Recommendation, WorkloadResult
from advisor.domain.sentence import Sentence, joined, sourced
from advisor.report.document import Block, Cell, IntervalChart, Panel, Section, Table, Text
from advisor.report.migration import is_beyond_horizon, reasons_against
from advisor.report.naming import (
    horizon_text,
    is_baseline,
    option_name,
    or_why_not,
    placed_name,
)
from advisor.report.spend import api_standing

UNPRICED_SHOWN = 5
OPTION_COLUMNS = 4


def sourcing_sections(answer: Recommendation, result: WorkloadResult) -> list[Section]:
    if (sourcing := result.sourcing) is None:
        return []
    first, horizon = result.options[0], horizon_text(answer)
    lines = [_line_text(name, line) for name, line in first.cost_lines.items() if line.value != 0]
    text = Sentence(
        f"{option_name(first)}, over the {horizon} horizon: ", joined(", ", lines) or "nothing", "."
    )
    if first.sunk_usd and first.sunk_usd.value:
        text += Sentence(" Owned devices that list at ", first.sunk_usd, " are sunk, and not counted.")
    rows: list[list[Cell]] = [
        [
            way.terms + (f"\n{capitalised(way.tco_usd.reason)}." if way.tco_usd.reason else ""),
            way.tco_usd,
            way.usd_per_million_output_tokens,
            or_why_not(way.break_even_tokens_per_month),
        ]
        for way in sourcing.ways
    ]
    header = [
        "Own, rent or hosted",
        f"{horizon} TCO",
        "Per million\noutput tokens",
        "Beats the API from,\nin output a month",
    ]
    notes: list[str] = [Sentence("You would use ", sourcing.output_tokens_per_month, " of output a month.")]
    if (months := sourcing.owning_pays_after_months) and months.value is not None:
        late = ", which is beyond the horizon" if is_beyond_horizon(answer, months) else ""
        notes.append(Sentence("Against the first rent shown, buying pays back in ", months, f"{late}."))
    if sourcing.staff_decides and api_standing(sourcing.ways[-1].tco_usd, first.tco_usd) == "less":
        notes.append("The API is the cheaper only because of our assumptions for staff and porting time.")
    note = (
        "A fleet is sized for the peak and paid for around the clock. An API's cost is its token bill alone, "
        "input included, and cached input is cheaper only where the host lists a price for it. Its latency, "
        "precision and rate limits are not checked."
    )
    blocks: list[Block] = [
        Text(text),
        Table(header, rows, [1.6, 0, 0, 1]),
        Text(joined(" ", [*notes, *_mixed_bases(answer, result)])),
        Text(note, "note"),
    ]
    return [Section("Cost", blocks, is_essential=True)]


def ways_charts(answer: Recommendation, result: WorkloadResult) -> list[IntervalChart]:
    ways = [way for way in (result.sourcing.ways if result.sourcing else ()) if way.tco_usd.value is not None]
    panel = Panel(f"{horizon_text(answer)} TCO, USD", [way.tco_usd for way in ways])
    caption = "All are estimates, and the bars are their ranges."
    return [IntervalChart(f"ways {result.name}", [way.terms for way in ways], [panel], caption)] * (
        len(ways) > 1
    )


def _line_text(name: str, line: Figure) -> str:
    if line.value is None or line.value > 0:
        return Sentence(f"{name.lower()} ", line)
    return Sentence("less ", line.model_copy(update={"value": -line.value}), f" of {name.lower()}")


def _mixed_bases(answer: Recommendation, result: WorkloadResult) -> list[str]:
    key = "usd_per_hour" if answer.scenario.costs.basis == "rent" else "price_usd"
    # The facts are in the order of the listed hardware.
    entries = zip(answer.scenario.hardware, answer.hardware_facts, strict=False)
    quoted = {name for entry, name in entries if getattr(entry, key)}
    paying = {
        each.hardware_name: None
        for each in result.options
        if (each.devices_to_buy or each.devices_rented) and each.tco_usd.value is not None
    }
    yours, ours = ([name for name in paying if (name in quoted) == is_quoted] for is_quoted in (True, False))
    if not (yours and ours):
        return []
    return [
        f"Your price for {listed(yours)} stands against list prices for {listed(ours)}; give yours for all."
    ]


def baseline_sections(answer: Recommendation, result: WorkloadResult, shown: list[Option]) -> list[Section]:
    today = result.baseline
    if not isinstance(today, Option):
        return []
    rows: list[list[Cell]] = [
        [
            " ".join([f"{option_name(today)}\nruns today.", *reasons_against(result, today)]),
            today.tco_usd,
            "none",
            today.purchase_usd,
            "",
        ]
    ]
    rows += [
        [
            placed_name(each),
            each.tco_usd,
            each.cost_lines[PORTING],
            each.purchase_usd,
            _payback_cell(answer, each.payback_months),
        ]
        for each in shown
        if not is_baseline(result, each)
    ]
    note = (
        "Payback is the further purchase and migration, over the mean monthly saving in rent, power, space, "
        "licences and staff. Staff time and migration are assumptions, "
        "and value left in hardware is not counted."
    )
    table = Table(["Option", "TCO", "Migration", "Purchase", "Payback"], rows, [2, 0, 0, 0, 1])
    return [Section("Against what you run today", [table, Text(note, "note")], is_essential=True)]


def _payback_cell(answer: Recommendation, months: Figure | None) -> Cell:
    if months and is_beyond_horizon(answer, months):
        return Sentence(months, "\nbeyond the horizon")
    return or_why_not(months)


def unpriced_sections(result: WorkloadResult, everything: bool) -> list[Section]:
    best: dict[str, tuple[Option, Figure]] = {}
    for option in result.options:
        if option.winning_price:
            best.setdefault(option.hardware, (option, option.winning_price))
    if not best:
        return []
    rows: list[list[Cell]] = [
        [placed_name(option), f"{option.devices_to_buy or option.devices_rented:,}", or_why_not(price)]
        for option, price in sorted(best.values(), key=lambda pair: -(pair[1].value or 0))
        if everything or price.reason != NO_PRICE_WINS
    ][: None if everything else UNPRICED_SHOWN]
    note = (
        f"No price is on record for {counted(len(best), 'kind')} of device. "
        "Their options earn no TCO points, so their places are provisional. "
        + ("Type in a price or a rent to rank them." if rows else "None would rank first at any price.")
    )
    header = ["Option", "Devices to pay for", "Ranks first at a price per device of up to"]
    tables: list[Block] = [Table(header, rows, [1, 0, 0])] if rows else []
    return [Section("Without a price", [*tables, Text(note, "note")], is_essential=True)]


def lines_section(answer: Recommendation, shown: list[Option]) -> Section:
    groups = [shown[start : start + OPTION_COLUMNS] for start in range(0, len(shown), OPTION_COLUMNS)]
    note = f"{horizon_text(answer)} costs, rounded. You can replace any line with your own amount."
    return Section("Cost lines", [*map(_lines_table, groups), Text(note, "note")], is_essential=True)


def _lines_table(options: list[Option]) -> Table:
    names = [name for name in LINE_ORDER if any(name in each.cost_lines for each in options)]
    cells: dict[str, list[Cell]] = {
        name: [each.cost_lines.get(name, "none") for each in options] for name in names
    }
    cells["TCO"] = [each.tco_usd for each in options]
    cells["Per million output tokens"] = [each.usd_per_million_output_tokens for each in options]
    if any(each.sunk_usd for each in options):
        cells["Sunk, not counted"] = [each.sunk_usd or "none" for each in options]
    cells["Rated power"] = [each.peak_power_kw for each in options]
    cells["Availability"] = [each.availability for each in options]
    cells["Fleet"] = [_fleet_text(each) for each in options]
    header = ["Line", *map(placed_name, options)]
    return Table(header, [[name, *row] for name, row in cells.items()], [1] * len(header))


def _fleet_text(option: Option) -> str:
    years = listed(f"{count:,}" for count in option.devices_by_year)
    by_year = f"\nby year: {years}" if len(option.devices_by_year) > 1 else ""
    return f"{counted(option.devices, 'device')} in {counted(option.servers, 'server')}{by_year}"


def workings_section(first: Option) -> Section:
    rows: list[list[Cell]] = [
        [
            name,
            line,
            sourced(f"{capitalised(line.formula or line.reason or 'as you typed it')}.", line.sources),
        ]
        for name, line in first.cost_lines.items()
    ]
    return Section("Workings", [Table(["Line", "Amount", option_name(first)], rows, [0, 0, 1])])
