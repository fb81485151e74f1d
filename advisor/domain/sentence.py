"""Text that keeps its figures and sources, so that every renderer can mark and cite them."""

import re
from collections.abc import Iterable
from typing import Annotated, Self

from pydantic import PlainSerializer, PlainValidator

from advisor.domain.figure import Figure, Provenance
from advisor.domain.figure_text import PROVENANCE_LABELS, tagged_text

# For a record's field. Pydantic would copy a Sentence into a plain string.
Prose = Annotated[str, PlainValidator(lambda text: text), PlainSerializer(str, return_type=str)]
_TAGS = {f"[{label}]": provenance for provenance, label in PROVENANCE_LABELS.items()}
_TAG = re.compile(f"({'|'.join(map(re.escape, _TAGS))})")


class Sentence(str):
    """Build it with its constructor or with +, since an f-string would lose the figures."""

    parts: tuple[str | Figure, ...]

    def __new__(cls, *parts: str | Figure) -> Self:
        flat = tuple(
            each for part in parts for each in (part.parts if isinstance(part, Sentence) else (part,))
        )
        sentence = super().__new__(
            cls, "".join(each if isinstance(each, str) else tagged_text(each) for each in flat)
        )
        sentence.parts = flat
        return sentence

    def __add__(self, other: str) -> "Sentence":
        return Sentence(self, other)

    def __radd__(self, other: str) -> "Sentence":
        return Sentence(other, self)


def parts_of(text: str) -> list[str | Figure | Provenance]:
    """Words, figures, and the tags of figures that came as text. A Provenance is a str: test for it first."""
    parts = text.parts if isinstance(text, Sentence) else (text,)
    return [
        piece if isinstance(piece, Figure) else _TAGS.get(piece, piece)
        for part in parts
        for piece in (_TAG.split(part) if isinstance(part, str) else (part,))
        if piece != ""
    ]


class Sourced(Sentence):
    """Text whose facts, and any figures that came to it as text, are from known sources."""

    sources: tuple[str, ...]


def sourced(text: str, sources: Iterable[str | None]) -> Sourced:
    result = Sourced(text)
    result.sources = tuple(dict.fromkeys(filter(None, sources)))
    return result


def joined(separator: str, parts: Iterable[str | Figure]) -> Sentence:
    """As str.join, which would lose the figures."""
    return Sentence(*[each for part in parts for each in (separator, part)][1:])
