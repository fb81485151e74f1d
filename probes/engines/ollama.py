"""A private `ollama serve`, through its native API: its /v1 adds a template and truncates in silence."""

import os
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from probes.bench import LOOPBACK, Server, free_port
from probes.engines._engine import Engine
from probes.engines._ggml import build_faults, cpu_features
from probes.environment import flags_text
from probes.models import local_model
from probes.processes import Program
from probes.spec import RefusedError, Spec
from probes.state import Setup

if TYPE_CHECKING:
    from probes.load.client import Client

OWN_TAG = "probe"
OFFLOADED_SHARE = 0.99


class Ollama(Engine):
    name, title = "ollama", "Ollama"
    model_help = "A tag that you have pulled, such as llama3.1:8b, or the path of a GGUF file."
    options = ("program", "device", "devices", "threads")
    program_name = "ollama"
    install_command = "conda install -c conda-forge ollama"
    sweeps_threads = True

    @classmethod
    def check(cls, spec: Spec) -> None:
        super().check(spec)
        if spec.device not in (None, "CPU", "GPU"):
            raise RefusedError("device: Ollama takes CPU or GPU; choose among GPUs with CUDA_VISIBLE_DEVICES")

    async def prepare(self) -> None:
        self._program = self.program_of(self.spec)
        is_file = self.spec.model.lower().endswith(".gguf")
        self._file = (await local_model(self.bench, needs_gguf=True))[0] if is_file else None

    @asynccontextmanager
    async def serve(self, slots: int, threads: int | None) -> AsyncIterator[Server]:
        host = f"{LOOPBACK}:{free_port()}"
        variables = {"OLLAMA_NUM_PARALLEL": str(slots), "OLLAMA_NOPRUNE": "1", "OLLAMA_KEEP_ALIVE": "-1"}
        private = {"OLLAMA_HOST": host} | (
            {"OLLAMA_MODELS": str(self.bench.work_dir / "ollama")} if self._file else {}
        )
        options = {"num_ctx": self.spec.context_tokens} | ({"num_thread": threads} if threads else {})
        options |= {"num_gpu": 0} if self.spec.device == "CPU" else {}
        tag = OWN_TAG if self._file else self.spec.model
        client = replace(self.bench.client, url=f"http://{host}", api="ollama", model=tag, options=options)
        with self.bench.start(self.title, [self._program, "serve"], variables | private) as program:
            version = await self.bench.answer_once_up(program, f"{client.url}/api/version")
            path = await self._model_file(client, private)
            loading = await client.send(self.bench.prompts.make(1), 2, self.spec.start_seconds)
            running = (await client.lookup(f"{client.url}/api/ps") or {}).get("models")
            if not running:
                raise program.failure(f"could not load the model ({loading.error})")
            kv_type = os.environ.get("OLLAMA_KV_CACHE_TYPE", "f16")
            setup = Setup(
                framework=self.name,
                version=version.get("version"),
                flags=flags_text(
                    (f"{key}={value}" for key, value in options.items()), variables, ("OLLAMA_",)
                ),
                model_name=None if self._file else tag,
                model_path=path,
                kv_precision=None if kv_type == "f16" else kv_type,
                threads=threads,
                cpu_features=cpu_features(program.log),
                **self._placement(running[0], program),
            )
            yield Server(client, setup, program)

    async def _model_file(self, client: "Client", private: dict[str, str]) -> str | None:
        shown = await client.lookup(f"{client.url}/api/show", {"model": client.model})
        if self._file:
            if shown is None:
                # A Modelfile cannot quote every path, so it names a link beside it.
                link, recipe = self.bench.work_dir / "model.gguf", self.bench.work_dir / "Modelfile"
                source = self._file if os.name == "nt" else Path(link.name)
                if source != self._file:
                    link.symlink_to(self._file)
                recipe.write_text(f'FROM "{source}"\n', encoding="utf-8")
                await self.bench.output_of(
                    "ollama create", [self._program, "create", OWN_TAG, "-f", recipe], private
                )
            return str(self._file)
        if shown is None:
            tags = (await client.lookup(f"{client.url}/api/tags") or {}).get("models") or []
            raise RefusedError(
                f"model: Ollama has no {client.model}; it has "
                f"{', '.join(each['name'] for each in tags) or 'none'}. "
                "Fetch it with `ollama pull`, or set OLLAMA_MODELS to the folder that holds it"
            )
        blob = re.search(r"^FROM (.+)$", shown.get("modelfile", ""), re.MULTILINE)
        return blob[1].strip() if blob else None

    def _placement(self, running: dict[str, Any], program: Program) -> dict[str, Any]:
        share = running.get("size_vram", 0) / running["size"]
        if not share:
            if self.spec.device == "GPU":
                raise RefusedError("device: Ollama found no GPU that it can use")
            faults = build_faults(cpu_features(program.log), self.bench.machine)
            return {"device_kind": "cpu", "devices": self.spec.devices, "faults": faults}
        names = re.findall(r'msg="inference compute".*? (?:description|name)="([^"]+)"', program.log)
        return {
            "device_kind": "gpu",
            "device_name": " and ".join(sorted(set(names))) or None,
            "devices": 1 if len(names) == 1 else self.spec.devices,  # it takes as many as it needs
            "faults": (f"only {share:.0%} of the model was on the GPU",) * (share < OFFLOADED_SHARE),
        }


ENGINE = Ollama
