"""One streamed request, timed."""

import asyncio
import sys
from contextlib import suppress
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any, Literal

import aiohttp
from pydantic_core import from_json, to_json

from probes.load.metrics import Reply
from probes.load.prompts import Prompt
from probes.load.streams import SHOWN_BYTES, EventStream, OllamaStream, body_text

Api = Literal["chat", "completions", "ollama"]
PATHS: dict[Api, str] = {
    "chat": "/chat/completions",
    "completions": "/completions",
    "ollama": "/api/generate",
}
LOOKUP_S = 5
ERROR_BYTES = 2**16
MOST_OPEN_FILES = 10_240  # macOS allows no more


def allow_many_connections() -> None:
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < MOST_OPEN_FILES:
            most = MOST_OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, MOST_OPEN_FILES)
            resource.setrlimit(resource.RLIMIT_NOFILE, (most, hard))


def open_session(keeps_connections: bool) -> aiohttp.ClientSession:
    """It has no limit on connections, and takes no proxy from the environment: either would be measured."""
    allow_many_connections()
    return aiohttp.ClientSession(
        # Under the 5 s after which servers close an idle connection, so that no request races with that.
        connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=2)
        if keeps_connections
        else aiohttp.TCPConnector(limit=0, force_close=True),
        timeout=aiohttp.ClientTimeout(),
        headers={"Accept-Encoding": "identity", "Content-Type": "application/json"},
    )


@dataclass(frozen=True)
class Client:
    session: aiohttp.ClientSession
    url: str  # of the API, such as http://127.0.0.1:8000/v1
    model: str
    api: Api = "completions"
    ignores_eos: bool = True
    options: dict[str, Any] = field(default_factory=dict)  # Ollama's
    api_key: str = field(default="", repr=False)
    proxy: str | None = field(default=None, repr=False)

    async def send(self, prompt: Prompt, output_tokens: int, timeout_s: float, due_s: float = 0) -> Reply:
        """A failure is recorded in the reply, never raised."""
        body = to_json(self._body(prompt.text, output_tokens))
        sent_s = perf_counter()
        reply = Reply(due_s or sent_s, sent_s, prompt.pieces)
        try:
            async with (
                asyncio.timeout(timeout_s),
                self._request("POST", self.url + PATHS[self.api], body) as got,
            ):
                await self._read(got, reply)
        except TimeoutError:
            reply.has_timed_out = not reply.error
            reply.error = reply.error or f"not finished within {timeout_s:.3g} s"
        except (aiohttp.ClientError, OSError) as error:
            reply.error = reply.error or _connection_fault(error, has_begun=reply.status is not None)
        reply.ended_s = perf_counter()
        if reply.error:
            keyless = reply.error.replace(self.api_key, "***") if self.api_key else reply.error
            reply.error = keyless[:SHOWN_BYTES]
        return reply

    async def lookup(self, url: str, body: dict[str, Any] | None = None) -> dict[str, Any] | None:
        """None unless the answer is a success. Any that is not a JSON object is empty."""
        request = self._request("POST", url, to_json(body)) if body else self._request("GET", url, None)
        with suppress(aiohttp.ClientError, OSError):
            async with asyncio.timeout(LOOKUP_S), request as response:
                if response.status == 200:
                    with suppress(ValueError):
                        if isinstance(found := from_json(await response.read()), dict):
                            return found
                    return {}
        return None

    def _request(self, method: str, url: str, body: bytes | None) -> Any:
        headers = {"Authorization": f"Bearer {self.api_key}"} if self.api_key else None
        # A redirect would take the load, and the key, to a server that the user did not name.
        return self.session.request(
            method, url, data=body, headers=headers, proxy=self.proxy, allow_redirects=False
        )

    async def _read(self, response: aiohttp.ClientResponse, reply: Reply) -> None:
        reply.status = response.status
        if response.status != 200:
            cause = body_text(await response.content.read(ERROR_BYTES)) or response.reason
            reply.error = f"HTTP {response.status}: {cause}"
            return
        stream = (OllamaStream if self.api == "ollama" else EventStream)(reply)
        while not stream.is_over and (received := await response.content.readany()):
            stream.feed(received, perf_counter())
        stream.close(perf_counter())

    def _body(self, prompt: str, output_tokens: int) -> dict[str, Any]:
        if self.api == "ollama":
            options = self.options | {"num_predict": output_tokens}
            return {"model": self.model, "prompt": prompt, "raw": True, "truncate": False, "options": options}
        return {
            "model": self.model,
            **(
                {"messages": [{"role": "user", "content": prompt}]}
                if self.api == "chat"
                else {"prompt": prompt}
            ),
            "max_tokens": output_tokens,  # Ollama ignores max_completion_tokens
            "stream": True,
            "stream_options": {"include_usage": True},
            **({"ignore_eos": True} if self.ignores_eos else {}),
        }


def _connection_fault(error: Exception, has_begun: bool) -> str:
    if has_begun:
        return "the stream was cut before it finished"
    # The text of these holds the proxy's address, with any password.
    if isinstance(error, aiohttp.ClientResponseError):
        return f"not an HTTP answer: {error.message}"
    return str(error) or type(error).__name__
