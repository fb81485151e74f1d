"""Times every command and page, first run and warm, on inputs of the usual size and ten times that."""

import argparse
import tempfile
from pathlib import Path

from benchmarks.commands import time_commands, time_fits
from benchmarks.inputs import Inputs
from benchmarks.pages import time_pages

PARTS = ("commands", "pages", "fits")
SCALES = (1, 10)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--seed", type=int, default=0, help="another one draws other inputs")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        sizes = [Inputs(Path(temporary, str(scale)), scale, arguments.seed) for scale in SCALES]
        if "commands" in arguments.only:
            time_commands(sizes)
        if "pages" in arguments.only:
            time_pages(*sizes)
    if "fits" in arguments.only:
        time_fits()


if __name__ == "__main__":
    main()
