"""What runs where: a framework's documents, and published runs where those are silent."""

from collections.abc import Iterable

from advisor.catalog.frameworks import frameworks
from advisor.catalog.hardware import measured_device
from advisor.domain.framework import Framework
from advisor.domain.hardware import Device
from advisor.domain.precision import WEIGHT_FORMATS


class Support:
    def __init__(self, runs_seen: Iterable[tuple[str, str, str]]) -> None:
        self._proven: dict[tuple[str, str], set[str]] = {}
        gguf = {name for name, weight_format in WEIGHT_FORMATS.items() if weight_format.is_gguf}
        choosy = {key for key, each in frameworks().items() if each.reads_some_gguf}
        for framework_id, hardware_id, precision in runs_seen:
            # A run on hardware outside the catalogue proves support on that hardware alone.
            scope = self._scope(device) if (device := measured_device(hardware_id)) else hardware_id
            reads_any_gguf = precision in gguf and framework_id not in choosy
            proven = self._proven.setdefault((framework_id, scope), set())
            proven |= gguf | {"bf16", "fp16", "mxfp4"} if reads_any_gguf else {precision}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Support) and self._proven == other._proven

    @staticmethod
    def _scope(device: Device) -> str:
        return "cpu" if device.platform.kind == "cpu" else device.platform.id

    def precisions(self, framework: Framework, device: Device) -> set[str]:
        scopes = (self._scope(device), device.evidence_id)
        proven = {name for scope in scopes for name in self._proven.get((framework.id, scope), ())}
        return framework.documented_precisions(device.platform.id) | (proven & WEIGHT_FORMATS.keys())
