"""The cost of `advisor probe endpoint` itself, as a whole process, against a server that does no work.

.venv/bin/python -m benchmarks.probe_client [--vllm .engines/vllm/bin/vllm]
"""

import argparse
import asyncio
import json
import multiprocessing
import socket
import statistics
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from huggingface_hub import snapshot_download

from benchmarks.usage import ADVISOR, OUTPUT_NAME, measure
from probes.load.client import allow_many_connections

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"  # the peer needs a tokenizer
RUNS = 3
HEAD = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\nConnection: close\r\n\r\n"
VLLM_FIELDS = {
    "id": "cmpl-a7617d0ed1e6afc5",
    "object": "text_completion",
    "created": 1798872845,
    "model": "m",
}


def chunk(event) -> bytes:
    data = f"data: {event if isinstance(event, str) else json.dumps(VLLM_FIELDS | event)}\n\n".encode()
    return b"%x\r\n%b\r\n" % (len(data), data)


TOKEN = chunk(
    {"choices": [{"index": 0, "text": " word", "logprobs": None, "finish_reason": None}], "usage": None}
)


async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    """The model's name sets the pace: the seconds between a stream's chunks."""
    head = (await reader.readuntil(b"\r\n\r\n")).lower()
    if head.startswith(b"post") and b"/completions" in head:
        body = json.loads(await reader.readexactly(int(head.split(b"content-length:")[1].split()[0])))
        tokens, gap_s = body["max_tokens"], float(body["model"])
        writer.write(HEAD)
        for _ in range(tokens):
            writer.write(TOKEN)
            if gap_s:
                await asyncio.sleep(gap_s)
        usage = {"prompt_tokens": len(str(body["prompt"]).split()) + 12, "completion_tokens": tokens}
        writer.write(chunk({"choices": [], "usage": usage}) + chunk("[DONE]") + b"0\r\n\r\n")
    else:
        writer.write(b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")
    await writer.drain()
    writer.close()


def serve(listener: socket.socket) -> None:
    async def forever() -> None:
        await (await asyncio.start_server(answer, sock=listener, backlog=4096)).serve_forever()

    allow_many_connections()
    asyncio.run(forever())


@contextmanager
def idle_server() -> Iterator[str]:
    """Its URL."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = multiprocessing.Process(target=serve, args=(listener,), daemon=True)
        server.start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        server.terminate()


def our_command(url: str, model: str, clients: int, requests: int, lengths: tuple[int, int]) -> list[str]:
    return [
        *(
            str(ADVISOR),
            "probe",
            "endpoint",
            "--url",
            url,
            "--model",
            model,
            "--api",
            "completions",
            "--json",
        ),
        *("--concurrency", str(clients), "--requests", str(requests)),
        *("--input-tokens", str(lengths[0]), "--output-tokens", str(lengths[1])),
    ]


def peer_command(
    vllm: Path, url: str, model: str, clients: int, requests: int, lengths: tuple[int, int]
) -> list[str]:
    tokenizer = snapshot_download(MODEL, allow_patterns=["*.json", "*.txt"], ignore_patterns=["*/*"])
    return [
        *(
            str(vllm.absolute()),
            "bench",
            "serve",
            "--base-url",
            url,
            "--model",
            model,
            "--tokenizer",
            tokenizer,
        ),
        *("--max-concurrency", str(clients), "--num-prompts", str(requests), "--dataset-name", "random"),
        *("--random-input-len", str(lengths[0]), "--random-output-len", str(lengths[1]), "--ignore-eos"),
    ]


def our_level(folder: Path) -> dict:
    return json.loads((folder / OUTPUT_NAME).read_text().splitlines()[-1])["measurements"][0]


def compare(url: str, folder: Path, vllm: Path | None) -> None:
    small = url, "0", 4, 8, (32, 16)
    measure("8 requests, first run", our_command(*small), folder)
    small_s = statistics.median(measure("8 requests", our_command(*small), folder).cpu_s for _ in range(RUNS))
    if vllm:
        peer_s = statistics.median(
            measure("vllm bench serve", peer_command(vllm, *small), folder).cpu_s for _ in range(RUNS)
        )
        print(f"The advisor takes {small_s / peer_s:.1%} of the peer's CPU time.")
    for label, gap_s, clients, requests, tokens in (
        ("16 streams, unpaced", 0, 16, 1000, 1000),
        ("1,000 streams at 20/s", 0.05, 1000, 2000, 200),
        ("1,000 streams at 50/s", 0.02, 1000, 2000, 400),
    ):
        used = measure(label, our_command(url, str(gap_s), clients, requests, (32, tokens)), folder)
        level = our_level(folder)
        print(
            f"  {level['completed'] * tokens / (used.cpu_s - small_s):,.0f} chunks a CPU second; "
            f"{level['most_in_flight']} in flight, {level['failed']} failed; flag: {level['flag']}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--vllm", type=Path, help="a vllm program, to run its `bench serve` beside ours")
    vllm = parser.parse_args().vllm
    with idle_server() as url, tempfile.TemporaryDirectory() as folder:
        compare(url, Path(folder), vllm)


if __name__ == "__main__":
    main()
