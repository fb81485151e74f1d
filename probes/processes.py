"""Runs an engine or a tool with its output kept, and says why it failed."""

import asyncio
import re
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from probes.crashes import likely_cause
from probes.environment import engine_environment, without_secrets
from probes.families import POLL_S, apart, end_family
from probes.spec import ProbeError, RefusedError

CRASH_S = 2
LINES_SHOWN, LINE_CHARACTERS = 15, 300
TERMINAL_CODE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0b-\x1f]")


class Program:
    """A running program, whose output goes to a file."""

    def __init__(self, name: str, process: subprocess.Popen[bytes], log_path: Path) -> None:
        self.name, self.process, self._log_path = name, process, log_path

    @property
    def log(self) -> str:
        return TERMINAL_CODE.sub("", self._log_path.read_text(encoding="utf-8", errors="replace"))

    def require_running(self) -> None:
        if (status := self.process.poll()) is not None:
            raise self.failure(f"stopped with exit status {status}")

    async def notice_a_crash(self) -> None:
        """After a failed request. A server drops its connections a little before it exits."""
        for _ in range(round(CRASH_S / POLL_S)):
            self.require_running()
            await asyncio.sleep(POLL_S)

    async def output(self, timeout_s: float) -> str:
        """Waits for a program that ends by itself."""
        deadline_s = time.monotonic() + timeout_s
        while self.process.poll() is None:
            if time.monotonic() > deadline_s:
                raise self.failure(f"did not finish within {timeout_s:g} s")
            await asyncio.sleep(POLL_S)
        if self.process.returncode:
            self.require_running()
        return self.log

    def failure(self, what: str) -> ProbeError:
        log = without_secrets(self.log)
        lines = [f"  {line[:LINE_CHARACTERS]}" for line in log.splitlines() if line.strip()][-LINES_SHOWN:]
        cause = likely_cause(log, self.process.poll())
        return ProbeError(
            "\n".join([f"{self.name} {what}.", cause, *(["Its last lines:", *lines] if lines else [])])
        )


@contextmanager
def started(
    name: str,
    command: Sequence[str | Path],
    variables: Mapping[str, str],
    log_path: Path,
    pids: list[int],
    on_start: Callable[[], None],
) -> Iterator[Program]:
    try:
        with log_path.open("wb") as log:
            process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=engine_environment(variables),
                **apart(),
            )
    except OSError as error:
        raise RefusedError(f"cannot start {command[0]}: {error.strerror}") from error
    pids.append(process.pid)
    try:
        on_start()
        yield Program(name, process, log_path)
    finally:
        end_family(process.pid)
        process.poll()
        pids.remove(process.pid)
