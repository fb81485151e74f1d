"""The app's frame."""

from pathlib import Path

import streamlit as st

from advisor.ui.draft import kept_for_a_reload

VIEWS_DIR = Path(__file__).with_name("views")
PAGES = [
    VIEWS_DIR / f"{name}.py"
    for name in ("requirements", "recommendation", "cost", "evidence", "claims", "probe", "memo")
]
REQUIREMENTS, RECOMMENDATION, COST, *_, MEMO = PAGES


def run() -> None:
    st.set_page_config(page_title="Inference advisor", layout="wide")
    st.html(Path(__file__).with_name("style.css"))
    pages = [st.Page(path, title=path.stem.capitalize()) for path in PAGES]
    page = st.navigation(pages, position="top")
    with kept_for_a_reload():
        page.run()
