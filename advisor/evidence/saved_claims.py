"""The claims that the user has entered."""

import hashlib

from advisor.domain.access import own_mark, require_own
from advisor.domain.base import InputError
from advisor.domain.claim import SAVED_PREFIX, Claim
from advisor.evidence.store import Store

OWNER_QUERY = "SELECT owner FROM claims WHERE id = ?"


def claims(store: Store, everyones: bool = False) -> list[Claim]:
    """The operator's, and a visitor's own."""
    query = "SELECT claim FROM claims WHERE ? OR owner IS NULL OR owner = ? ORDER BY rowid"
    with store.connect(read_only=True) as connection:
        rows = connection.execute(query, [everyones, own_mark()]).fetchall()
    return [Claim.model_validate_json(text) for (text,) in rows]


def add(store: Store, claim: Claim) -> Claim:
    """Its id comes from its content and owner, so saving it twice keeps one."""
    content = claim.model_dump_json(exclude_defaults=True, exclude={"id"}) + (own_mark() or "")
    saved = claim.model_copy(update={"id": SAVED_PREFIX + hashlib.sha256(content.encode()).hexdigest()[:8]})
    with store.connect(read_only=False) as connection:
        row = [saved.id, saved.model_dump_json(exclude_defaults=True), own_mark()]
        connection.execute("INSERT OR IGNORE INTO claims (id, claim, owner) VALUES (?, ?, ?)", row)
    return saved


def owner_of(store: Store, claim_id: str) -> str | None:
    with store.connect(read_only=True) as connection:
        row = connection.execute(OWNER_QUERY, [claim_id]).fetchone()
    return row[0] if row else None


def remove(store: Store, claim_id: str) -> None:
    with store.connect(read_only=False) as connection:
        row = connection.execute(OWNER_QUERY, [claim_id]).fetchone()
        if row is None:
            raise InputError(f"no saved claim has the id {claim_id!r}")
        require_own(row[0])
        connection.execute("DELETE FROM claims WHERE id = ?", [claim_id])
