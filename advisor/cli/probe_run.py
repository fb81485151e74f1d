"""Runs `advisor probe` in a terminal. What only one kind of run needs is imported where it is used."""

import json
import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from advisor.catalog.files import file_bytes, write_whole
from advisor.catalog.scenarios import read_scenario
from advisor.cli.common import BAD_INPUT_STATUS
from advisor.cli.measurements import measurement_json
from advisor.domain.base import InputError, faults_in
from advisor.domain.probe import ProbedLevel, ProbeResult
from advisor.services.machine.report import hardware_toml

if TYPE_CHECKING:
    from advisor.services.probing.request import ProbeRequest
    from advisor.services.probing.run import Probe

STATUSES = {"finished": 0, "failed": 1, "refused": BAD_INPUT_STATUS, "cancelled": 130}
REDRAW_S = 0.2


def probe_hardware(output: Path | None, as_json: bool) -> None:
    from advisor.cli.terminal import print_sections
    from advisor.report.document import Section
    from advisor.report.machine import machine_blocks
    from advisor.report.probe import engine_blocks
    from advisor.services.probing.here import engine_statuses, this_machine

    report, statuses = this_machine(measure=True), engine_statuses()
    if as_json:
        engines = [each.model_dump(exclude={"options", "model_help"}) for each in statuses]
        typer.echo(json.dumps(report.model_dump(mode="json") | {"engines": engines}, indent=2))
    else:
        print_sections(
            [Section("This machine", machine_blocks(report)), Section("Engines", engine_blocks(statuses))]
        )
        typer.echo(f"For a scenario:\n\n{hardware_toml(report)}")
    if output:
        write_whole(output, hardware_toml(report).encode())


def _request(given: dict[str, Any]) -> "ProbeRequest":
    from advisor.services.probing.request import numbers_in, probe_request, prompts_in

    options = dict(given)
    named, workload, scenario_name = (options.pop(key) for key in ("named", "workload", "scenario"))
    if named and options["model"]:
        raise InputError("model: it is given twice")
    options["model"] = named or options["model"]
    options |= {key: numbers_in(key, options[key]) for key in ("concurrency", "request_rate")}
    if name := options["prompts"]:
        with faults_in(name):
            content = file_bytes(Path(name))
        options["prompts"] = prompts_in(str(name), content)
    if not scenario_name:
        return probe_request(options)
    with faults_in(scenario_name):
        scenario = read_scenario(Path(scenario_name))
    return probe_request(options, scenario, workload, Path(scenario_name).parent)


def probe_engine(options: dict[str, Any], output: Path | None, as_json: bool) -> None:
    from advisor.services.probing.run import Probe

    _watch(running := Probe(_request(options)))
    size = running.result.download_size
    if size and sys.stdin.isatty() and typer.confirm(f"Download {size} from Hugging Face?", err=True):
        _watch(running := Probe(running.request.with_download()))
    result = running.result
    if as_json and (result.levels or result.outcome != "refused"):
        rest = result.model_dump(
            mode="json", exclude={"levels", "live", "stage", "share_done", "download_size"}
        )
        typer.echo(json.dumps({"measurements": list(map(_level_json, result.levels))} | rest))
    elif not as_json:
        _print(result)
    if result.error:
        typer.echo(f"error: {result.error}", err=True)
    if output and (content := running.results_file()):
        write_whole(output, content)
    raise typer.Exit(STATUSES[result.outcome])


def _watch(running: "Probe") -> None:
    """Progress goes to standard error: redrawn on a terminal, and otherwise a line for each stage."""
    stops = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
    earlier = {each: signal.signal(each, lambda *_: running.cancel()) for each in stops}
    shown, is_terminal = "", sys.stderr.isatty()
    try:
        while not running.wait(REDRAW_S):
            result = running.result
            line = (
                f"\r\x1b[K{result.share_done:4.0%} {result.stage}"
                if is_terminal
                else result.stage.partition(":")[0]
            )
            if line != shown:
                with suppress(OSError):  # the terminal is gone, and the results must still be stored
                    typer.echo(shown := line, err=True, nl=not is_terminal)
    finally:
        for each, handler in earlier.items():
            signal.signal(each, handler)
    if is_terminal:
        typer.echo("\r\x1b[K", err=True, nl=False)


def _print(result: ProbeResult) -> None:
    from advisor.cli.terminal import print_sections
    from advisor.report.probe import closing_notes, probe_sections

    print_sections(probe_sections(result))
    for note in closing_notes(result):
        typer.echo(note)


def _level_json(level: ProbedLevel) -> dict[str, Any]:
    figures = {name: figure.model_dump(mode="json") for name, figure in level.figures.items()}
    extras = level.model_dump(mode="json", exclude={"run", "label", "figures"})
    counts = {"completed": level.run.requests or 0, "failed": level.run.failed_requests}
    return measurement_json(level.run) | figures | counts | extras
