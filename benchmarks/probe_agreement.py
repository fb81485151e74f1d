"""Measures one running server in turn with `advisor probe endpoint` and `vllm bench serve`.

.venv/bin/python -m benchmarks.probe_agreement .engines/vllm/bin/vllm http://127.0.0.1:8000 SERVED_NAME

The server must run SmolLM2-135M-Instruct, whose tokenizer the peer is given.
"""

import argparse
import json
import secrets
import statistics
import tempfile
from pathlib import Path

from benchmarks.probe_client import our_command, our_level, peer_command
from benchmarks.usage import measure

LEVELS = ((1, 10), (4, 20))  # clients and requests
LENGTHS = 128, 48
ROUNDS = 4
PEER_NAMES = {
    "ttft_ms": "mean_ttft_ms",
    "tpot_ms": "mean_tpot_ms",
    "output_tokens_per_s": "output_throughput",
}


def compare(vllm: Path, url: str, model: str, clients: int, requests: int, folder: Path) -> None:
    load, ours, theirs = (url, model, clients, requests, LENGTHS), [], []
    for number in range(ROUNDS):
        measure("advisor", our_command(*load), folder)
        ours.append(our_level(folder))
        # Its prompts repeat with its seed, and would come from the server's cache.
        seed = str(secrets.randbelow(10**9))
        saving = ["--seed", seed, "--save-result", "--result-filename", f"{number}.json"]
        measure("vllm bench serve", [*peer_command(vllm, *load), *saving], folder)
        theirs.append(json.loads((folder / f"{number}.json").read_bytes()))
    for name, peer_name in PEER_NAMES.items():
        our_mean, runs = (
            statistics.fmean(each[name]["value"] for each in ours),
            [each[peer_name] for each in theirs],
        )
        peer_mean = statistics.fmean(runs)
        print(
            f"{clients} at once, {name}: ours {our_mean:.1f}, the peer's {peer_mean:.1f} "
            f"({our_mean / peer_mean - 1:+.1%}); its runs span {(max(runs) - min(runs)) / peer_mean:.1%}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("vllm", type=Path)
    parser.add_argument("url")
    parser.add_argument("model")
    given = parser.parse_args()
    for clients, requests in LEVELS:
        with tempfile.TemporaryDirectory() as folder:
            compare(given.vllm, given.url, given.model, clients, requests, Path(folder))


if __name__ == "__main__":
    main()
