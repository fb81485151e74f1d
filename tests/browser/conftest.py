"""The app as `advisor ui` serves it, in the system's Chromium. A missing browser fails these tests."""

import os
import shutil
import subprocess
import sys
import time
from urllib.request import ProxyHandler, build_opener

import pytest
from playwright.sync_api import expect, sync_playwright

from probes.bench import free_port

WAIT_MS = 120_000
LAPTOP = {"width": 1366, "height": 800}
QUIET = ["--disable-background-networking", "--disable-component-update"]
expect.set_options(timeout=WAIT_MS)


@pytest.fixture(scope="session")
def app_url(tmp_path_factory):
    port, environment = free_port(), os.environ | {"ADVISOR_HOME": str(tmp_path_factory.mktemp("app"))}
    command = [sys.executable, "-c", "from advisor.cli.main import app; app()", "ui", "--port", str(port)]
    with subprocess.Popen(command, env=environment | {"STREAMLIT_SERVER_HEADLESS": "true"}) as server:
        try:
            _wait_until_up(url := f"http://127.0.0.1:{port}")
            yield url
        finally:
            server.terminate()


def _wait_until_up(url):
    for _ in range(600):
        try:
            return build_opener(ProxyHandler({})).open(f"{url}/_stcore/health").close()
        except OSError:
            time.sleep(0.1)
    pytest.fail("the app did not start")


@pytest.fixture(scope="session")
def browser():
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    assert program, "no Chromium is on the PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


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

    def download(self, name):
        with self.page.expect_download() as started:
            self.page.get_by_role("button", name=name).click()
        return started.value.path()

    def reload(self):
        self.page.reload()
        self.settle()


@pytest.fixture
def open_tab(browser, app_url):
    """Tabs of one browser, which share their cookies."""
    context = browser.new_context(viewport=LAPTOP)
    context.set_default_timeout(WAIT_MS)

    def open_one():
        page = context.new_page()
        page.goto(app_url)
        return Tab(page)

    yield open_one
    context.close()
