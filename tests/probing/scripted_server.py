"""An OpenAI-compatible server on loopback that answers as a test tells it to.

Run as a script, it stands in for llama-server: FAKE_ENGINE says how it misbehaves.
"""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

GAP_S = 0.01


def prompt_of(body):
    return body["prompt"] if "prompt" in body else body["messages"][0]["content"]


def events(body, prompt_tokens=None, **usage):
    """A sound reply, from a tokenizer with a token a word and a template of ten."""
    yield {"choices": [{"delta": {"role": "assistant", "content": ""}}]}
    for _ in range(body["max_tokens"]):
        time.sleep(GAP_S)
        yield {"choices": [{"delta": {"content": " word"}}]}
    yield {"choices": [{"delta": {}, "finish_reason": "length"}]}
    counts = {
        "prompt_tokens": prompt_tokens or len(prompt_of(body).split()) + 10,
        "completion_tokens": body["max_tokens"],
    }
    yield {"choices": [], "usage": counts | usage}


class Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def do_GET(self):
        page = self.server.pages.get(self.path)
        self._whole(404 if page is None else 200, page)

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append({"path": self.path, "headers": dict(self.headers), **body})
        answer = self.server.answer(body)
        if isinstance(answer, tuple):
            return self._whole(*answer)
        self.send_response_only(200)
        self.end_headers()
        with suppress(OSError):
            for event in answer:
                self.wfile.write(f"data: {json.dumps(event)}\n\n".encode())
            self.wfile.write(b"data: [DONE]\n\n")
        return None

    def _whole(self, status, content, headers=()):
        self.send_response_only(status)
        for header in headers:
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(content if isinstance(content, bytes) else json.dumps(content).encode())


class ScriptedServer(ThreadingHTTPServer):
    request_queue_size = 2048

    def __init__(self, answer=events, pages=None, port=0):
        super().__init__(("127.0.0.1", port), Handler)
        self.answer, self.pages, self.requests = answer, pages or {}, []
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()


def fake_llama_server(arguments):
    behaviour, folder = os.environ["FAKE_ENGINE"], Path(os.environ["FAKE_ENGINE_DIR"])
    if arguments == ["--list-devices"]:
        print("Available devices:\n  BLAS: MKL (0 MiB, 0 MiB free)")
        return
    options = dict(zip(arguments[::2], arguments[1::2], strict=False))
    # A worker that only a kill ends, as a stuck engine's is.
    worker = (
        subprocess.Popen(
            [sys.executable, "-c", "import signal, time; signal.signal(15, signal.SIG_IGN); time.sleep(120)"]
        )
        if behaviour == "stubborn"
        else subprocess.Popen(["sleep", "120"])
    )
    with (folder / "starts.jsonl").open("a") as file:
        print(
            json.dumps(
                {"pids": [os.getpid(), worker.pid], "options": options, "environment": dict(os.environ)}
            ),
            file=file,
        )
    print("system_info: n_threads = 2 | CPU : SSE3 = 1 | AVX2 = 1 | AVX512 = 0 | ", flush=True)
    if behaviour == "no memory":
        sys.exit(f"token {os.environ.get('HF_TOKEN')}\nggml_backend_cpu_buffer: failed to allocate 99 GiB")

    def answer(body):
        is_second_level = options["--parallel"] != "1" and body["max_tokens"] > 8
        if is_second_level and behaviour == "crashes":
            os.kill(os.getpid(), signal.SIGKILL)
        if is_second_level and behaviour in ("hangs", "stubborn"):
            (folder / "hanging").touch()
            time.sleep(120)
        time.sleep(0.3 * (options.get("--threads") == os.environ.get("FAKE_SLOW_THREADS")))
        return events(body)

    if behaviour != "never ready":
        ScriptedServer(answer, {"/health": {}, "/props": {"build_info": "b1-fake"}}, int(options["--port"]))
    time.sleep(120)


if __name__ == "__main__":
    fake_llama_server(sys.argv[1:])
