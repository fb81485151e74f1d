"""`advisor probe`. Imports sit inside the functions, so that --help stays quick."""

import json
import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from advisor.cli.common import BAD_INPUT_STATUS, AsJson, input_errors_reported, require_suffix
from advisor.cli.evidence import Number, Text, measurement_json

if TYPE_CHECKING:
    from advisor.domain.probe import ProbedLevel, ProbeResult
    from advisor.services.probing.request import ProbeRequest
    from advisor.services.probing.run import Probe

commands = typer.Typer()
STATUSES = {"finished": 0, "failed": 1, "refused": BAD_INPUT_STATUS, "cancelled": 130}
REDRAW_S = 0.2
Amount = float | None
File = Path | None


def _option(help_text: str, *names: str) -> Any:
    return typer.Option(*names, help=help_text, show_default=False)


@commands.command()
def probe(
    context: typer.Context,
    engine: Annotated[str, typer.Argument(help="hardware, openvino, vllm, llama.cpp, ollama or endpoint.")],
    named: Annotated[
        Text, typer.Argument(metavar="[MODEL]", help="A file, folder, Hugging Face id or tag.")
    ] = None,
    model: Annotated[Text, _option("The same; for an endpoint, the name that it serves.")] = None,
    url: Annotated[Text, _option("Of an endpoint, such as http://127.0.0.1:8000.")] = None,
    concurrency: Annotated[Text, _option("Levels of a closed loop. Default: 1,4,16.")] = None,
    request_rate: Annotated[Text, _option("Levels in requests a second, instead.")] = None,
    requests: Annotated[
        Number, _option("At each level. Default: 3 repeats of 3 a client, at least 6.")
    ] = None,
    repeats: Annotated[Number, _option("Of each level's requests, for the spread.")] = None,
    input_tokens: Annotated[Number, _option("Default: the scenario's, or 512.")] = None,
    output_tokens: Annotated[Number, _option("Default: the scenario's, or 128.")] = None,
    prompts: Annotated[File, _option("Your own: a .txt or .jsonl file with one a line.")] = None,
    scenario: Annotated[File, _option("Gives lengths and SLO, and shows how its answer moves.")] = None,
    workload: Annotated[Text, _option("Of the scenario. Default: the first.")] = None,
    slo_ttft_ms: Annotated[Amount, _option("To count the requests within an SLO.")] = None,
    slo_tpot_ms: Amount = None,
    device: Annotated[Text, _option("CPU, GPU, GPU.1 or NPU.")] = None,
    precision: Annotated[Text, _option("To convert to (vllm, openvino), or that an endpoint runs.")] = None,
    tp: Annotated[Number, _option("Tensor parallel size.")] = None,
    pp: Annotated[Number, _option("Pipeline parallel size, of an endpoint.")] = None,
    devices: Annotated[Number, _option("GPUs or CPU sockets in use.")] = None,
    threads: Annotated[Number, _option("CPU threads. llama.cpp and Ollama otherwise sweep them.")] = None,
    hardware: Annotated[Text, _option("Its id, or its name in your scenario. Default: as detected.")] = None,
    framework: Annotated[Text, _option("Behind an endpoint. Default: what the server says.")] = None,
    model_id: Annotated[
        Text, _option("The served model as a catalogue id, config.json or GGUF file.")
    ] = None,
    program: Annotated[Text, _option("The engine's program; for openvino, a Python that has it.")] = None,
    engine_args: Annotated[
        list[str] | None, _option("One more argument for the engine; may be repeated.", "--engine-arg")
    ] = None,
    trust_remote_code: Annotated[bool, _option("Run the model's own code.", "--trust-remote-code")] = False,
    download: Annotated[bool, _option("Download the model without asking.", "--download")] = False,
    api: Annotated[Text, _option("chat or completions. Default: the first that an endpoint takes.")] = None,
    api_key_env: Annotated[
        Text, _option("The variable that holds its key. Default: ADVISOR_API_KEY.")
    ] = None,
    proxy: Annotated[Text, _option("Reach an endpoint through this proxy. Default: none.")] = None,
    max_seconds: Annotated[Amount, _option("Of load in all. Default: 600.")] = None,
    request_seconds: Annotated[Amount, _option("For one request. Default: 300.")] = None,
    start_seconds: Annotated[Amount, _option("For an engine to start. Default: 900.")] = None,
    output: Annotated[
        File, _option("Also write the results here, to import elsewhere.", "--output", "-o")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Measure this machine, an engine on it or a running server, and store the result."""
    if output:
        require_suffix(output, ".toml" if engine == "hardware" else ".json")
        if not output.absolute().parent.is_dir():
            raise typer.BadParameter(f"{output.parent} is not a folder", param_hint="--output")
    with input_errors_reported():
        if engine == "hardware":
            _probe_hardware(output, as_json)
        else:
            _probe_engine(context.params, output, as_json)


def _probe_hardware(output: File, as_json: bool) -> None:
    from advisor.catalog.files import write_whole
    from advisor.cli.terminal import print_sections
    from advisor.report.document import Section
    from advisor.report.machine import machine_blocks
    from advisor.report.probe import engine_blocks
    from advisor.services.machine.report import hardware_toml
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


def _request(parameters: dict[str, Any]) -> "ProbeRequest":
    from advisor.catalog.files import file_bytes
    from advisor.catalog.scenarios import read_scenario
    from advisor.domain.base import InputError, faults_in
    from advisor.services.probing.request import numbers_in, probe_request, prompts_in

    options = {key: value for key, value in parameters.items() if key not in ("output", "as_json")}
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


def _probe_engine(parameters: dict[str, Any], output: File, as_json: bool) -> None:
    from advisor.catalog.files import write_whole
    from advisor.services.probing.run import Probe

    _watch(running := Probe(_request(parameters)))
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


def _print(result: "ProbeResult") -> None:
    from advisor.cli.terminal import print_sections
    from advisor.report.probe import closing_notes, probe_sections

    print_sections(probe_sections(result))
    for note in closing_notes(result):
        typer.echo(note)


def _level_json(level: "ProbedLevel") -> dict[str, Any]:
    figures = {name: figure.model_dump(mode="json") for name, figure in level.figures.items()}
    extras = level.model_dump(mode="json", exclude={"run", "label", "figures"})
    counts = {"completed": level.run.requests or 0, "failed": level.run.failed_requests}
    return measurement_json(level.run) | figures | counts | extras
