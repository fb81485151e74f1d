"""The frameworks of data/frameworks/, a file each."""

from functools import cache
from typing import Any

from advisor.catalog.files import DATA_DIR, read_toml
from advisor.domain.base import unknown_name
from advisor.domain.framework import Framework


@cache
def frameworks() -> dict[str, Framework]:
    paths = sorted((DATA_DIR / "frameworks").glob("*.toml"))
    return {path.stem: Framework(id=path.stem, **read_toml(f"frameworks/{path.name}")) for path in paths}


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
