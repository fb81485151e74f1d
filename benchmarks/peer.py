"""Runs aiconfigurator beside `advisor recommend` on the same question, each as a whole process.

python -m venv /tmp/peer && /tmp/peer/bin/pip install aiconfigurator==0.12.0
.venv/bin/python benchmarks/peer.py /tmp/peer/bin/aiconfigurator
"""

import argparse
import os
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

SCENARIO = Path(__file__).resolve().parents[1] / "data" / "scenarios" / "h100-chat.toml"
ADVISOR = Path(sys.executable).with_name("advisor")
PEER_ARGUMENTS = shlex.split(
    "cli default --model-path meta-llama/Meta-Llama-3.1-70B --total-gpus 16 --system h100_sxm"
    " --backend auto --isl 1024 --osl 256 --ttft 1000 --tpot 40"
)
# The peer's Python code sends no telemetry, and it ships this model's shape. These are a precaution.
OFFLINE = {
    "HF_HUB_OFFLINE": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "GRADIO_ANALYTICS_ENABLED": "False",
    "DO_NOT_TRACK": "1",
    "VLLM_NO_USAGE_STATS": "1",
}
MAXRSS_PER_MIB = 2**20 if sys.platform == "darwin" else 2**10


class Usage(NamedTuple):
    wall_s: float
    cpu_s: float  # with its children's
    peak_mib: float  # of its largest process


def measure(label: str, command: list[str], folder: Path) -> Usage:
    environment = os.environ | OFFLINE | {"ADVISOR_HOME": str(folder), "NUMBA_CACHE_DIR": str(folder)}
    log_path, started = folder / "output.txt", time.perf_counter()
    with log_path.open("w") as log:
        process = subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log)
        _, status, used = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"{label} exited with {process.returncode}:\n{log_path.read_text()[-2000:]}")
    usage = Usage(
        time.perf_counter() - started, used.ru_utime + used.ru_stime, used.ru_maxrss / MAXRSS_PER_MIB
    )
    print(f"{label:22} {usage.wall_s:6.2f} s, {usage.cpu_s:6.2f} CPU s, {usage.peak_mib:5.0f} MiB")
    return usage


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("peer", type=Path, help="the aiconfigurator executable")
    peer = parser.parse_args().peer.absolute()
    if not peer.is_file():
        parser.error(f"{peer} is not a file")
    with tempfile.TemporaryDirectory() as temporary:
        folder, command = Path(temporary), [str(ADVISOR), "recommend", str(SCENARIO)]
        measure("advisor, first run", command, folder)
        ours = measure("advisor", command, folder)
        theirs = measure("aiconfigurator", [str(peer), *PEER_ARGUMENTS], folder)
    cpu_share, memory_share = ours.cpu_s / theirs.cpu_s, ours.peak_mib / theirs.peak_mib
    print(f"The advisor takes {cpu_share:.1%} of the peer's CPU time and {memory_share:.0%} of its memory.")


if __name__ == "__main__":
    main()
