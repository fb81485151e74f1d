"""Makes a completed row a measurement: validates it, names it by its content, and flags it if unsound."""

import hashlib
from collections import Counter
from collections.abc import Collection
from functools import cache
from typing import Any, cast

from pydantic import TypeAdapter, ValidationError, with_config
from pydantic_core import to_json
from typing_extensions import TypedDict

from advisor.catalog.validation import input_error
from advisor.domain.base import InputError, faults_in
from advisor.domain.figure_text import counted, number_text
from advisor.domain.imports import Fields
from advisor.domain.measurement import METRIC_UNITS, Measurement
from advisor.performance.run_conditions import ceiling_of, model_of, share_of_ceiling

ID_PREFIX = "import-"
# Failed requests are left out of the latencies, and leave the server less loaded than stated.
MOST_FAILED_SHARE = 0.01
FLAGS_REPORTED = 5
BEYOND_CEILING, CEILING_ADVICE = "beyond the physical ceiling", "check the units and conditions"


class _Row:
    """Reads as a Measurement does, and costs next to nothing to make."""

    value = Measurement.value

    def __init__(self, fields: Fields) -> None:
        self.__dict__ = fields


for _column in Measurement.model_fields:
    setattr(_Row, _column, None)


@cache
def _row_checker() -> TypeAdapter[Fields]:
    """Measurement's rules. It gives the stated columns alone, in Measurement's order."""
    columns = {name: field.rebuild_annotation() for name, field in Measurement.model_fields.items()}
    stated = cast(Any, TypedDict)("stated", columns, total=False)
    # A row of plain values is quicker to write out, and the collector does not track it.
    return TypeAdapter(with_config(extra="forbid", allow_inf_nan=False, use_enum_values=True)(stated))


def check_rows(rows: dict[str, Fields]) -> set[str]:
    """Types each row, and gives it its id and any flag. Returns the places of those with no ceiling."""
    unchecked = set()
    for place, stated in rows.items():
        try:
            fields = rows[place] = _typed(stated)
            _require_coherence(row := cast(Measurement, _Row(fields)))
        except InputError:
            with faults_in(place):  # entered only now, as it is slow for 100,000 rows
                raise
        if row.flag:
            continue
        share = None if row.speculative else share_of_ceiling(row)
        if flag := _ceiling_flag(share) or _failure_flag(row):
            fields["flag"] = flag
        elif share is None and (row.speculative or not ceiling_of(row)):
            unchecked.add(place)
    return unchecked


def soundness_notes(rows: Collection[Fields], unchecked: int) -> list[str]:
    notes = _flag_notes(rows)
    if unchecked:
        notes.append(
            f"{counted(unchecked, 'measurement')} not checked against the physical ceiling, which needs the "
            "number of devices, a model, hardware and precision of the catalogue, and no speculative decoding"
        )
    return notes


def _typed(stated: Fields) -> Fields:
    if METRIC_UNITS.keys().isdisjoint(stated):
        raise InputError("it has no figure; give one such as ttft_ms, tpot_ms or output_tokens_per_s")
    try:
        fields = _row_checker().validate_python(stated)
    except ValidationError as error:
        raise input_error(Measurement, error) from error
    if "id" not in fields:
        fields["id"] = ID_PREFIX + hashlib.sha256(to_json(fields)).hexdigest()[:16]
    return fields


def _require_coherence(row: Measurement) -> None:
    if row.model_shape:
        try:
            model_of(row)
        except ValidationError:
            raise InputError("model_shape: not as a probe wrote it; clear the cell") from None
    if row.tp and row.devices and row.tp > row.devices:
        raise InputError(f"tp: {row.tp} is more than the {row.devices} of devices")
    if row.total_tokens_per_s and (row.output_tokens_per_s or 0) > row.total_tokens_per_s * 1.001:
        raise InputError("output_tokens_per_s: it is more than total_tokens_per_s, which includes it")


def _ceiling_flag(share: float | None) -> str | None:
    if share is None or share <= 1:
        return None
    times = number_text(min(share, 1e9), 3)
    return f"{BEYOND_CEILING}, at {times} times its speed; {CEILING_ADVICE}"


def _failure_flag(row: Measurement) -> str | None:
    failed = row.failed_requests or 0
    if failed <= MOST_FAILED_SHARE * (failed + (row.requests or 0)):
        return None
    return f"{counted(failed, 'request')} failed, and the figures leave them out"


def _flag_notes(rows: Collection[Fields]) -> list[str]:
    flags = Counter(row["flag"] for row in rows if "flag" in row)
    beyond = [flag for flag in flags if flag.startswith(BEYOND_CEILING)]
    if len(beyond) > 1:
        flags[f"{BEYOND_CEILING}; {CEILING_ADVICE}"] = sum(map(flags.pop, beyond))
    notes = [
        f"{counted(count, 'measurement')} flagged, and kept out of comparisons: {flag}"
        for flag, count in flags.most_common(FLAGS_REPORTED)
    ]
    rest = sum(count for _, count in flags.most_common()[FLAGS_REPORTED:])
    return [*notes, f"{rest:,} more flagged for other reasons"] if rest else notes
