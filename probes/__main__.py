"""The probe's own process. It reads a spec, writes states as lines, and stops when its input ends."""

import asyncio
import gc
import os
import shutil
import signal
import sys
import threading
from contextlib import suppress
from pathlib import Path

from probes.bench import Bench
from probes.engines import engines
from probes.load.client import Client, open_session
from probes.load.prompts import Prompts
from probes.machine import detect
from probes.spec import ProbeError, RefusedError, Spec
from probes.state import State
from probes.sweep import Sweep

PROGRESS_S = 0.5
SERVED_NAME = "probe"


def publish(state: State) -> None:
    with suppress(OSError):  # the parent is gone, and the engines must still be stopped
        sys.stdout.buffer.write(state.model_dump_json().encode() + b"\n")
        sys.stdout.buffer.flush()


async def measure(spec: Spec, state: State, work_dir: Path) -> None:
    if spec.engine not in engines():
        raise RefusedError(f"no probe is named {spec.engine!r}; there are hardware, {', '.join(engines())}")
    engine = engines()[spec.engine]
    engine.check(spec)
    state.machine = detect()
    # llama-server drops a connection after a stream, unannounced. Only with TLS is a new one slow to open.
    async with open_session(keeps_connections=spec.uses_tls) as session:
        client = Client(session, "", SERVED_NAME)
        bench = Bench(
            spec, state.machine, state, lambda: publish(state), work_dir, client, Prompts(spec.prompts)
        )
        sweep = Sweep(bench, engine(bench))

        async def keep_showing_progress() -> None:
            while True:
                await asyncio.sleep(PROGRESS_S)
                sweep.show_progress()

        progress = asyncio.create_task(keep_showing_progress())
        try:
            await sweep.run()
        finally:
            progress.cancel()


async def main(work_dir: Path) -> None:
    spec, state = Spec.model_validate_json(sys.stdin.buffer.readline()), State()
    task, loop = asyncio.create_task(measure(spec, state, work_dir)), asyncio.get_running_loop()

    def cancel_when_input_ends() -> None:
        """So it is whether the parent cancels or dies."""
        os.read(sys.stdin.fileno(), 1)
        loop.call_soon_threadsafe(task.cancel)

    threading.Thread(target=cancel_when_input_ends, daemon=True).start()
    signal.signal(signal.SIGTERM, lambda *_: loop.call_soon_threadsafe(task.cancel))
    try:
        await task
        state.outcome = "finished"
    except asyncio.CancelledError:
        state.outcome = "cancelled"
    except (ProbeError, OSError) as error:
        state.outcome, state.error = "refused" if isinstance(error, RefusedError) else "failed", str(error)
    state.live = None
    publish(state)
    shutil.rmtree(work_dir, ignore_errors=True)
    os._exit(0)  # a download's threads cannot be cancelled


if __name__ == "__main__":
    gc.freeze()  # or a collection of the imports' objects would stall the timing
    asyncio.run(main(Path(sys.argv[1])))
