"""Why configurations that fit in memory still miss the SLO."""

from advisor.decision.candidates import reject
from advisor.decision.question import Question, Site
from advisor.decision.sizing import MAX_REPLICAS, Fleet, best_fleet
from advisor.domain.figure import Figure, estimated
from advisor.domain.figure_text import counted, number_text
from advisor.domain.recommendation import Rejection
from advisor.domain.scenario import Slo
from advisor.domain.sentence import Sentence, joined
from advisor.domain.units import gb_text
from advisor.performance.deployment import Deployment
from advisor.performance.serving import INTERVAL_ENDS, Simulator
from advisor.performance.trials import Outcome
from advisor.performance.work import bytes_read_per_token, ceiling_tokens_per_s


def overshoot(ttft_ms: float, tpot_ms: float, slo: Slo) -> float:
    return max(ttft_ms / slo.ttft_ms, tpot_ms / slo.tpot_ms)


def explain_miss(question: Question, site: Site, simulators: list[Simulator]) -> Rejection:
    slo, stock = question.workload.slo, site.stock
    limit = None if stock.can_add else stock.devices
    framework = simulators[0].deployment.framework
    within_limit = [each for each in simulators if limit is None or each.deployment.devices <= limit]
    lone = {each: each.alone() for each in within_limit or simulators}
    fastest = min(lone, key=lambda each: overshoot(lone[each].ttft_ms, lone[each].tpot_ms, slo))
    is_too_slow = overshoot(lone[fastest].ttft_ms, lone[fastest].tpot_ms, slo) > 1
    if limit is not None and (fleet := best_fleet(question, simulators, stock.emptied)):
        reason = _shortage(fleet, site)
        if not within_limit and limit:
            longest = question.traffic.context_tokens
            reason += f" Fewer cannot hold the weights and one request of {longest:,} tokens."
        rejection = reject(framework, site.device, "devices", reason)
        return rejection.model_copy(update={"needs": fleet.placement.devices / max(limit, 1)})
    if not is_too_slow:
        reason = f"It misses the SLO under this load even with {MAX_REPLICAS:,} replicas."
        return reject(framework, site.device, "devices", reason)
    # Bandwidth is to blame only if it rules out the configuration that reads least.
    lightest = max((each.deployment for each in lone), key=lambda each: ceiling_tokens_per_s(each) or 0)
    cause = _bandwidth_ceiling(lightest, slo) if question.traffic.mean_output_tokens > 1 else None
    return _too_slow(fastest, lone[fastest], slo, cause)


def _shortage(fleet: Fleet, site: Site) -> str:
    needed, stock = fleet.placement, site.stock
    spares = f", with {counted(needed.spares, 'spare replica')}" if needed.spares else ""
    servers = f" in {counted(needed.servers, 'server')}" if needed.spares else ""
    taken = " once other workloads have theirs" if stock.devices < site.owned else ""
    reason = (
        f"It needs {counted(needed.devices, 'device')}{servers} at {fleet.simulator.deployment.precision}"
        f"{spares}, and {stock.devices:,} {'is' if stock.devices == 1 else 'are'} at hand{taken}."
    )
    if needed.devices > stock.devices:
        return reason
    why = "the availability target must outlast the loss of one" if needed.spares else "a replica needs one"
    held = counted(sum(count for _, count in stock.rooms), "server")
    return (
        f"{reason} They are taken to be in {held}, and {why}; give the devices per server "
        "(devices_per_server) if that is wrong."
    )


def _too_slow(simulator: Simulator, outcome: Outcome, slo: Slo, cause: str | None) -> Rejection:
    deployment = simulator.deployment
    ends = [simulator.alone(slowness) for slowness in INTERVAL_ENDS]
    sources = (*simulator.trust.sources, *deployment.device.bandwidth_gb_s.sources)
    formula = f"P{slo.percentile:g} of one request at a time"
    ttft = estimated(outcome.ttft_ms, "ms", formula, sources, [end.ttft_ms for end in ends])
    tpot = estimated(outcome.tpot_ms, "ms", formula, sources, [end.tpot_ms for end in ends])
    misses = [
        Sentence(f"{name} is ", figure, f" against a limit of {number_text(limit_ms, 6)} ms")
        for name, figure, limit_ms in (("TTFT", ttft, slo.ttft_ms), ("TPOT", tpot, slo.tpot_ms))
        if figure.known > limit_ms
    ]
    layout = f"{deployment.precision} on {counted(deployment.devices, 'device')}"
    reason = Sentence(f"Too slow even for one request at a time ({layout}): ", joined(", and ", misses), ".")
    if cause:
        reason = Sentence(cause, " ", reason)
    elif _may_pass(ttft, slo.ttft_ms) and _may_pass(tpot, slo.tpot_ms):
        reason += " The limit lies within the estimate's interval, so a measurement could overturn this."
    rejection = reject(deployment.framework, deployment.device, "speed", reason)
    return rejection.model_copy(update={"best_ttft_ms": ttft, "best_tpot_ms": tpot, "sources": sources})


def _may_pass(latency: Figure, limit_ms: float) -> bool:
    return latency.bounds[0] <= limit_ms


def _bandwidth_ceiling(deployment: Deployment, slo: Slo) -> str | None:
    ceiling, needed = ceiling_tokens_per_s(deployment), 1000 / slo.tpot_ms
    if ceiling is None or ceiling >= needed:
        return None
    shards = f"{deployment.expert_shards} x " if deployment.expert_shards > 1 else ""
    bandwidth = deployment.device.bandwidth_gb_s
    sources = (*bandwidth.sources, *deployment.model.sources)
    return Sentence(
        f"Memory bandwidth is the limit: {shards}",
        bandwidth,
        f" over the {gb_text(bytes_read_per_token(deployment))} of "
        f"{deployment.precision} weights read per token "
        "gives a ceiling of ",
        estimated(float(ceiling), "tokens/s", "bandwidth / bytes read per token", sources),
        f", and the SLO needs {number_text(needed, 3)}. "
        f"That takes over {number_text(bandwidth.known * needed / ceiling, 3)} GB/s, "
        "or a model that reads under "
        f"{gb_text(bytes_read_per_token(deployment) * ceiling / needed)} a token.",
    )
