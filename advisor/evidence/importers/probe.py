"""The results of the advisor's own probes."""

from typing import Any, Literal

from pydantic import StrictInt

from advisor.catalog.validation import validated
from advisor.domain.base import InputError, Record, faults_in
from advisor.domain.imports import REQUIRED, Conditions, Fields
from advisor.domain.measurement import Measurement
from advisor.evidence.importers._upload import Reading, Upload

READS = "the advisor's probe results"
FORMAT = "advisor-probe"
VERSION = 1
PROVENANCE = "local_probe"


class Results(Record):
    format: Literal["advisor-probe"]
    version: StrictInt
    measurements: list[dict[str, Any]]
    details: dict[str, Any] | None = None  # all that the probe saw, for people to read


def read(upload: Upload, given: Conditions) -> Reading | None:
    documents = upload.objects_with("format")
    if not any(document["format"] == FORMAT for document in documents):
        return None
    rows: dict[str, Fields] = {}
    for document in documents:
        # Before validation, since a newer version may have other keys.
        if isinstance(version := document.get("version"), int) and version != VERSION:
            raise InputError(
                f"version: these probe results are of version {version}, and this release reads "
                f"version {VERSION}; upgrade the advisor"
            )
        for measurement in validated(Results, document).measurements:
            place = f"measurements[{len(rows) + 1}]"
            with faults_in(place):
                rows[place] = _fields(measurement)
    is_overruled = given.provenance not in (None, PROVENANCE)
    notes = [f"a probe's results are always {PROVENANCE}, not {given.provenance}"] if is_overruled else []
    return Reading("probe results", rows, notes)


def _fields(measurement: dict[str, Any]) -> Fields:
    stated = {key: value for key, value in measurement.items() if value not in (None, "")}
    if stated.setdefault("provenance", PROVENANCE) != PROVENANCE:
        raise InputError(f"provenance: a probe's results are always {PROVENANCE}")
    # Blanks stand in for what the user may yet give, so that the rest is checked and typed now.
    blanks = dict.fromkeys(("id", "source", *REQUIRED), "")
    return validated(Measurement, blanks | stated).model_dump(mode="json", include=set(stated))
