"""Streams OpenVINO GenAI's tokens on loopback as OpenAI completions, so that one client times every engine.

It runs as a script in whichever Python has the library, and so imports nothing else of this project.
A chunk holds a token's id, not its text.
"""

import argparse
import json
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from queue import SimpleQueue
from typing import Any

os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"  # importing the library sends an event otherwise

import openvino
import openvino_genai as genai


@dataclass
class Request:
    prompt: str
    max_tokens: int
    write: Callable[[bytes], object]
    ended: threading.Event = field(default_factory=threading.Event)
    input_tokens: int = 0
    output_tokens: int = 0

    def encoded(self, pipeline: Any) -> Any:
        """Token ids get no chat template."""
        ids = pipeline.get_tokenizer().encode(self.prompt).input_ids
        self.input_tokens = ids.size
        return ids

    def config(self) -> Any:
        return genai.GenerationConfig(max_new_tokens=self.max_tokens, ignore_eos=True)

    def send_tokens(self, ids: list[int]) -> None:
        self.output_tokens += len(ids)
        self._send({"choices": [{"text": " ".join(map(str, ids))}]})

    def finish(self, error: str | None = None) -> None:
        usage = {"prompt_tokens": self.input_tokens, "completion_tokens": self.output_tokens}
        self._send({"error": error} if error else {"choices": [{"finish_reason": "length"}], "usage": usage})
        self.ended.set()

    def _send(self, event: dict[str, Any]) -> None:
        with suppress(OSError):  # the client gave up
            self.write(f"data: {json.dumps(event)}\n\n".encode())


class Streamer(genai.StreamerBase):  # type: ignore[misc]
    """The text streamer holds tokens back until they make whole characters."""

    def __init__(self, request: Request) -> None:
        super().__init__()
        self.request = request

    def write(self, token: int | list[int]) -> Any:
        self.request.send_tokens(token if isinstance(token, list) else [token])
        return genai.StreamingStatus.RUNNING

    def end(self) -> None:
        pass


def one_at_a_time(pipeline: Any, waiting: SimpleQueue[Request]) -> None:
    while request := waiting.get():
        pipeline.generate(request.encoded(pipeline), request.config(), Streamer(request))
        request.finish()


def in_batches(pipeline: Any, waiting: SimpleQueue[Request]) -> None:
    running: list[tuple[Request, Any]] = []
    numbers = count()
    while True:
        while not running or not waiting.empty():
            request = waiting.get()
            running.append(
                (request, pipeline.add_request(next(numbers), request.encoded(pipeline), request.config()))
            )
        pipeline.step()
        for request, handle in running:
            while handle.can_read():
                for output in handle.read().values():
                    request.send_tokens(list(output.generated_ids))
            if (status := handle.get_status()) != genai.GenerationStatus.RUNNING:
                request.finish(
                    None if status == genai.GenerationStatus.FINISHED else "the KV cache had no room for it"
                )
        running = [each for each in running if not each[0].ended.is_set()]


def load(options: argparse.Namespace) -> Any:
    properties = {"INFERENCE_NUM_THREADS": options.threads} if options.threads else {}
    if options.device.startswith("NPU"):  # it compiles for fixed lengths
        properties = {"MAX_PROMPT_LEN": options.prompt_tokens, "MIN_RESPONSE_LEN": options.output_tokens}
    if options.pipeline == "LLMPipeline":
        return genai.LLMPipeline(options.model, options.device, **properties)
    return genai.ContinuousBatchingPipeline(
        options.model, genai.SchedulerConfig(), options.device, properties
    )


def listen(port: int, about: dict[str, str], waiting: SimpleQueue[Request]) -> None:
    class Handler(BaseHTTPRequestHandler):
        disable_nagle_algorithm = True

        def do_GET(self) -> None:
            self.send_response_only(200)
            self.end_headers()
            self.wfile.write(json.dumps(about).encode())

        def do_POST(self) -> None:
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response_only(200)
            self.end_headers()
            waiting.put(request := Request(body["prompt"], body["max_tokens"], self.wfile.write))
            request.ended.wait()

    class Server(ThreadingHTTPServer):
        request_queue_size = 4096

    threading.Thread(target=Server(("127.0.0.1", port), Handler).serve_forever, daemon=True).start()


def main() -> None:
    parser = argparse.ArgumentParser()
    for name in ("model", "--device", "--pipeline"):
        parser.add_argument(name)
    for name in ("--port", "--threads", "--prompt-tokens", "--output-tokens"):
        parser.add_argument(name, type=int)
    options, core = parser.parse_args(), openvino.Core()
    if not any(f"{name}.0".startswith(options.device) for name in core.available_devices):
        raise SystemExit(
            f"OpenVINO has no device {options.device}; it sees {', '.join(core.available_devices)}"
        )
    pipeline = load(options)
    about = {
        "version": genai.__version__,
        "device": core.get_property(options.device, "FULL_DEVICE_NAME").strip(),
    }
    waiting: SimpleQueue[Request] = SimpleQueue()
    listen(options.port, about, waiting)
    (one_at_a_time if options.pipeline == "LLMPipeline" else in_batches)(pipeline, waiting)


if __name__ == "__main__":
    main()
