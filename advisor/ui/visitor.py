"""Who is at the page: the operator of a private app, or a visitor to a shared one."""

import hashlib
from urllib.parse import urlsplit
from uuid import uuid4

import streamlit as st
from streamlit import runtime
from streamlit.runtime.scriptrunner import get_script_run_ctx

from advisor.domain.access import Visitor
from advisor.services import sharing
from advisor.services.kept_scenarios import TOKEN

COOKIE = "advisor_visitor"


def is_served_to_others() -> bool:
    hosts = st.get_option("server.allowedHosts")
    origins = [urlsplit(origin).hostname for origin in st.get_option("server.corsAllowedOrigins")]
    names = [st.get_option("server.address"), st.get_option("browser.serverAddress"), *hosts, *origins]
    takes_any_site = not hosts or not st.get_option("server.enableCORS")
    return sharing.is_set_as_shared() or takes_any_site or not all(map(sharing.is_loopback, names))


def secret() -> str:
    """It stays in this browser's cookie, and shows which things this visitor added."""
    sent = str(st.context.cookies.get(COOKIE))
    return str(st.session_state.setdefault(COOKIE, sent if TOKEN.fullmatch(sent) else uuid4().hex))


def current_visitor() -> Visitor | None:
    if not runtime.exists():
        return None
    session = get_script_run_ctx(suppress_warning=True)
    if session is None:  # another thread, which may be working for anyone
        return Visitor(None, sharing.allowed_rights())
    if is_served_to_others() or _may_be_proxied(session.session_id):
        return Visitor(hashlib.sha256(secret().encode()).hexdigest()[:32], sharing.allowed_rights())
    return None


def _may_be_proxied(session_id: str) -> bool:
    """Not by st.context, which shows no headers for a session that runs on after its browser has gone."""
    client = runtime.get_instance().get_client(session_id)
    request = client.client_context if client else None
    return request is None or sharing.came_through_a_proxy(name for name, _ in request.headers)
