"""Gives pages the guard that the export puts on text which a spreadsheet would run."""

from advisor.evidence.tables.text import guarded

__all__ = ["guarded"]
