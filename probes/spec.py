"""What a probe is asked to do."""

from typing import Annotated, Literal, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

MOST_REQUESTS = 100_000  # at one level
REPEATS = 3
FEWEST_REQUESTS, REQUESTS_PER_CLIENT, SECONDS_AT_A_RATE = 6, 3, 20
CONTEXT_MARGIN_TOKENS = 64  # for a chat template, and the number that makes each prompt unique
BYTES_PER_TOKEN = 2  # fewer than real text has, so that the context holds any prompt

Tokens = Annotated[int, Field(ge=1, le=2_000_000)]
Degree = Annotated[int, Field(ge=1, le=1024)]
Seconds = Annotated[float, Field(gt=0, le=86_400)]
Text = Annotated[str, Field(min_length=1, max_length=4096, pattern=r"^[^\x00-\x1f]*$")]


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class ProbeError(Exception):
    """Why a probe cannot go on. The message is shown without a traceback."""


class RefusedError(ProbeError):
    """The fault is in what was asked."""


class Load(NamedTuple):
    """One level of a sweep: a closed loop of clients, or arrivals at a rate."""

    concurrency: int | None
    requests_per_s: float | None
    requests: int  # in each repeat
    repeats: int

    @property
    def label(self) -> str:
        return (
            f"concurrency {self.concurrency}" if self.concurrency else f"{self.requests_per_s:g} requests/s"
        )


class Spec(Frozen):
    engine: str
    model: Text
    url: Text | None = None
    api: Literal["chat", "completions"] | None = None
    api_key_env: Text | None = None
    proxy: Text | None = None
    framework: Text | None = None

    program: Text | None = None
    engine_args: tuple[Text, ...] = ()
    device: Annotated[str, Field(pattern=r"^(CPU|GPU|NPU)(\.\d+)?$")] | None = None
    precision: Text | None = None
    tp: Degree | None = None
    pp: Degree | None = None
    devices: Degree | None = None
    threads: Degree | None = None
    trust_remote_code: bool = False
    download: bool = False

    concurrency: tuple[Annotated[int, Field(ge=1, le=10_000)], ...] = Field(default=(), max_length=20)
    request_rate: tuple[Annotated[float, Field(ge=0.001, le=10_000)], ...] = Field(default=(), max_length=20)
    requests: int | None = Field(default=None, ge=1, le=MOST_REQUESTS)
    repeats: int | None = Field(default=None, ge=1, le=20)
    input_tokens: Tokens = 512
    output_tokens: Tokens = 128
    prompts: tuple[str, ...] = ()
    slo_ttft_ms: float | None = Field(default=None, gt=0)
    slo_tpot_ms: float | None = Field(default=None, gt=0)

    max_seconds: Seconds = 600  # of load, warm-up included
    request_seconds: Seconds = 300
    start_seconds: Seconds = 900

    @model_validator(mode="after")
    def _is_bounded(self) -> Self:
        if self.concurrency and self.request_rate:
            raise ValueError("sweep either concurrency or request_rate, not both")
        if self.devices and self.devices < self.replica_devices:
            raise ValueError("devices must be at least tp x pp")
        if any(load.requests * load.repeats > MOST_REQUESTS for load in self.loads):
            raise ValueError(f"a level may have at most {MOST_REQUESTS:,} requests, repeats included")
        return self

    @property
    def loads(self) -> list[Load]:
        # A stated number of requests is all that a level sends, unless repeats are asked for too.
        repeats = self.repeats or (1 if self.requests else REPEATS)

        def load(clients: int | None, rate: float | None, usual: float) -> Load:
            return Load(clients, rate, self.requests or max(FEWEST_REQUESTS, round(usual)), repeats)

        return [load(None, rate, SECONDS_AT_A_RATE * rate) for rate in dict.fromkeys(self.request_rate)] or [
            load(clients, None, REQUESTS_PER_CLIENT * clients)
            for clients in dict.fromkeys(self.concurrency or (1, 4, 16))
        ]

    @property
    def replica_devices(self) -> int:
        return (self.tp or 1) * (self.pp or 1)

    @property
    def uses_tls(self) -> bool:
        return any("https:" in (address or "").lower() for address in (self.url, self.proxy))

    @property
    def context_tokens(self) -> int:
        """What an engine must allow for each request."""
        own = (len(prompt.encode()) // BYTES_PER_TOKEN for prompt in self.prompts)
        return round(1.02 * max(own, default=self.input_tokens)) + self.output_tokens + CONTEXT_MARGIN_TOKENS
