"""Bytes are stored; they are converted and labelled only here."""

from advisor.domain.figure_text import to_digits

GIB = 2**30
GB = 10**9
TERA = 10**12
HOURS_PER_YEAR = 8760


def gib_text(size_bytes: float) -> str:
    return f"{size_bytes / GIB:,.1f} GiB"


def gb_text(size_bytes: float) -> str:
    return f"{size_bytes / GB:,.1f} GB"


def size_text(size_bytes: float) -> str:
    """Three digits, in the decimal unit that suits the size."""
    unit, scale = next((pair for pair in (("TB", TERA), ("GB", GB)) if size_bytes >= pair[1]), ("MB", 10**6))
    return f"{to_digits(size_bytes / scale, 3):,g} {unit}"
