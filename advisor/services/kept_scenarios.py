"""Scenarios that the user saved by name, and the unfinished ones that a reloaded page goes back to."""

import json
import re
import time
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from advisor.catalog.files import write_whole
from advisor.catalog.scenarios import parse_scenario, scenario_toml
from advisor.domain.base import InputError, faults_in
from advisor.domain.scenario import Scenario
from advisor.evidence import saved_scenarios
from advisor.evidence.store import Store, home_folder, store_path

DRAFT_KEPT_S = 90 * 86_400
TOKEN = re.compile(r"[0-9a-f]{32}")


def saved_times() -> dict[str, str]:
    """By name, the newest first."""
    return saved_scenarios.times(Store(store_path()))


def saved_scenario(name: str) -> Scenario:
    with faults_in(name):
        return parse_scenario(saved_scenarios.text(Store(store_path()), name).encode())


def scenario_owner(name: str) -> str | None:
    return saved_scenarios.owner_of(Store(store_path()), name)


def save_scenario(name: str, scenario: Scenario, replaces: bool) -> None:
    if not name.strip():
        raise InputError("give the scenario a name")
    now = datetime.now().isoformat(sep=" ", timespec="seconds")
    saved_scenarios.add(Store(store_path()), name.strip(), scenario_toml(scenario), now, replaces)


def remove_scenario(name: str) -> None:
    saved_scenarios.remove(Store(store_path()), name)


def _draft_path(draft_id: str) -> Path:
    return home_folder("drafts") / f"{draft_id}.json"


def kept_draft(draft_id: str) -> dict[str, Any] | None:
    if TOKEN.fullmatch(draft_id):
        with suppress(InputError, OSError, ValueError):
            return dict(json.loads(_draft_path(draft_id).read_bytes()))
    return None


def keep_draft(draft_id: str, text: str) -> None:
    """In a file, since it changes with every input and the store takes one writer at a time."""
    path = _draft_path(draft_id)
    is_new = not path.exists()
    write_whole(path, text.encode())
    # By age and not by count, or one busy visitor would push out everyone's.
    with suppress(OSError):  # another session may be removing them too
        for each in path.parent.iterdir() if is_new else ():  # with what a killed writer left
            if each.stat().st_mtime < time.time() - DRAFT_KEPT_S:
                each.unlink()
