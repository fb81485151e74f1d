"""What the user asks of a probe."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from advisor.catalog.files import utf8_text
from advisor.catalog.spellings import listed_id, listed_ids
from advisor.catalog.validation import validated
from advisor.domain.base import InputError, Record, faults_in, unknown_name
from advisor.domain.scenario import Scenario, Workload
from advisor.domain.terms import Name
from probes.spec import Spec

PROMPT_KEYS = ("prompt", "text", "content")


class Labels(Record):
    """What a probe may be unable to find out. None leaves it to the probe."""

    hardware: Name | None = None
    model_id: str | None = None  # the model that is served, as a scenario would name it


@dataclass(frozen=True)
class ProbeRequest:
    spec: Spec
    labels: Labels
    scenario: Scenario | None  # whose recommendation is shown before and after
    base_dir: Path | None

    def with_download(self) -> "ProbeRequest":
        return replace(self, spec=self.spec.model_copy(update={"download": True}))


def probe_request(
    options: dict[str, Any],
    scenario: Scenario | None = None,
    workload_name: str | None = None,
    base_dir: Path | None = None,
) -> ProbeRequest:
    """`options` holds the fields of a Spec and of Labels. The workload fills in lengths and the SLO."""
    given = {key: value for key, value in options.items() if value not in (None, "", (), [])}
    labels = validated(Labels, {key: given.pop(key) for key in Labels.model_fields if key in given})
    if "precision" in given:
        if not (precision := listed_id("precision", given["precision"])):
            raise unknown_name("precision", given["precision"], listed_ids("precision"))
        given["precision"] = precision
    if "device" in given:
        given["device"] = given["device"].upper()
    defaults = workload_defaults(_workload(scenario, workload_name), base_dir) if scenario else {}
    return ProbeRequest(validated(Spec, defaults | given), labels, scenario, base_dir)


def _workload(scenario: Scenario, name: str | None) -> Workload:
    by_name = {workload.name: workload for workload in scenario.workloads}
    if name and name not in by_name:
        raise unknown_name("workload", name, by_name)
    return by_name[name] if name else scenario.workloads[0]


def workload_defaults(workload: Workload, base_dir: Path | None) -> dict[str, Any]:
    input_tokens, output_tokens = workload.input_tokens, workload.output_tokens
    if workload.trace:
        from advisor.services.traces import find_trace  # NumPy is slow to import

        if trace := find_trace(workload, base_dir):
            input_tokens, output_tokens = round(trace.input_tokens.mean()), round(trace.output_tokens.mean())
    return {
        "input_tokens": input_tokens,
        "output_tokens": output_tokens,
        "slo_ttft_ms": workload.slo.ttft_ms,
        "slo_tpot_ms": workload.slo.tpot_ms,
    }


def numbers_in(option: str, text: str | None) -> list[float]:
    """`1,4,16`, with or without spaces."""
    try:
        return [float(part) for part in (text or "").replace(",", " ").split()]
    except ValueError:
        raise InputError(f"{option}: must be numbers with commas between them, such as 1,4,16") from None


def prompts_in(name: str, content: bytes) -> tuple[str, ...]:
    """A prompt a line. In a .jsonl file each line is JSON, so that a prompt may have several lines."""
    with faults_in(name):
        if Path(name).suffix.lower() in (".json", ".csv", ".tsv", ".xlsx"):
            raise InputError("give a .txt file with a prompt a line, or a .jsonl file")
        text = utf8_text(content)
        if "\0" in text:
            raise InputError("not UTF-8 text; save it as UTF-8")
        # Not splitlines, which also cuts at characters that a JSON string may hold.
        lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
        read = _json_prompt if Path(name).suffix.lower() in (".jsonl", ".ndjson") else lambda line, _: line
        prompts = tuple(read(line.strip(), number) for number, line in enumerate(lines, 1) if line.strip())
        if not prompts:
            raise InputError("it holds no prompt")
    return prompts


def _json_prompt(line: str, number: int) -> str:
    try:
        entry = json.loads(line)
    except (ValueError, RecursionError):
        raise InputError(f"line {number}: not valid JSON") from None
    if isinstance(entry, dict) and isinstance(entry.get("messages"), list):
        texts = [each.get("content") if isinstance(each, dict) else None for each in entry["messages"]]
    else:
        texts = [
            next((entry[key] for key in PROMPT_KEYS if key in entry), None)
            if isinstance(entry, dict)
            else entry
        ]
    if not (texts and all(isinstance(text, str) and text.strip() for text in texts)):
        raise InputError(
            f'line {number}: needs text under "prompt", or "messages" that each have text as "content"'
        )
    return "\n\n".join(map(str, texts)).encode(errors="replace").decode()
