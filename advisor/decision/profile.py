"""An option's throughput, scaling and fit to its hardware, and its latency as the load rises."""

from dataclasses import replace

from advisor.decision.nearest import RunsOf
from advisor.decision.scaling import layout_ratio
from advisor.decision.service import SIMULATED, latency, latency_ends_ms, speed_sources
from advisor.decision.sizer import Sized
from advisor.domain.base import InputError
from advisor.domain.figure import Figure, estimated, unknown
from advisor.domain.measurement import Measurement
from advisor.domain.profile import LoadCurve, LoadPoint, Profile
from advisor.domain.recommendation import Option
from advisor.performance.ceiling import Load
from advisor.performance.deployment import Deployment
from advisor.performance.estimate import estimate, limits_of
from advisor.performance.pools import format_family, shape_of
from advisor.performance.serving import INTERVAL_ENDS
from advisor.performance.training_runs import deployment_of_run

SHARES_OF_THE_LIMIT = (0.1, 0.35, 0.6, 0.8, 1.0, 1.2)
MOST_MEASURED = 12


def profile_of(sized: Sized, option: Option) -> Profile:
    question, deployment = sized.question, sized.deployment
    traffic, most = question.traffic, option.max_load
    requests_per_load = 1.0
    if question.workload.clients:  # more of them each wait longer, so each sends less
        at_the_limit = question.simulator(deployment).run(sized.serving, load_scale=sized.headroom)
        requests_per_load = at_the_limit.requests_per_s / most.known
    tokens_per_load = requests_per_load * traffic.mean_output_tokens
    value, *ends = (
        load * tokens_per_load / (sized.serving * deployment.devices) for load in (most.known, *most.bounds)
    )
    throughput = estimated(
        value, "tokens/s", "output at the most load within the SLO / serving devices", most.sources, ends
    )
    alone = Load(1, traffic.mean_input_tokens, max(traffic.mean_output_tokens, 2))
    tpot_ms = estimate(deployment, alone, question.calibration).tpot_ms
    return Profile(
        tokens_per_s_per_device=throughput,
        doubling_speedup=_doubling_speedup(sized, alone, tpot_ms),
        ceiling_share=_ceiling_share(deployment, alone, tpot_ms),
    )


def _doubling_speedup(sized: Sized, alone: Load, tpot_ms: Figure) -> Figure:
    deployment = sized.deployment
    if "tensor" not in deployment.framework.parallelism or deployment.device.is_lone_chip:
        return unknown("x", "more devices add replicas or memory, but no speed")
    question, doubled = sized.question, replace(deployment, tp=2 * deployment.tp)
    try:
        speedup = tpot_ms.known / estimate(doubled, alone, question.calibration).tpot_ms.known
    except InputError as error:
        return unknown("x", str(error))
    formula = f"one request's TPOT at TP {deployment.tp}, over that at TP {doubled.tp}"
    return layout_ratio(speedup, "x", formula, question.simulator(doubled), question.simulator(deployment))


def _ceiling_share(deployment: Deployment, alone: Load, tpot_ms: Figure) -> Figure:
    if not (limit := limits_of(deployment, alone).get("tpot_ms")):
        return unknown("%", "the device's peak bandwidth is not known")
    value, *ends = (min(100 * limit.value / ms, 100) for ms in (tpot_ms.known, *tpot_ms.bounds))
    return estimated(
        value, "%", f"the TPOT that {limit.bound_by} allows one request / its TPOT", tpot_ms.sources, ends
    )


def curve_points(sized: Sized) -> tuple[LoadPoint, ...]:
    question, simulator = sized.question, sized.question.simulator(sized.deployment)
    loads = {
        question.load * scale for scale in (1, *(sized.headroom * share for share in SHARES_OF_THE_LIMIT))
    }
    if question.workload.clients:
        loads = {max(round(load), 1) for load in loads}
    formula, sources = f"P{question.workload.slo.percentile:g} of {SIMULATED}", speed_sources(simulator)
    points = []
    for load in sorted(loads):
        scale = load / question.load + 1e-9 * bool(question.workload.clients)  # clients are rounded down
        outcomes = [simulator.run(sized.serving, slowness, scale) for slowness in (0, *INTERVAL_ENDS)]
        figures = {
            metric: latency(
                latency_ends_ms(metric, [getattr(each, metric) for each in outcomes], simulator),
                formula,
                sources,
            )
            for metric in ("ttft_ms", "tpot_ms")
        }
        points.append(LoadPoint(load=load, **figures))
    return tuple(points)


def load_curve(place: int, sized: Sized, points: tuple[LoadPoint, ...], runs_of: RunsOf) -> LoadCurve:
    deployment, traffic = sized.deployment, sized.question.traffic
    on_device = runs_of(deployment.framework.engine, deployment.device.evidence_id)
    near = on_device.of_like_sizes(deployment.model, traffic.mean_input_tokens, traffic.mean_output_tokens)
    # The user's own runs come first, and then the newest.
    runs = sorted(near, key=lambda run: (run.provenance == "local_probe", run.date or ""), reverse=True)
    measured = [point for run in runs if _is_like(run, deployment) and (point := _measured_point(run, sized))]
    return LoadCurve(place=place, points=points, measured=tuple(measured[:MOST_MEASURED]))


def _is_like(run: Measurement, ours: Deployment) -> bool:
    if run.flag or run.settings or (run.mode not in ("closed_loop", "request_rate") and run.concurrency != 1):
        return False
    theirs = deployment_of_run(run, ours.device)
    return theirs is not None and _kind(theirs) == _kind(ours)


def _kind(deployment: Deployment) -> tuple[object, ...]:
    return (
        shape_of(deployment.model),
        format_family(deployment).partition("-")[0],
        deployment.tp,
        deployment.devices,
    )


def _measured_point(run: Measurement, sized: Sized) -> LoadPoint | None:
    workload, tokens_per_s = sized.question.workload, run.value("output_tokens_per_s")
    requests_per_s = run.requests_per_s or (
        tokens_per_s and run.output_tokens and tokens_per_s / run.output_tokens
    )
    if not workload.clients:
        load = requests_per_s
    elif run.mode == "request_rate" or not run.concurrency:
        return None
    elif pause_s := workload.seconds_between_requests:
        load = requests_per_s and run.concurrency + requests_per_s * pause_s
    else:
        load = run.concurrency
    if not load:
        return None
    # At the SLO's percentile where the run has both latencies at it.
    prefix = f"p{workload.slo.percentile:g}_"
    is_ranked = all(getattr(run, prefix + metric, None) for metric in ("ttft_ms", "tpot_ms"))
    prefix, statistic = (
        (prefix, f"P{workload.slo.percentile:g}") if is_ranked else ("", run.statistic or "mean")
    )
    return LoadPoint(
        load=load * sized.serving,
        ttft_ms=run.figure(f"{prefix}ttft_ms"),
        tpot_ms=run.figure(f"{prefix}tpot_ms"),
        label=statistic,
    )
