"""An option's speed in detail: percentiles, goodput, what bounds it, and what larger replicas bring."""

from advisor.domain.figure_text import capitalised, counted
from advisor.domain.recommendation import Layout, Option
from advisor.domain.scenario import Workload
from advisor.report.document import Block, Cell, Section, Table, Text
from advisor.report.naming import option_name, percentile_text, placed_name

METRIC_LABELS = {"ttft_ms": "TTFT", "tpot_ms": "TPOT", "e2e_ms": "Whole reply"}


def percentiles_section(shown: list[Option]) -> Section:
    rows: list[list[Cell]] = []
    for option in shown:
        name: list[Cell] = [str(option.place), option_name(option)]
        loads: list[Cell] = [option.goodput, option.max_load]
        for metric, label in METRIC_LABELS.items():
            rows.append([*name, label, *option.percentiles[metric].values(), *loads])
            name = loads = ["", ""]
    header = ["#", "Option", "Latency", "P50", "P95", "P99", "Goodput", "Most load\nwithin the SLO"]
    note = (
        "Simulated at the peak load, with the spares out of service. Goodput counts the requests that meet "
        "both limits. The ranges are for an engine at the ends of its speed interval; at the slow end a "
        "fleet may be overloaded, and its queue then grows without bound."
    )
    table = Table(header, rows, [0, 1, 0, 0, 0, 0, 0, 0])
    return Section("Percentiles and goodput", [table, Text(note, "note")], is_essential=True)


def bounds_sections(shown: list[Option]) -> list[Section]:
    explained = [option for option in shown if option.time_shares]
    if not explained:
        return []
    terms = list(explained[0].time_shares)
    rows: list[list[Cell]] = [
        [
            str(option.place),
            f"{option_name(option)}\nmostly {next(iter(option.time_shares))}",
            *map(option.time_shares.__getitem__, terms),
        ]
        for option in explained
    ]
    note = (
        "Shares of the median time per output token, at the peak load. The largest bounds an option's "
        "usual speed. Its tails, and so its size, may still be set by bursts of prompts."
    )
    table = Table(["#", "Option", *map(capitalised, terms)], rows, [0, 2, *[1] * len(terms)])
    return [Section("What bounds it", [table, Text(note, "note")])]


def scaling_sections(workload: Workload, shown: list[Option]) -> list[Section]:
    percentile = percentile_text(workload)
    header = [
        "Layout",
        "Devices",
        f"TTFT {percentile}\nalone",
        f"TPOT {percentile}\nalone",
        "Speed-up\nalone",
        "Most load\nper device",
        "Efficiency",
    ]
    blocks: list[Block] = []
    for option in shown:
        if option.scaling:
            rows = [_layout_row(option, layout) for layout in option.scaling]
            blocks.append(Text(f"{placed_name(option)}, {option.precision}", "subheading"))
            blocks.append(Table(header, rows, [1, 0, 0, 0, 0, 0, 0]))
    note = (
        "Each row is one replica. Speed-up is that of a median reply, against the first row. Efficiency is "
        "the most load per device within the SLO, against the chosen layout. Pipeline stages are taken to "
        "overlap fully, which flatters them, so sizing uses them only for a model that needs their memory."
    )
    return [Section("Scaling", [*blocks, Text(note, "note")], is_essential=True)] if blocks else []


def _layout_row(option: Option, layout: Layout) -> list[Cell]:
    name = f"TP {layout.tp}" + (f", PP {layout.pp}" if layout.pp > 1 else "")
    notes = [f"over {counted(layout.servers, 'server')}"] if layout.servers > 1 else []
    notes += ["chosen"] if (layout.tp, layout.pp) == (option.tp, option.pp) else []
    return [
        "\n".join([name, ", ".join(notes)]).strip(),
        str(layout.tp * layout.pp),
        layout.ttft_ms,
        layout.tpot_ms,
        layout.speedup,
        layout.max_load_per_device,
        "misses the SLO" if layout.efficiency.value is None else layout.efficiency,
    ]
