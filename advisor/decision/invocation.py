"""A framework's launch template, filled in once for the shell and for Compose.

Text here is written as Compose reads it: `$$` is a dollar sign, and `${NAME}` a variable that the user sets.
"""

import json
import re
import shlex
from collections.abc import Iterable, Mapping
from functools import cache
from string import Formatter
from typing import NamedTuple

from advisor.domain.base import unknown_name
from advisor.domain.framework import Launch

Values = Mapping[str, str | float | None]

_DOLLAR = re.compile(r"\$\$|\$\{(\w+)[^}]*\}")


class Invocation(NamedTuple):
    environment: dict[str, str]
    arguments: list[str]
    files: dict[str, str]  # by path


def literal(text: str) -> str:
    return text.replace("$", "$$")


def variable(name: str, meaning: str) -> str:
    """Compose refuses to start without it, and says what it means."""
    return f"${{{name}:?{meaning}}}"


def shell_word(text: str) -> str:
    pieces, plain, position = [], "", 0
    for match in _DOLLAR.finditer(text):
        plain, position = plain + text[position : match.start()], match.end()
        if match[1]:
            pieces += [plain and shlex.quote(plain), f'"${match[1]}"']
        plain = "" if match[1] else plain + "$"
    plain += text[position:]
    return "".join(pieces) + (shlex.quote(plain) if plain or not pieces else "")


@cache
def _placeholders(template: str) -> tuple[str, ...]:
    return tuple(name for _, name, _, _ in Formatter().parse(template) if name)


def _value(name: str, values: Values) -> str | float | None:
    if name not in values:
        raise unknown_name("placeholder", name, values)
    return values[name]


def _is_complete(template: str, values: Values) -> bool:
    return all(_value(name, values) is not None for name in _placeholders(template))


def filled(templates: Iterable[str], values: Values) -> list[str]:
    return [each.format_map(values) for each in templates if _is_complete(each, values)]


def invocation(launch: Launch, values: Values) -> Invocation:
    # Parts are split before they are filled, so that a path with spaces stays one word.
    words = [word for part in launch.parts if _is_complete(part, values) for word in part.split()]
    environment = {
        name: text for name, template in launch.environment.items() for text in filled([template], values)
    }
    files = {
        f"{values['files_dir']}/{path}": content if isinstance(content, str) else _json(content, values)
        for path, content in launch.files.items()
    }
    return Invocation(environment, filled(words, values), files)


def _json(placeholders: dict[str, str], values: Values) -> str:
    found = {key: _value(name, values) for key, name in placeholders.items()}
    return json.dumps({key: value for key, value in found.items() if value is not None})


def shell_command(program: str, call: Invocation) -> str:
    folders = sorted({path.rpartition("/")[0] for path in call.files})
    steps = [f"mkdir -p {' '.join(folders)}"] if folders else []
    steps += [f"printf %s {shell_word(content)} > {path}" for path, content in call.files.items()]
    settings = [f"{name}={shell_word(value)}" for name, value in call.environment.items()]
    return " && ".join([*steps, " ".join([*settings, program, *map(shell_word, call.arguments)])])
