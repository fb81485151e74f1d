"""Exports a model to OpenVINO's IR, and reads the precision that an IR really has."""

import hashlib
import math
import shutil
from collections import Counter
from pathlib import Path
from typing import Any

from defusedxml.ElementTree import ParseError, parse

from probes.bench import Bench
from probes.engines._engine import PIP_INSTALL, on_path
from probes.environment import cache_folder
from probes.models import model_config
from probes.spec import RefusedError

MODEL_XML, MODEL_BIN = "openvino_model.xml", "openvino_model.bin"
EXPORTER_INSTALL = f"{PIP_INSTALL} optimum-intel nncf accelerate"
EXPORT_FORMATS, USUAL_FORMAT = ("int4", "int8", "fp16"), "int8"
EXPORT_S = 4 * 3600
GROUP_SIZES = (128, 64, 32)
PRECISIONS = {"u4": "int4", "i4": "int4", "u8": "int8", "i8": "int8", "f16": "fp16", "bf16": "bf16"}
WIDE_TYPES = ("f16", "bf16", "f32")
MOST_FLOAT_SHARE = 0.25  # of a quantised model's constants; its scales are a few percent


async def exported(bench: Bench, source: Path) -> Path:
    """Kept in the user's cache folder, for the next probe of the same files."""
    precision = bench.spec.precision or USUAL_FORMAT
    if precision not in EXPORT_FORMATS:
        raise RefusedError(f"precision: OpenVINO exports to {', '.join(EXPORT_FORMATS)}, not {precision}")
    options = ["--weight-format", precision, *_grouping(bench, source, precision)]
    files = sorted((file.name, file.stat().st_size, file.stat().st_mtime) for file in source.glob("*.*"))
    digest = hashlib.sha256(repr((source, files, options)).encode()).hexdigest()[:12]
    folder = cache_folder() / "openvino" / f"{precision}-{digest}"
    if not folder.exists():
        if not (exporter := on_path("optimum-cli")):
            raise RefusedError(
                f"model: {bench.spec.model} must be exported first, which needs optimum-cli on the PATH. "
                f"Install it with `{EXPORTER_INSTALL}`, or name an IR folder or a GGUF file"
            )
        bench.announce(f"Exporting to OpenVINO IR in {precision}, which takes minutes")
        unfinished = bench.work_dir / "ir"
        command = [str(exporter), "export", "openvino", "--model", str(source), *options]
        command += [
            "--task",
            "text-generation-with-past",
            *["--trust-remote-code"] * bench.spec.trust_remote_code,
        ]
        with bench.start("optimum-cli", [*command, unfinished], {"HF_HUB_OFFLINE": "1"}) as program:
            await program.output(EXPORT_S)
        folder.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(unfinished, folder)
    bench.state.notes.append(f"The exported model is kept in {folder}.")
    return folder


def _grouping(bench: Bench, source: Path, precision: str) -> list[str]:
    """The exporter leaves in float, and says nothing of, any layer that its group size does not divide."""
    config = model_config(source, bench.spec.model)
    if precision != "int4":
        return []
    if (bench.spec.device or "").startswith("NPU"):
        return ["--sym", "--ratio", "1.0", "--group-size", "-1"]  # an NPU needs symmetric weights
    try:
        shape = config.get("text_config", config)
        common = math.gcd(shape.get("hidden_size") or 0, shape.get("intermediate_size") or 0)
    except (AttributeError, TypeError) as error:
        raise RefusedError(f"model: the layer sizes of {bench.spec.model} are not whole numbers") from error
    return ["--group-size", str(next((size for size in GROUP_SIZES if common % size == 0), -1))]


def weights_of(folder: Path, asked: str | None) -> dict[str, Any]:
    """The fields of a Setup. A folder's config.json still names the precision that it was exported from."""
    elements: Counter[str] = Counter()
    try:
        root, size_bytes = parse(folder / MODEL_XML).getroot(), (folder / MODEL_BIN).stat().st_size
        for data in root.iterfind("layers/layer[@type='Const']/data") if root is not None else ():
            sides = (int(side) for side in data.attrib["shape"].split(",") if side.strip())
            elements[data.attrib["element_type"]] += math.prod(sides)
    except (OSError, ParseError, LookupError, ValueError) as error:
        raise RefusedError(f"model: {folder} is not a whole OpenVINO IR: {error}") from error
    floats = sum(elements[name] for name in WIDE_TYPES) / (elements.total() or 1)
    # A 4-bit model keeps its embeddings in 8 bits, and in a small model those may be the larger part.
    narrow = [name for name in ("u4", "i4", "u8", "i8") if elements[name] > elements.total() / 10]
    kind = next(iter(narrow or [name for name, _ in elements.most_common(1)]), "")
    precision = PRECISIONS.get(kind, kind)
    if asked and asked != precision:
        raise RefusedError(f"precision: this IR holds {precision} weights, not {asked}")
    is_mixed = bool(narrow) and floats > MOST_FLOAT_SHARE
    faults = (f"{floats:.0%} of the weights were left in float, so it does not stand for {precision}",)
    return {"precision": precision, "weight_bytes": size_bytes, "faults": faults * is_mixed}
