"""The register of sources that figures cite."""

from functools import cache

from advisor.catalog.files import DATA_DIR, read_rows
from advisor.catalog.validation import validated
from advisor.domain.base import faults_in
from advisor.domain.figure import Source


@cache
def sources() -> dict[str, Source]:
    found = []
    for path in sorted((DATA_DIR / "sources").glob("*.csv")):
        for row in read_rows(path):
            with faults_in(f"data/sources/{path.name}: {row.get('id')}"):
                found.append(validated(Source, row))
    return {source.id: source for source in found}


def source_of(source_id: str) -> Source:
    """A source outside the register is one that the user named, for an import or a claim."""
    return sources().get(source_id) or Source(
        id=source_id, title=f"Your source: {source_id}", verification=None
    )
