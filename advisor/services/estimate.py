"""Answers queries for one replica's speed."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from advisor.decision.query import estimate_query
from advisor.domain.query import Query
from advisor.performance.estimate import Estimate
from advisor.services.batch import answers
from advisor.services.published import published


def estimate_batch(
    content: bytes, base_dir: Path | None = None, with_nearest: bool = False
) -> Iterator[dict[str, Any]]:
    evidence = published(independent_only=False)
    runs_of, calibration_on = evidence.runs_of if with_nearest else None, cache(evidence.calibration_on)

    def answer(query: Query) -> Estimate:
        return estimate_query(
            query, evidence.support, lambda device: calibration_on((device,)), base_dir, runs_of
        )

    return answers(content, Query, answer)
