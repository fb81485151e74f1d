"""What a visitor to a shared app may do. The operator, at a terminal or at a private app, may do anything.

Whatever starts a process, reads a path or removes data asks here first, so no page can forget to.
"""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from enum import StrEnum
from typing import TypeVar

from advisor.domain.base import InputError

T = TypeVar("T")


class Right(StrEnum):
    HARDWARE = "hardware"
    ENGINES = "engines"
    ENDPOINTS = "endpoints"
    PATHS = "paths"
    HUB = "hub"
    EVIDENCE = "evidence"
    REMOVE = "remove"


WITHHELD = {
    Right.HARDWARE: "detect the server's hardware",
    Right.ENGINES: "start engines on the server",
    Right.ENDPOINTS: "aim a probe at an address",
    Right.PATHS: "read files on the server",
    Right.HUB: "make the server ask Hugging Face",
    Right.EVIDENCE: "add runs that move everyone's estimates",
    Right.REMOVE: "remove, replace or stop what belongs to others",
}
VISITORS_FLAG = "a visitor added it, so it moves no estimate"


@dataclass(frozen=True)
class Visitor:
    id: str | None  # None where the work is no one visitor's
    rights: frozenset[Right]


def _nobody() -> Visitor | None:
    return None


_identify = _nobody
_carried: ContextVar[Visitor | None] = ContextVar("visitor")


def identify_visitors_by(identify: Callable[[], Visitor | None]) -> None:
    """A function, since the app runs callbacks, dialogs and pages on threads that it does not start."""
    global _identify
    _identify = identify


def visitor() -> Visitor | None:
    """None for the operator."""
    try:
        return _carried.get()
    except LookupError:
        return _identify()


def as_this_visitor(work: Callable[[], T]) -> Callable[[], T]:
    """For work that another thread will do."""
    asking = visitor()

    def carried() -> T:
        token = _carried.set(asking)
        try:
            return work()
        finally:
            _carried.reset(token)

    return carried


def may(right: Right) -> bool:
    return (asking := visitor()) is None or right in asking.rights


def refusal(right: Right) -> str:
    return (
        f"this app is shared, so visitors cannot {WITHHELD[right]}; "
        f"its operator can allow that with --allow {right}"
    )


def require(right: Right) -> None:
    if not may(right):
        raise InputError(refusal(right))


def right_to_probe(engine: str) -> Right:
    return Right.ENDPOINTS if engine == "endpoint" else Right.ENGINES


def own_mark() -> str | None:
    """Stored with whatever is added, as its owner. None for the operator."""
    return asking.id if (asking := visitor()) else None


def may_change(owner: str | None) -> bool:
    return may(Right.REMOVE) or (owner is not None and owner == own_mark())


def require_own(owner: str | None) -> None:
    if not may_change(owner):
        raise InputError(refusal(Right.REMOVE))
