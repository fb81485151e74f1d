"""How far the answer can be trusted: the nearest published runs, and what is not modelled."""

from advisor.catalog.frameworks import framework_name
from advisor.domain.figure import Figure
from advisor.domain.likeness import run_conditions_text
from advisor.domain.measurement import Measurement
from advisor.domain.model import short_name
from advisor.domain.recommendation import Option, Rejection, WorkloadResult
from advisor.report.document import Bullets, Cell, Section, Table, Text

RUN_ROWS = 10
LIMITS = [
    "Latencies are estimates, not measurements of your workload. Their intervals come from the error in "
    "mean latency on published runs that were left out of the fit; the percentiles are simulated. Their "
    "tails are checked only against closed-loop benchmarks of GPU servers. There the P99 of TPOT is close, "
    "but the measured P99 of TTFT is mostly higher than the simulated one, so leave room under a TTFT limit.",
    "Not modelled: speculative decoding, split prefill and decode, expert parallelism as a choice, cache "
    "offloading, preemption and autoscaling. A trace is taken to repeat around the clock.",
    "Spares cover replicas and servers that fail independently, at assumed rates; not the loss of a rack, a "
    "site or a network.",
    "Prices are approximate list or street prices, not quotes, and their spread is an assumption. So are "
    "staff time, porting work, space and the life of hardware. Tax, financing and the resale of hardware "
    "that you own are not costed.",
    "The quality of quantised weights is not checked, nor whether a hosted API meets the SLO.",
]


def evidence_section(result: WorkloadResult, shown: list[Option]) -> Section:
    entries: list[Option | Rejection] = [*shown, *result.rejected]
    runs: dict[str, tuple[str, Measurement]] = {}
    for entry in entries:
        for run in entry.nearest_runs[:1]:
            runs.setdefault(run.id, (entry.hardware_name, run))
    if not runs:
        return Section(
            "Nearest published runs", [Text("No published run has one of these engines on its device.")]
        )
    rows: list[list[Cell]] = [
        [
            f"{framework_name(run.framework)} on {hardware_name}\n"
            f"{', '.join(filter(None, (run.framework_version, run.date)))}",
            _conditions(run),
            *(_measured(run.figure(metric)) for metric in ("ttft_ms", "tpot_ms")),
        ]
        for hardware_name, run in list(runs.values())[:RUN_ROWS]
    ]
    note = (
        "Means or medians, under the conditions shown. They differ from your workload and from each other, "
        "so they are a check on scale, not a comparison."
    )
    return Section(
        "Nearest published runs",
        [Table(["Run", "Conditions", "TTFT", "TPOT"], rows, [1, 1.5, 0, 0]), Text(note, "note")],
    )


def _measured(figure: Figure) -> Cell:
    return "none" if figure.value is None else figure


def _conditions(run: Measurement) -> str:
    flag = f". Not used in the fit: {run.flag}" if run.flag else ""
    return (
        f"{short_name(run.model)}, "
        f"{run.precision or 'precision not stated'}\n{run_conditions_text(run)}{flag}"
    )


def limits_section() -> Section:
    return Section("What this cannot tell you", [Bullets(LIMITS)])
