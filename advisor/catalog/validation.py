"""Turns pydantic's errors into messages that name the field, the cause and the nearest valid names."""

import json
from collections.abc import Iterator
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from advisor.domain.base import InputError, nearest_names

RecordT = TypeVar("RecordT", bound=BaseModel)
FAULTS_SHOWN = 10
VALUE_SHOWN_CHARACTERS = 60
PLAIN_CAUSES = {
    "missing": "missing",
    "model_type": "must be a table",
    "dict_type": "must be a table",
    "tuple_type": "must be a list",
    "string_too_short": "must not be empty",
    "too_short": "needs at least one entry",
}


def validated(record: type[RecordT], fields: Any) -> RecordT:
    try:
        return record.model_validate(fields)
    except ValidationError as error:
        raise input_error(record, error) from error


def input_error(record: type[BaseModel], error: ValidationError) -> InputError:
    # A list whose only entry is faulty is also reported as empty.
    details = [each for each in error.errors() if each["type"] != "too_short" or not each["input"]]
    return InputError("\n".join(_message(record, each) for each in details[:FAULTS_SHOWN]))


def _message(record: type[BaseModel], detail: ErrorDetails) -> str:
    location = [part for part in detail["loc"] if not str(part).startswith(("<", "["))]
    path = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in location).lstrip(".")
    if detail["type"] == "extra_forbidden":
        valid = _keys_at(record, [part for part in location[:-1] if isinstance(part, str)])
        cause = f"unknown key; nearest valid: {', '.join(nearest_names(str(location[-1]), valid))}"
    elif detail["type"] == "value_error":
        cause = str(detail["ctx"]["error"])
    elif detail["type"] == "too_long":
        cause = f"may have at most {detail['ctx']['max_length']} entries"
    elif detail["type"] in PLAIN_CAUSES:
        cause = PLAIN_CAUSES[detail["type"]]
    else:
        rule = detail["msg"].replace("Input should", "must").partition(", unable to")[0]
        cause = f"{rule}, not {_shown(detail['input'])}"
    return f"{path}: {cause}" if path else cause


def _shown(value: Any) -> str:
    try:
        return json.dumps(value, default=str, ensure_ascii=False)[:VALUE_SHOWN_CHARACTERS]
    except (ValueError, RecursionError):  # thousands of digits, or of brackets
        return "a value too long to show"


def _records_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _records_in(argument)


def _keys_at(record: type[BaseModel], keys: list[str]) -> list[str]:
    records = [record]
    for key in keys:
        fields = [each.model_fields[key] for each in records if key in each.model_fields]
        records = [inner for field in fields for inner in _records_in(field.annotation)]
    return list(dict.fromkeys(key for each in records for key in each.model_fields))
