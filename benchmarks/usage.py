"""What a whole process takes."""

import os
import resource
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

ADVISOR = Path(sys.executable).with_name("advisor")
# The peers send no telemetry that is known of. These are a precaution.
OFFLINE = {
    "HF_HUB_OFFLINE": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "GRADIO_ANALYTICS_ENABLED": "False",
    "DO_NOT_TRACK": "1",
    "VLLM_NO_USAGE_STATS": "1",
}
BYTES_PER_MAXRSS = 1 if sys.platform == "darwin" else 1024
MOST_MB = 500
OUTPUT_NAME = "output.txt"


class Usage(NamedTuple):
    wall_s: float
    cpu_s: float  # with its children's
    peak_mb: float  # of its largest process


def usage_of(command: Sequence[object], home: Path, cache: Path | None = None) -> Usage:
    """Its output is left in `home`. `cache` holds the compiled simulator."""
    home.mkdir(exist_ok=True)
    folders = {"ADVISOR_HOME": str(home), "NUMBA_CACHE_DIR": str(cache or home)}
    # A child's peak memory starts from its parent's, so a small process stands between.
    between = [sys.executable, "-I", __file__, *map(str, command)]
    done = subprocess.run(
        between, cwd=home, env=os.environ | OFFLINE | folders, stdout=subprocess.PIPE, check=False
    )
    if done.returncode:
        sys.exit(f"{command} failed:\n{(home / OUTPUT_NAME).read_text()[-2000:]}")
    return Usage(*map(float, done.stdout.split()))


def _run(command: list[str]) -> int:
    started = time.perf_counter()
    with Path(OUTPUT_NAME).open("w") as log:
        status = subprocess.call(command, stdout=log, stderr=log)
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(
        time.perf_counter() - started, used.ru_utime + used.ru_stime, used.ru_maxrss * BYTES_PER_MAXRSS / 1e6
    )
    return status


def measure(label: str, command: Sequence[object], home: Path) -> Usage:
    usage = usage_of(command, home)
    print(f"{label:22} {usage.wall_s:6.2f} s, {usage.cpu_s:6.2f} CPU s, {usage.peak_mb:5.0f} MB")
    return usage


def print_heading(title: str) -> None:
    print(f"\n{title:52} first s  warm s   CPU s  peak MB", flush=True)


def print_row(label: str, first: Usage, warm: Usage | None, target_s: float | None = None) -> None:
    """CPU time is the warm run's. A missed target is named at the end."""
    last, peak_mb = warm or first, max(each.peak_mb for each in (first, warm) if each)
    misses = [f"over {target_s:g} s"] if target_s and last.wall_s > target_s else []
    misses += [f"over {MOST_MB} MB"] * (peak_mb > MOST_MB)
    warm_s = f"{warm.wall_s:7.2f}" if warm else f"{'':7}"
    print(f"{label:52} {first.wall_s:7.2f} {warm_s} {last.cpu_s:7.2f} {peak_mb:8.0f} ", *misses, flush=True)


if __name__ == "__main__":
    sys.exit(_run(sys.argv[1:]))
