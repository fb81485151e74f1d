"""A whole probe: find the best thread count, then warm up and measure each level."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby
from time import perf_counter
from urllib.parse import urlsplit

from probes import checks
from probes.bench import Bench, Server
from probes.engines import Engine
from probes.load.driver import offer
from probes.load.metrics import Reply, summarise
from probes.machine import Machine
from probes.spec import Load
from probes.state import Level, ThreadTrial
from probes.watch import Watch, other_cores

WARM_UP_TOKENS, MOST_WARM_UP_CLIENTS = 8, 16
SHORT_PROMPT_TOKENS = 24
TRIAL_LOAD, TRIAL_INPUT_TOKENS, TRIAL_OUTPUT_TOKENS = Load(1, None, 3, 1), 128, 32
TRIALS_SHARE = 0.25  # of the time
SENDING_SHARE = 0.7  # of a level's time; the rest is for its last replies
IDLE_SAMPLE_S = 0.25
LOCAL_HOSTS = ("127.0.0.1", "localhost", "::1")


def thread_counts(machine: Machine) -> list[int]:
    """The likeliest first, in case time runs out."""
    cpu = machine.cpu
    usable, cores = cpu.usable_threads, cpu.usable_cores or cpu.usable_threads
    counts = (cores, cpu.performance_cores, cores // 2, usable, cores * 3 // 4, cores // 4)
    return list(dict.fromkeys(count for count in counts if count and count <= usable))


class Sweep:
    def __init__(self, bench: Bench, engine: Engine) -> None:
        self._bench, self._engine, self._spec, self._state = bench, engine, bench.spec, bench.state
        self._watch = Watch(bench.machine, starts_engine=engine.program_name is not None)
        self._left_s = self._spec.max_seconds
        self._deadline_s, self._cut_off = 0.0, 0
        self._idle_other_cores: float | None = None
        self._repeats: list[list[Reply]] = []  # of the level that is running

    async def run(self) -> None:
        await self._engine.prepare()
        threads = self._spec.threads or (await self._best_threads() if self._engine.sweeps_threads else None)
        for slots, loads in groupby(self._spec.loads, self._engine.slots):
            if self._left_s <= 0:
                break
            self._bench.announce(
                f"Starting {self._engine.title}" if self._engine.program_name else "Connecting"
            )
            async with self._engine.serve(slots, threads) as server:
                self._bench.announce("Warming up")
                await self._warm_up(server, self._spec.input_tokens)
                for load in loads:
                    if self._left_s > 0 and (level := await self._level(server, load)):
                        self._state.levels.append(level)
                        self._repeats = []
                        self.show_progress()
        if skipped := self._spec.loads[len(self._state.levels) :]:
            labels = ", ".join(load.label for load in skipped)
            self._state.notes.append(f"The time ran out before {labels}; raise --max-seconds.")

    def show_progress(self) -> None:
        loads, done = self._spec.loads, len(self._state.levels)
        sent = [replies for replies in self._repeats if replies]
        share = sum(map(len, sent)) / (loads[done].requests * loads[done].repeats) if sent else 0
        self._state.share_done = max((done + share) / len(loads), self._state.share_done)
        # Of the latest replies only, so that this never holds up the timing of the others.
        self._state.live = summarise([sent[-1][-50:]]) if sent else None
        self._state.replies_done = sum(map(len, sent))
        self._bench.publish()

    @contextmanager
    def _on_the_clock(self, server: Server) -> Iterator[None]:
        self._deadline_s = perf_counter() + self._left_s
        yield
        self._left_s = 0 if self._cut_off else self._deadline_s - perf_counter()
        if server.program:
            server.program.require_running()

    async def _offer(
        self, server: Server, load: Load, lengths: tuple[int, int], replies: list[Reply], last_start_s: float
    ) -> list[Reply]:
        async def send(due_s: float) -> None:
            timeout_s = min(self._spec.request_seconds, self._deadline_s - perf_counter())
            prompt = self._bench.prompts.make(lengths[0])
            reply = await server.client.send(prompt, lengths[1], timeout_s, due_s)
            if reply.has_timed_out and timeout_s < self._spec.request_seconds:
                self._cut_off += 1  # by the probe's own limit, which is no failure of the server's
            else:
                replies.append(reply)

        await offer(load, send, min(last_start_s, self._deadline_s))
        if server.program and replies and replies[-1].error:
            await server.program.notice_a_crash()
        return replies

    async def _warm_up(self, server: Server, input_tokens: int) -> None:
        """Two prompts of different lengths also show how the server's tokenizer counts them."""
        if not server.program and urlsplit(server.client.url).hostname in LOCAL_HOSTS:
            self._idle_other_cores = await other_cores(IDLE_SAMPLE_S)
        replies: list[Reply] = []
        with self._on_the_clock(server):
            # Only half the length, since the tokenizer may count more tokens than the context has.
            for tokens in (min(SHORT_PROMPT_TOKENS, input_tokens), input_tokens // 2):
                await self._offer(server, Load(1, None, 1, 1), (tokens, WARM_UP_TOKENS), replies, 0)
        if self._cut_off:
            return
        short, long = replies
        if server.program and short.error and long.error:
            raise server.program.failure(f"answered no request ({long.error})")
        if short.input_tokens and long.input_tokens:
            self._bench.prompts.learn(
                (short.prompt_pieces, short.input_tokens), (long.prompt_pieces, long.input_tokens)
            )

    async def _best_threads(self) -> int | None:
        """The count that gives one stream the quickest reply at the lengths asked for. None on a GPU."""
        spec, trials = self._spec, self._state.thread_trials
        lengths = min(spec.input_tokens, TRIAL_INPUT_TOKENS), TRIAL_OUTPUT_TOKENS
        counts = thread_counts(self._bench.machine)
        for threads in counts if len(counts) > 1 else ():
            if self._left_s < (1 - TRIALS_SHARE) * spec.max_seconds:
                self._state.notes.append(
                    "The thread sweep used its quarter of the time before it was through."
                )
                break
            self._bench.announce(f"Trying {threads} threads" if threads > 1 else "Trying 1 thread")
            async with self._engine.serve(1, threads) as server:
                if server.setup.device_kind != "cpu":
                    return None
                await self._warm_up(server, lengths[0])
                with self._on_the_clock(server):
                    replies = await self._offer(server, TRIAL_LOAD, lengths, [], self._deadline_s)
            if replies and (found := summarise([replies])).ttft and found.tpot:
                trials.append(
                    ThreadTrial(threads=threads, ttft_ms=found.ttft.p50_ms, tpot_ms=found.tpot.p50_ms)
                )
        prompt_scale = 1 if spec.prompts else spec.input_tokens / lengths[0]
        reply_ms = {
            each.threads: each.ttft_ms * prompt_scale + each.tpot_ms * spec.output_tokens for each in trials
        }
        return min(reply_ms, key=reply_ms.__getitem__, default=counts[0])

    async def _level(self, server: Server, load: Load) -> Level | None:
        """None if the time ran out before any request ended."""
        spec = self._spec
        self._bench.announce(f"Measuring {load.label}")
        share_s = self._left_s / (len(spec.loads) - len(self._state.levels))
        with self._on_the_clock(server):
            last_start_s = perf_counter() + SENDING_SHARE * share_s
            clients = min(load.concurrency or 1, load.requests, MOST_WARM_UP_CLIENTS)
            # An engine compiles or allocates when it first meets a batch, or a prompt, of this size.
            lengths = spec.input_tokens // clients, WARM_UP_TOKENS
            await self._offer(server, Load(clients, None, clients, 1), lengths, [], 0)
            async with self._watch.running(server.program.process.pid if server.program else None):
                repeat_s = 0.0
                for _ in range(load.repeats):
                    if self._repeats and perf_counter() + repeat_s > last_start_s:
                        break
                    start_s, lengths = perf_counter(), (spec.input_tokens, spec.output_tokens)
                    self._repeats.append([])
                    await self._offer(server, load, lengths, self._repeats[-1], last_start_s)
                    repeat_s = perf_counter() - start_s
        self._repeats = [replies for replies in self._repeats if replies]
        return self._judged(server, load) if self._repeats else None

    def _judged(self, server: Server, load: Load) -> Level:
        metrics = summarise(self._repeats, self._spec.slo_ttft_ms, self._spec.slo_tpot_ms)
        setup, replies = server.setup, [reply for replies in self._repeats for reply in replies]
        usage = self._watch.usage(is_on_cpu=setup.device_kind == "cpu")
        if not server.program:
            usage = usage.model_copy(update={"other_cores": self._idle_other_cores})
        if queued := checks.queueing(load, metrics):
            setup = setup.model_copy(update={"settings": "; ".join(filter(None, (setup.settings, queued)))})
        faults = (
            *setup.faults,
            *checks.reply_faults(metrics, replies),
            *checks.load_faults(load, metrics, self._repeats, self._cut_off),
            *checks.client_faults(metrics, usage, replies),
            *checks.machine_faults(
                usage, self._bench.machine.cpu.logical_cores or 1, setup.device_kind in ("cpu", None)
            ),
        )
        notes = tuple(checks.remarks(self._spec, load, metrics))
        return Level(load=load, setup=setup, metrics=metrics, usage=usage, faults=faults, notes=notes)
