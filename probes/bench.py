"""What an engine is given to work with: the spec, the machine, and ways to start programs and report."""

import asyncio
import socket
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, Any, NamedTuple

from probes.load.prompts import Prompts
from probes.machine import Machine
from probes.processes import Program, started
from probes.spec import Spec
from probes.state import Setup, State

if TYPE_CHECKING:  # the app lists the engines, and need not wait for aiohttp
    from probes.load.client import Client

LOOPBACK = "127.0.0.1"
HEALTH_POLL_S = 0.2


class Server(NamedTuple):
    client: "Client"
    setup: Setup
    program: Program | None = None  # None: the user started it


@dataclass
class Bench:
    spec: Spec
    machine: Machine
    state: State
    publish: Callable[[], None]
    work_dir: Path
    client: "Client"  # to be pointed at a server with dataclasses.replace
    prompts: Prompts
    _logs: "count[int]" = field(default_factory=count)

    def announce(self, stage: str) -> None:
        self.state.stage = stage
        self.publish()

    def start(
        self, name: str, command: Sequence[str | Path], variables: Mapping[str, str] | None = None
    ) -> AbstractContextManager[Program]:
        log_path = self.work_dir / f"{next(self._logs)}.log"
        return started(name, command, variables or {}, log_path, self.state.running_pids, self.publish)

    async def output_of(
        self, name: str, command: Sequence[str | Path], variables: Mapping[str, str] | None = None
    ) -> str:
        with self.start(name, command, variables) as program:
            return await program.output(self.spec.start_seconds)

    async def answer_once_up(self, program: Program, url: str) -> dict[str, Any]:
        deadline_s = monotonic() + self.spec.start_seconds
        while (answer := await self.client.lookup(url)) is None:
            program.require_running()
            if monotonic() > deadline_s:
                raise program.failure(f"was not ready within {self.spec.start_seconds:g} s (--start-seconds)")
            await asyncio.sleep(HEALTH_POLL_S)
        return answer


def free_port() -> int:
    with socket.socket() as holder:
        holder.bind((LOOPBACK, 0))
        return int(holder.getsockname()[1])
