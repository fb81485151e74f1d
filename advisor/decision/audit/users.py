"""A claimed number of users or agents: the throughput that they demand, and when the hardware can give it."""

from dataclasses import replace

from advisor.catalog.frameworks import find_framework
from advisor.catalog.hardware import devices
from advisor.catalog.models.lookup import find_model
from advisor.decision.audit.absolute import speed_checks
from advisor.decision.audit.grounds import Grounds
from advisor.decision.audit.side import NEEDED, Side
from advisor.decision.audit.wording import ask_text, claimed_figure
from advisor.domain.base import InputError
from advisor.domain.claim import Check, Workings
from advisor.domain.figure import Figure, assumed, estimated
from advisor.domain.figure_text import number_text
from advisor.domain.hardware import Device
from advisor.domain.measurement import THROUGHPUT
from advisor.domain.model import short_name
from advisor.domain.units import GB, size_text
from advisor.performance.ceiling import least_cache_bytes

# Assumptions that stand in for whatever the claim leaves unsaid.
EXAMPLE_MODELS = ("Qwen/Qwen2.5-1.5B", "Qwen/Qwen2.5-7B-Instruct", "Qwen/Qwen2.5-32B")
EXAMPLE_CONTEXT_TOKENS = (2_048, 30_000)
EXAMPLE_FRAMEWORKS = ("vllm", "vllm-gaudi", "llama.cpp", "openvino-genai")
EXAMPLE_PRECISIONS = ("int8", "fp8", "q8_0", "bf16")
EXAMPLE_REPLY_TOKENS = 100
EXAMPLE_BATCH = 64
PERIOD = "how often each is answered"


def users_check(side: Side, users: int, grounds: Grounds, source: str | None) -> Check:
    stated, claimed = side.stated, claimed_figure(users, "users", source)
    if not (stated.reply_every_s and stated.output_tokens):
        missing = [words for words in side.missing if words != NEEDED["concurrency"]]
        reason = (
            "A head count says nothing without a load. "
            f"{ask_text([*missing, *[PERIOD] * (not stated.reply_every_s)])}"
        )
        workings = _when_it_holds(side, users, grounds)
        return Check(
            metric="users", verdict="unverifiable", reason=reason, claimed=claimed, workings=workings
        )
    demand = users * stated.output_tokens / stated.reply_every_s
    sum_text = (
        f"{users:,} x {stated.output_tokens:,} tokens / {stated.reply_every_s:g} s is a demand of "
        f"{number_text(demand, 3)} tokens/s."
    )
    # With no batch size given, all may be served at once.
    is_complete = side.missing == [NEEDED["concurrency"]]
    (check,) = speed_checks(
        side.changed(concurrency=users) if is_complete else side, {THROUGHPUT: demand}, grounds, source
    )
    return check.after_step(sum_text)


def _when_it_holds(side: Side, users: int, grounds: Grounds) -> Workings | None:
    device = side.device or _ablest(side.stated.hardware_kind)
    if device is None:
        return None
    engines = [side.framework] if side.framework else map(find_framework, EXAMPLE_FRAMEWORKS)
    formats = [side.stated.precision] if side.stated.precision else EXAMPLE_PRECISIONS
    stacks = [
        (each, name)
        for each in engines
        for name in formats
        if name in grounds.support.precisions(each, device)
    ]
    if not stacks:
        return None
    (framework, precision), reply_tokens = stacks[0], side.stated.output_tokens or EXAMPLE_REPLY_TOKENS
    memory = device.max_memory_gib or device.memory_gib
    device = device.model_copy(update={"memory_gib": memory, "max_memory_gib": memory})
    example = side.changed(
        precision=precision,
        tp=side.tp or 1,
        concurrency=side.stated.concurrency or min(users, EXAMPLE_BATCH),
        input_tokens=0,
        output_tokens=reply_tokens,
        mode="fixed_batch",
    )
    contexts = [side.stated.input_tokens] if side.stated.input_tokens else EXAMPLE_CONTEXT_TOKENS
    rows = [
        _example_row(
            replace(example, model=model, device=device, framework=framework, cached_tokens=tokens),
            users,
            grounds,
        )
        for model in ([side.model] if side.model else map(find_model, EXAMPLE_MODELS))
        for tokens in contexts
    ]
    chosen = "" if side.device else ", chosen for its large memory,"
    note = (
        f"When it would hold. Assumed: {example.devices} x {device.name}{chosen} with {framework.name} at "
        f"{precision}, replies of {reply_tokens:,} tokens, and no time spent on prompts."
    )
    header = ("Model", "Context", "All contexts take", "Generating at once", "Each can be answered every")
    return Workings(header=header, rows=tuple(rows), note=note)


def _ablest(kind: str | None) -> Device | None:
    of_kind = [device for device in devices().values() if device.platform.kind == kind]
    return max(
        of_kind,
        key=lambda each: each.bandwidth_gb_s.known * (each.max_memory_gib or each.memory_gib).known,
        default=None,
    )


def _example_row(side: Side, users: int, grounds: Grounds) -> tuple[str | Figure, ...]:
    ceiling = side.ceiling()
    if ceiling is None:
        raise ValueError("an example names its model and device")
    model, tokens = ceiling.model, side.cached_tokens
    cache_bytes = users * least_cache_bytes(model, tokens, side.stated.kv_precision or "fp16")
    cache = estimated(cache_bytes / GB, "GB", "bytes per token x context x users", model.sources)
    start = (short_name(model.name), assumed(tokens, "tokens"), cache)
    if cache_bytes + ceiling.stored_bytes > ceiling.memory_bytes:
        return (*start, "", f"never from memory, which is {size_text(ceiling.memory_bytes)}")
    try:
        speed = grounds.estimate(side)
    except InputError as error:
        return (*start, "", str(error))
    rate = speed.output_tokens_per_s
    period_s, *ends = (users * side.load.output_tokens / each for each in (rate.known, *rate.bounds))
    active = estimated(100 * speed.running_requests / users, "%", "the batch over all users")
    return (*start, active, estimated(period_s, "s", "users x reply tokens / throughput", rate.sources, ends))
