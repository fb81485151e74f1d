"""The app as `advisor ui` serves it, in the system's Chromium. A missing browser fails these tests."""

import os
import re
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple
from urllib.request import ProxyHandler, build_opener

import pytest
from playwright.sync_api import expect, sync_playwright

from probes.bench import free_port

WAIT_MS = 120_000
LAPTOP = {"width": 1366, "height": 800}
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
BIN = Path(sys.executable).parent
LAUNCHERS = {
    "advisor": [BIN / "advisor", "ui", "--port"],
    "streamlit": [BIN / "streamlit", "run", Path(__file__).parents[2] / "app.py", "--server.port"],
}
expect.set_options(timeout=WAIT_MS)


class Server(NamedTuple):
    url: str
    pid: int
    home: Path


@contextmanager
def served(folder, *options, by="advisor", **variables):
    """`by` names a launcher, or is a command that ends with its option for the port."""
    port = free_port()
    variables |= {"ADVISOR_HOME": str(folder / "advisor"), "STREAMLIT_SERVER_HEADLESS": "true"}
    with subprocess.Popen(
        [*LAUNCHERS.get(by, by), str(port), *options], env=os.environ | variables, cwd=folder
    ) as server:
        try:
            _wait_until_up(url := f"http://127.0.0.1:{port}")
            yield Server(url, server.pid, folder / "advisor")
        finally:
            server.terminate()


@pytest.fixture
def serve(tmp_path):
    """Starts another app, in a folder of its own."""
    with ExitStack() as stack:
        yield lambda *options, **settings: stack.enter_context(served(tmp_path, *options, **settings))


@pytest.fixture(scope="session")
def app_url(tmp_path_factory):
    with served(tmp_path_factory.mktemp("app")) as server:
        yield server.url


def _wait_until_up(url):
    for _ in range(600):
        try:
            return build_opener(ProxyHandler({})).open(f"{url}/_stcore/health").close()
        except OSError:
            time.sleep(0.1)
    pytest.fail("the app did not start")


def chromium_path():
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    assert program, "no Chromium is on the PATH"
    return program


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium_path(), args=QUIET)


class Tab:
    """What a user does, each step waiting for the page to settle."""

    def __init__(self, page):
        self.page = page
        self.settle()

    def settle(self):
        self.page.wait_for_timeout(400)  # for the rerun to begin
        self.page.wait_for_selector('[data-test-script-state="notRunning"] h1')
        expect(self.page.get_by_test_id("stException")).to_have_count(0)

    def field(self, label):
        return self.page.get_by_label(label, exact=True).first

    def fill(self, label, text):
        self.field(label).fill(text)
        self.field(label).blur()
        self.settle()

    def pick(self, label, option):
        box = self.page.get_by_role("combobox", name=label).first
        box.click()
        box.fill(option)
        self.page.get_by_role("option", name=option).first.click()
        self.settle()

    def click(self, name, role="button"):
        self.page.get_by_role(role, name=name, exact=True).last.click()
        self.settle()

    def upload(self, name, content):
        file = {"name": name, "mimeType": "text/plain", "buffer": content}
        with self.page.expect_response(re.compile("upload_file")):
            self.page.locator("input[type=file]").last.set_input_files(file)
        self.settle()

    def open_scenario(self, content):
        self.click("Open a scenario file")
        self.upload("scenario.toml", content)

    def download(self, name):
        with self.page.expect_download() as started:
            self.page.get_by_role("button", name=name).click()
        return started.value.path()

    def reload(self):
        self.page.reload()
        self.settle()


@pytest.fixture
def new_browser(browser, app_url):
    """Gives what opens tabs that share their cookies. No page may ask anything of another host."""
    contexts, asked = [], []

    def start(url=app_url, **cookies):
        contexts.append(context := browser.new_context(viewport=LAPTOP))
        context.set_default_timeout(WAIT_MS)
        context.add_cookies([{"name": name, "value": value, "url": url} for name, value in cookies.items()])
        context.on("request", lambda request: asked.append(request.url))

        def open_one():
            page = context.new_page()
            page.goto(url)
            return Tab(page)

        return open_one

    yield start
    for context in contexts:
        context.close()
    assert [url for url in asked if re.match(r"https?://(?!127\.0\.0\.1:)", url)] == []


@pytest.fixture
def open_tab(new_browser):
    return new_browser()
