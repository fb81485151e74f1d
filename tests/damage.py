"""Seeded inputs for property tests of parsers: any bytes, or sound samples with parts replaced."""

import re

from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

seeded = settings(
    derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck), max_examples=150
)
# A word, a string, or an innermost list or object.
PART = re.compile(rb'"[^"]*"|[\w.]+|(?=(\[[^][]*\]|\{[^{}]*\}))')
ODD_VALUES = [
    *rb"0 -1 7 1e308 1e-320 1e999 NaN null true [] {} [{}] [7] [999] 1,234 1.234".split(),
    *rb'"" " " "x" "\ud800" "\u0000" " , ; |'.split(),
    *(b"", b"\n", b"9" * 18, b"9" * 400, b"9" * 5000, b"[" * 5000, b'{"a":' * 2000, "٣²".encode()),
]


def _spans(content, part=PART):
    return [found.span(found.lastindex or 0) for found in part.finditer(content)] or [(0, 0)]


def each_damage(sample, odd_values=ODD_VALUES):
    """The sample with one part replaced, for every part and every odd value."""
    return [sample[:start] + odd + sample[end:] for start, end in _spans(sample) for odd in odd_values]


@st.composite
def mutations(draw, samples, odd_values, part=PART):
    """A sample with a part or a few replaced."""
    content = draw(st.sampled_from(samples))
    for _ in range(draw(st.sampled_from([1, 1, 2, 3]))):
        start, end = draw(st.sampled_from(_spans(content, part)))
        content = content[:start] + draw(odd_values) + content[end:]
    return content


@st.composite
def damaged(draw, samples):
    content = draw(mutations(samples, st.sampled_from(ODD_VALUES) | st.binary(max_size=4)))
    return content[: draw(st.none() | st.integers(0, len(content)))]


def for_any_content(sample, *others):
    """Gives a test its `content`: each damage of the first sample, random damage of all, and any bytes."""
    samples = [each.encode() if isinstance(each, str) else each for each in (sample, *others)]

    def decorate(test):
        test = given(content=damaged(samples) | st.binary())(test)
        for content in (*samples, *ODD_VALUES, *each_damage(samples[0])):
            test = example(content=content)(test)
        return seeded(test)

    return decorate


def as_text(content):
    """As a tool's output is read."""
    return content.decode(errors="replace")
