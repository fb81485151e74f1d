"""`vllm serve`, from this environment or another."""

import os
import re
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace

from probes.bench import LOOPBACK, Server, free_port
from probes.engines._engine import PIP_INSTALL, Engine
from probes.environment import flags_text, without_folders
from probes.models import local_model, model_config
from probes.spec import Load, RefusedError
from probes.state import Setup

DTYPES = {"bf16": "bfloat16", "fp16": "float16"}
# These change what fits, not how fast it runs, so a run with them still stands for the engine.
NEUTRAL_ARGUMENTS = re.compile(r"--(gpu[-_]memory[-_]utilization|max[-_]model[-_]len)[= ]\S+ ?")
USUAL_SEQUENCES = 128  # the least of its defaults
CPU_CACHE_SHARE = 0.25  # of the available memory; by itself it takes nearly all


class Vllm(Engine):
    name, title = "vllm", "vLLM"
    model_help = "A Hugging Face id, or a folder with its files."
    options = ("program", "engine_args", "tp")
    program_name = "vllm"
    install_command = f"{PIP_INSTALL} vllm"

    async def prepare(self) -> None:
        self._program = self.program_of(self.spec)
        self._model, self._hub_id = await local_model(self.bench)
        precision, config = self.spec.precision, model_config(self._model, self.spec.model)
        self._is_quantised = (
            "quantization_config" in config or (self._model / "hf_quant_config.json").exists()
        )
        self._converts = not self._is_quantised and precision in (*DTYPES, "fp8")
        if precision and not (self._converts or self._is_quantised):
            raise RefusedError(
                f"precision: vLLM converts to bf16, fp16 or fp8; for {precision}, name a model in it"
            )

    def slots(self, load: Load) -> int:
        """It starts slowly, and shares one cache among all requests, so one start serves every level."""
        return max(each.concurrency or 0 for each in self.spec.loads)

    def _arguments(self, slots: int) -> list[str]:
        spec = self.spec
        conversion = (
            ("--dtype", DTYPES[spec.precision]) if spec.precision in DTYPES else ("--quantization", "fp8")
        )
        return [
            *("serve", str(self._model), "--max-model-len", str(spec.context_tokens)),
            *("--tensor-parallel-size", str(spec.tp or 1), "--enable-prompt-tokens-details"),
            *(conversion if self._converts else ()),
            *(("--max-num-seqs", str(slots)) if slots > USUAL_SEQUENCES else ()),
            *(("--trust-remote-code",) if spec.trust_remote_code else ()),
            *spec.engine_args,
        ]

    def _variables(self) -> dict[str, str]:
        # Without an address it finds one by way of a public server, and listens on that.
        variables = {"VLLM_HOST_IP": LOOPBACK, "HF_HUB_OFFLINE": "1"}
        if "lo" in dict(socket.if_nameindex()).values():
            variables |= {"GLOO_SOCKET_IFNAME": "lo", "NCCL_SOCKET_IFNAME": "lo"}
        available_bytes = self.bench.machine.memory.available_bytes
        if available_bytes and "VLLM_CPU_KVCACHE_SPACE" not in os.environ:
            per_rank_gib = CPU_CACHE_SHARE * available_bytes / 2**30 / (self.spec.tp or 1)
            variables["VLLM_CPU_KVCACHE_SPACE"] = str(max(int(per_rank_gib), 1))
        return variables

    @asynccontextmanager
    async def serve(self, slots: int, threads: int | None) -> AsyncIterator[Server]:
        port, arguments, variables = free_port(), self._arguments(slots), self._variables()
        address = ["--served-model-name", self.bench.client.model, "--host", LOOPBACK, "--port", str(port)]
        with self.bench.start(self.title, [self._program, *arguments, *address], variables) as program:
            url = f"http://{LOOPBACK}:{port}"
            await self.bench.answer_once_up(program, f"{url}/health")
            version = await self.bench.answer_once_up(program, f"{url}/version")
            device = re.search(r"device_config=(\w+)", program.log)
            setup = Setup(
                framework="vllm-gaudi" if device and device[1] == "hpu" else self.name,
                version=version.get("version"),
                flags=flags_text(arguments, variables, ("VLLM_",)),
                settings=NEUTRAL_ARGUMENTS.sub("", without_folders(self.spec.engine_args)).strip() or None,
                model_name=self._hub_id,
                model_path=str(self._model),
                precision=self.spec.precision if self._converts else None,
                fp8_scaling="dynamic" if self._converts and self.spec.precision == "fp8" else None,
                kv_precision=None if self._is_quantised else "fp16",  # a checkpoint may name its own
                device_kind=("cpu" if device[1] == "cpu" else "gpu") if device else None,
                devices=self.spec.tp or 1,
                tp=self.spec.tp or 1,
            )
            yield Server(replace(self.bench.client, url=f"{url}/v1"), setup, program)


ENGINE = Vllm
