"""What a reader must know before trusting an option, most serious first."""

from collections.abc import Iterator

import numpy as np

from advisor.decision.question import Question
from advisor.decision.response import Response
from advisor.decision.sizer import Sized
from advisor.decision.sizing import Margin, sizing_slowness
from advisor.decision.standings import Standing, standing_of
from advisor.domain.figure_text import counted, tagged_text
from advisor.domain.hardware import Device
from advisor.domain.scenario import CustomHardware
from advisor.performance.serving import Simulator
from advisor.performance.trials import Outcome

FEW_REQUESTS_BEYOND_PERCENTILE = 10
CONFLICT_FACTOR = 1.5


def fleet_caveats(standing: Standing, response: Response) -> Iterator[str]:
    sized, must_have = standing.sized, standing.terms.must_have
    yield from _trace_caveats(sized.question)
    if standing.bill.total_usd is None:
        unchecked = " It may exceed the budget." * must_have.has_budget
        yield f"Ranked provisionally: {standing.bill.missing_price}.{unchecked}"
    if sized.margin != Margin(sizing_slowness(sized.question)):
        yield "It meets the SLO with little to spare: a somewhat slower engine than estimated would miss it."
    elif (serving := int(response.serving_at(np.ones(1))[0])) == 0:
        yield "At the slow end of the interval it misses the SLO, even with many more replicas."
    elif serving > sized.serving:
        slow = standing_of(standing.terms, standing.site, sized, serving)
        needed = (
            f"about {counted(slow.placement.devices, 'device')}" if slow else "more devices than are at hand"
        )
        yield f"At the slow end of the interval it needs {needed}."


def speed_caveats(sized: Sized, simulator: Simulator, outcome: Outcome) -> Iterator[str]:
    question, deployment, trust = sized.question, sized.deployment, simulator.trust
    framework = deployment.framework
    if trust.nearness == "own" and trust.decode_step_factor > CONFLICT_FACTOR:
        yield (
            "Your own runs disagree with each other or with the physics, so its "
            "intervals are wide; check them."
        )
    if trust.nearness == "none":
        yield "No sound run is like this one in engine, weight format, load and class of hardware."
    yield from _ttft_caveat(simulator, sized.serving, outcome)
    device = deployment.device
    if deployment.tp > 1 and device.platform.kind == "gpu" and device.interconnect_gb_s is None:
        yield "No fast link between its devices is on record, so they are taken to talk over PCIe."
    if deployment.model.shape_is_assumed:
        yield "The model is known by its size alone, so a typical dense shape is assumed."
    if warning := framework.fact("production_warning"):
        yield f"Its {warning}."
    if framework.launch is None:
        yield "It is a library: the server around it is yours to write."
    if deployment.devices > device.devices_per_server:
        yield "A replica spans servers; the command leaves out the cluster's set-up."
    yield from _cache_caveats(question, simulator, outcome)


def typed_hardware_caveats(entry: CustomHardware, device: Device, tp: int) -> Iterator[str]:
    if entry.market is None:
        yield f"Hosts and staff are costed for {device.market} hardware; set market if that is wrong."
    link = device.interconnect_gb_s
    if tp > 1 and device.platform.kind == "gpu" and link and entry.interconnect_gb_s is None:
        yield f"Its link is taken to be {tagged_text(link)}; set interconnect_gb_s if that is wrong."


def _ttft_caveat(simulator: Simulator, serving: int, outcome: Outcome) -> Iterator[str]:
    """A slower engine is not all that delays a server's first token, and sizing allows only for that."""
    limit_ms, factor = simulator.workload.slo.ttft_ms, simulator.trust.ttft_factor
    if simulator.run(serving, slowness=1).ttft_ms <= limit_ms < outcome.ttft_ms * factor:
        yield (
            "TTFT is less sure than the fleet is sized for: estimates of "
            "published runs are good to a factor "
            f"of {factor:.2g}, which would exceed the limit."
        )


def _trace_caveats(question: Question) -> Iterator[str]:
    if question.trace is None:
        return
    traffic, count = question.traffic, len(question.trace.input_tokens)
    if traffic.too_long:
        yield (
            f"{traffic.too_long:,} of the trace's {count:,} requests exceed the context and are turned away; "
            "the figures are for the rest."
        )
    percentile = question.workload.slo.percentile
    if count * (100 - percentile) / 100 < FEW_REQUESTS_BEYOND_PERCENTILE:
        yield f"The trace has {counted(count, 'request')}, too few for a firm P{percentile:g}."


def _cache_caveats(question: Question, simulator: Simulator, outcome: Outcome) -> Iterator[str]:
    deployment, workload = simulator.deployment, question.workload
    if question.traffic.has_prefixes and not simulator.caches_prefixes:
        yield "Its prefix caching is not sourced, so every prompt is charged in full."
    elif question.traffic.has_blocks:
        yield (
            f"About {outcome.hit_share:.0%} of prompt tokens come from the cache, provided that routing "
            "keeps each conversation on one replica."
        )
    elif workload.cached_prefix_share:
        missed = f"{1 - outcome.hit_share:.0%}"
        kept = (
            "Histories stay in memory"
            if missed == "0%"
            else f"About {missed} of histories are prefilled again"
        )
        yield f"{kept}, provided that routing keeps each user on one replica."
    has_windows = any(cache.window_tokens for cache in deployment.model.caches)
    if has_windows and not deployment.framework.frees_window_cache:
        yield "Sliding-window layers are charged for the full context, as nothing shows that it frees them."
    if question.traffic.is_narrowed:
        limit_tokens = question.traffic.context_tokens
        yield f"Lengths are taken to spread less than usual, so that all fit in {limit_tokens:,} tokens."
