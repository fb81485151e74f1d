"""One replica: a model, served by a framework on some devices."""

from dataclasses import dataclass
from typing import Literal

from advisor.domain.framework import Framework
from advisor.domain.hardware import Device
from advisor.domain.measurement import Fp8Scaling
from advisor.domain.model import Model

Segment = Literal["gpu_serving", "local_gpu", "cpu"]

DATACENTRE_CHUNK_TOKENS = 8192
SMALL_CHUNK_TOKENS = 2048
SERVING_MIN_SEQUENCES = 128
SMALL_MAX_SEQUENCES = 256
LARGE_GPU_GIB = 70


@dataclass(frozen=True)
class Deployment:
    model: Model
    device: Device
    framework: Framework
    precision: str
    kv_precision: str = "fp16"
    tp: int = 1
    pp: int = 1
    dp: int = 1
    ep: int = 1
    threads: int | None = None
    fp8_scaling: Fp8Scaling | None = None
    is_dated: bool = False  # an engine release from before CURRENT_SINCE

    def __hash__(self) -> int:
        # Models and frameworks hold dictionaries, so only what a batch of queries varies stands for them.
        model = self.model.name, self.model.parameters, *self.model.weight_bytes.values()
        return hash(tuple((vars(self) | {"model": model, "framework": self.framework.id}).values()))

    @property
    def segment(self) -> Segment:
        if self.device.platform.kind == "cpu":
            return "cpu"
        return "gpu_serving" if self.is_gpu_serving else "local_gpu"

    @property
    def devices(self) -> int:
        return self.tp * self.pp * self.dp

    @property
    def expert_shards(self) -> int:
        return max(self.tp, self.ep)

    @property
    def lanes(self) -> int:
        """Batches that run side by side: one per data-parallel rank and overlapping pipeline stage."""
        return self.dp * (1 if self.framework.splits_layers else self.pp)

    @property
    def is_gpu_serving(self) -> bool:
        is_server = (
            self.framework.max_sequences >= SERVING_MIN_SEQUENCES and not self.framework.is_local_engine
        )
        return self.device.platform.kind == "gpu" and is_server

    @property
    def is_outdated_server(self) -> bool:
        """Its speed says little about today's releases."""
        return self.is_dated and self.is_gpu_serving

    @property
    def max_sequences(self) -> int:
        """On one lane. vLLM's default is lower on CPUs and small GPUs, and we take that for every engine."""
        is_large = self.is_gpu_serving and self.device.memory_gib.known >= LARGE_GPU_GIB
        return (
            self.framework.max_sequences
            if is_large
            else min(self.framework.max_sequences, SMALL_MAX_SEQUENCES)
        )

    @property
    def chunk_tokens(self) -> int:
        """The most tokens in one step."""
        is_large = self.is_gpu_serving and self.device.market == "datacentre"
        return DATACENTRE_CHUNK_TOKENS if is_large else SMALL_CHUNK_TOKENS

    @property
    def fp8_recipe(self) -> Fp8Scaling:
        """Models released in FP8 scale by block; for the others, serving checkpoints are mostly static."""
        return self.fp8_scaling or ("block" if self.model.precision == "fp8" else "static")

    def layout_fault(self) -> str | None:
        heads = self.model.query_heads
        if heads % self.tp and not self.model.shape_is_assumed:
            return f"tp {self.tp} does not divide the model's {heads} attention heads"
        if self.ep > self.tp * self.dp:
            return f"ep {self.ep} needs more than the {self.tp * self.dp} devices of tp x dp"
        if self.pp > self.model.layers:
            return f"pp {self.pp} exceeds the model's {self.model.layers} layers"
        return None


def usual_kv_precision(precision: str, device: Device, framework: Framework) -> str:
    """For a run or query that does not say: some makers' FP8 and FP4 recipes come with an FP8 cache."""
    is_narrow = precision in ("fp8", "fp4", "mxfp4") and "fp8" in framework.kv_precisions
    return "fp8" if is_narrow and (framework.usual_fp8_cache or device.platform.usual_fp8_cache) else "fp16"
