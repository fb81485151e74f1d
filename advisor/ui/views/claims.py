"""The claim audit."""

from contextlib import suppress

import streamlit as st

from advisor.catalog.claims import shipped_claims
from advisor.domain.base import InputError
from advisor.domain.claim import COSTS, Audit, Claim
from advisor.report.claims import audit_section, claim_text, summary_section, vendors_section
from advisor.services import claims
from advisor.services.recommend import recommend
from advisor.ui.blocks import show_legend, show_open_tab, show_section, show_text, unless_anothers
from advisor.ui.claim_form import claim_form
from advisor.ui.draft import draft, scenario_of


def _audits(listed: list[Claim]) -> list[Audit]:
    answer = None
    if any(claim.claimed.figures.keys() & set(COSTS) for claim in listed):
        # A faulty scenario is explained on its own page; here the cost is simply not recomputed.
        with st.spinner("Recomputing costs on your scenario..."), suppress(InputError):
            answer = recommend(scenario_of(draft()), with_sweep=False)
    return claims.audit_claims(listed, answer)


def _new_claim() -> None:
    with st.container(border=True):
        claim = claim_form()
    if claim is None:
        show_text("Enter the claimed figure to see its audit.", "note")
        return
    (audit,) = _audits([claim])
    show_section(audit_section(audit))
    if st.button("Save this claim for the memo", type="primary"):
        show_text(f"Saved as {claims.save_claim(claim).id}.", "body")


def _listing(listed: list[Claim], key: str) -> None:
    by_id = {claim.id or "": claim for claim in listed}
    chosen = st.selectbox(
        "Open a claim", list(by_id), None, lambda name: f"{name}: {claim_text(by_id[name])}", key=key
    )
    if chosen is None:
        show_section(summary_section("Claims", _audits(listed)))
        return
    if by_id[chosen].is_saved and st.button(
        "Remove this claim", **unless_anothers(claims.claim_owner(chosen))
    ):
        claims.remove_claim(chosen)
        st.rerun()
    show_section(audit_section(_audits([by_id[chosen]])[0]))


def _saved() -> None:
    if saved := claims.listed_claims():
        but = ", but for those that others saved" * (saved != claims.your_claims())
        show_text(f"Saved claims go into your memos{but}.", "note")
        _listing(saved, "saved claim")
    else:
        show_text("You have saved no claim yet.", "body")


def _vendors() -> None:
    with st.spinner("Auditing every run that a vendor published...", show_time=True):
        standings = claims.vendors()
    show_section(vendors_section(standings))


def page() -> None:
    st.title("Claims", anchor=False)
    views = {
        "Audit a claim": _new_claim,
        "Your claims": _saved,
        "Published claims": lambda: _listing(list(shipped_claims()), "published claim"),
        "Vendors' tables": _vendors,
    }
    show_open_tab(views, "claims tab")
    show_legend()


if __name__ == "__main__":
    page()
