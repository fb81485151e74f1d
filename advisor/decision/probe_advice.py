"""The command that measures one replica of an option."""

import shlex
from itertools import chain

from advisor.decision.question import Question
from advisor.decision.standings import Standing
from advisor.domain.figure import estimated
from advisor.domain.outlook import ProbeAdvice
from advisor.domain.precision import SIXTEEN_BIT
from advisor.domain.recommendation import Option

MOST_CLIENTS = 1024
DEVICE_OF_KIND = {"cpu": "CPU", "gpu": "GPU", "igpu": "GPU", "npu": "NPU"}


def probe_advice(standing: Standing, option: Option, switch_chance: float) -> ProbeAdvice | None:
    """None for a library that no probe drives."""
    question, framework = standing.sized.question, standing.framework
    launch, engine = framework.launch, framework.probe
    lacks_tp = option.tp > 1 and "tp" not in framework.probe_options
    if lacks_tp or option.pp > 1 or option.kv_precision not in SIXTEEN_BIT:
        engine = None if launch else engine  # its own probe would start another layout
    if not (engine or launch):
        return None
    model, known_as = question.model, question.model.path or question.model.hub_id
    steps, named = [], shlex.quote(known_as or "")
    if not known_as or (option.preparation and not (engine and framework.probe_converts)):
        named = '"$MODEL"'
        steps.append(f"Set MODEL to {framework.weights} of {model.name} in {option.precision}.")
    if not engine and launch and launch.names_model:
        named = '"$NAME"'
        steps.append("Set NAME to the name under which the server lists the model.")
    flags = {"--model-id": known_as} if known_as and named.startswith('"$') else {}
    flags |= _probe_flags(question, option, framework.probe_options if engine else None)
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


def _probe_flags(question: Question, option: Option, own_options: tuple[str, ...] | None) -> dict[str, str]:
    """One stream, the batch that a replica holds at the peak, and twice that. No options: an endpoint."""
    is_endpoint = own_options is None
    takes = ("precision", "tp") if own_options is None else own_options
    usual = min(max(1, round(option.requests_in_flight)), MOST_CLIENTS // 2)
    levels = [1] if question.workload.clients == 1 else sorted({1, usual, 2 * usual})
    flags = {
        "--framework": is_endpoint and option.framework,
        "--hardware": option.hardware,
        "--precision": "precision" in takes and option.precision,
        "--tp": "tp" in takes and option.tp,
        "--pp": is_endpoint and option.pp > 1 and option.pp,
        "--devices": is_endpoint and option.tp * option.pp,
        "--device": "device" in takes and DEVICE_OF_KIND[option.hardware_kind],
        "--concurrency": ",".join(map(str, levels)),
        "--input-tokens": question.traffic.mean_input_tokens,
        "--output-tokens": question.traffic.mean_output_tokens,
    }
    return {flag: str(value) for flag, value in flags.items() if value}
