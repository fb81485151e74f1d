"""The app's frame."""

from pathlib import Path

import streamlit as st

from advisor.domain.access import identify_visitors_by
from advisor.domain.base import InputError
from advisor.services import server_start, sharing
from advisor.ui.blocks import errors_shown
from advisor.ui.draft import kept_for_a_reload
from advisor.ui.visitor import current_visitor

VIEWS_DIR = Path(__file__).with_name("views")
PAGES = [
    VIEWS_DIR / f"{name}.py"
    for name in ("requirements", "recommendation", "cost", "evidence", "claims", "probe", "memo")
]
REQUIREMENTS, RECOMMENDATION, COST, *_, MEMO = PAGES


def run() -> None:
    identify_visitors_by(current_visitor)
    sharing.skip_address_lookup()
    server_start.keep_memory_low()
    st.set_page_config(page_title="Inference advisor", layout="wide")
    st.html(Path(__file__).with_name("style.css"))
    pages = [st.Page(path, title=path.stem.capitalize()) for path in PAGES]
    page = st.navigation(pages, position="top")
    try:
        sharing.allowed_rights()
    except InputError as error:  # `streamlit run` starts without looking at the setting
        st.text(str(error))
        return
    with kept_for_a_reload(), errors_shown():
        page.run()
