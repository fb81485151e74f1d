"""Makes the memo."""

from datetime import date
from pathlib import Path

from advisor.catalog.files import write_whole
from advisor.catalog.scenarios import scenario_toml
from advisor.domain.recommendation import Recommendation
from advisor.report.memo import memo_pdf
from advisor.report.memo_fonts import without_glyphs
from advisor.report.memo_markdown import memo_markdown
from advisor.services.claims import claims_for, your_claims

CHARACTERS_NAMED = 8


def make_memo(answer: Recommendation) -> bytes:
    return memo_pdf(answer, claims_for(answer), date.today())


def make_markdown(answer: Recommendation) -> bytes:
    return memo_markdown(answer, claims_for(answer), date.today()).encode()


def glyph_warning(answer: Recommendation) -> str | None:
    """Where the PDF's fonts lack some of what the user wrote."""
    typed = [scenario_toml(answer.scenario), *(each.model_name for each in answer.workloads)]
    typed += [claim.model_dump_json() for claim in your_claims()]
    if not (missing := without_glyphs("".join(typed))):
        return None
    named = ", ".join(f"{each} (U+{ord(each):04X})" for each in missing[:CHARACTERS_NAMED])
    more = f" and {len(missing) - CHARACTERS_NAMED:,} more" * (len(missing) > CHARACTERS_NAMED)
    return f"The PDF's fonts lack {named}{more}, so it may show boxes there. The Markdown memo keeps them."


def write_memo(answer: Recommendation, path: Path) -> str | None:
    """In the format that the path's ending names. Returns a warning, if there is one."""
    if path.suffix.lower() == ".md":
        write_whole(path, make_markdown(answer))
        return None
    write_whole(path, make_memo(answer))
    return glyph_warning(answer)
