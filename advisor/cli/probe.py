"""The options of `advisor probe`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from advisor.cli.common import AsJson, Number, Text, input_errors_reported, require_suffix

commands = typer.Typer()
Amount = float | None
File = Path | None
ENGINE_HELP = "hardware, endpoint, or an engine such as vllm; `advisor probe hardware` lists them all."
MODEL_HELP = "A file, folder, Hugging Face id or tag."


def _option(help_text: str, *names: str, default: Any = None) -> Any:
    return typer.Option(default, *names, help=help_text, show_default=False)


@commands.command()
def probe(
    context: typer.Context,
    engine: Annotated[str, typer.Argument(help=ENGINE_HELP)],
    named: Annotated[Text, typer.Argument(metavar="[MODEL]", help=MODEL_HELP)] = None,
    model: Text = _option("The same; for an endpoint, the name that it serves."),
    url: Text = _option("Of an endpoint, such as http://127.0.0.1:8000."),
    concurrency: Text = _option("Levels of a closed loop. Default: 1,4,16."),
    request_rate: Text = _option("Levels in requests a second, instead."),
    requests: Number = _option("At each level. Default: 3 repeats of 3 a client, at least 6."),
    repeats: Number = _option("Of each level's requests, for the spread."),
    input_tokens: Number = _option("Default: the scenario's, or 512."),
    output_tokens: Number = _option("Default: the scenario's, or 128."),
    prompts: File = _option("Your own: a .txt or .jsonl file with one a line."),
    scenario: File = _option("Gives lengths and SLO, and shows how its answer moves."),
    workload: Text = _option("Of the scenario. Default: the first."),
    slo_ttft_ms: Amount = _option("To count the requests within an SLO."),
    slo_tpot_ms: Amount = None,
    device: Text = _option("CPU, GPU, GPU.1 or NPU."),
    precision: Text = _option("To convert to (vllm, openvino), or that an endpoint runs."),
    tp: Number = _option("Tensor parallel size."),
    pp: Number = _option("Pipeline parallel size, of an endpoint."),
    devices: Number = _option("GPUs or CPU sockets in use."),
    threads: Number = _option("CPU threads. llama.cpp and Ollama otherwise sweep them."),
    hardware: Text = _option("Its id, or its name in your scenario. Default: as detected."),
    framework: Text = _option("Behind an endpoint. Default: what the server says."),
    model_id: Text = _option("The served model as a catalogue id, config.json or GGUF file."),
    program: Text = _option("The engine's program; for openvino, a Python that has it."),
    engine_args: list[str] = _option("One more argument for the engine; may be repeated.", "--engine-arg"),
    trust_remote_code: bool = _option("Run the model's own code.", "--trust-remote-code", default=False),
    download: bool = _option("Download the model without asking.", "--download", default=False),
    api: Text = _option("chat or completions. Default: the first that an endpoint takes."),
    api_key_env: Text = _option("The variable that holds its key. Default: ADVISOR_API_KEY."),
    proxy: Text = _option("Reach an endpoint through this proxy. Default: none."),
    max_seconds: Amount = _option("Of load in all. Default: 600."),
    request_seconds: Amount = _option("For one request. Default: 300."),
    start_seconds: Amount = _option("For an engine to start. Default: 900."),
    output: File = _option("Also write the results here, to import elsewhere.", "--output", "-o"),
    as_json: AsJson = False,
) -> None:
    """Measure this machine, an engine on it or a running server, and store the result."""
    _run(
        {key: value for key, value in context.params.items() if key not in ("output", "as_json")},
        output,
        as_json,
    )


def _run(options: dict[str, Any], output: File, as_json: bool) -> None:
    from advisor.cli.probe_run import probe_engine, probe_hardware

    is_hardware = options["engine"] == "hardware"
    if is_hardware and any(value for key, value in options.items() if key != "engine"):
        raise typer.BadParameter("hardware takes no model, and no option but --output and --json")
    if output:
        require_suffix(output, ".toml" if is_hardware else ".json")
        if not output.absolute().parent.is_dir():
            raise typer.BadParameter(f"{output.parent} is not a folder", param_hint="--output")
    with input_errors_reported():
        if is_hardware:
            probe_hardware(output, as_json)
        else:
            probe_engine(options, output, as_json)
