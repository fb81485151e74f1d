"""What to do next: the probe to run, a proof of concept, and when to decide again."""

import math
import shlex
from collections.abc import Iterator, Sequence
from itertools import chain

from advisor.decision.question import Question
from advisor.decision.standings import Standing
from advisor.domain.figure import assumed, estimated
from advisor.domain.figure_text import capitalised, listed, number_text, to_digits
from advisor.domain.outlook import Flip, Gate, ProbeAdvice
from advisor.domain.precision import SIXTEEN_BIT, WEIGHT_FORMATS
from advisor.domain.recommendation import Option
from advisor.domain.sentence import Sentence

MOST_CLIENTS = 1024
OPENVINO_DEVICES = {"cpu": "CPU", "gpu": "GPU", "igpu": "GPU", "npu": "NPU"}
# Assumptions.
QUALITY_PROMPTS = 300
QUALITY_LOSS = assumed(2, "%")
HIT_SHARE_SLACK = 0.05
TRIAL_MINUTES = 30
FLIPS_WATCHED = 2


def probe_advice(standing: Standing, option: Option, switch_chance: float) -> ProbeAdvice | None:
    """None for a library that no probe drives."""
    question, launch, engine = (
        standing.sized.question,
        standing.framework.launch,
        standing.framework.probe,
    )
    if option.pp > 1 or option.kv_precision not in SIXTEEN_BIT:
        engine = None if launch else engine  # its own probe would start another layout
    if not (engine or launch):
        return None
    model, known_as = question.model, question.model.path or question.model.hub_id
    steps, named = [], shlex.quote(known_as or "")
    if not known_as or (option.preparation and engine != "openvino"):
        named = '"$MODEL"'
        steps.append(f"Set MODEL to {standing.framework.weights} of {model.name} in {option.precision}.")
    if not engine and launch and launch.names_model:
        named = '"$NAME"'
        steps.append("Set NAME to the name under which the server lists the model.")
    flags = {"--model-id": known_as} if known_as and named.startswith('"$') else {}
    flags |= _probe_flags(question, option, engine)
    start = engine or f"endpoint --url http://127.0.0.1:{launch and launch.port} --model"
    chance = "that its measured speed makes another option than the first the better bet"
    return ProbeAdvice(
        framework=option.framework,
        hardware=option.hardware,
        name=standing.name,
        switch_chance=estimated(round(100 * switch_chance), "%", chance),
        start_first=None if engine else option.launch_command,
        preparation=" ".join(steps) or None,
        command=f"advisor probe {start} {named} {shlex.join(chain.from_iterable(flags.items()))}",
    )


def _probe_flags(question: Question, option: Option, engine: str | None) -> dict[str, str]:
    """One stream, the batch that a replica holds at the peak, and twice that."""
    usual = min(max(1, round(option.requests_in_flight)), MOST_CLIENTS // 2)
    levels = [1] if question.workload.clients == 1 else sorted({1, usual, 2 * usual})
    flags = {
        "--framework": None if engine else option.framework,
        "--hardware": option.hardware,
        "--precision": None
        if engine in ("llama.cpp", "ollama")
        else option.precision,  # theirs is the file's
        "--tp": option.tp if engine in ("vllm", None) else None,
        "--pp": None if engine or option.pp == 1 else option.pp,
        "--devices": None if engine else option.tp * option.pp,
        "--device": OPENVINO_DEVICES[option.hardware_kind] if engine == "openvino" else None,
        "--concurrency": ",".join(map(str, levels)),
        "--input-tokens": question.traffic.mean_input_tokens,
        "--output-tokens": question.traffic.mean_output_tokens,
    }
    return {flag: str(value) for flag, value in flags.items() if value}


def gates(standing: Standing, option: Option, hit_share: float | None) -> Iterator[Gate]:
    question = standing.sized.question
    if option.unverified:
        yield Gate(
            name="Support",
            test=f"Start it with this model. {' '.join(option.unverified)}",
            passes="It loads, answers sensibly and has every must-have",
            fails="Any does not: take the next option",
        )
    yield _speed_gate(question, standing.sized.serving)
    if change := _change_of_weights(standing, option):
        yield Gate(
            name="Quality",
            test=(
                f"{change} Score {QUALITY_PROMPTS} or more of your own tasks against the model as published."
            ),
            passes=Sentence("The score falls by at most ", QUALITY_LOSS),
            fails="It falls more: allow only the model's own precision, and rank again",
        )
    if hit_share is not None:
        least = estimated(
            max(round(100 * (hit_share - HIT_SHARE_SLACK)), 0),
            "%",
            "a little under the share that the sizing counts on",
        )
        what = "prompt tokens" if question.traffic.has_blocks else "histories"
        yield Gate(
            name="Sticky routing",
            test=(
                "The sizing relies on cached history. Route each user to one replica, "
                "and read the engine's cache hits."
            ),
            passes=Sentence("At least ", least, f" of {what} are found"),
            fails="Fewer: mend the routing, or rank again without caching",
        )
    if option.spares:
        stopped = f"one of the {option.servers:,} servers" if _outlasts_a_server(standing) else "a replica"
        yield Gate(
            name="Failover",
            test=f"At the peak load, stop {stopped}.",
            passes="The SLO holds again within a minute",
            fails="It does not: mend the health checks, or add a spare",
        )
    yield from _quote_gate(option)


def _speed_gate(question: Question, serving: int) -> Gate:
    slo, share = question.workload.slo, question.load / serving
    load = estimated(
        math.ceil(share) if question.workload.clients else to_digits(share, 2),
        question.load_unit,
        "the peak / the serving replicas",
    )
    limits = [
        f"{name} {{}} {number_text(ms, 6)} ms" for name, ms in (("TTFT", slo.ttft_ms), ("TPOT", slo.tpot_ms))
    ]
    return Gate(
        name="Speed",
        test=Sentence(
            f"Run one replica for {TRIAL_MINUTES} minutes on your own prompts, at ",
            load,
            ", its share of the peak.",
        ),
        passes=(
            f"P{slo.percentile:g} {' and '.join(each.format('at most') for each in limits)}, "
            "with no failed request"
        ),
        fails=f"{' or '.join(each.format('over') for each in limits)}: import the run, and rank again",
    )


def _outlasts_a_server(standing: Standing) -> bool:
    return max(group.replicas for group in standing.placement.groups) <= standing.placement.spares


def _change_of_weights(standing: Standing, option: Option) -> str | None:
    own, weights = standing.sized.question.model.precision, standing.framework.weights
    changes = []
    if WEIGHT_FORMATS[option.precision].body_bits < WEIGHT_FORMATS[own].body_bits:
        changes.append(f"its weights are quantised to {option.precision}")
    elif option.precision != own:
        changes.append(f"its weights are converted from {own} to {option.precision}")
    elif option.preparation and "Hugging Face" not in weights:
        changes.append(f"its weights are converted to {weights}")
    if option.kv_precision not in SIXTEEN_BIT:
        changes.append(f"its cache is quantised to {option.kv_precision}")
    return f"{capitalised(listed(changes))}." if changes else None


def _quote_gate(option: Option) -> Iterator[Gate]:
    if not (option.devices_to_buy or option.devices_rented):
        return
    listed_usd = option.cost_lines["Rent"] if option.devices_rented else option.purchase_usd
    what = "the rent over the horizon" if option.devices_rented else "the devices and their hosts"
    if listed_usd.value is None:
        yield Gate(
            name="Price",
            test=f"Get a quote for {what}.",
            passes="With it typed in, it still ranks first",
            fails="It does not",
        )
    else:
        yield Gate(
            name="Price",
            test=f"Get a quote for {what}.",
            passes=Sentence("At most ", listed_usd),
            fails="More: type it in, and rank again",
        )


def reopen_when(standing: Standing, option: Option, flips: Sequence[Flip]) -> Iterator[str]:
    question = standing.sized.question
    traffic, sized_for = question.traffic, question.load * standing.sized.sized_headroom
    most = estimated(
        math.floor(sized_for) if question.workload.clients else to_digits(sized_for, 3),
        question.load_unit,
        "the most load within the SLO, with the margin that the fleet was sized for",
        option.max_load.sources,
    )
    yield Sentence("The peak load passes ", most, ", which uses up the fleet's margin.")
    yield (
        "The model or the SLO changes, or mean lengths move by a quarter "
        f"from {traffic.mean_input_tokens:,} tokens in "
        f"and {traffic.mean_output_tokens:,} out."
    )
    for flip in [each for each in flips if each.kind == "price"][:FLIPS_WATCHED]:
        yield Sentence(f"{flip.input} moves from ", flip.now, " to ", flip.at, ".")
    yield (
        f"{option.framework_name} changes its licence or stops releasing, "
        "or a rival's release measures faster on your model."
    )
    if planned := standing.terms.needs.planned:
        yield f"The planned hardware is ordered: {listed(each.name for each in planned)}."
