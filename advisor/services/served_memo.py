"""Makes PDFs in a process that lives on, where Typst would keep some 80 MB of each."""

import threading

import typst

from advisor.domain.recommendation import Recommendation
from advisor.services.memo import make_memo

# Typst's cache cannot be cleared. It drops what this many documents in a row have not used.
DOCUMENTS_CACHED = 11
_TURN = threading.Lock()


def make_memo_and_forget(answer: Recommendation) -> bytes:
    with _TURN:
        pdf = make_memo(answer)
        for _ in range(DOCUMENTS_CACHED):
            typst.compile(b"", ignore_system_fonts=True)
        return pdf
