"""Scenario files: reading, writing, and the shipped examples."""

from functools import cache
from pathlib import Path
from typing import Any

import tomli
import tomli_w

from advisor.catalog.files import DATA_DIR, file_bytes, read_toml, utf8_text
from advisor.catalog.validation import validated
from advisor.domain.base import InputError
from advisor.domain.limits import SCENARIO_BYTES
from advisor.domain.scenario import Scenario


def example_paths() -> dict[str, Path]:
    return {path.stem: path for path in sorted((DATA_DIR / "scenarios").glob("*.toml"))}


@cache
def presets() -> dict[str, dict[str, Any]]:
    """Parts of a workload, by name."""
    return read_toml("presets.toml")


def parse_scenario(content: bytes) -> Scenario:
    SCENARIO_BYTES.require(len(content))
    text = utf8_text(content)
    try:
        fields = tomli.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"not valid TOML: {error}") from error
    return validated(Scenario, fields)


def read_scenario(path: Path) -> Scenario:
    return parse_scenario(file_bytes(path, SCENARIO_BYTES))


def scenario_toml(scenario: Scenario) -> str:
    fields = scenario.model_dump(mode="json", exclude_defaults=True)
    return tomli_w.dumps(fields)
