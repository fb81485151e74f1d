"""What every engine's probe has to say and do."""

import os
import shlex
import shutil
import sys
from abc import ABC, abstractmethod
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import ClassVar

from probes.bench import Bench, Server
from probes.spec import Load, RefusedError, Spec

PIP_INSTALL = f"{shlex.quote(sys.executable) if os.name == 'posix' else sys.executable} -m pip install"
MOST_SLOTS = 256
SLOTS_AT_A_RATE = 16
# The probe sets these itself, or would have to store them.
RESERVED_ARGUMENTS = ("--host", "--port", "--api-key", "--hf-token", "-hft")
ENGINE_OPTIONS = (
    "url",
    "api",
    "api_key_env",
    "proxy",
    "framework",
    "program",
    "engine_args",
    "device",
    "tp",
    "pp",
    "devices",
    "threads",
)


def on_path(program: str) -> Path | None:
    """The advisor's own environment comes first, whether or not it is activated."""
    folders = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    found = shutil.which(program, path=folders)
    return Path(found).absolute() if found else None


class Engine(ABC):
    name: ClassVar[str]  # after `advisor probe`
    title: ClassVar[str]
    model_help: ClassVar[str]
    options: ClassVar[tuple[str, ...]]  # those of ENGINE_OPTIONS that it takes
    program_name: ClassVar[str | None] = None  # None: it starts nothing
    install_command: ClassVar[str | None] = None
    sweeps_threads: ClassVar[bool] = False

    def __init__(self, bench: Bench) -> None:
        self.bench, self.spec = bench, bench.spec

    @classmethod
    def installed_program(cls) -> Path | None:
        return on_path(cls.program_name) if cls.program_name else None

    @classmethod
    def check(cls, spec: Spec) -> None:
        """Refuses what can be refused without starting anything."""
        for option in ENGINE_OPTIONS:
            if getattr(spec, option) and option not in cls.options:
                raise RefusedError(
                    f"{option}: {cls.name} does not take it; it takes {', '.join(cls.options)}"
                )
        for argument in spec.engine_args:
            if (flag := argument.partition("=")[0].replace("_", "-")).startswith(RESERVED_ARGUMENTS):
                raise RefusedError(
                    f"engine_args: {flag.split()[0]} cannot be given; the server is private to the probe, "
                    "and a Hugging Face token is read from HF_TOKEN"
                )
        if cls.program_name:
            cls.program_of(spec)

    @classmethod
    def program_of(cls, spec: Spec) -> Path:
        if spec.program:
            if not (found := on_path(os.path.expanduser(spec.program))):  # noqa: PTH111 - it never raises
                raise RefusedError(f"program: {spec.program} is not a program that can be run")
            return found
        if not (found := cls.installed_program()):
            raise RefusedError(
                f"{cls.title} is not installed. Install it with `{cls.install_command}`, "
                f"or give the path of its {cls.program_name} with --program"
            )
        return found

    @abstractmethod
    async def prepare(self) -> None:
        """Finds, fetches or converts the model."""

    def slots(self, load: Load) -> int:
        """How many requests it is set up to run at once. It is started again when this changes."""
        return min(load.concurrency or SLOTS_AT_A_RATE, MOST_SLOTS)

    @abstractmethod
    def serve(self, slots: int, threads: int | None) -> AbstractAsyncContextManager[Server]:
        """A server that is ready for requests, and is gone when the context ends."""
