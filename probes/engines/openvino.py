"""OpenVINO GenAI, in a child process that streams its tokens as a server would."""

import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

from probes.bench import LOOPBACK, Server, free_port
from probes.engines._engine import MOST_SLOTS, PIP_INSTALL, Engine
from probes.engines._openvino_ir import MODEL_XML, exported, weights_of
from probes.environment import flags_text
from probes.models import local_model
from probes.spec import Load
from probes.state import Setup

SERVER_SCRIPT = Path(__file__).with_name("_openvino_server.py")


class OpenVino(Engine):
    name, title = "openvino", "OpenVINO GenAI"
    model_help = "An IR folder, a GGUF file, or a Hugging Face id or folder to export."
    options = ("program", "device", "threads")
    program_name = "python"
    install_command = f"{PIP_INSTALL} openvino-genai"

    @classmethod
    def installed_program(cls) -> Path | None:
        return Path(sys.executable) if find_spec("openvino_genai") else None

    async def prepare(self) -> None:
        self._device = self.spec.device or "CPU"
        self._source, self._hub_id = await local_model(self.bench)
        needs_export = self._source.is_dir() and not (self._source / MODEL_XML).exists()
        self._model = await exported(self.bench, self._source) if needs_export else self._source
        self._weights = weights_of(self._model, self.spec.precision) if self._model.is_dir() else {}

    def slots(self, load: Load) -> int:
        """An NPU has no continuous batching, so its requests take turns."""
        return 1 if load.concurrency == 1 or self._device.startswith("NPU") else MOST_SLOTS

    @asynccontextmanager
    async def serve(self, slots: int, threads: int | None) -> AsyncIterator[Server]:
        port, kind = free_port(), self._device.partition(".")[0].lower()
        if kind == "cpu" and not threads:
            # It counts the host's cores, whatever a container's quota.
            cpu = self.bench.machine.cpu
            threads = cpu.usable_cores if cpu.usable_cores != cpu.physical_cores else None
        pipeline = "LLMPipeline" if slots == 1 else "ContinuousBatchingPipeline"
        arguments = [
            *(str(self._model), "--device", self._device, "--pipeline", pipeline),
            *("--prompt-tokens", str(self.spec.context_tokens - self.spec.output_tokens)),
            *("--output-tokens", str(self.spec.output_tokens)),
            *(("--threads", str(threads)) if threads and kind == "cpu" else ()),
        ]
        # Without -P, this folder's openvino.py would hide the library.
        command = [str(self.program_of(self.spec)), "-P", str(SERVER_SCRIPT), *arguments, "--port", str(port)]
        with self.bench.start(self.title, command) as program:
            url = f"http://{LOOPBACK}:{port}"
            about = await self.bench.answer_once_up(program, url)
            setup = Setup(
                framework="openvino-genai",
                version=about["version"],
                flags=flags_text(arguments, {}, ("OV_",)),
                model_name=self._hub_id,
                model_path=str(self._source),
                device_kind=kind,
                device_name=about["device"],
                devices=1,  # in latency mode, its default, it keeps to one socket
                tp=1,
                threads=threads,
                **self._weights,
            )
            yield Server(replace(self.bench.client, url=url), setup, program)


ENGINE = OpenVino
