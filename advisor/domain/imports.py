"""What a user says about a file of measurements, and what importing it does."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import AfterValidator, ConfigDict

from advisor.domain.base import Record
from advisor.domain.measurement import Measurement, Mode, PositiveCount

Fields = dict[str, Any]  # some of a Measurement's columns
Origin = Literal["third_party", "vendor_claim", "local_probe"]
REQUIRED = ("provenance", "model", "hardware", "framework")
# A run without these is stored, but is of little use in a comparison.
WANTED = (
    "precision",
    "devices",
    "tp",
    "framework_version",
    "mode",
    "concurrency",
    "input_tokens",
    "output_tokens",
    "date",
)
COLUMN_HELP = {
    "provenance": "Who measured it: third_party, vendor_claim or local_probe (you did).",
    "model": "A Hugging Face id, or any other name.",
    "hardware": "A catalogue id such as h100-sxm, or any other name.",
    "framework": "The engine that ran the model, such as vllm.",
    "precision": "Of the weights, such as bf16, fp8 or q4_k_m.",
    "devices": "The GPUs or CPU sockets in use.",
    "tp": "Tensor parallel size.",
    "framework_version": "The engine's version.",
    "mode": "The load: closed_loop, fixed_batch, request_rate, all_at_once or saturated.",
    "concurrency": "Requests in flight, or the batch size.",
    "input_tokens": "Mean per request.",
    "output_tokens": "Mean per request.",
    "date": "Of the run: YYYY-MM-DD, YYYY-MM or YYYY.",
    "threads": "CPU threads.",
    "kv_precision": "Of the KV cache.",
    "pp": "Pipeline parallel size.",
    "dp": "Data parallel size.",
    "ep": "Expert parallel size.",
    "speculative": "Whether speculative decoding was on.",
    "dataset": "Its name, if the prompts were real and not synthetic.",
    "source": 'A name for these runs; "imported" if left out.',
    "publisher": "Who published the runs.",
    "url": "Where they are published.",
    "statistic": "Whether the latencies are a mean or a median.",
    "ttft_ms": "From sending to the first token, queueing included.",
    "tpot_ms": "The time after the first token over (output tokens - 1).",
    "e2e_ms": "From sending to the last token.",
    "output_tokens_per_s": "Generated tokens only, over all requests and devices.",
    "total_tokens_per_s": "Prompt and generated tokens together, over all requests and devices.",
    "p99_ttft_ms": "The 99th percentile of TTFT.",
    "p99_tpot_ms": "The 99th percentile of TPOT.",
    "note": "Any text.",
}


def calendar_date(text: str) -> str:
    if re.fullmatch(r"[0-9]{4}(-[0-9]{2}){0,2}", text):
        with suppress(ValueError):
            date.fromisoformat(f"{text}-01-01"[:10])
            return text
    raise ValueError(f"{text!r} is not a date of the form YYYY-MM-DD, YYYY-MM or YYYY")


def option_name(column: str) -> str:
    return f"--{column.replace('_', '-')}"


class Conditions(Record):
    """None is not given."""

    model_config = ConfigDict(str_strip_whitespace=True, str_min_length=1)

    provenance: Origin | None = None
    model: str | None = None
    hardware: str | None = None
    framework: str | None = None
    precision: str | None = None
    devices: PositiveCount | None = None
    tp: PositiveCount | None = None
    framework_version: str | None = None
    mode: Mode | None = None
    concurrency: PositiveCount | None = None
    input_tokens: PositiveCount | None = None
    output_tokens: PositiveCount | None = None
    date: Annotated[str, AfterValidator(calendar_date)] | None = None
    threads: PositiveCount | None = None
    kv_precision: str | None = None
    pp: PositiveCount | None = None
    dp: PositiveCount | None = None
    ep: PositiveCount | None = None
    speculative: bool | None = None
    dataset: str | None = None
    source: str | None = None
    publisher: str | None = None
    url: str | None = None


class ImportFile(NamedTuple):
    name: str
    content: bytes


@dataclass(frozen=True)
class FilePreview:
    name: str
    format: str
    import_id: str
    # Rows are dictionaries without their blanks, at a tenth of a Measurement's size.
    rows: list[Fields]  # as far as they are known
    lacking: dict[str, str]  # each required condition that is missing, and where
    unknown: list[str]  # wanted conditions that some row is without
    checked: list[
        Fields
    ]  # valid, with ids, each once and in the file's order; none while a condition is lacking
    new: list[Fields]  # those that are neither stored nor in an earlier file
    notes: list[str]

    @property
    def measurements(self) -> list[Measurement]:
        return list(map(Measurement.model_validate, self.checked))


class StoredImport(NamedTuple):
    id: str
    name: str
    format: str
    added: str
    measurements: int
    owner: str | None  # a visitor's mark; None for the operator
