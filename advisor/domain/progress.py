"""Lets long work say how far it is, to whichever page or command is listening."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Listener = Callable[[int, int], object]  # takes the steps done, and those in all
_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def report_progress(done: int, steps: int) -> None:
    if listener := _listener.get():
        listener(done, steps)


@contextmanager
def progress_to(listener: Listener) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
