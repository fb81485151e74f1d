"""The app's one probe: two would measure each other, and a reloaded page must still find it."""

import threading

from advisor.domain.base import InputError
from advisor.services.probing.request import ProbeRequest
from advisor.services.probing.run import Probe

_TURN = threading.Lock()
_latest: Probe | None = None


def latest_probe() -> Probe | None:
    return _latest


def start_alone(request: ProbeRequest) -> None:
    global _latest
    with _TURN:
        if _latest and not _latest.wait(0):
            raise InputError("another probe is running; wait for it, or cancel it")
        _latest = Probe(request)
