"""Joins what a file says to what the user says, and spells names as the catalogue does."""

import re
from collections.abc import Collection
from operator import itemgetter

from advisor.catalog.hardware import measured_device
from advisor.catalog.models.catalogue import catalogue_model
from advisor.catalog.spellings import NAMED_COLUMNS, listed_id, listed_ids
from advisor.domain.access import VISITORS_FLAG, Right, may
from advisor.domain.base import InputError, nearest_names, unknown_name
from advisor.domain.figure_text import number_text
from advisor.domain.imports import REQUIRED, WANTED, Conditions, Fields
from advisor.evidence.importers import COUNTED_PARAMETERS, USED_A_GPU, Reading

DEFAULT_SOURCE = "imported"
LABELS = ("model", "framework", "hardware")
NAMES_REPORTED = 5
OTHER_FORMAT = re.compile(
    r"(?i)(ud-)?([it]?q|int|nf|(mx|nv)?fp?|w)(1|2|3|4|5|6|8|16|32)(?!\d)|awq|gptq|\d-?bit|mixed"
)
# A GGUF file may repeat tied embeddings, and leaves out a vision tower.
PARAMETER_COUNT_FACTOR = 1.35


def given_fields(given: Conditions) -> Fields:
    fields = given.model_dump(exclude_none=True)
    return fields | {
        key: listed_id(key, fields[key]) or fields[key] for key in NAMED_COLUMNS if key in fields
    }


def complete_rows(reading: Reading, given: Conditions) -> list[str]:
    """Fills the blanks of its rows. Returns what the user should know of that."""
    said = given.model_dump(exclude_none=True)
    precision = said.get("precision")
    if precision and not (listed_id("precision", precision) or OTHER_FORMAT.match(precision)):
        raise unknown_name("precision", precision, listed_ids("precision"))
    rows = reading.rows.values()
    for column, value in ({"source": DEFAULT_SOURCE} | said).items():
        for row in rows:
            row.setdefault(column, value)
    notes = _overrule_labels(rows, said) if reading.names_are_labels else []
    for column, names in _names(rows).items():
        notes += _respell(rows, column, names)
    for column, value in given_fields(given).items():
        others = [str(other) for other in dict.fromkeys(map(itemgetter(column), rows)) if other != value]
        if others:
            shown = ", ".join(others[:NAMES_REPORTED]) + (", ..." if len(others) > NAMES_REPORTED else "")
            notes.append(f"{column}: where the file says {shown}, that is kept, and not the {value} given")
    if reading.names_are_labels:
        for row in rows:
            _count_lone_chip(row)
            _check_parameters(row)
            _check_device(row)
    if not may(Right.EVIDENCE):
        for row in rows:
            _append(row, "flag", VISITORS_FLAG)
    return notes


def lacking_conditions(rows: dict[str, Fields]) -> dict[str, str]:
    lacking = {}
    for column in _not_in_all(rows.values(), REQUIRED):
        places = [place for place, row in rows.items() if column not in row]
        more = f" and {len(places) - 1:,} more" if len(places) > 1 else ""
        lacking[column] = "" if len(places) == len(rows) else places[0] + more
    return lacking


def _not_in_all(rows: Collection[Fields], columns: tuple[str, ...]) -> list[str]:
    wanted = frozenset(columns)
    partial = [row for row in rows if not wanted <= row.keys()]
    return [column for column in columns if any(column not in row for row in partial)]


def unknown_conditions(rows: Collection[Fields]) -> list[str]:
    unknown = _not_in_all(rows, WANTED)
    without_threads = {row["hardware"] for row in rows if "threads" not in row and "hardware" in row}
    devices = filter(None, map(measured_device, without_threads))
    return [*unknown, "threads"] if any(device.platform.kind == "cpu" for device in devices) else unknown


def names_outside_the_catalogue(rows: Collection[Fields]) -> list[str]:
    notes = []
    for column, names in _names(rows).items():
        outside = [name for name in names if not listed_id(column, name)]
        notes += [
            f"{column}: {name!r} is not in the catalogue, and is stored as it is; "
            f"nearest: {', '.join(nearest_names(name, listed_ids(column)))}"
            for name in outside[:NAMES_REPORTED]
        ]
        if len(outside) > NAMES_REPORTED:
            notes.append(f"{column}: {len(outside) - NAMES_REPORTED:,} more names are not in the catalogue")
    return notes


def _names(rows: Collection[Fields]) -> dict[str, list[str]]:
    """The different names in each column that a catalogue lists, as they first appear."""
    together = dict.fromkeys(tuple(map(row.get, NAMED_COLUMNS)) for row in rows)  # one pass, for speed
    return {
        column: list(dict.fromkeys(filter(None, (names[index] for names in together))))
        for index, column in enumerate(NAMED_COLUMNS)
    }


def _overrule_labels(rows: Collection[Fields], said: Fields) -> list[str]:
    notes = []
    for column in (column for column in LABELS if column in said):
        name = said[column]
        labels = list(dict.fromkeys(row[column] for row in rows))
        meanings = {listed_id(column, label) or label for label in labels}
        if len(meanings) > 1:
            raise InputError(
                f"{column}: the file holds runs of {', '.join(labels[:NAMES_REPORTED])}, which cannot all be "
                f"{name}; leave the {column} out, or split the file"
            )
        if meanings != {listed_id(column, name) or name}:
            notes.append(f"{column}: the file says {labels[0]!r}, and {name} is stored in its place")
            for row in rows:
                _append(row, "note", f"the file calls the {column} {row[column]}")
                row[column] = name
    return notes


def _respell(rows: Collection[Fields], column: str, names: list[str]) -> list[str]:
    changed = {name: found for name in names if (found := listed_id(column, name)) and found != name}
    if changed:
        for row in rows:
            if row.get(column) in changed:
                row[column] = changed[row[column]]
    shown = list(changed.items())[:NAMES_REPORTED] if column == "model" else []
    return [f"model: {name} is stored as {found}, which has its shape" for name, found in shown]


def _check_parameters(row: Fields) -> None:
    counted = row.pop(COUNTED_PARAMETERS, None)
    model = catalogue_model(row.get("model", "")) if counted else None
    if model and not 1 / PARAMETER_COUNT_FACTOR < counted / model.parameters < PARAMETER_COUNT_FACTOR:
        ran, named = (number_text(count / 1e9, 3) for count in (counted, model.parameters))
        _append(row, "flag", f"the model that ran has {ran} billion parameters, and {model.name} has {named}")


def _count_lone_chip(row: Fields) -> None:
    device = measured_device(row.get("hardware", ""))
    if device and device.is_lone_chip:
        row.setdefault("devices", 1)


def _check_device(row: Fields) -> None:
    used_a_gpu, device = row.pop(USED_A_GPU, None), measured_device(row.get("hardware", ""))
    if device and used_a_gpu is not None and used_a_gpu == (device.platform.kind == "cpu"):
        _append(row, "flag", f"it ran on {'a GPU' if used_a_gpu else 'the CPU'}, which {device.id} is not")


def _append(row: Fields, column: str, text: str) -> None:
    row[column] = f"{row[column]}; {text}" if column in row else text
