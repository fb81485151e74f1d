"""The scenarios that the user has saved, as the TOML that the command line reads."""

from advisor.domain.base import InputError
from advisor.evidence.store import Store


def times(store: Store) -> dict[str, str]:
    with store.connect(read_only=True) as connection:
        return dict(
            connection.execute("SELECT name, saved FROM scenarios ORDER BY saved DESC, name").fetchall()
        )


def text(store: Store, name: str) -> str:
    with store.connect(read_only=True) as connection:
        row = connection.execute("SELECT toml FROM scenarios WHERE name = ?", [name]).fetchone()
    if row is None:
        raise InputError("no saved scenario has this name any more")
    return str(row[0])


def add(store: Store, name: str, toml: str, saved: str, replaces: bool) -> None:
    with store.connect(read_only=False) as connection:
        is_taken = connection.execute("FROM scenarios WHERE name = ?", [name]).fetchone() is not None
        if replaces or not is_taken:
            connection.execute("INSERT OR REPLACE INTO scenarios VALUES (?, ?, ?)", [name, toml, saved])
            return
    raise InputError(f"a scenario named {name!r} is saved already; replace it, or choose another name")


def remove(store: Store, name: str) -> None:
    with store.connect(read_only=False) as connection:
        connection.execute("DELETE FROM scenarios WHERE name = ?", [name])
