"""The base of every record, and the one error that users are shown."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import SequenceMatcher

from pydantic import BaseModel, ConfigDict

NAMES_SUGGESTED = 3


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class InputError(ValueError):
    """A fault that the user can mend. The message names the cause and is shown without a traceback."""

    def __init__(self, message: str) -> None:
        # It may quote half a surrogate pair, from JSON or a path, which no page could show.
        super().__init__(message.encode(errors="backslashreplace").decode())


def nearest_names(name: str, valid: Iterable[str]) -> list[str]:
    def likeness(candidate: str) -> float:
        # People often leave out the publisher in "publisher/model".
        spellings = (candidate, candidate.rpartition("/")[2])
        return max(SequenceMatcher(None, name[:200].lower(), text.lower()).ratio() for text in spellings)

    return sorted(valid, key=likeness, reverse=True)[:NAMES_SUGGESTED]


def unknown_name(kind: str, name: str, valid: Iterable[str]) -> InputError:
    return InputError(f"unknown {kind} {name!r}; nearest valid: {', '.join(nearest_names(name, valid))}")


@contextmanager
def faults_in(place: object) -> Iterator[None]:
    """Puts a file or field in front of each line of an InputError."""
    try:
        yield
    except InputError as error:
        raise InputError("\n".join(f"{place}: {line}" for line in str(error).splitlines())) from error
