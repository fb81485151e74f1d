"""What more devices in one replica bring: each layout of an option, against its smallest."""

import math
from dataclasses import replace

from advisor.decision.candidates import PIPELINE_SIZES, TENSOR_SIZES
from advisor.decision.draws import SAME_DEVICE_CORRELATION
from advisor.decision.question import Question
from advisor.decision.service import latency, most_load, outcomes_of, speed_sources
from advisor.decision.sizing import most_load_scale
from advisor.domain.figure import Figure, estimated, unknown
from advisor.domain.recommendation import Layout
from advisor.performance.deployment import Deployment
from advisor.performance.estimate import memory_fault
from advisor.performance.serving import Simulator

SERVERS_SPANNED = 2
MISSES_ALONE = "it misses the SLO at any load"


def scaling(question: Question, chosen: Deployment) -> tuple[Layout, ...]:
    """Smallest first; empty where there is nothing to compare."""
    layouts = _layouts(question, chosen)
    simulators = list(map(question.simulator, layouts))
    return _compared(question, simulators, layouts.index(chosen)) if len(simulators) > 1 else ()


def _compared(question: Question, simulators: list[Simulator], carrier: int) -> tuple[Layout, ...]:
    loads = [_load_per_device(each) for each in simulators]
    layouts = []
    for simulator, load in zip(simulators, loads, strict=True):
        deployment, alone = simulator.deployment, outcomes_of(simulator, None)
        formula = f"P{question.workload.slo.percentile:g} of one request at a time"
        speedup = _reply_ms(simulators[0]) / _reply_ms(simulator)
        layouts.append(
            Layout(
                tp=deployment.tp,
                pp=deployment.pp,
                servers=deployment.device.servers_for(deployment.devices),
                ttft_ms=latency([each.ttft_ms for each in alone], formula, load.sources),
                tpot_ms=latency([each.tpot_ms for each in alone], formula, load.sources),
                speedup=layout_ratio(
                    speedup,
                    "x",
                    "the smallest layout's median reply over this one's",
                    simulator,
                    simulators[0],
                ),
                max_load_per_device=load,
                efficiency=_efficiency(load, loads[carrier], simulator, simulators[carrier]),
            )
        )
    return tuple(layouts)


def _layouts(question: Question, chosen: Deployment) -> list[Deployment]:
    device, parallelism = chosen.device, chosen.framework.parallelism
    per_server, is_datacentre = device.devices_per_server, device.market == "datacentre"
    most = max(per_server * (SERVERS_SPANNED if is_datacentre else 1), chosen.devices)
    tensor_sizes = (*TENSOR_SIZES, 2 * TENSOR_SIZES[-1]) if "tensor" in parallelism else (1,)
    stage_counts: tuple[int, ...] = (
        (1, *PIPELINE_SIZES) if "pipeline" in parallelism and is_datacentre else (1,)
    )
    if chosen.framework.splits_layers and device.platform.kind == "gpu":
        tensor_sizes, stage_counts, most = (1,), TENSOR_SIZES, per_server
    sizes = {(tp, pp) for tp in tensor_sizes for pp in stage_counts if tp * pp <= most}
    layouts = [replace(chosen, tp=tp, pp=pp) for tp, pp in sizes | {(chosen.tp, chosen.pp)}]
    context_tokens = question.traffic.context_tokens
    sound = [each for each in layouts if not (each.layout_fault() or memory_fault(each, context_tokens))]
    return sorted(sound, key=lambda each: (each.devices, each.pp))


def _reply_ms(simulator: Simulator) -> float:
    return simulator.alone().percentiles_ms["e2e_ms"][0]


def _load_per_device(simulator: Simulator) -> Figure:
    load = most_load(simulator, 1, most_load_scale(simulator, 1), speed_sources(simulator))
    value, *ends = (each / simulator.deployment.devices for each in (load.known, *load.bounds))
    return estimated(value, load.unit, "one replica's most load within the SLO / devices", load.sources, ends)


def _efficiency(load: Figure, base_load: Figure, simulator: Simulator, base: Simulator) -> Figure:
    if not (load.known and base_load.known):
        return unknown("%", MISSES_ALONE)
    formula = "load per device, over that of the chosen layout"
    ratio = layout_ratio(100 * (load.known / base_load.known), "%", formula, simulator, base)
    at_ends = [100 * (own / other) for own, other in zip(load.bounds, base_load.bounds, strict=True) if other]
    return estimated(ratio.known, "%", formula, ratio.sources, [*ratio.bounds, *at_ends])


def layout_ratio(value: float, unit: str, formula: str, simulator: Simulator, base: Simulator) -> Figure:
    """Layouts on one device are assumed to share as much of their error as engines do."""
    own, other = (math.log(each.trust.decode_step_factor) for each in (simulator, base))
    factor = math.exp(math.sqrt(own**2 + other**2 - 2 * SAME_DEVICE_CORRELATION * own * other))
    ends = () if simulator is base else (value / factor, value * factor)
    return estimated(value, unit, formula, speed_sources(simulator), ends)
