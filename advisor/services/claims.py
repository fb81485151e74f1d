"""Audits claims, and keeps the user's."""

from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from advisor.catalog.claims import shipped_claims
from advisor.decision.audit.grounds import Grounds
from advisor.decision.audit.published import vendor_standings
from advisor.decision.audit.verdict import audit
from advisor.decision.support import Support
from advisor.domain.access import Right, may
from advisor.domain.base import unknown_name
from advisor.domain.claim import Audit, Claim, VendorStanding
from advisor.domain.figure import Provenance
from advisor.domain.likeness import Matching, PairSummary, RunFilter
from advisor.domain.measurement import INDEPENDENT
from advisor.domain.recommendation import Recommendation, shortlist
from advisor.evidence import queries, saved_claims
from advisor.evidence.pairs import pair_summaries
from advisor.evidence.store import Store, store_path
from advisor.services.batch import answers
from advisor.services.calibrate import calibration_for

SOUND = RunFilter(sound_only=True)


def grounds_of(store: Store, independent_only: bool = False, answer: Recommendation | None = None) -> Grounds:
    independent = SOUND.narrowed(provenance=INDEPENDENT)
    return Grounds(
        runs_on=lambda machines: queries.runs(store, independent.narrowed(hardware=machines)),
        pairs=_pair_finder(store.path, queries.fingerprint(store)),
        model_names=queries.facets(store)["model"],
        calibration_on=cache(lambda device: calibration_for(store, (device,), independent_only)),
        support=Support(store.runs_seen()),
        answer=answer,
    )


@lru_cache(maxsize=1)
def _pair_finder(path: Path, _fingerprint: int) -> Callable[[Matching], list[PairSummary]]:
    """Pairing runs is most of an audit's time, so the pairs are kept until a run is added or removed."""
    store, found = Store(path), dict[str, list[PairSummary]]()

    def pairs(matching: Matching) -> list[PairSummary]:
        if (key := repr(matching)) not in found:  # its filters are dictionaries, which have no hash
            found[key] = pair_summaries(store, matching)[1]
        return found[key]

    return pairs


def audit_batch(
    content: bytes, base_dir: Path | None, answer: Recommendation | None
) -> Iterator[dict[str, Any]]:
    grounds = grounds_of(Store(store_path()), answer=answer)
    return answers(content, Claim, lambda claim: audit(claim, grounds, base_dir=base_dir))


def audit_claims(claims: list[Claim], answer: Recommendation | None = None) -> list[Audit]:
    store = Store(store_path())
    # Audits make many small queries. With the file held open, none opens it again, which halves their time.
    with store.connect(read_only=True):
        grounds = grounds_of(store, answer is not None and answer.scenario.independent_only, answer)
        others = [*saved_claims.claims(store), *shipped_claims()]
        return [audit(claim, grounds, others) for claim in claims]


def your_claims() -> list[Claim]:
    return saved_claims.claims(Store(store_path()))


def listed_claims() -> list[Claim]:
    """With other visitors', for whoever may remove them."""
    return saved_claims.claims(Store(store_path()), everyones=may(Right.REMOVE))


def find_claims(ids: list[str]) -> list[Claim]:
    """With no id, all of them."""
    by_id = {(claim.id or "").lower(): claim for claim in (*listed_claims(), *shipped_claims())}
    if unknown := [name for name in ids if name.lower() not in by_id]:
        raise unknown_name("claim", unknown[0], [claim.id or "" for claim in by_id.values()])
    return [by_id[name.lower()] for name in ids or by_id]


def save_claim(claim: Claim) -> Claim:
    """It is audited first, so that a claim with a misspelt name is never kept."""
    audit_claims([claim])
    return saved_claims.add(Store(store_path()), claim)


def claim_owner(claim_id: str) -> str | None:
    return saved_claims.owner_of(Store(store_path()), claim_id)


def remove_claim(claim_id: str) -> None:
    saved_claims.remove(Store(store_path()), claim_id)


def claims_for(answer: Recommendation) -> list[Audit]:
    """The user's claims, and the shipped ones that are about this scenario's leading options."""
    leaders = [result.options[place] for result in answer.workloads for place in shortlist(result.options)]
    frameworks, machines = {each.framework for each in leaders}, {each.hardware for each in leaders}
    kinds = {each.hardware_kind for each in leaders}
    is_datacentre = any(each.market == "datacentre" for each in leaders)

    def bears_on_it(claim: Claim) -> bool:
        sides = [side for side in (claim, claim.baseline) if side]
        return is_datacentre and all(
            side.framework in (None, *frameworks)
            and side.hardware in (None, *machines)
            and side.hardware_kind in (None, *kinds)
            for side in sides
        )

    return audit_claims([*your_claims(), *filter(bears_on_it, shipped_claims())], answer)


def vendors() -> list[VendorStanding]:
    """Held against the fit to independent runs, since the full fit has seen these very tables."""
    store = Store(store_path())
    return _vendors(store.path, queries.fingerprint(store))


@lru_cache(maxsize=2)
def _vendors(path: Path, fingerprint: int) -> list[VendorStanding]:
    store = Store(path)
    runs = queries.runs(store, SOUND.narrowed(provenance=[Provenance.VENDOR_CLAIM]))
    return vendor_standings(runs, grounds_of(store, independent_only=True))
