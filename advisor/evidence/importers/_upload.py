"""A file as the importers see it, and what they make of it."""

import json
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict
from pydantic_core import from_json

from advisor.catalog.files import utf8_text
from advisor.domain.base import InputError, faults_in
from advisor.domain.imports import Fields
from advisor.domain.limits import IMPORT_ROWS
from advisor.domain.measurement import METRIC_UNITS

RunT = TypeVar("RunT")
# Not columns, but what a tool saw, to hold against the names of the model and the hardware.
COUNTED_PARAMETERS, USED_A_GPU = "counted_parameters", "used_a_gpu"
_TERMINAL_CODE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_JSON_OPENING = re.compile(r'(?=\{\s*"|\[\s*\{\s*")')
# Only at a line's start, since the log above may quote JSON. Later ones may follow a log's unfinished line.
_FIRST_JSON_OPENING = re.compile(rf"(?:\A|[\r\n])[ \t]*{_JSON_OPENING.pattern}")


class Foreign(BaseModel):
    """A part of another tool's format. Keys that we do not use are tolerated."""

    model_config = ConfigDict(
        frozen=True,
        allow_inf_nan=False,
        defer_build=True,
        coerce_numbers_to_str=True,
        str_strip_whitespace=True,
    )


@dataclass(frozen=True)
class Reading:
    format: str
    rows: dict[str, Fields]  # by their place in the file, such as "row 7"; no value is None
    notes: list[str] = field(default_factory=list)
    names_are_labels: bool = False  # a tool's name for the model, engine or hardware yields to the user's


def tool_reading(
    name: str, runs: Iterable[RunT], fields_of: Callable[[RunT], Fields], notes: Iterable[str] = ()
) -> Reading:
    rows, all_notes = {}, list(notes)
    for number, run in enumerate(runs, start=1):
        place = f"run {number}"
        with faults_in(place):
            fields = {key: value for key, value in fields_of(run).items() if value not in (None, "")}
        if METRIC_UNITS.keys() & fields:
            rows[place] = fields
        else:
            all_notes.append(f"{place} measured nothing, and is left out")
    return Reading(name, rows, all_notes, names_are_labels=True)


@dataclass
class Upload:
    content: bytes

    @cached_property
    def text(self) -> str:
        return utf8_text(self.content)

    @cached_property
    def lines(self) -> list[str]:
        """Of a terminal's output."""
        return [line.strip() for line in _TERMINAL_CODE.sub("", self.text).splitlines()]

    def objects_with(self, *keys: str) -> list[dict[str, Any]]:
        """The file's JSON objects, if they have these keys: alone, in arrays, in a row or among log lines."""
        objects = self._json[0]
        matching = [each for each in objects if isinstance(each, dict) and all(key in each for key in keys)]
        if matching:
            self.require_valid_json()
            if len(matching) < len(objects):
                raise InputError(f"only some of its JSON objects have {', '.join(keys)}; split the file")
        return matching

    def require_valid_json(self) -> None:
        if fault := self._json[1]:
            raise InputError(f"not valid JSON, or cut short: {fault}")

    @cached_property
    def _json(self) -> tuple[list[Any], str | None]:
        text, position, decoder = self.text, 0, json.JSONDecoder()
        objects: list[Any] = []
        while opening := (_JSON_OPENING if objects else _FIRST_JSON_OPENING).search(text, position):
            try:
                position = decoder.raw_decode(text, opening.end())[1]
                # Unlike json, this parser refuses half a surrogate pair, which cannot be stored.
                document = from_json(text[opening.end() : position])
            except (ValueError, RecursionError) as error:
                return objects, str(error)
            objects += document if isinstance(document, list) else [document]
            IMPORT_ROWS.require(len(objects))
        return objects, None
