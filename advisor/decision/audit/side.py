"""One side of a claim: its stated conditions, with every name looked up."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from advisor.catalog.frameworks import find_framework
from advisor.catalog.hardware import find_device
from advisor.catalog.models.lookup import find_model
from advisor.decision.query import deployment_of, with_file_size
from advisor.decision.support import Support
from advisor.domain.base import faults_in
from advisor.domain.claim import Conditions
from advisor.domain.framework import Framework
from advisor.domain.hardware import Device
from advisor.domain.model import Model
from advisor.domain.query import Query
from advisor.performance.calibration import Calibration
from advisor.performance.ceiling import Ceiling, Load
from advisor.performance.deployment import Deployment

NEEDED = {
    "model": "the model",
    "hardware": "the hardware",
    "tp": "the number of devices",
    "framework": "the framework",
    "precision": "the weight format",
    "concurrency": "the concurrency or batch size",
    "input_tokens": "the input length",
    "output_tokens": "the output length",
}
NARROWEST_PRECISION = "q2_k"


@dataclass(frozen=True)
class Side:
    stated: Conditions
    model: Model | None
    device: Device | None
    framework: Framework | None
    # Only a published run has these.
    cached_tokens: int = 0
    is_old: bool = False

    @cached_property
    def tp(self) -> int | None:
        """A chip that cannot be joined to others needs no count."""
        stated = self.stated
        if stated.tp == stated.dp == stated.ep:
            return 1  # see Query.ranks_per_copy
        return stated.tp or (1 if self.device and self.device.is_lone_chip else None)

    @property
    def devices(self) -> int | None:
        return self.tp and self.tp * self.stated.pp * self.stated.dp

    @property
    def missing(self) -> list[str]:
        known = vars(self.stated) | {
            "tp": self.tp,
            "model": self.model,
            "hardware": self.device,
            "framework": self.framework,
        }
        return [words for key, words in NEEDED.items() if known[key] is None]

    @property
    def load(self) -> Load:
        stated = self.stated
        lengths = (stated.input_tokens or 0, stated.output_tokens or 0, self.cached_tokens)
        return Load(stated.concurrency, *lengths, in_step=stated.mode == "fixed_batch")

    def ceiling(self, devices: int | None = None) -> Ceiling | None:
        """An unstated count is the most that can work on one token, and an unstated format the narrowest."""
        model, device, stated = self.model, self.device, self.stated
        if model is None or device is None:
            return None
        most = device.devices_per_server if device.platform.kind == "cpu" else model.query_heads
        shards = devices or max(self.tp or most, stated.ep)
        if self.framework and self.framework.splits_layers and not devices:
            shards = self.devices or shards  # its row split works on one token with all of them
        precision = stated.precision or NARROWEST_PRECISION
        count = devices or max((self.tp or most) * stated.pp * stated.dp, shards)
        return Ceiling(model, device, precision, stated.kv_precision, count, shards)

    def deployment(self, support: Support, calibration: Calibration) -> Deployment:
        """For a side with nothing missing. Raises an InputError where it cannot be estimated."""
        if not (self.model and self.device and self.framework):
            raise ValueError("the side is not complete")
        is_dated = self.is_old or calibration.is_dated(self.framework.id, self.stated.framework_version)
        fields: dict[str, Any] = {key: getattr(self.stated, key) for key in Query.model_fields} | {
            "tp": self.tp
        }
        return deployment_of(
            Query.model_construct(**fields), self.model, self.device, self.framework, support, is_dated
        )

    def changed(self, **conditions: object) -> "Side":
        return replace(self, stated=self.stated.model_copy(update=conditions))


def side_of(stated: Conditions, base_dir: Path | None = None) -> Side:
    with faults_in("model"):
        model = None if stated.model is None else find_model(stated.model, base_dir)
        model = model and with_file_size(model, stated.precision, stated.weight_bytes)
    with faults_in("hardware"):
        device = None if stated.hardware is None else find_device(stated.hardware)
    with faults_in("framework"):
        framework = None if stated.framework is None else find_framework(stated.framework)
    if framework and device and (plugin := framework.plugin_on.get(device.platform.id)):
        framework = find_framework(plugin)
    return Side(stated, model, device, framework)
