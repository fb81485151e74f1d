"""Ways to put text together that keep its figures and sources."""

from collections.abc import Iterable

from advisor.report.document import Cell, Sentence


class Sourced(Sentence):
    """Text whose facts, and any figures that came to it as text, are from known sources."""

    sources: tuple[str, ...]


def sourced(text: str, sources: Iterable[str | None]) -> Sourced:
    result = Sourced(text)
    result.sources = tuple(dict.fromkeys(filter(None, sources)))
    return result


def joined(separator: str, parts: Iterable[Cell]) -> Sentence:
    """As str.join, which would lose the figures."""
    return Sentence(*[each for part in parts for each in (separator, part)][1:])
