"""How a figure reads, wherever it is shown."""

import math
from collections.abc import Iterable

from advisor.domain.figure import Figure, Provenance

PROVENANCE_LABELS = {
    Provenance.THIRD_PARTY: "third party",
    Provenance.VENDOR_CLAIM: "vendor claim",
    Provenance.LOCAL_PROBE: "local probe",
    Provenance.ESTIMATE: "estimate",
    Provenance.ASSUMPTION: "assumption",
}


def to_digits(value: float, digits: int) -> float:
    """Rounded to significant digits."""
    return float(f"{value:.{digits}g}")


def number_text(value: float, digits: int = 2) -> str:
    """Rounded to significant digits, without an exponent."""
    if value == 0:
        return "0"
    decimals = digits - 1 - math.floor(math.log10(abs(value)))
    text = f"{round(value, decimals):,.{max(decimals, 0)}f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def _amount_text(figure: Figure, value: float) -> str:
    if figure.unit == "points":
        return f"{value:.0f}"
    if figure.unit == "share":  # an availability, where the nines matter; never rounded up
        decimals = min(max(-math.floor(math.log10(max(1 - value, 1e-9))) - 2, 1), 4)
        return f"{math.floor(min(value, 1 - 1e-9) * 10 ** (decimals + 2)) / 10**decimals:.{decimals}f}%"
    if figure.unit == "x" and figure.provenance is not Provenance.ASSUMPTION:
        is_rough = figure.provenance is Provenance.ESTIMATE and figure.low is not None
        return number_text(value, 2 if is_rough or value >= 10 else 3)
    if figure.provenance is not Provenance.ESTIMATE:
        digits = 9 if figure.provenance is Provenance.ASSUMPTION or figure.unit == "USD" else 4
    elif figure.low is None and figure.unit != "USD":
        digits = 15 if isinstance(value, int) else 3
    else:
        digits = 2  # no price, and no estimate with an interval, is good to more
    text = number_text(value, digits)
    if figure.unit.startswith("USD"):
        dollars, _, cents = text.removeprefix("-").partition(".")
        sign = "-" * (value < 0)
        return f"{sign}${dollars}.{cents:0<2}" if cents or 0 < abs(value) < 10 else f"{sign}${dollars}"
    return text


def value_text(figure: Figure) -> str:
    if figure.value is None:
        return "unknown"
    if figure.unit == "parameters":
        return f"{number_text(figure.value / 1e9, 3)} billion"
    amount = _amount_text(figure, figure.value)
    if figure.unit.startswith("USD"):
        return amount + figure.unit.removeprefix("USD")
    if figure.unit in ("%", "x"):
        return amount + figure.unit
    return amount if figure.unit in ("", "points", "share") else f"{amount} {figure.unit}"


def interval_text(figure: Figure) -> str | None:
    if figure.low is None or figure.high is None:
        return None
    low, high = _amount_text(figure, figure.low), _amount_text(figure, figure.high)
    return None if low == high else f"{low} to {high}"


def tagged_text(figure: Figure) -> str:
    """For a figure inside a sentence."""
    return f"{value_text(figure)} [{PROVENANCE_LABELS[figure.provenance]}]"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Iterable[str], last_word: str = "and") -> str:
    *others, last = list(names) or [""]
    return f"{', '.join(others)} {last_word} {last}" if others else last


def capitalised(text: str) -> str:
    """Unlike str.capitalize, it leaves the capitals of TTFT alone."""
    return text[:1].upper() + text[1:]
