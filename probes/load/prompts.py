"""Prompts that no cache has seen, of a length that needs no tokenizer."""

import random
import re
from collections.abc import Sequence
from itertools import cycle
from typing import NamedTuple

# Each is one token, after a space, in the common tokenizers.
_TEXT = """
time year people way day man thing woman life child world school state family student group country problem
hand part place case week company system program question work government number night point home water room
mother area money story fact month book eye job word business issue side kind head house service friend
father power hour game line end member law car city name team minute idea body back face level office door
health person art war history party result change morning reason research girl moment air teacher force food
music river road tree light paper table field market good new first last long great little old big high
small large next early young public
"""
WORDS = _TEXT.split()
# Some servers stop at the end of the text whatever they are told, so the text must not end soon.
REQUEST = "Write a very long story with all these words. Once upon a time"
_REQUEST_WORDS = len(REQUEST.split())
USUAL_EXTRA_TOKENS = 12  # of the number and the punctuation
PIECE = re.compile(r"[^\W\d_]{1,16}|\d{1,3}")  # tokenizers cut between these


class Prompt(NamedTuple):
    text: str
    pieces: int  # each takes a token or more


class Prompts:
    """Each starts with a random number, so that it shares no prefix with one of this run or any other."""

    def __init__(self, own: Sequence[str] = ()) -> None:
        self._own = cycle([Prompt(text, len(PIECE.findall(text))) for text in own]) if own else None
        self._tokens_per_word, self._extra_tokens = 1.0, float(USUAL_EXTRA_TOKENS)

    def make(self, tokens: int) -> Prompt:
        """The user's next prompt if there are any, whatever its length."""
        number = random.randrange(10**8, 10**9)
        if self._own:
            text, pieces = next(self._own)
            return Prompt(f"{number} {text}", pieces + 1)
        words = round((tokens - self._extra_tokens) / self._tokens_per_word) - 1
        ending = [REQUEST] if words > 2 * _REQUEST_WORDS else []
        drawn = random.choices(WORDS, k=max(words - _REQUEST_WORDS * len(ending), 1))
        return Prompt(" ".join([str(number), *drawn, *ending]), 1 + len(drawn) + _REQUEST_WORDS * len(ending))

    def learn(self, short: tuple[int, int], long: tuple[int, int]) -> None:
        """From the words of two prompts, and the tokens that the server counted in each."""
        (short_words, short_tokens), (long_words, long_tokens) = short, long
        if long_tokens < long_words:
            return  # it was truncated, and the count says nothing of the tokenizer
        if long_words >= 2 * short_words:
            self._tokens_per_word = max((long_tokens - short_tokens) / (long_words - short_words), 1)
        self._extra_tokens = long_tokens - self._tokens_per_word * long_words
