"""What an engine is started with, and how that is recorded without secrets or folders."""

import os
import re
from collections.abc import Container, Iterable, Mapping
from pathlib import Path

from platformdirs import user_cache_path

TELEMETRY_OFF = {
    "DO_NOT_TRACK": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "NNCF_CI": "1",
    "OLLAMA_NO_CLOUD": "1",
    "OPENVINO_TELEMETRY_OPTOUT": "1",
    "RAY_USAGE_STATS_ENABLED": "0",
    "VLLM_NO_USAGE_STATS": "1",
}
SECRET_NAME = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD)$")
FOLDERS = re.compile(r"^(-[\w-]+=|\w+=)?(?:[A-Za-z]:|~|\.\.?)?[/\\](?:.*[/\\])?")


def cache_folder() -> Path:
    return user_cache_path("inference-advisor", appauthor=False)


def engine_environment(variables: Mapping[str, str]) -> dict[str, str]:
    # An engine that found a key in its environment would ask the probe for it.
    keyless = {name: value for name, value in os.environ.items() if not name.endswith("_API_KEY")}
    return keyless | {"PYTHONUNBUFFERED": "1", **variables, **TELEMETRY_OFF}


def without_secrets(log: str) -> str:
    for name, value in os.environ.items():
        if SECRET_NAME.search(name) and len(value) > 7:
            log = log.replace(value, "***")
    return log


def inherited(prefixes: tuple[str, ...], replaced: Container[str]) -> list[str]:
    """The user's variables that reach the engine, without secrets."""
    return [
        f"{name}={value}"
        for name, value in sorted(os.environ.items())
        if name.startswith(prefixes)
        and name not in replaced
        and not (SECRET_NAME.search(name) or "@" in value)
    ]


def flags_text(arguments: Iterable[str], variables: Mapping[str, str], prefixes: tuple[str, ...]) -> str:
    own = [f"{name}={value}" for name, value in variables.items() if name.startswith(prefixes)]
    return without_folders([*own, *inherited((*prefixes, "OMP_"), variables), *arguments])


def without_folders(words: Iterable[str]) -> str:
    """A folder may name a person."""
    return " ".join(FOLDERS.sub(r"\1", word) for word in words)
