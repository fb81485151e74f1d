"""The operator's settings for serving a team, and what they keep from visitors."""

import os
from collections.abc import Iterable
from contextlib import suppress
from ipaddress import ip_address

from advisor.domain.access import Right, may
from advisor.domain.base import InputError, faults_in
from advisor.evidence.store import store_path

SHARED_VARIABLE, ALLOW_VARIABLE = "ADVISOR_SHARED", "ADVISOR_ALLOW"
PROXY_HEADERS = ("forwarded", "x-forwarded-", "x-real-ip", "x-original-", "via")  # how their names start


def is_loopback(host: str | None) -> bool:
    with suppress(ValueError):
        return ip_address(host or "").is_loopback
    return host == "localhost"


def is_set_as_shared() -> bool:
    return os.environ.get(SHARED_VARIABLE, "").lower() not in ("", "0", "false", "no")


def came_through_a_proxy(header_names: Iterable[str]) -> bool:
    return any(name.lower().startswith(PROXY_HEADERS) for name in header_names)


def rights_named(text: str) -> frozenset[Right]:
    names = text.replace(",", " ").split()
    if unknown := [name for name in names if name not in list(Right)]:
        raise InputError(f"unknown right {unknown[0]!r}; valid: {', '.join(Right)}")
    # An engine is a program and a model, each named by its path.
    return frozenset(map(Right, names + [Right.PATHS] * (Right.ENGINES in names)))


def allowed_rights() -> frozenset[Right]:
    with faults_in(ALLOW_VARIABLE):
        return rights_named(os.environ.get(ALLOW_VARIABLE, ""))


def without_server_paths(message: str) -> str:
    """A fault of the store names its folder, which is the operator's business."""
    if may(Right.PATHS):
        return message
    folders = {str(path.parent) for path in (store_path().absolute(), store_path().resolve())}
    for folder in sorted(folders, key=len, reverse=True):  # one may hold the other
        message = message.replace(folder, "$ADVISOR_HOME")
    return message


def skip_address_lookup() -> None:
    """Streamlit has no setting for this. It would ask Amazon for our address whenever another site called."""
    from streamlit import net_util

    vars(net_util).update(get_external_ip=lambda: None, get_internal_ip=lambda: None)
