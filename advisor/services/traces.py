"""A workload's trace: finding it, checking it against the workload, and keeping an upload."""

import hashlib
import os
import re
from pathlib import Path, PureWindowsPath

from advisor.catalog.files import file_bytes, write_whole
from advisor.decision.question import Question
from advisor.domain.access import Right, require
from advisor.domain.base import InputError, faults_in
from advisor.domain.figure import assumed
from advisor.domain.figure_text import to_digits
from advisor.domain.limits import TRACE_BYTES
from advisor.domain.recommendation import TraceFile
from advisor.domain.scenario import Workload
from advisor.domain.trace import Trace
from advisor.evidence.store import home_folder, store_path
from advisor.evidence.traces import COLUMN_NAMES, read_trace

DIGEST_SHOWN = 12
UPLOAD = "upload:"
_UPLOAD_REFERENCE = re.compile(
    rf"{UPLOAD}(?P<digest>[0-9a-f]{{{DIGEST_SHOWN}}})/(?P<name>(?!\.\.?$)[^/\\:\0]+)"
)
SCENARIO_NAME = "scenario.toml"  # beside the traces, in a memo


def find_trace(workload: Workload, base_dir: Path | None) -> Trace | None:
    if workload.trace is None:
        return None
    with faults_in(workload.trace):
        trace = read_trace(file_bytes(_trace_path(workload.trace, base_dir), TRACE_BYTES))
        _require_fit(workload, trace)
    return trace


def _trace_path(reference: str, base_dir: Path | None) -> Path:
    if "\0" in reference:
        raise InputError("not a path")
    if reference.startswith(UPLOAD):
        return store_path().parent.joinpath(*_upload_place(reference))
    require(Right.PATHS)
    return (base_dir or Path()) / reference


def _require_fit(workload: Workload, trace: Trace) -> None:
    loads = workload.load_keys
    if trace.arrivals_s is None and not loads:
        raise InputError(
            f"has no times (a column {', '.join(COLUMN_NAMES['time'])}), so it gives lengths alone; "
            "add requests_per_s, concurrency or users"
        )
    if trace.arrivals_s is not None and loads:
        raise InputError(f"has its own times; leave out {loads[0]}, and scale it with load_multiplier")
    if len(trace.blocks) and (workload.cached_prefix_share or workload.shared_prefix_tokens):
        raise InputError(
            "its hash_ids say what is cached; leave out cached_prefix_share and shared_prefix_tokens"
        )
    if workload.caches_all_of(trace.input_tokens.mean()):
        raise InputError("shared_prefix_tokens and cached_prefix_share leave nothing of its mean prompt")


def trace_file(question: Question, earlier: list[TraceFile]) -> TraceFile | None:
    """What the user gave counts as their assumption."""
    trace, path = question.trace, question.workload.trace
    if trace is None or path is None:
        return None
    digest, name = hashlib.sha256(trace.content).hexdigest(), PureWindowsPath(path).name
    taken = [SCENARIO_NAME, *(each.name.lower() for each in earlier if each.sha256 != digest)]
    facts = {
        "requests": assumed(len(trace.input_tokens), ""),
        "too_long": assumed(question.traffic.too_long, ""),
        "mean_input_tokens": assumed(round(trace.input_tokens.mean()), "tokens"),
        "mean_output_tokens": assumed(round(trace.output_tokens.mean()), "tokens"),
    }
    if (gaps_s := trace.gaps_s) is not None:
        timing = {
            "duration_s": (gaps_s.sum(), "s"),
            "requests_per_s": (1 / gaps_s.mean(), "requests/s"),
            "burstiness": (gaps_s.std() / gaps_s.mean(), ""),
        }
        facts |= {key: assumed(to_digits(value, 3), unit) for key, (value, unit) in timing.items()}
    unique_name = f"{digest[:DIGEST_SHOWN]}-{name}" if name.lower() in taken else name
    return TraceFile(name=unique_name, sha256=digest, facts=facts, content=trace.content)


def keep_upload(name: str, content: bytes) -> tuple[str, bool]:
    """Beside the store, so that a saved scenario finds it again. Its reference, and whether it has times."""
    with faults_in(name):
        trace = read_trace(content)
        plain_name = PureWindowsPath(name).name.replace(":", "-")  # on Windows, a colon names a drive
        reference = f"{UPLOAD}{hashlib.sha256(content).hexdigest()[:DIGEST_SHOWN]}/{plain_name}"
        folder, file_name = _upload_place(reference)
    path = home_folder(folder) / file_name
    if not os.path.exists(path):  # noqa: PTH110 - Path.exists raises on a name that is too long
        write_whole(path, content)
    return reference, trace.arrivals_s is not None


def _upload_place(reference: str) -> tuple[str, str]:
    """Its folder within the user's, and its name."""
    if not (found := _UPLOAD_REFERENCE.fullmatch(reference)):
        raise InputError("not the name of an uploaded trace")
    return f"traces/{found['digest']}", found["name"]
