"""From whatever names a model to its shape."""

import os.path
from pathlib import Path

from advisor.catalog.models.catalogue import catalogue_model, entries
from advisor.catalog.models.checkpoint import CONFIG_FILE, read_config_file
from advisor.catalog.models.typical import typical_model
from advisor.domain.access import Right, may, refusal, require
from advisor.domain.base import InputError, faults_in, unknown_name
from advisor.domain.model import Model, ModelSize

HUB_PREFIX = "hf:"


def catalogue_model_ids() -> list[str]:
    return list(entries())


def find_model(reference: str | ModelSize, base_dir: Path | None = None) -> Model:
    """Only a reference that starts with `hf:` uses the network."""
    if isinstance(reference, ModelSize):
        return typical_model(reference)
    reference = reference.strip()
    if not reference or not reference.isprintable():
        raise InputError(f"{reference!r} is not a model's name or path")
    if model := catalogue_model(reference):
        return model
    if reference.startswith(HUB_PREFIX):
        with faults_in(reference):
            return _from_hub(reference)
    if not may(Right.PATHS):  # said of every name alike, so that it tells nothing of which files exist
        raise InputError(
            f"{unknown_name('model', reference, entries())}. As for a path, {refusal(Right.PATHS)}"
        )
    # Not resolve(): in a Hugging Face cache, config.json is a link to a blob with no name or siblings.
    # Unlike their pathlib twins, these os.path functions accept any text without raising.
    path = (Path(base_dir or "") / os.path.expanduser(reference)).absolute()  # noqa: PTH111
    if not (os.path.exists(path) or path.suffix.lower() in (".json", ".gguf")):  # noqa: PTH110
        raise InputError(
            f"{unknown_name('model', reference, entries())}. Or give the path of a config.json or GGUF file, "
            'hf:ORG/NAME to ask Hugging Face, or { name = "...", parameters = ... }'
        )
    try:
        with faults_in(reference):
            return _from_path(path)
    except OSError as error:
        raise InputError(f"cannot read {error.filename or path}: {error.strerror}") from error


def _from_hub(reference: str) -> Model:
    require(Right.HUB)
    from advisor.catalog.models.hub import download_model  # requests is slow to import

    return download_model(reference.removeprefix(HUB_PREFIX).strip())


def _from_path(path: Path) -> Model:
    if path.is_dir():
        return read_config_file(path / CONFIG_FILE)
    if path.suffix.lower() == ".json":
        return read_config_file(path)
    from advisor.catalog.models.gguf_model import read_gguf  # gguf is slow to import

    return read_gguf(path)
