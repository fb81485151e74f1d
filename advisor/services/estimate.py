"""Answers queries for one replica's speed."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from advisor.decision.query import estimate_query
from advisor.decision.support import Support
from advisor.domain.likeness import RunFilter
from advisor.domain.query import Query
from advisor.evidence import queries
from advisor.evidence.store import Store, store_path
from advisor.services.batch import answers
from advisor.services.calibrate import calibration_for


def estimate_batch(
    content: bytes, base_dir: Path | None = None, with_nearest: bool = False
) -> Iterator[dict[str, Any]]:
    store = Store(store_path())
    support, calibration_on = (
        Support(store.runs_seen()),
        cache(lambda device: calibration_for(store, (device,))),
    )
    runs_on = cache(lambda hardware: queries.runs(store, RunFilter().narrowed(hardware=[hardware])))
    return answers(
        content,
        Query,
        lambda query: estimate_query(
            query, support, calibration_on, base_dir, runs_on if with_nearest else None
        ),
    )
