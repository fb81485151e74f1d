"""The performance and TCO scores. Their scales depend on the workload alone, not on the options."""

import math
from collections.abc import Mapping
from statistics import fmean

from advisor.decision.question import Question
from advisor.domain.figure import Figure, estimated
from advisor.domain.units import GB, TERA
from advisor.performance.trials import Outcome

# Assumptions that place the middle of the cost and device scales near what such a workload takes.
POINTS_PER_DOUBLING = 12.5
YARDSTICK_BASE_USD = 30_000
YARDSTICK_USD_PER_TFLOPS = 100
YARDSTICK_USD_PER_BILLION_PARAMETERS = 1_000
YARDSTICK_USD_PER_HISTORY_GB = 500
YARDSTICK_USD_PER_DEVICE = 40_000
YARDSTICK_YEARS = 3
YARDSTICK_RENT_RATIO = 4  # on demand, over owning


def yardstick_usd(question: Question) -> float:
    workload, model, traffic = question.workload, question.model, question.traffic
    input_tokens, output_tokens = traffic.mean_input_tokens, traffic.mean_output_tokens
    slo_reply_s = (workload.slo.ttft_ms + output_tokens * workload.slo.tpot_ms) / 1000
    cycle_s = slo_reply_s + (workload.seconds_between_requests or 0)
    requests_per_s = traffic.requests_per_s or (workload.clients or 0) / cycle_s
    new_tokens = input_tokens * (1 - workload.cached_prefix_share) - workload.shared_prefix_tokens
    tflops = requests_per_s * (new_tokens + output_tokens) * 2 * model.active_parameters / TERA
    model_usd = YARDSTICK_USD_PER_BILLION_PARAMETERS * model.parameters / 1e9
    history_tokens = (workload.clients or 0) * input_tokens * workload.cached_prefix_share
    history_usd = YARDSTICK_USD_PER_HISTORY_GB * history_tokens * model.kv_bytes_per_token / GB
    return YARDSTICK_BASE_USD + YARDSTICK_USD_PER_TFLOPS * tflops + model_usd + history_usd


def cost_yardstick_usd(yardstick: float, horizon_years: float, rents: bool) -> float:
    """Without this, rents and long horizons would run off the scale, where no saving counts."""
    return yardstick * horizon_years / YARDSTICK_YEARS * (YARDSTICK_RENT_RATIO if rents else 1)


def points_against(amount: float, yardstick: float) -> float:
    """50 at the yardstick. Every doubling costs the same, so a given saving is worth as much anywhere."""
    doublings = math.log2(amount / yardstick) if amount > 0 else -math.inf
    return min(max(50 - POINTS_PER_DOUBLING * doublings, 0), 100)


def amount_at(points: float, yardstick: float) -> float:
    """The inverse of `points_against`."""
    return float(yardstick * 2 ** ((50 - points) / POINTS_PER_DOUBLING))


def performance_points(question: Question, alone: Outcome, devices_needed: float) -> float:
    """Half for speed, as the SLO's share that one request alone leaves; half for needing few devices."""
    slo = question.workload.slo
    left = (1 - alone.ttft_ms / slo.ttft_ms, 1 - alone.tpot_ms / slo.tpot_ms)
    speed = 100 * fmean(max(share, 0) for share in left)
    yardstick_devices = max(1, yardstick_usd(question) / YARDSTICK_USD_PER_DEVICE)
    return (speed + points_against(devices_needed, yardstick_devices)) / 2


def weighted(points: Mapping[str, float], shares: dict[str, float]) -> float:
    return sum(share * points[criterion] for criterion, share in shares.items())


def score(points: float, formula: str, sources: list[str] | tuple[str, ...], ends: list[float]) -> Figure:
    return estimated(round(points, 1), "points", formula, sources, [round(end, 1) for end in ends])
