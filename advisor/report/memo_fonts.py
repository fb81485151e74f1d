"""The fonts that a PDF may embed. None is the system's, so a memo looks the same wherever it is made."""

import unicodedata
from functools import cache
from importlib.resources import files
from pathlib import Path

FOLDERS = (Path(__file__).with_name("fonts"), Path(str(files("noto_cjk_sans_otc"))))
INVISIBLE = ("Cc", "Cf", "Zl", "Zp", "Zs")


@cache
def _code_points(path: Path) -> frozenset[int]:
    from fontTools.ttLib import TTFont  # most memos are in ASCII, and need not wait for it

    with TTFont(path, fontNumber=0, lazy=True) as font:
        return frozenset(font.getBestCmap())


def without_glyphs(text: str) -> list[str]:
    """The characters of `text` that none of the fonts has."""
    paths = [path for folder in FOLDERS for path in sorted(folder.glob("*.[ot]t[fc]"))]
    return [
        each
        for each in dict.fromkeys(text)
        if not each.isascii()
        and unicodedata.category(each) not in INVISIBLE
        and "VARIATION SELECTOR" not in unicodedata.name(each, "")
        and not any(ord(each) in _code_points(path) for path in paths)
    ]


def script_of(text: str) -> dict[str, str | bool]:
    """Its direction, and the language that chooses among the forms of Han characters."""
    directions = (unicodedata.bidirectional(each) for each in text)
    first = next((each for each in directions if each in ("L", "R", "AL")), "L")
    scripts = {unicodedata.name(each, "").partition(" ")[0] for each in set(text)}
    language = "ja" if scripts & {"HIRAGANA", "KATAKANA"} else "ko" if "HANGUL" in scripts else "en"
    return {"is_rtl": first != "L", "lang": language}
