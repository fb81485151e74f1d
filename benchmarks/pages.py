"""Times each page in Chromium, from a click until the browser is idle again."""

import shutil
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import psutil
from playwright.sync_api import Page, sync_playwright

from advisor.catalog.scenarios import example_paths
from advisor.ui.navigation import PAGES
from benchmarks.inputs import USUAL_RUNS, Inputs
from benchmarks.usage import Usage, print_heading, print_row
from tests.browser.conftest import LAPTOP, QUIET, WAIT_MS, Tab, chromium_path, served

TARGET_S = 1
WARM_RUNS = 3
EVIDENCE_TABS = ("Head to head", "Coverage", "Accuracy", "Import and export", "Runs")
# The page keeps its own time, since Playwright's waiting would be counted.
STOPWATCH = """() => {
    for (const kind of ["click", "keydown"]) addEventListener(kind, e => { window.began = e.timeStamp }, true)
    const app = document.querySelector("[data-test-script-state]")
    new MutationObserver(() => {
        window.ended = 0
        if (app.dataset.testScriptState === "notRunning")
            requestIdleCallback(() => { window.ended = performance.now() })
    }).observe(app, {attributeFilter: ["data-test-script-state"]})
}"""


class Visit:
    def __init__(self, page: Page, server: psutil.Process) -> None:
        self.page, self.server, self.tab = page, server, Tab(page)
        page.evaluate(STOPWATCH)

    def usage(self, act: Callable[[], None]) -> Usage:
        """The CPU time and the memory are the server's."""
        self.page.evaluate("window.ended = 0")
        cpu_before_s = sum(self.server.cpu_times()[:2])
        act()
        wall_ms = self.page.wait_for_function("window.ended && window.ended - window.began", polling=100)
        self.tab.settle()
        cpu_s = sum(self.server.cpu_times()[:2]) - cpu_before_s
        return Usage(wall_ms.json_value() / 1000, cpu_s, self.server.memory_info().rss / 1e6)

    def opening(self, name: str, role: str = "link") -> Usage:
        return self.usage(self.page.get_by_role(role, name=name, exact=True).first.click)

    def after_changed_input(self) -> Usage:
        self.opening("Requirements")
        field = self.page.get_by_role("spinbutton", name="TTFT limit").first
        field.fill(str(float(field.input_value()) + 10))
        self.usage(partial(field.press, "Enter"))
        return self.opening("Recommendation")

    def after_changed_weight(self) -> Usage:
        return self.usage(partial(self.page.get_by_role("slider", name="TCO").press, "ArrowRight"))

    def print_rounds(self, steps: dict[str, Callable[[], Usage]]) -> None:
        """The warm figure is the median."""
        rounds = [[step() for step in steps.values()] for _ in range(1 + WARM_RUNS)]
        for label, (first, *warm) in zip(steps, zip(*rounds, strict=True), strict=True):
            print_row(label, first, sorted(warm)[WARM_RUNS // 2], TARGET_S)

    def open_scenario(self, path: Path) -> None:
        self.tab.click("Requirements", "link")
        self.tab.open_scenario(path.read_bytes())
        self.page.keyboard.press("Escape")


def _time_visit(visit: Visit, scenarios: dict[str, Path]) -> None:
    visit.open_scenario(next(iter(scenarios.values())))
    names = [path.stem.capitalize() for path in (*PAGES[1:], PAGES[0])]
    visit.print_rounds({name: partial(visit.opening, name) for name in names})
    visit.opening("Evidence")
    visit.print_rounds({f"Evidence, {name}": partial(visit.opening, name, "tab") for name in EVIDENCE_TABS})
    for name, path in scenarios.items():
        visit.open_scenario(path)
        visit.print_rounds({f"changed input, {name}": visit.after_changed_input})
        visit.print_rounds({f"changed weight, {name}": visit.after_changed_weight})


def _time_app(title: str, scenarios: dict[str, Path], store: Path | None = None) -> None:
    print_heading(title)
    with tempfile.TemporaryDirectory() as temporary, sync_playwright() as playwright:
        if store:
            shutil.copytree(store, Path(temporary, "advisor"))
        page = playwright.chromium.launch(executable_path=chromium_path(), args=QUIET).new_page(
            viewport=LAPTOP
        )
        page.set_default_timeout(WAIT_MS)
        started = time.perf_counter()
        with served(Path(temporary), NUMBA_CACHE_DIR=temporary) as server:
            page.goto(server.url)
            visit = Visit(page, process := psutil.Process(server.pid))
            start = Usage(
                time.perf_counter() - started, sum(process.cpu_times()[:2]), process.memory_info().rss / 1e6
            )
            print_row("advisor ui, to its first page", start, None)
            _time_visit(visit, scenarios)


def time_pages(usual: Inputs, large: Inputs) -> None:
    examples = {name: example_paths()[name] for name in ("h100-chat", *example_paths())}
    _time_app("Pages", examples | _drawn(usual))
    _time_app(f"Pages, with {USUAL_RUNS * large.scale:,} imported rows", _drawn(large), large.store)


def _drawn(inputs: Inputs) -> dict[str, Path]:
    scale = inputs.scale
    return {
        f"{scale} workload(s) on three devices": inputs.listed,
        f"the catalogue at {scale} x the load": inputs.catalogue,
        f"a trace of {scale} x the length": inputs.traced,
    }
