"""Filtered views of the measurements. The work stays in DuckDB, so that a large store answers quickly."""

import itertools
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from advisor.domain.access import VISITORS_FLAG
from advisor.domain.likeness import CONDITION_LABELS, LENGTH_TOLERANCE, USUAL, RunFilter
from advisor.domain.measurement import INDEPENDENT, Measurement
from advisor.evidence.store import Store

if TYPE_CHECKING:
    from pandas import DataFrame

_CHANGES = itertools.count()
FACETS = ("framework", "hardware", "model", "source")
# A visitor's flagged runs are listed, and reach no one's answer.
NO_VISITORS = f"(flag IS NULL OR NOT contains(flag, '{VISITORS_FLAG}'))"
# Where a run has one axis only, the other follows from its concurrency.
POINTS = """
SELECT id, provenance, framework, hardware, model, precision, devices, concurrency, source,
    coalesce(tpot_ms, itl_ms, e2e_ms / nullif(output_tokens, 0)) AS token_ms,
    coalesce(
        output_tokens_per_s,
        CASE WHEN mode IN ('closed_loop', 'fixed_batch') THEN
            1000 * concurrency::DOUBLE / (tpot_ms + coalesce(ttft_ms / nullif(output_tokens, 0), 0)) END
    ) / devices AS tokens_per_s_per_device,
    tpot_ms IS NULL OR output_tokens_per_s IS NULL AS is_derived
FROM measurements WHERE {where} AND token_ms > 0 AND tokens_per_s_per_device > 0
"""


def condition_sql(name: str) -> str:
    if name not in CONDITION_LABELS and name != "id":
        raise ValueError(f"{name} is not a condition")
    if name == "requests":
        return "CASE WHEN mode = 'all_at_once' THEN requests END"
    return f"coalesce({name}, {USUAL[name]})" if name in USUAL else name


def where_clause(chosen: RunFilter, with_visitors: bool = False) -> tuple[str, list[Any]]:
    """Values travel as parameters; only the names of known columns enter the text."""
    clauses = ["true" if with_visitors else NO_VISITORS]
    values: list[Any] = []
    for name, allowed in chosen.allowed.items():
        if allowed:
            clauses.append(f"{condition_sql(name)} IN ({', '.join('?' * len(allowed))})")
            values += allowed
    for name, tokens in chosen.near.items():
        clauses.append(f"{condition_sql(name)} BETWEEN ? AND ?")
        values += [tokens / LENGTH_TOLERANCE, tokens * LENGTH_TOLERANCE]
    if chosen.since:
        # A date known to the month or year counts from its end.
        clauses.append("date || '~' >= ?")
        values.append(chosen.since)
    if chosen.sound_only:
        clauses.append("flag IS NULL")
    return " AND ".join(clauses), values


def runs(store: Store, chosen: RunFilter, with_visitors: bool = False) -> list[Measurement]:
    return store.select(*where_clause(chosen, with_visitors))


def facets(store: Store) -> dict[str, list[str]]:
    lists = ", ".join(f"list(DISTINCT {name})" for name in FACETS)
    with store.connect(read_only=True) as connection:
        found = connection.execute(f"SELECT {lists} FROM measurements").fetchall()[0]
    return {name: sorted(values or (), key=str.lower) for name, values in zip(FACETS, found, strict=True)}


def newest_rows(store: Store, chosen: RunFilter, limit: int) -> tuple["DataFrame", int]:
    """The first rows, the user's own leading, and how many there are in all."""
    where, values = where_clause(chosen, with_visitors=True)
    query = (
        f"SELECT * EXCLUDE (shipped, import_id) FROM measurements WHERE {where}"
        f" ORDER BY shipped, date DESC NULLS LAST, id LIMIT {limit}"
    )
    with store.connect(read_only=True) as connection:
        count = connection.execute(f"SELECT count(*) FROM measurements WHERE {where}", values).fetchall()
        return connection.execute(query, values).df(), count[0][0]


def plot_points(store: Store, chosen: RunFilter, limit: int) -> "DataFrame":
    """An even sample that is the same every time, with the user's probes first."""
    where, values = where_clause(chosen, with_visitors=True)
    query = (
        f"SELECT *, count(*) OVER () AS plottable FROM ({POINTS.format(where=where)})"
        f" ORDER BY provenance <> 'local_probe', hash(id) LIMIT {limit}"
    )
    with store.connect(read_only=True) as connection:
        return connection.execute(query, values).df()


def run_counts(store: Store, chosen: RunFilter) -> list[tuple[str, str, int, int]]:
    """For each framework and hardware, its independent runs and its vendors' runs."""
    where, values = where_clause(chosen)
    query = (
        "SELECT framework, hardware, count_if(provenance IN ?), count_if(provenance = 'vendor_claim')"
        f" FROM measurements WHERE {where} GROUP BY ALL"
    )
    with store.connect(read_only=True) as connection:
        return connection.execute(query, [list(INDEPENDENT), *values]).fetchall()


def fingerprint(store: Store) -> int:
    """Changes when a run that may reach an answer is added or removed."""
    return _never_repeated(_digest(store.path, store.state))


@lru_cache(maxsize=8)
def _digest(path: Path, _state: object) -> int:
    # Not bit_xor(hash(id, import_id)), in which an even number of rows cancel their import's id.
    query = f"SELECT sum(hash(concat(id, import_id))) FROM measurements WHERE {NO_VISITORS}"
    with Store(path).connect(read_only=True) as connection:
        return int(connection.execute(query).fetchall()[0][0] or 0)


@lru_cache(maxsize=1)
def _never_repeated(_digest: int) -> int:
    """Removing an import brings a digest back, but what was kept under it may have read that import."""
    return next(_CHANGES)


def own_runs(store: Store, machines: list[str], limit: int) -> list[Measurement]:
    """The user's newest sound runs on each of these machines."""
    if _own_machines(store.path, store.state).isdisjoint(machines):
        return []
    newest = (
        "SELECT id FROM measurements WHERE NOT shipped AND flag IS NULL AND hardware IN ?"
        " QUALIFY row_number() OVER (PARTITION BY hardware ORDER BY date DESC NULLS FIRST, id) <= ?"
    )
    return store.select(f"id IN ({newest})", [machines, limit])


@lru_cache(maxsize=2)
def _own_machines(path: Path, _state: object) -> frozenset[str]:
    """Most machines have none of the user's runs, and this spares each a query."""
    with Store(path).connect(read_only=True) as connection:
        rows = connection.execute("SELECT DISTINCT hardware FROM measurements WHERE NOT shipped").fetchall()
    return frozenset(hardware for (hardware,) in rows)
