"""The engines that can be probed. Each module here without a leading underscore has an `ENGINE`."""

import pkgutil
from functools import cache
from importlib import import_module

from probes.engines._engine import Engine

__all__ = ["Engine", "engines"]


@cache
def engines() -> dict[str, type[Engine]]:
    names = [module.name for module in pkgutil.iter_modules(__path__) if not module.name.startswith("_")]
    found = [import_module(f"{__name__}.{name}").ENGINE for name in names]
    return {engine.name: engine for engine in found}
