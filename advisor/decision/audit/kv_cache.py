"""A claimed need for KV cache, against what the model's shape requires."""

from advisor.catalog.models.catalogue import catalogue_model, entries
from advisor.decision.audit.room import misfit
from advisor.decision.audit.side import NEEDED, Side
from advisor.decision.audit.wording import ask_text, claimed_figure, times_text
from advisor.domain.claim import Check, Nearby, Verdict
from advisor.domain.figure import Figure, estimated
from advisor.domain.model import Model, short_name
from advisor.domain.units import GB, size_text
from advisor.performance.ceiling import USUAL_NARROWEST_KV, least_cache_bytes

METRIC = "kv_cache_bytes"
ROUNDING = 0.9  # also covers GiB given as GB
NARROWEST_KV = "q4_0"
# A model known by its size is held against the catalogue's dense models within this factor of it.
SAME_SIZE = 1.16
# It may have an attention that needs this many times less than any of them.
UNSEEN_DESIGN = 8


def cache_check(side: Side, claimed_bytes: float, source: str | None) -> Check:
    models = _models(side)
    needs = [(model, _need_bytes(side, model, side.stated.kv_precision or "fp16")) for model in models]
    needs.sort(key=lambda pair: pair[1])
    is_known = bool(models) and side.stated.input_tokens is not None
    shown = needs if is_known else []
    arithmetic = tuple(_sum_text(side, model, need) for model, need in shown)
    verdict, reason = _judge(side, claimed_bytes, needs)
    marks = tuple(
        Nearby(label=model.name, figure=_figure(model, need), conditions="computed from its shape")
        for model, need in shown
    )
    is_one_model = side.model is not None and not side.model.shape_is_assumed
    return Check(
        metric=METRIC,
        verdict=verdict,
        reason=" ".join([reason, *arithmetic]),
        claimed=claimed_figure(claimed_bytes / GB, "GB", source),
        estimate=marks[0].figure if marks and is_one_model else None,
        nearest=() if is_one_model else marks,
        arithmetic=arithmetic,
    )


def cache_ratio_check(side: Side, baseline: Side, ratio: float, source: str | None) -> Check:
    claimed = claimed_figure(ratio, "x", source)
    missing = [*_missing(side), *(f"{words} of the baseline" for words in _missing(baseline))]
    if missing or not (side.model and baseline.model):
        return Check(metric=METRIC, verdict="unverifiable", reason=ask_text(missing), claimed=claimed)
    sides = ((side, side.model), (baseline, baseline.model))
    needs = [_need_bytes(each, model, each.stated.kv_precision or "fp16") for each, model in sides]
    computed = needs[0] / max(needs[1], 1)
    return Check(
        metric=METRIC,
        verdict="plausible" if ratio >= ROUNDING * computed else "doubtful",
        reason=f"The shapes and formats give {times_text(computed)} the baseline's cache.",
        claimed=claimed,
        estimate=estimated(computed, "x", "the two needs, divided", side.model.sources),
        arithmetic=tuple(_sum_text(*pair, need) for pair, need in zip(sides, needs, strict=True)),
    )


def _missing(side: Side) -> list[str]:
    return [
        NEEDED[key] for key in ("model", "concurrency", "input_tokens") if getattr(side.stated, key) is None
    ]


def _judge(side: Side, claimed_bytes: float, needs: list[tuple[Model, float]]) -> tuple[Verdict, str]:
    if reason := misfit(side):
        return "impossible", reason
    if not needs or side.model is None:
        return "unverifiable", ask_text(_missing(side))
    model, need_bytes = needs[0]
    stated, is_assumed = side.stated, side.model.shape_is_assumed
    # In a steady loop, replies are half written on average.
    narrowest = USUAL_NARROWEST_KV if is_assumed else NARROWEST_KV
    least_bytes = _need_bytes(side, model, stated.kv_precision or narrowest, output_share=0.5)
    if claimed_bytes < ROUNDING * least_bytes / (UNSEEN_DESIGN if is_assumed else 1):
        whose = "the most frugal model of this size in the catalogue" if is_assumed else "the model"
        return "impossible", f"The cache of {whose} takes {times_text(need_bytes / claimed_bytes)} the claim."
    missing = _missing(side) + ["which model it is"] * is_assumed
    if not stated.kv_precision and claimed_bytes < ROUNDING * _need_bytes(side, model, "fp16", 0.5):
        missing.append("the KV cache format, since a 16-bit one needs more")
    if missing:
        return "unverifiable", ask_text(missing)
    return "plausible", "The claim leaves room for what the model's shape needs."


def _models(side: Side) -> list[Model]:
    if side.model is None or not side.model.shape_is_assumed:
        return [side.model] if side.model else []
    size = side.model.parameters
    peers = {
        model.kv_bytes_per_token: model
        for model in filter(None, map(catalogue_model, entries()))
        if not model.experts and size / SAME_SIZE <= model.parameters <= size * SAME_SIZE
    }
    return list(peers.values()) or [side.model]


def _tokens(side: Side, output_share: float = 1) -> float:
    return side.load.input_tokens + output_share * side.load.output_tokens


def _need_bytes(side: Side, model: Model, kv_precision: str, output_share: float = 1) -> float:
    return (side.stated.concurrency or 1) * least_cache_bytes(
        model, _tokens(side, output_share), kv_precision
    )


def _figure(model: Model, need_bytes: float) -> Figure:
    return estimated(need_bytes / GB, "GB", "bytes per token x tokens x requests", model.sources)


def _sum_text(side: Side, model: Model, need_bytes: float) -> str:
    tokens, requests = _tokens(side), side.stated.concurrency or 1
    windows = [cache.window_tokens for cache in model.caches if cache.window_tokens]
    sliding = " with its sliding window" if min(windows, default=tokens) < tokens else ""
    per_token = need_bytes / max(tokens * requests, 1)
    return (
        f"{short_name(model.name)}{sliding}, "
        f"{side.stated.kv_precision or '16-bit'} cache: {per_token:,.0f} B/token "
        f"x {tokens:,.0f} tokens x {requests:,} = {size_text(need_bytes)}."
    )
