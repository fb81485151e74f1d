"""An OpenAI-compatible server that the user has started."""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any
from urllib.parse import SplitResult, urlsplit

from probes.bench import Server
from probes.engines._engine import Engine
from probes.spec import Load, ProbeError, RefusedError, Spec
from probes.state import Setup

if TYPE_CHECKING:
    from probes.load.client import Client
    from probes.load.metrics import Reply

OWNERS = {"vllm": "vllm", "llamacpp": "llama.cpp", "library": "ollama", "sglang": "sglang"}
VERSIONS = {
    "vllm": ("/version", "version"),
    "llama.cpp": ("/props", "build_info"),
    "ollama": ("/api/version", "version"),
}
NO_SUCH_API, BAD_REQUEST, NO_ACCESS = (404, 405, 501), (400, 422), (401, 403, 407)
NAMES_SHOWN = 10
KEY_VARIABLE = "ADVISOR_API_KEY"  # not OPENAI_API_KEY, which is meant for one server alone


def _api_key(spec: Spec) -> str:
    return os.environ.get(spec.api_key_env or KEY_VARIABLE, "").strip()


def _address(option: str, url: str) -> SplitResult:
    try:
        parts = urlsplit(url if "://" in url else f"http://{url}")
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return parts
    except ValueError:
        pass
    raise RefusedError(f"{option}: must have the form http://HOST:PORT")


def api_url(url: str) -> str:
    """A server's root, its /v1, or one of its completion paths."""
    parts = _address("url", url.strip())
    if "@" in parts.netloc or parts.query:
        raise RefusedError(f"url: must hold no password or query; put an API key in {KEY_VARIABLE}")
    path = parts.path.rstrip("/")
    base = path.removesuffix("/completions").removesuffix("/chat")
    # OpenVINO Model Server has /v3 where others have /v1.
    has_version = base != path or any(part[:1] == "v" and part[1:2].isdigit() for part in path.split("/"))
    return f"{parts.scheme}://{parts.netloc}{base}{'' if has_version else '/v1'}"


class Endpoint(Engine):
    name, title = "endpoint", "A running server"
    model_help = "The name under which the server offers the model."
    options = ("url", "api", "api_key_env", "proxy", "framework", "tp", "pp", "devices", "threads")

    @classmethod
    def check(cls, spec: Spec) -> None:
        super().check(spec)
        if not spec.url:
            raise RefusedError("url: missing; give the server's address, such as http://127.0.0.1:8000")
        api_url(spec.url)
        key = _api_key(spec)
        if not (key.isascii() and key.isprintable()):
            raise RefusedError("api_key_env: that variable holds characters that no key has")
        if not key and spec.api_key_env:
            raise RefusedError("api_key_env: no variable of that name is set; give its name, not the key")
        if spec.proxy:
            _address("proxy", spec.proxy)

    async def prepare(self) -> None:
        spec, proxy = self.spec, _address("proxy", self.spec.proxy) if self.spec.proxy else None
        client = replace(
            self.bench.client,
            url=api_url(spec.url or ""),
            model=spec.model,
            api_key=_api_key(spec),
            proxy=proxy.geturl() if proxy else None,
        )
        listed = (await client.lookup(f"{client.url}/models") or {}).get("data")
        models = [each for each in listed if isinstance(each, dict)] if isinstance(listed, list) else []
        names = [str(each.get("id")) for each in models]
        offer = f"; it offers {', '.join(names[:NAMES_SHOWN])}" if names else ""
        framework = OWNERS.get(str(models[0].get("owned_by"))) if models else None
        # llama-server answers to any name, with the model that it has.
        if framework == "llama.cpp" and not any(_answers_to(each, spec.model) for each in models):
            raise RefusedError(f"model: the server has no {spec.model}{offer}")
        self._client = await self._negotiated(client, offer)
        path, key = VERSIONS.get(framework or "", ("", ""))
        about = await client.lookup(client.url.removesuffix("/v1") + path) if path else None
        route = f"through the proxy {proxy.netloc.rpartition('@')[2]}" if proxy else "direct"
        is_laid_out = spec.tp or spec.pp
        self._setup = Setup(
            framework=spec.framework or framework,
            version=str(about[key]) if about and about.get(key) else None,
            flags=f"{self._client.api} API, {route}"
            + ("" if self._client.ignores_eos else ", no ignore_eos"),
            model_name=spec.model,
            precision=spec.precision,
            devices=spec.devices or (spec.replica_devices if is_laid_out else None),
            tp=(spec.tp or 1) if is_laid_out else None,
            pp=spec.pp,
            # How the load was dealt among them is not known.
            settings="several replicas"
            if is_laid_out and (spec.devices or 0) > spec.replica_devices
            else None,
            threads=spec.threads,
        )

    async def _negotiated(self, client: "Client", offer: str) -> "Client":
        """The first form of request that works. A base model has no chat, and some refuse ignore_eos."""
        refusals: list[Reply] = []
        for api in (self.spec.api,) if self.spec.api else ("chat", "completions"):
            for ignores_eos in (True, False):
                tried = replace(client, api=api, ignores_eos=ignores_eos)
                reply = await tried.send(
                    self.bench.prompts.make(1), 2, min(self.spec.request_seconds, self.spec.max_seconds)
                )
                self._require_access(reply, client.url)
                if reply.status not in (*NO_SUCH_API, *BAD_REQUEST):
                    return tried
                refusals.append(reply)
                if reply.status in NO_SUCH_API:
                    break
        if all(reply.status in NO_SUCH_API for reply in refusals):
            raise RefusedError(f"{client.url} does not serve {client.model} ({refusals[0].error}){offer}")
        return replace(client, api=self.spec.api or "chat")  # the levels count and show its failures

    def _require_access(self, reply: "Reply", url: str) -> None:
        if reply.has_timed_out:
            raise ProbeError(f"{url} does not reply: a request for two tokens was {reply.error}")
        if reply.status is None:
            raise RefusedError(f"url: no answer from {url}: {reply.error}")
        if reply.status in NO_ACCESS:
            variable = self.spec.api_key_env or KEY_VARIABLE
            raise RefusedError(f"the server refused access ({reply.error}); put its key in {variable}")
        if 300 <= reply.status < 400:
            raise RefusedError(f"url: the server redirects (HTTP {reply.status}); give the final address")

    def slots(self, load: Load) -> int:
        return 0  # they are the server's own affair

    @asynccontextmanager
    async def serve(self, slots: int, threads: int | None) -> AsyncIterator[Server]:
        yield Server(self._client, self._setup)


def _answers_to(model: dict[str, Any], name: str) -> bool:
    aliases = model.get("aliases")
    return name == model.get("id") or (isinstance(aliases, list) and name in aliases)


ENGINE = Endpoint
