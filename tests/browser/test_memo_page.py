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
