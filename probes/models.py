"""Finds a model on disk, or downloads it from Hugging Face once the user has seen its size and agreed."""

import asyncio
import re
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from pydantic_core import from_json

from probes.bench import Bench
from probes.spec import RefusedError

HUB_REFERENCE = re.compile(r"(?:hf:)?(?P<repository>\w[\w.-]*/\w[\w.-]*)(/(?P<file>.+\.gguf))?", re.ASCII)
# No pickles, which run code when they are loaded, and no second copy of the weights.
MODEL_FILES = (
    "*.json",
    "*.txt",
    "*.model",
    "*.jinja",
    "model*.safetensors",
    "openvino_*.xml",
    "openvino_*.bin",
)
DOWNLOAD_S = 6 * 3600


async def local_model(bench: Bench, needs_gguf: bool = False) -> tuple[Path, str | None]:
    """Its path, and its Hugging Face id if it was named by one."""
    reference = bench.spec.model
    path, hub = Path(reference).expanduser().absolute(), HUB_REFERENCE.fullmatch(reference)
    if path.exists():
        if needs_gguf and path.is_dir():
            raise RefusedError(f"model: {reference} is a folder, and this engine takes a GGUF file")
        return path.parent if path.name == "config.json" else path, None
    if not hub or hub["repository"].lower().endswith(".gguf"):
        raise RefusedError(f"model: {reference} does not exist")
    if needs_gguf and not hub["file"]:
        raise RefusedError(
            f"model: give the path of a GGUF file, or name one as {hub['repository']}/FILE.gguf"
        )
    parts = re.sub(r"-\d{5}-of-", "-*-of-", hub["file"] or "")
    patterns = [parts] if parts else [*MODEL_FILES, *(["*.py"] if bench.spec.trust_remote_code else [])]
    folder = await _snapshot(bench, hub["repository"], patterns)
    return (folder / hub["file"], None) if hub["file"] else (folder, hub["repository"])


def model_config(folder: Path, reference: str) -> dict[str, Any]:
    try:
        return dict(from_json((folder / "config.json").read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        raise RefusedError(f"model: {reference} is not a folder with a valid config.json") from error


async def _snapshot(bench: Bench, repository: str, patterns: list[str]) -> Path:
    from huggingface_hub import snapshot_download

    bench.announce(f"Looking up {repository}")
    try:
        async with asyncio.timeout(bench.spec.start_seconds):
            listed = await asyncio.to_thread(lambda: snapshot_download(repository, dry_run=True))
        files = [
            file
            for file in listed
            if any(
                fnmatch(file.filename, each) and ("/" in each or "/" not in file.filename)
                for each in patterns
            )
        ]
        if not any(file.filename.endswith((".safetensors", ".bin", ".gguf")) for file in files):
            raise RefusedError(f"model: {repository} has no such file, or no safetensors or OpenVINO weights")
        if sizes_bytes := [file.file_size or 0 for file in files if file.will_download]:
            _require_consent(bench, repository, sum(sizes_bytes))
        names, revision = [file.filename for file in files], files[0].commit_hash
        async with asyncio.timeout(DOWNLOAD_S):
            return Path(
                await asyncio.to_thread(
                    lambda: snapshot_download(repository, revision=revision, allow_patterns=names)
                )
            )
    except RefusedError:
        raise
    except Exception as error:  # the library raises its HTTP client's errors as well as its own
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise RefusedError(
            f"model: {repository} is no path here, and Hugging Face did not give it ({cause}). "
            "A gated model needs HF_TOKEN; offline, give the folder or file"
        ) from error


def _require_consent(bench: Bench, repository: str, size_bytes: int) -> None:
    size = f"{size_bytes / 1e9:.1f} GB" if size_bytes >= 1e9 else f"{max(size_bytes / 1e6, 1):.0f} MB"
    if not bench.spec.download:
        bench.state.download_size = size
        raise RefusedError(
            f"{repository} needs a download of {size} from Hugging Face; add --download to allow it"
        )
    bench.state.notes.append(f"Downloaded {size} into the Hugging Face cache.")
    bench.announce(f"Downloading {size} of {repository}")
