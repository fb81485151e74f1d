"""Where a run departs from the conditions of a claim. One that departs in nothing is like for like."""

from collections.abc import Iterator
from functools import lru_cache

from advisor.catalog.models.catalogue import catalogue_model
from advisor.decision.audit.side import Side
from advisor.domain.likeness import Difference, condition_of, lengths_agree
from advisor.domain.measurement import Measurement
from advisor.domain.model import Model
from advisor.domain.precision import SIXTEEN_BIT
from advisor.performance import pools

# One stream decodes alike at any context up to this much shorter or longer.
SAME_CONTEXT_TOKENS = 512
NEGLIGIBLE_PROMPT_TOKENS = 16


def shape_of(model: Model) -> str:
    return model.name.lower() if model.shape_is_assumed else pools.shape_of(model)


@lru_cache(maxsize=4096)
def named_shape(name: str) -> str:
    model = catalogue_model(name)
    return shape_of(model) if model else name.lower()


def departures(side: Side, run: Measurement, metric: str) -> Iterator[Difference]:
    """Where a run departs from what the claim states, as far as that matters to this metric."""
    stated = side.stated
    splits_layers = side.framework is not None and side.framework.splits_layers
    wanted = {
        "concurrency": stated.concurrency,
        "devices": side.devices,
        "hardware": side.device and side.device.evidence_id,
        "framework": side.framework and side.framework.id,
        "speculative": stated.is_speculative,
        "disaggregated": False,
        **({} if splits_layers or not side.tp else {"pp": stated.pp, "dp": stated.dp}),
        # Where only one of the two states these, nothing shows a difference.
        **{key: getattr(stated, key) for key in ("threads", "fp8_scaling") if getattr(run, key)},
    }
    for name, value in wanted.items():
        if value is not None and condition_of(run, name) != value:
            yield Difference(name, condition_of(run, name), value)
    for name, ours, theirs in (
        ("precision", stated.precision, run.precision),
        ("kv_precision", run.kv_precision and stated.kv_precision, run.kv_precision),
    ):
        if ours and ours != theirs and not (ours in SIXTEEN_BIT and theirs in SIXTEEN_BIT):
            yield Difference(name, theirs, ours)
    if side.model and named_shape(run.model) != shape_of(side.model):
        yield Difference("model", run.model, side.model.name)
    if run.settings:
        yield Difference("settings", run.settings, None)
    yield from _load_departures(side, run, metric)


def _load_departures(side: Side, run: Measurement, metric: str) -> Iterator[Difference]:
    stated, is_one_stream = side.stated, run.concurrency == 1
    # Clients that move in step make a fixed batch, with the same throughput but other latencies.
    either_will_do = is_one_stream or metric in ("output_tokens_per_s", "e2e_ms")
    if run.mode not in (("closed_loop", "fixed_batch") if either_will_do else (stated.mode,)):
        yield Difference("mode", run.mode, stated.mode)
    context_tokens = (run.cached_tokens or 0) + (run.input_tokens or 0) + (run.output_tokens or 0) / 2
    is_all_decoding = max(run.input_tokens or 0, side.load.input_tokens) <= NEGLIGIBLE_PROMPT_TOKENS
    if (
        is_one_stream
        and (
            metric == "tpot_ms"
            or (metric == "output_tokens_per_s" and is_all_decoding and run.input_tokens is not None)
        )
        and abs(context_tokens - side.load.context_tokens) <= SAME_CONTEXT_TOKENS
    ):
        return
    if (run.cached_tokens or 0) != side.cached_tokens:
        yield Difference("cached_tokens", run.cached_tokens or 0, side.cached_tokens)
    for name in (
        ("input_tokens",) if is_one_stream and metric == "ttft_ms" else ("input_tokens", "output_tokens")
    ):
        ours, theirs = getattr(stated, name), getattr(run, name)
        if ours is not None and (theirs is None or not lengths_agree(ours, theirs)):
            yield Difference(name, theirs, ours)
