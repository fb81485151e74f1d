import psutil
import pytest
from pypdf import PdfReader

pytestmark = pytest.mark.browser


def test_a_download_has_what_was_still_being_typed(open_tab):
    tab = open_tab()
    tab.click("Memo", "link")
    tab.field("Author").fill("Ann Architect")
    assert "Ann Architect" in PdfReader(tab.download("Download the PDF")).pages[0].extract_text()
    tab.field("Notes").fill("For the *board*")
    assert r"For the \*board\*" in tab.download("Download as Markdown").read_text(encoding="utf-8")


def test_the_apps_memory_does_not_grow_with_each_pdf(serve, new_browser):
    server = serve()
    tab, sizes_mb = new_browser(f"{server.url}/memo")(), []
    for name in ("Ann", "Bob", "Cy", "Di"):
        tab.fill("Author", name)
        tab.download("Download the PDF")
        sizes_mb.append(psutil.Process(server.pid).memory_info().rss / 1e6)
    assert sizes_mb[-1] - sizes_mb[0] < 60, sizes_mb
