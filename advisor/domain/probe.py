"""A probe as people see it: what can run, how far it is, and what it found."""

from typing import Literal

from pydantic import Field

from advisor.domain.base import Record
from advisor.domain.figure import Figure
from advisor.domain.measurement import Measurement

COMPARED = ("ttft_ms", "tpot_ms", "output_tokens_per_s")


class EngineStatus(Record):
    name: str
    title: str
    model_help: str
    options: tuple[str, ...]
    is_ready: bool
    program: str | None
    install_command: str | None


class ProbedLevel(Record):
    label: str
    run: Measurement
    figures: dict[str, Figure]  # the run's metrics, and what else was read
    samples: dict[str, int]  # behind ttft_ms, tpot_ms and e2e_ms
    most_in_flight: int
    cpu_features: tuple[str, ...]
    notes: tuple[str, ...]
    predicted: dict[str, Figure] = Field(default_factory=dict)  # before this probe counted


class Standing(Record):
    """An option of a recommendation. One that was ruled out has a reason and no place."""

    label: str
    place: int | None = None
    devices: int | None = None
    ttft_ms: Figure | None = None
    tpot_ms: Figure | None = None
    reason: str | None = None


class Move(Record):
    """A workload's answer before and after a probe."""

    workload: str
    first: tuple[Standing | None, Standing | None]
    probed: tuple[Standing | None, Standing | None]  # None: the scenario does not weigh it


class ProbeResult(Record):
    outcome: Literal["running", "finished", "cancelled", "failed", "refused"] = "running"
    error: str | None = None
    download_size: str | None = None  # of a model that waits for the user's consent
    stage: str = "Starting"
    share_done: float = 0
    live: dict[str, Figure] = Field(default_factory=dict)
    thread_trials: dict[int, dict[str, Figure]] = Field(default_factory=dict)
    levels: tuple[ProbedLevel, ...] = ()
    notes: tuple[str, ...] = ()
    results_file: str | None = None
    import_id: str | None = None
    moves: tuple[Move, ...] = ()
