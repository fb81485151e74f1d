"""Runs aiconfigurator beside `advisor recommend` on the same question, each as a whole process.

python -m venv /tmp/peer && /tmp/peer/bin/pip install aiconfigurator==0.12.0
.venv/bin/python -m benchmarks.peer /tmp/peer/bin/aiconfigurator
"""

import argparse
import shlex
import tempfile
from pathlib import Path

from benchmarks.usage import ADVISOR, measure

SCENARIO = Path(__file__).resolve().parents[1] / "data" / "scenarios" / "h100-chat.toml"
PEER_ARGUMENTS = shlex.split(
    "cli default --model-path meta-llama/Meta-Llama-3.1-70B --total-gpus 16 --system h100_sxm"
    " --backend auto --isl 1024 --osl 256 --ttft 1000 --tpot 40"
)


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
    cpu_share, memory_share = ours.cpu_s / theirs.cpu_s, ours.peak_mb / theirs.peak_mb
    print(f"The advisor takes {cpu_share:.1%} of the peer's CPU time and {memory_share:.0%} of its memory.")


if __name__ == "__main__":
    main()
