"""llama-bench, in JSON, JSONL, CSV and Markdown."""

import re
from typing import Any

from pydantic import NonNegativeFloat, PositiveFloat

from advisor.catalog.validation import validated
from advisor.domain.base import InputError, faults_in
from advisor.domain.imports import Conditions, Fields
from advisor.domain.measurement import Count, PositiveCount, Size
from advisor.evidence.importers._runs import day_of, markdown_rows, model_label
from advisor.evidence.importers._upload import (
    COUNTED_PARAMETERS,
    USED_A_GPU,
    Foreign,
    Reading,
    Upload,
    tool_reading,
)
from advisor.evidence.tables.grid import DELIMITERS, csv_rows
from advisor.evidence.tables.text import refuse_summary

READS = "llama-bench JSON, JSONL, CSV and Markdown"
MARKDOWN_KEYS = {
    "model": "model_type",
    "backend": "backends",
    "threads": "n_threads",
    "ngl": "n_gpu_layers",
    "ncmoe": "n_cpu_moe",
    "nkvo": "no_kv_offload",
    "ot": "tensor_buft_overrides",
    "embd": "embeddings",
}
SCALES = {"MiB": 2**20, "GiB": 2**30, "M": 1e6, "B": 1e9}
ALL_LAYERS = 99  # the tool's default for -ngl
NOISY_SPREAD = 0.1
REMARKS_REPORTED = 5
MISREAD_FACTOR = 100  # the mean rate and the mean time differ, but not by this much
NOT_SETTINGS = re.compile(r"(avg|stddev|samples)_.*|model_.*|build_.*|(cpu|gpu)_info|test_time|backends?")
_QUANTISATION = r"(?:[it]?q\d\w*|b?f16|f32|mxfp4)"
_TYPE_SUFFIX = re.compile(rf" (?:all |mostly )?({_QUANTISATION})(?: - (small|medium|large))?", re.IGNORECASE)
_FILE_SUFFIX = re.compile(rf"([-._]{_QUANTISATION})?(-\d+-of-\d+)?\.gguf$", re.IGNORECASE)
_TEST_NAME = re.compile(r"(?:pp ?(\d+))?\+?(?:tg ?(\d+))?(?: @ d(\d+))?")


class Test(Foreign):
    build_commit: str | None = None
    build_number: int = 0
    backends: str | None = None
    cpu_info: str | None = None
    gpu_info: str | None = None
    model_filename: str | None = None
    model_type: str = ""
    model_size: Size | None = None
    model_n_params: Size | None = None
    n_threads: PositiveCount | None = None
    n_gpu_layers: int = ALL_LAYERS
    n_cpu_moe: Count = 0
    no_kv_offload: bool = False
    tensor_buft_overrides: str = "none"
    embeddings: bool = False
    type_k: str = "f16"  # Markdown leaves out what is at its default
    type_v: str = "f16"
    n_prompt: Count
    n_gen: Count
    n_depth: Count = 0
    test_time: str | None = None
    avg_ns: PositiveFloat | None = None
    avg_ts: PositiveFloat
    stddev_ts: NonNegativeFloat = 0

    @property
    def uses_gpu(self) -> bool:
        return self.backends not in ("CPU", "BLAS") and self.gpu_info != "" and self.n_gpu_layers != 0


def read(upload: Upload, given: Conditions) -> Reading | None:
    tests = upload.objects_with("n_prompt", "avg_ts") or _csv_tests(upload) or _markdown_tests(upload.lines)
    if not tests:
        return None
    keys = dict.fromkeys(key for test in tests for key in test if not NOT_SETTINGS.fullmatch(key))
    varied = [key for key in keys if len({str(test[key]) for test in tests if key in test}) > 1]
    reading = tool_reading("llama-bench", tests, lambda test: _fields(test, varied))
    notes = (row["note"] for row in reading.rows.values() if "note" in row)
    remarks = dict.fromkeys(remark for note in notes for remark in note.split("; "))
    reading.notes.extend(list(remarks)[:REMARKS_REPORTED])
    return reading


def _csv_tests(upload: Upload) -> list[dict[str, Any]]:
    header: list[str] = []
    tests = []
    for number, line in enumerate(upload.lines, start=1):
        if "avg_ts" in line.lower() and "n_prompt" in line.lower():
            delimiter = max(DELIMITERS, key=line.count)
            header = [name.strip().lower() for name in next(csv_rows(line, delimiter, strict=False))]
        # A log line has few delimiters, and no quote at its start.
        elif header and line.strip(delimiter) and (line[0] == '"' or line.count(delimiter) > len(header) / 3):
            refuse_summary(f"line {number}", line.partition(delimiter)[0].strip('"'))
            with faults_in(f"line {number}"):
                tests.append(_csv_test(header, next(csv_rows(line, delimiter))))
    return tests


def _csv_test(header: list[str], cells: list[str]) -> dict[str, Any]:
    if len(cells) != len(header):
        raise InputError(f"it has {len(cells)} cells, and the header {len(header)}")
    # The tool never groups thousands, so a comma is a spreadsheet's decimal mark.
    return {
        key: cell.replace(",", ".") if key.endswith("_ts") else cell
        for key, cell in zip(header, cells, strict=True)
    }


def _markdown_tests(lines: list[str]) -> list[dict[str, Any]]:
    matches = [re.fullmatch(r"build: (\w+) \((\d+)\)", line) for line in lines]
    builds = [(index, build) for index, build in enumerate(matches) if build]
    rows = list(markdown_rows(lines, "test", "t/s"))
    headers = [index for index, line in enumerate(lines) if re.search(r"\|\s*t/s\s*\|", line)]
    tests = []
    for index, cells in rows:
        with faults_in(f"line {index + 1}"):
            test = _markdown_test(cells)
        table_end = next((header for header in headers if header > index), len(lines))
        if build := next((build for at, build in builds if index < at < table_end), None):
            test |= {"build_commit": build[1], "build_number": build[2]}
        tests.append(test)
    return tests


def _markdown_test(cells: dict[str, str]) -> dict[str, Any]:
    test: dict[str, Any] = {MARKDOWN_KEYS.get(key, key): cell for key, cell in cells.items() if cell}
    name = _TEST_NAME.fullmatch(test.pop("test", ""))
    if not name or not (name[1] or name[2]):
        raise InputError(f"test: {cells['test']!r} is none of pp512, tg128, pp512+tg128 and tg128 @ d512")
    test |= dict(zip(("n_prompt", "n_gen", "n_depth"), name.groups("0"), strict=True))
    rate, _, spread = test.pop("t/s", "").partition("±")
    test |= {"avg_ts": rate.strip(), "stddev_ts": spread.strip() or 0}
    for column, key in {"size": "model_size", "params": "model_n_params"}.items():
        if amount := re.fullmatch(r"([0-9]{1,6}\.[0-9]+) (MiB|GiB|M|B)", test.pop(column, "")):
            test[key] = round(float(amount[1]) * SCALES[amount[2]])
    return test


def _fields(result: dict[str, Any], varied: list[str]) -> Fields:
    test = validated(Test, result)
    build = f"b{test.build_number}" if test.build_number > 1 else test.build_commit  # 1: built without git
    quantisation = _TYPE_SUFFIX.search(test.model_type)
    model_type = test.model_type[: quantisation.start()] if quantisation else test.model_type
    machine = " and ".join(filter(None, (test.cpu_info, test.gpu_info)))
    spread = test.stddev_ts / test.avg_ts
    notes = [machine and f"ran on {machine}", spread > NOISY_SPREAD and f"repeats vary by {spread:.0%}"]
    return {
        "harness": "llama-bench",
        "mode": "fixed_batch",
        "date": day_of(test.test_time),
        "model": _FILE_SUFFIX.sub("", model_label(test.model_filename) or "") or model_type,
        COUNTED_PARAMETERS: test.model_n_params,
        # A backend of an unknown kind may still be a CPU's, unless a GPU is named.
        USED_A_GPU: test.uses_gpu and (True if test.gpu_info else None),
        "weight_bytes": test.model_size,
        "precision": quantisation and _precision(quantisation[1].lower(), quantisation[2]),
        "kv_precision": test.type_k if test.type_k == test.type_v else f"{test.type_k}/{test.type_v}",
        "framework": "llama.cpp",
        "framework_version": build and " ".join(filter(None, (build, test.backends))),
        "settings": ", ".join(f"{key}={result[key]}" for key in _settings(test, varied) if key in result),
        "threads": None if test.uses_gpu else test.n_threads,
        "speculative": False,
        "concurrency": 1,
        "cached_tokens": test.n_depth,
        "input_tokens": test.n_prompt,
        "output_tokens": test.n_gen,
        "statistic": "mean",
        "flag": "it measures embeddings, not generation" if test.embeddings else None,
        "note": "; ".join(note for note in notes if note),
        **_metrics(test),
    }


def _metrics(test: Test) -> Fields:
    """From the mean rate, which every format has and which the shipped rows use too."""
    tokens = test.n_prompt + test.n_gen
    took_ms = 1000 * tokens / test.avg_ts
    if test.avg_ns and not 1 / MISREAD_FACTOR < took_ms * 1e6 / test.avg_ns < MISREAD_FACTOR:
        raise InputError("avg_ts: it does not fit avg_ns; a spreadsheet may have rewritten the numbers")
    if not test.n_gen:
        return {"ttft_ms": took_ms or None}
    if not test.n_prompt:
        return {"tpot_ms": 1000 / test.avg_ts, "output_tokens_per_s": test.avg_ts}
    output_rate = test.avg_ts * test.n_gen / tokens
    return {"e2e_ms": took_ms, "total_tokens_per_s": test.avg_ts, "output_tokens_per_s": output_rate}


def _precision(name: str, size: str | None) -> str:
    """The tool writes q4_k_m as Q4_K - Medium, but also plain q2_k as Q2_K - Medium."""
    suffix = f"_{size[0].lower()}" if size else ""
    return name if name + suffix == "q2_k_m" else name + suffix


def _settings(test: Test, varied: list[str]) -> list[str]:
    """What the file sweeps and no column holds, and whatever keeps a part of the work off the GPU."""
    in_columns = {"n_prompt", "n_gen", "n_depth", "type_k", "type_v", "" if test.uses_gpu else "n_threads"}
    off_the_gpu = {
        "n_gpu_layers": 0 <= test.n_gpu_layers < ALL_LAYERS and test.backends not in ("CPU", "BLAS"),
        "n_cpu_moe": test.n_cpu_moe,
        "no_kv_offload": test.no_kv_offload,
        "tensor_buft_overrides": test.tensor_buft_overrides != "none",
    }
    return sorted((set(varied) - in_columns) | {key for key, is_set in off_the_gpu.items() if is_set})
