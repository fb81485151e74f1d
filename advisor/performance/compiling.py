"""Numba, with its compiled code kept in the user's cache folder and never in the installed package."""

import os
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

from platformdirs import user_cache_dir

os.environ.setdefault("NUMBA_CACHE_DIR", user_cache_dir("inference-advisor", appauthor=False))
os.environ.setdefault("NUMBA_CACHE_LOCATOR_CLASSES", "UserProvidedCacheLocator")

from numba import njit
from numba.core.caching import FunctionCache
from numba.core.runtime.nrt import rtsys

Function = TypeVar("Function", bound=Callable[..., Any])


class _Cache(FunctionCache):
    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Numba's own would import the whole compiler, but compiled code needs only the runtime."""
        rtsys.initialize(target_context)
        with suppress(OSError):
            return self._load_overload(sig, target_context)  # type: ignore[no-untyped-call]

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):  # a full disk only makes the next start slower
            super().save_overload(sig, data)  # type: ignore[no-untyped-call]


def compiled(function: Function) -> Function:
    dispatcher: Any = njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # so does a read-only folder
        dispatcher._cache = _Cache(function)  # type: ignore[no-untyped-call]  # as cache=True does
    return cast(Function, dispatcher)
