"""Runs a probe in a process of its own, so that neither its load nor its crash touches the caller."""

import os
import subprocess
import sys
from collections.abc import Generator
from contextlib import suppress
from tempfile import TemporaryDirectory, TemporaryFile
from typing import IO, cast

from probes.environment import TELEMETRY_OFF, cache_folder
from probes.families import apart, end_family
from probes.spec import Spec
from probes.state import State

ERROR_CHARACTERS = 2000


def read_state(line: bytes, earlier: State) -> State:
    try:
        return State.model_validate_json(line)
    except ValueError:  # a line cut short by a kill
        return earlier


class Child:
    def __init__(self, spec: Spec) -> None:
        # Ollama and the exporter write whole models here, and the usual temporary folder may be in memory.
        (cache := cache_folder()).mkdir(parents=True, exist_ok=True)
        self._work_dir = TemporaryDirectory(prefix="probe-", dir=cache, ignore_cleanup_errors=True)
        self._errors = TemporaryFile()  # noqa: SIM115 - `states` closes it
        variables = {**os.environ, **TELEMETRY_OFF, "HF_HUB_DISABLE_PROGRESS_BARS": "1"}
        if spec.url and not spec.uses_tls:
            # aiohttp reads every certificate on import, which is a fifth of a short run.
            variables["SSL_CERT_FILE"] = os.devnull
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "probes", self._work_dir.name],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            env=variables,
            **apart(),
        )
        self._input, self._output = cast(
            tuple[IO[bytes], IO[bytes]], (self._process.stdin, self._process.stdout)
        )
        with suppress(OSError):  # `states` reports a process that could not start
            self._input.write(spec.model_dump_json().encode() + b"\n")
            self._input.flush()

    def cancel(self) -> None:
        """The probe stops its engine, and `states` ends with the levels that were finished."""
        with suppress(OSError):
            self._input.close()

    def states(self) -> Generator[State]:
        """The last one has the outcome. When they end, no process of the probe is left."""
        state = State()
        with self._work_dir, self._errors, self._output:
            try:
                for line in self._output:
                    yield (state := read_state(line, state))
            finally:
                self.cancel()
                for pid in (*state.running_pids, self._process.pid):
                    end_family(pid)
                self._process.wait()
            if state.outcome == "running":
                self._errors.seek(0)
                said = self._errors.read().decode(errors="replace")[-ERROR_CHARACTERS:]
                error = f"The probe stopped with exit status {self._process.returncode}.\n{said}".strip()
                yield state.model_copy(update={"outcome": "failed", "error": error, "live": None})
