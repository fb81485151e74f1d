"""What a process does before it serves the app for long."""

import ctypes
import os
import platform
import subprocess
import sys
import threading
from functools import cache

from advisor.catalog.scenarios import example_paths

M_ARENA_MAX = -8  # glibc's malloc.h
QUICK_EXAMPLE = "office-desktop"


@cache
def keep_memory_low() -> None:
    """Each page runs in a new thread, and allocators with a pool for each keep what those threads freed."""
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(M_ARENA_MAX, 1)


def warm_up() -> None:
    """Fills the store and compiles the simulator while the form is filled in. A page reports any fault."""
    program = "from advisor.cli.main import app; app()"
    command = [sys.executable, "-P", "-c", program, "recommend", str(example_paths()[QUICK_EXAMPLE])]
    # In a process of its own, since the compiler's memory is never given back.
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    threading.Thread(target=child.wait, daemon=True).start()
