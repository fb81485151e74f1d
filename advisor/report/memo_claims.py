"""The claims of a memo: a few in its body, and all in its appendix."""

from advisor.domain.claim import (
    CLAIMED_LABELS,
    Audit,
)
from advisor.domain.figure_text import counted, listed
from advisor.domain.sentence import Sentence
from advisor.report.claims import VERDICT_MEANINGS, audit_section, claim_cell, held_against, summary_section
from advisor.report.document import Cell, Section, Table, Text

CLAIMS_IN_FULL = 6
CLAIMS_IN_BODY = 4


def verdicts_section(audits: list[Audit]) -> Section:
    """The claims that say most, each beside the best figure that it was held against."""
    if not audits:
        text = "No claim on record bears on these options."
        return Section("Claims", [Text(text)])
    telling = sorted(
        audits, key=lambda x: (not x.claim.is_saved, x.verdict == "unverifiable", not held_against(x))
    )
    rows: list[list[Cell]] = [
        [claim_cell(each.claim), *_side_by_side(each), each.verdict] for each in telling[:CLAIMS_IN_BODY]
    ]
    verdicts = [audit.verdict for audit in audits]
    tally = listed(f"{verdicts.count(name):,} {name}" for name in VERDICT_MEANINGS if name in verdicts)
    note = f"Of {counted(len(audits), 'claim')} audited: {tally}. The appendix has each, with its reasons."
    table = Table(["Claim", "Claimed", "Held against", "Verdict"], rows, [1.5, 0.7, 1.3, 0])
    return Section("Claims", [table, Text(note, "note")])


def _side_by_side(audit: Audit) -> tuple[Cell, Cell]:
    check = next((each for each in audit.checks if each.verdict == audit.verdict), None)
    if check is None:
        return "", "nothing like it"
    claimed = Sentence(check.claimed, f"\n{CLAIMED_LABELS[check.metric]}")
    if check.ceiling and check.verdict == "impossible":
        return claimed, Sentence(check.ceiling, "\nthe hardware's limit")
    if check.nearest:
        return claimed, Sentence(check.nearest[0].figure, f"\n{check.nearest[0].label}")
    return claimed, Sentence(check.estimate, "\nthe estimate") if check.estimate else "nothing like it"


def appendix_sections(audits: list[Audit]) -> list[Section]:
    """The user's own claims in full, and the rest in one table."""
    in_full = [audit for audit in audits if audit.claim.is_saved][:CLAIMS_IN_FULL]
    rest = [audit for audit in audits if audit not in in_full]
    return [*map(audit_section, in_full), *[summary_section("Claims, audited", rest)] * bool(rest)]
