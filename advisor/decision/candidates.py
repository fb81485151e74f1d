"""The configurations of a framework on a device that can run at all, or why there are none."""

from advisor.decision.must_haves import unmet_must_have
from advisor.decision.question import Question, Site
from advisor.domain.framework import Framework
from advisor.domain.hardware import Device
from advisor.domain.model import Model
from advisor.domain.needs import MustHaves
from advisor.domain.precision import SIXTEEN_BIT, WEIGHT_FORMATS
from advisor.domain.recommendation import Limit, Rejection
from advisor.performance.deployment import Deployment
from advisor.performance.estimate import memory_fault

TENSOR_SIZES = (1, 2, 4, 8)
PIPELINE_SIZES = (2, 4)


def reject(framework: Framework, device: Device, limit: Limit, reason: str, *attributes: str) -> Rejection:
    return Rejection(
        framework=framework.id,
        framework_name=framework.name,
        engine=framework.engine,
        hardware=device.id,
        hardware_name=device.name,
        limit=limit,
        reason=reason,
        sources=tuple(framework.facts[name].source for name in attributes if name in framework.facts),
    )


def candidates(question: Question, framework: Framework, site: Site) -> list[Deployment] | Rejection:
    device = site.device
    framework = framework.as_run_on(device.platform.hardware_class)
    if rejection := _ruled_out(question, framework, device):
        return rejection
    supported = question.support.precisions(framework, device)
    wanted = question.workload.precisions or default_precisions(question.model, device, supported)
    precisions = [precision for precision in wanted if precision in supported]
    if not precisions:
        offered = [name for name in WEIGHT_FORMATS if name in supported]
        listed = ", ".join(offered[:7]) + (" and other GGUF types" if len(offered) > 7 else "")
        reason = f"Nothing shows that it runs {' or '.join(wanted)} here; it offers {listed}."
        return reject(framework, device, "precision", reason, "quantisation")

    by_precision = [_layouts(question, framework, site, precision) for precision in precisions]
    fitting = [deployment for layouts in by_precision for deployment in _that_fit(question, layouts)]
    if fitting:
        return fitting
    roomiest = min(by_precision, key=lambda layouts: WEIGHT_FORMATS[layouts[0].precision].body_bits)[-1]
    fault = memory_fault(roomiest, question.traffic.context_tokens)
    spread = f"over {roomiest.devices} devices" if roomiest.devices > 1 else "on one device"
    return reject(framework, device, "memory", f"The model does not fit {spread}: {fault}.")


def barred(framework: Framework, device: Device, must_have: MustHaves) -> Rejection | None:
    """Why it may not be chosen, however well it runs."""
    if status := framework.inactive_status:
        reason = f"The project is {status}"
        reason += ", going by its commits." if status == "dormant" else "."
        return reject(framework, device, "status", reason, "maintenance_status")
    if check := unmet_must_have(framework.as_run_on(device.platform.hardware_class), device, must_have):
        return reject(framework, device, "must_have", check.reason, check.attribute)
    return None


def _ruled_out(question: Question, framework: Framework, device: Device) -> Rejection | None:
    workload = question.workload
    if not question.support.precisions(framework, device):
        reason = f"Not supported on this hardware. Its documents list: {framework.fact('hardware')}."
        if note := framework.support_notes.get(device.platform.hardware_class):
            reason += f" {note}"
        return reject(framework, device, "support", reason, "hardware")
    if not framework.offers_kv(workload.kv_precision):
        reason = f"Nothing shows that it keeps its KV cache in {workload.kv_precision}."
        return reject(framework, device, "precision", reason, "flag.kv_dtype")
    if fault := _context_fault(question):
        return reject(framework, device, "context", fault)
    return None


def _context_fault(question: Question) -> str | None:
    workload, traffic, trace = question.workload, question.traffic, question.trace
    if trace is None:
        mean_tokens = traffic.mean_input_tokens + traffic.mean_output_tokens
        if mean_tokens <= (limit_tokens := question.model.max_context_tokens or mean_tokens):
            return None
        return f"A request has {mean_tokens:,} tokens, but the model's context holds {limit_tokens:,}."
    share = traffic.too_long / len(trace.input_tokens)
    if share == 1:
        return f"Every request of the trace exceeds the context of {traffic.context_tokens:,} tokens."
    # A request that is turned away misses the SLO, unless the scenario itself sets the limit.
    if workload.max_context_tokens or share <= 1 - workload.slo.percentile / 100:
        return None
    return (
        f"{traffic.too_long:,} of the trace's requests ({share:.1%}) exceed the model's context, more than "
        f"P{workload.slo.percentile:g} lets miss. To turn them away and size for the "
        "rest, limit the longest request "
        f"(max_context_tokens = {question.model.max_context_tokens})."
    )


def default_precisions(model: Model, device: Device, supported: set[str]) -> tuple[str, ...]:
    """The model's own precision and one 8-bit format: 4 bits would trade away quality unasked."""
    own = model.precision
    if own in SIXTEEN_BIT and own not in supported:
        own = next((name for name in SIXTEEN_BIT if name in supported), own)
    if (
        WEIGHT_FORMATS[own].body_bits < 8
        or WEIGHT_FORMATS[own].is_gguf
        or (own == "fp8" and own in supported)
    ):
        return (own,)
    has_fp8_units = device.fp8_tflops or device.platform.has_fp8_units
    eight_bit = ("fp8", "int8", "q8_0") if has_fp8_units else ("int8", "q8_0", "fp8")
    return tuple(dict.fromkeys((own, next((name for name in eight_bit if name in supported), "int8"))))


def _layouts(question: Question, framework: Framework, site: Site, precision: str) -> list[Deployment]:
    """Smallest first."""
    device, per_server = site.device, site.stock.per_server
    sizes = [size for size in TENSOR_SIZES if size <= per_server]

    def deploy(tp: int = 1, pp: int = 1) -> Deployment:
        kv_precision = question.workload.kv_precision
        return question.calibration.as_probed(
            Deployment(question.model, device, framework, precision, kv_precision, tp, pp)
        )

    if framework.splits_layers and device.platform.kind == "gpu":
        return [deploy(pp=size) for size in range(1, per_server + 1)]
    layouts = [deploy(tp=size) for size in (sizes if "tensor" in framework.parallelism else [1])]
    layouts = [layout for layout in layouts if not layout.layout_fault()]
    if "pipeline" in framework.parallelism and device.market == "datacentre":
        layouts += [deploy(layouts[-1].tp, pp) for pp in PIPELINE_SIZES if pp <= question.model.layers]
    return layouts


def _that_fit(question: Question, layouts: list[Deployment]) -> list[Deployment]:
    def fitting(is_staged: bool) -> list[Deployment]:
        chosen = (layout for layout in layouts if (layout.pp > 1) == is_staged)
        return [layout for layout in chosen if not memory_fault(layout, question.traffic.context_tokens)]

    # Pipeline stages add memory but no speed, so they are for models that need them.
    return fitting(is_staged=False) or fitting(is_staged=True)[:2]
