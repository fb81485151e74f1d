"""Times each command as a whole process."""

import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from advisor.catalog.scenarios import example_paths
from benchmarks.inputs import USUAL_CLAIMS, USUAL_QUERIES, USUAL_REQUESTS, USUAL_RUNS, Inputs
from benchmarks.probe_client import idle_server, our_command
from benchmarks.usage import ADVISOR, OUTPUT_NAME, print_heading, print_row, usage_of

WARM_RUNS = 2


class Timed(NamedTuple):
    label: str
    arguments: list[object]
    target_s: float | None = None
    store: Path | None = None  # the home that it starts from, where that holds more than the shipped runs
    warm_runs: int = WARM_RUNS


def fixed_commands() -> Iterator[Timed]:
    yield Timed("--help", ["--help"], 0.3)
    yield Timed("model", ["model", "Qwen/Qwen3-8B"])
    yield Timed("the first fill (evidence imports)", ["evidence", "imports"], 5, warm_runs=0)
    for name, path in example_paths().items():
        yield Timed(f"recommend {name}", ["recommend", path])
    yield Timed("recommend tiered --json", ["recommend", example_paths()["tiered"], "--json"])
    for name in ("h100-chat", "tiered"):
        yield Timed(f"memo {name}", ["memo", example_paths()[name], "-o", "memo.pdf"])
    yield Timed("audit", ["audit"])
    yield Timed("audit --vendors", ["audit", "--vendors"])
    yield Timed("evidence template", ["evidence", "template", "-o", "template.xlsx"])
    yield Timed("probe hardware", ["probe", "hardware"])


def scaled_commands(inputs: Inputs, url: str) -> Iterator[Timed]:
    scale, store = inputs.scale, inputs.store
    yield Timed(f"recommend, {scale} workload(s) on three devices", ["recommend", inputs.listed])
    yield Timed(f"recommend, the catalogue at {scale} x the load", ["recommend", inputs.catalogue])
    yield Timed(f"recommend, a trace of {USUAL_REQUESTS * scale:,}", ["recommend", inputs.traced])
    yield Timed(f"memo, {scale} workload(s)", ["memo", inputs.listed, "-o", "memo.pdf"])
    yield Timed(f"estimate, {USUAL_QUERIES * scale:,} queries", ["estimate", "--batch", inputs.queries])
    yield Timed(f"audit, {USUAL_CLAIMS * scale:,} claims", ["audit", "--batch", inputs.claims])
    yield Timed(
        f"probe endpoint, {100 * scale:,} requests", our_command(url, "0", 4, 100 * scale, (32, 64))[1:]
    )
    rows = f"{USUAL_RUNS * scale:,} rows"
    yield Timed(f"import, {rows}", ["import", inputs.runs, "--provenance", "third_party"], 5)
    usage_of([ADVISOR, "evidence", "imports"], store)
    import_id = next(word for word in (store / OUTPUT_NAME).read_text().split() if word.count("-") == 1)
    for label, *arguments in (
        ("recommend h100-chat", "recommend", example_paths()["h100-chat"]),
        ("evidence export", "evidence", "export", "-o", "all.csv"),
        ("evidence compare", "evidence", "compare", "run-1", "run-2"),
        ("evidence head-to-head", "evidence", "head-to-head", "tensorrt-llm", "vllm"),
        ("evidence remove", "evidence", "remove", import_id),
    ):
        yield Timed(f"{label}, with those {rows}", list(arguments), store=store)


def fit_commands() -> Iterator[Timed]:
    yield Timed("validate", ["validate"], warm_runs=0)
    yield Timed("validate --audit", ["validate", "--audit"], warm_runs=0)
    yield Timed("calibrate", ["calibrate", "-o", "."], warm_runs=0)


def time_command(timed: Timed) -> None:
    """The first run has no compiled simulator, and no store unless it is given one."""
    command = [ADVISOR, *timed.arguments]
    with tempfile.TemporaryDirectory() as temporary:
        cache, filled = Path(temporary, "cache"), timed.store or Path(temporary, "filled")
        homes = [Path(temporary, f"home {run}") for run in range(1 + timed.warm_runs)]
        if not timed.store:
            usage_of([ADVISOR, "evidence", "imports"], filled)
        for home in homes if timed.store else homes[1:]:
            shutil.copytree(filled, home)
        first, *warm = (usage_of(command, home, cache) for home in homes)
    print_row(timed.label, first, min(warm, default=None), timed.target_s)


def time_commands(sizes: list[Inputs]) -> None:
    print_heading("Commands")
    for timed in fixed_commands():
        time_command(timed)
    with idle_server() as url:
        for alike in zip(*(scaled_commands(inputs, url) for inputs in sizes), strict=True):
            for timed in alike:
                time_command(timed)


def time_fits() -> None:
    print_heading("Fits")
    for timed in fit_commands():
        time_command(timed)
