"""The scenarios that the user has saved, as the TOML that the command line reads."""

from advisor.domain.access import own_mark, require_own
from advisor.domain.base import InputError
from advisor.evidence.store import Store

OWNER_QUERY = "SELECT owner FROM scenarios WHERE name = ?"


def times(store: Store) -> dict[str, str]:
    with store.connect(read_only=True) as connection:
        return dict(
            connection.execute("SELECT name, saved FROM scenarios ORDER BY saved DESC, name").fetchall()
        )


def owner_of(store: Store, name: str) -> str | None:
    with store.connect(read_only=True) as connection:
        row = connection.execute(OWNER_QUERY, [name]).fetchone()
    return row[0] if row else None


def text(store: Store, name: str) -> str:
    with store.connect(read_only=True) as connection:
        row = connection.execute("SELECT toml FROM scenarios WHERE name = ?", [name]).fetchone()
    if row is None:
        raise InputError("no saved scenario has this name any more")
    return str(row[0])


def add(store: Store, name: str, toml: str, saved: str, replaces: bool) -> None:
    with store.connect(read_only=False) as connection:
        for (owner,) in connection.execute(OWNER_QUERY, [name]).fetchall():
            require_own(owner)
            if not replaces:
                raise InputError(
                    f"a scenario named {name!r} is saved already; replace it, or choose another name"
                )
        connection.execute(
            "INSERT OR REPLACE INTO scenarios (name, toml, saved, owner) VALUES (?, ?, ?, ?)",
            [name, toml, saved, own_mark()],
        )


def remove(store: Store, name: str) -> None:
    with store.connect(read_only=False) as connection:
        for (owner,) in connection.execute(OWNER_QUERY, [name]).fetchall():
            require_own(owner)
        connection.execute("DELETE FROM scenarios WHERE name = ?", [name])
