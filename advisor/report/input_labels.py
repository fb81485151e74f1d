"""A scenario's inputs, in the words of the form."""

from collections.abc import Iterator
from typing import Any

from advisor.catalog.assumptions import assumptions_of, default_assumptions
from advisor.domain.figure_text import value_text
from advisor.domain.needs import FEATURE_LABELS
from advisor.domain.recommendation import CRITERION_WORDS
from advisor.domain.scenario import Scenario
from advisor.domain.terms import LIMIT_LABELS

DESCRIPTIVE = {"title", "memo"}
ENTRY_LABELS = {"hardware": "Hardware", "workloads": "Workload", "costs.lines": "Your cost line"}
# By the path of a key within the scenario, or within an entry of one of its lists.
LABELS = {
    "deployment": "Part of the catalogue to search",
    "frameworks": "Frameworks to consider",
    "independent_only": "Independent evidence only",
    "planned_hardware": "Hardware planned for the next two years",
    "current.framework": "Framework today",
    "current.hardware": "Hardware today",
    "must_have.os": "Operating system",
    **{f"must_have.{key}": f"Must-have: {label}" for key, label in FEATURE_LABELS.items()},
    **{f"must_have.{key}": f"{label} ({unit})" for key, (label, unit) in LIMIT_LABELS.items()},
    **{f"weights.{key}": f"Weight of {word}" for key, word in CRITERION_WORDS.items()},
    "costs.basis": "Own or rent",
    "costs.provider": "Rents are those of",
    "team.size": "Engineers who can run it",
    "team.experience": "Their experience of serving models",
    "team.knows": "Frameworks that they have run",
    # Of hardware.
    "id": "Device",
    "name": "Name",
    "kind": "Kind",
    "owned": "Owned",
    "can_add": "More may be bought or rented",
    "price_usd": "Price per device (USD)",
    "usd_per_hour": "Rent per device (USD/hour)",
    "devices_per_server": "Devices per server",
    "memory_gib": "Memory per device (GiB)",
    "peak_bandwidth_gb_s": "Peak bandwidth (GB/s)",
    "measured_bandwidth_gb_s": "Measured bandwidth (GB/s)",
    "cores": "Physical cores",
    "isa": "Instruction sets",
    "vendor": "Vendor",
    "bf16_tflops": "Dense BF16 (TFLOPS)",
    "fp8_tflops": "Dense FP8 (TFLOPS)",
    "interconnect_gb_s": "Link, one way (GB/s)",
    "platform": "Platform",
    "market": "Market",
    "tdp_w": "TDP (W)",
    # Of a workload.
    "model": "Model",
    "model.name": "Model",
    "model.parameters": "Parameters",
    "model.weight_bytes": "File sizes (bytes)",
    "precisions": "Precisions",
    "kv_precision": "KV cache",
    "requests_per_s": "Requests per second",
    "concurrency": "Concurrency",
    "users": "Users",
    "seconds_between_requests": "Pause after a reply (s)",
    "burstiness": "Burstiness",
    "trace": "Trace file",
    "load_multiplier": "Load multiplier",
    "input_tokens": "Input tokens, mean",
    "output_tokens": "Output tokens, mean",
    "length_spread": "Lengths spread as in",
    "fixed_lengths": "Every request has exactly these lengths",
    "max_context_tokens": "Longest request (tokens)",
    "cached_prefix_share": "Share of a prompt that is the user's history",
    "shared_prefix_tokens": "Tokens common to all prompts",
    "daily_shape": "Daily shape",
    "growth_per_year": "Growth per year",
    "api.input_usd_per_million": "Hosted API, USD per million input",
    "api.output_usd_per_million": "Hosted API, USD per million output",
    "slo.ttft_ms": "TTFT limit (ms)",
    "slo.tpot_ms": "TPOT limit (ms)",
    "slo.percentile": "At percentile",
    "slo.availability": "Availability",
    # Of a typed cost line.
    "line": "Line",
    "usd": "Amount over the horizon (USD)",
    "framework": "For framework",
    "hardware": "For hardware",
    "workload": "For workload",
}


def labelled_inputs(scenario: Scenario) -> dict[str, str]:
    """Each input that is set, by its label. An assumption that is not set has its default."""
    assumed = {f"{each.table}.{key}" for key, each in default_assumptions().items()}
    table = scenario.model_dump(mode="json", exclude=DESCRIPTIVE, exclude_none=True)
    return dict(_labelled(table, "", assumed)) | {
        default_assumptions()[key].label: value_text(figure)
        for key, figure in assumptions_of(scenario).items()
    }


def _labelled(table: dict[str, Any], prefix: str, left_out: set[str]) -> Iterator[tuple[str, str]]:
    for key, value in table.items():
        path = prefix + key
        if path in ENTRY_LABELS and isinstance(value, list):
            for number, entry in enumerate(value, start=1):
                for label, text in _labelled(entry, "", left_out):
                    yield f"{ENTRY_LABELS[path]} {number}: {label}", text
        elif isinstance(value, dict) and key != "weight_bytes":
            yield from _labelled(value, f"{path}.", left_out)
        elif path not in left_out and (text := _text(value)):
            yield LABELS[path], text


def _text(value: Any) -> str:
    match value:
        case bool():
            return "yes" if value else "no"
        case dict():
            return ", ".join(f"{key} {_text(each)}" for key, each in value.items())
        case list():
            return ", ".join(map(_text, value))
    return value if isinstance(value, str) else f"{value:,.12g}"
