"""llama.cpp's `llama-server`."""

import os
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace

from probes.bench import LOOPBACK, Server, free_port
from probes.engines._engine import Engine
from probes.engines._ggml import build_faults, cpu_features
from probes.environment import flags_text, inherited, without_folders
from probes.models import local_model
from probes.spec import RefusedError
from probes.state import Setup

# As variables, since an older build ignores those that it does not know.
VARIABLES = {
    "LLAMA_OFFLINE": "1",
    "LLAMA_ARG_FIT": "off",  # a model that does not fit must fail, not run partly on the CPU
    "LLAMA_ARG_CACHE_RAM": "0",  # no prompt recurs, and saving them all would take 8 GiB
}


def listed_gpus(listing: str) -> dict[str, str]:
    """Names by id, from `--list-devices`. BLAS is listed too, with no memory."""
    devices = listing.partition("Available devices:")[2]
    return dict(re.findall(r"^ +(\S+): (.+) \([1-9]\d* MiB, \d+ MiB free\)", devices, re.MULTILINE))


class LlamaCpp(Engine):
    name = title = "llama.cpp"
    model_help = "The path of a GGUF file, or one on Hugging Face as ORG/NAME/FILE.gguf."
    options = ("program", "engine_args", "device", "devices", "threads")
    program_name = "llama-server"
    install_command = f"{'winget' if os.name == 'nt' else 'brew'} install llama.cpp"
    sweeps_threads = True

    async def prepare(self) -> None:
        self._program = self.program_of(self.spec)
        self._model, _ = await local_model(self.bench, needs_gguf=True)
        kind, _, first = (self.spec.device or "").partition(".")
        gpus = listed_gpus(await self.bench.output_of(self.title, [self._program, "--list-devices"]))
        count = 0 if kind == "CPU" or not (kind or gpus) else self.spec.devices or 1
        self._gpus = dict(list(gpus.items())[int(first or 0) :][:count])
        if kind == "NPU" or len(self._gpus) < count:
            found = ", ".join(gpus.values()) or "the CPU only"
            raise RefusedError(f"device: this llama.cpp build cannot use what was asked for; it sees {found}")

    @asynccontextmanager
    async def serve(self, slots: int, threads: int | None) -> AsyncIterator[Server]:
        port, extra = free_port(), self.spec.engine_args
        arguments = [
            *("--model", str(self._model), "--parallel", str(slots)),
            *("--ctx-size", str(slots * self.spec.context_tokens)),  # it is divided among the slots
            *("--device", ",".join(self._gpus) or "none", "--gpu-layers", "999" if self._gpus else "0"),
            *(("--threads", str(threads)) if threads else ()),
            *extra,
        ]
        command = [str(self._program), *arguments, "--host", LOOPBACK, "--port", str(port)]
        with self.bench.start(self.title, command, VARIABLES) as program:
            url = f"http://{LOOPBACK}:{port}"
            await self.bench.answer_once_up(program, f"{url}/health")
            properties = await self.bench.answer_once_up(program, f"{url}/props")
            features, names = cpu_features(program.log), set(self._gpus.values())
            setup = Setup(
                framework=self.name,
                version=properties.get("build_info"),
                flags=flags_text(arguments, VARIABLES, ("LLAMA_ARG_", "GGML_")),
                settings=without_folders([*inherited(("LLAMA_ARG_",), VARIABLES), *extra]) or None,
                model_path=str(self._model),
                device_kind="gpu" if self._gpus else "cpu",
                device_name=" and ".join(sorted(names)) or None,
                devices=len(self._gpus) or self.spec.devices,
                tp=1 if self._gpus else None,
                pp=len(self._gpus) or None,
                threads=threads,
                cpu_features=features,
                faults=("it ran on unlike GPUs",) * (len(names) > 1)
                if self._gpus
                else build_faults(features, self.bench.machine),
            )
            yield Server(replace(self.bench.client, url=f"{url}/v1"), setup, program)


ENGINE = LlamaCpp
