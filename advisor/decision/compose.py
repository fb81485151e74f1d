"""One replica in the framework's official container."""

from dataclasses import dataclass
from pathlib import PurePath
from typing import Any, NamedTuple

import yaml

from advisor.catalog.frameworks import device_access
from advisor.decision.invocation import Invocation, Values, invocation, literal, shell_word, variable
from advisor.domain.framework import Container, Launch
from advisor.performance.deployment import Deployment

LOOPBACK = "127.0.0.1"
# Inside the container only: the port is published on the loopback address.
EVERY_INTERFACE = "0.0.0.0"
HOST_HUB_CACHE = "${HF_HOME:-~/.cache/huggingface}"
HUB_CACHE = "/huggingface"
MODELS = "/models"


class Weights(NamedTuple):
    name: str  # as the engine in the container is given it
    source: str | None = None  # the host's folder; None for a Hugging Face id


def _weights(deployment: Deployment, ready_model: str | None) -> Weights:
    """A GGUF file's whole folder is mounted, as a large model comes in several files."""
    is_gguf = deployment.framework.loads_gguf
    if ready_model is None:
        if is_gguf:
            name = variable("MODEL_FILE", "the name of the GGUF file in MODEL_DIR")
            return Weights(f"{MODELS}/{name}", variable("MODEL_DIR", "the folder that holds the GGUF file"))
        return Weights(MODELS, variable("MODEL", "the absolute path of the folder with the weights"))
    if ready_model != deployment.model.path:
        return Weights(literal(ready_model))
    path = PurePath(ready_model)
    folder = path.parent if is_gguf else path
    # In a Hugging Face cache the files are links to blobs beside the snapshots.
    folder = next((each.parent for each in folder.parents if each.name == "snapshots"), folder)
    return Weights(literal((PurePath(MODELS) / path.relative_to(folder)).as_posix()), literal(str(folder)))


@dataclass(frozen=True)
class Containerised:
    deployment: Deployment
    launch: Launch
    container: Container
    image: str
    weights: Weights
    call: Invocation

    @property
    def _device_ids(self) -> list[str]:
        on_this_server = min(self.deployment.devices, self.deployment.device.devices_per_server)
        return [str(number) for number in range(on_this_server)]

    @property
    def _published_port(self) -> str:
        return f"{LOOPBACK}:{self.launch.port}:{self.launch.port}"

    def compose_file(self) -> str:
        hardware_class = self.deployment.device.platform.hardware_class
        program = [] if self.container.starts_program else (self.launch.program or "").split()
        volumes, named_volumes = self._volumes()
        service: dict[str, Any] = {
            "image": self.image,
            **self.container.service,
            **self.container.service_on.get(hardware_class, {}),
            **device_access().get(hardware_class, {}),
            "command": [*program, *self.call.arguments],
            "environment": self._environment(),
            "ports": [self._published_port],
            "volumes": volumes,
            "restart": "unless-stopped",
        }
        if hardware_class == "nvidia-gpu":
            gpus = {"driver": "nvidia", "device_ids": self._device_ids, "capabilities": ["gpu"]}
            service["deploy"] = {"resources": {"reservations": {"devices": [gpus]}}}
        names = {path: PurePath(path).name for path in self.call.files}
        service["configs"] = [{"source": name, "target": path} for path, name in names.items()]
        document = {
            "services": {"llm": _without_empty(service)},
            "volumes": {name: {} for name in named_volumes},
            "configs": {name: {"content": self.call.files[path]} for path, name in names.items()},
        }
        return yaml.dump(
            _without_empty(document),
            Dumper=yaml.CSafeDumper,
            sort_keys=False,
            default_flow_style=None,
            allow_unicode=True,
            width=70,
        )

    def _environment(self) -> dict[str, str | None]:
        environment: dict[str, str | None] = dict(self.call.environment)
        if self.weights.source is None:
            environment["HF_TOKEN"] = None  # passed on from the user's shell, if it is set there
            if self.container.hub_cache is None:
                environment["HF_HOME"] = HUB_CACHE
        if self.deployment.device.platform.hardware_class == "gaudi":
            environment["HABANA_VISIBLE_DEVICES"] = ",".join(self._device_ids)
        return environment

    def _volumes(self) -> tuple[list[str | dict[str, Any]], list[str]]:
        weights, container = self.weights, self.container
        volumes: list[str | dict[str, Any]] = []
        kept = {"state": container.keeps}
        if weights.source:
            # The long form, as a path may hold a colon.
            volumes.append({"type": "bind", "source": weights.source, "target": MODELS, "read_only": True})
        elif container.hub_cache:
            kept["downloads"] = container.hub_cache
        else:
            volumes.append(f"{HOST_HUB_CACHE}:{HUB_CACHE}")
        kept = _without_empty(kept)
        return [*volumes, *(f"{name}:{folder}" for name, folder in kept.items())], list(kept)

    def docker_command(self) -> str:
        """For an engine that comes only as an image for NVIDIA GPUs."""
        words = ["docker", "run", "--rm", "--gpus", str(len(self._device_ids)), "--ipc", "host"]
        words += ["-p", self._published_port]
        if self.weights.source:
            words += ["-v", f"{self.weights.source}:{MODELS}:ro"]
        for name, value in self._environment().items():
            words += ["-e", name if value is None else f"{name}={value}"]
        return " ".join(map(shell_word, [*words, self.image, *self.call.arguments]))


def _without_empty(table: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in table.items() if value}


def containerised(
    deployment: Deployment, launch: Launch, values: Values, ready_model: str | None
) -> Containerised | None:
    """None where no official image runs on the hardware."""
    container, platform = launch.container, deployment.device.platform
    image = container and (container.images.get(platform.id) or container.images.get(platform.hardware_class))
    if not container or not image:
        return None
    weights = _weights(deployment, ready_model)
    inside = {
        "model": weights.name,
        "model_uri": weights.name if weights.source else f"hf://{weights.name}",
        "host": EVERY_INTERFACE,
        "files_dir": f"/{values['files_dir']}",
    }
    return Containerised(
        deployment, launch, container, image, weights, invocation(launch, {**values, **inside})
    )
