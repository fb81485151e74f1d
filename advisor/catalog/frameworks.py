"""The frameworks of data/frameworks/, a file each."""

from functools import cache
from typing import Any

from advisor.catalog.files import DATA_DIR, read_toml
from advisor.catalog.hardware import find_platform
from advisor.catalog.validation import validated
from advisor.domain.base import InputError, faults_in, unknown_name
from advisor.domain.framework import Framework


@cache
def frameworks() -> dict[str, Framework]:
    paths = sorted((DATA_DIR / "frameworks").glob("*.toml"))
    ids = [path.stem for path in paths]
    return {path.stem: _framework(path.stem, ids) for path in paths}


def _framework(framework_id: str, ids: list[str]) -> Framework:
    name = f"frameworks/{framework_id}.toml"
    fields = read_toml(name)
    with faults_in(f"data/{name}"):
        framework = validated(Framework, {"id": framework_id, **fields})
        for other in (framework.architectures_of, *framework.plugin_on.values()):
            if other and other not in ids:
                raise unknown_name("framework", other, ids)
        if "hardware" not in framework.facts:
            raise InputError("facts.hardware: missing; it gives the source of `support`")
        for entry in framework.support:
            for platform_id in entry.platforms:
                find_platform(platform_id)
    return framework


def find_framework(framework_id: str) -> Framework:
    if framework := frameworks().get(framework_id.strip().lower()):
        return framework
    raise unknown_name("framework", framework_id, frameworks())


def framework_name(framework_id: str) -> str:
    return frameworks()[framework_id].name if framework_id in frameworks() else framework_id


@cache
def device_access() -> dict[str, dict[str, Any]]:
    """Keys of a Compose service, by hardware class."""
    return read_toml("containers.toml")
