"""What a probe has found so far. The child process writes it whole, as a line of JSON, as it changes."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from probes.load.metrics import Metrics
from probes.machine import Machine
from probes.spec import Frozen, Load


class Setup(Frozen):
    """How the engine ran. None is unknown."""

    framework: str | None = None
    version: str | None = None
    flags: str | None = None  # without folders or secrets
    settings: str | None = None  # the user's own arguments, which make the run a tuning trial
    model_name: str | None = None
    model_path: str | None = None  # a folder with a config.json, or a GGUF file
    precision: str | None = None  # None: that of the file
    kv_precision: str | None = None
    fp8_scaling: str | None = None
    weight_bytes: int | None = None
    device_kind: Literal["cpu", "gpu", "npu"] | None = None
    device_name: str | None = None
    devices: int | None = None
    tp: int | None = None
    pp: int | None = None
    threads: int | None = None
    cpu_features: tuple[str, ...] = ()  # of the build
    faults: tuple[str, ...] = ()  # why its figures do not stand for the engine on this device


class Usage(Frozen):
    """None is unreadable. Only an engine that the probe started can be read."""

    client_cpu_share: float  # of one core
    client_stalled_share: float
    other_cores: float | None = None  # that other programs kept busy
    peak_memory_bytes: int | None = None  # resident, summed over the engine's processes
    cpu_utilisation: float | None = None  # of the usable threads
    gpu_memory_bytes: int | None = None
    gpu_utilisation: float | None = None
    gpu_utilisation_before: float | None = None
    power_w: float | None = None  # of the GPUs in use, or else the CPU packages


class Level(Frozen):
    load: Load
    setup: Setup
    metrics: Metrics
    usage: Usage
    faults: tuple[str, ...]  # each keeps the level out of comparisons and estimates
    notes: tuple[str, ...]


class ThreadTrial(Frozen):
    threads: int
    ttft_ms: float
    tpot_ms: float


class State(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    version: Literal[1] = 1
    outcome: Literal["running", "finished", "cancelled", "failed", "refused"] = "running"
    error: str | None = None
    download_size: str | None = None  # of a model that was refused for want of consent
    stage: str = "Starting"
    share_done: float = 0
    replies_done: int = 0  # of the level that is running
    live: Metrics | None = None  # of its latest replies
    machine: Machine | None = None
    thread_trials: list[ThreadTrial] = Field(default_factory=list)
    levels: list[Level] = Field(default_factory=list)
    notes: list[str] = Field(default_factory=list)
    # For the parent to end, should this process be killed.
    running_pids: list[int] = Field(default_factory=list)
