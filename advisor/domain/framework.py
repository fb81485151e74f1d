"""An inference framework: a data entry, not a class."""

from typing import Any, Literal

from pydantic import Field

from advisor.domain.base import Record
from advisor.domain.precision import SIXTEEN_BIT, KvPrecision, Precision


class Fact(Record):
    value: str
    source: str
    note: str | None = None


class Support(Record):
    """Weight formats that the framework's documents offer on some platforms."""

    platforms: tuple[str, ...]
    precisions: tuple[Precision, ...]


class Architectures(Record):
    """Those that the framework's code or documents list, by `model_type`. Others are not shown to fail."""

    source: str
    model_types: frozenset[str]
    not_on: tuple[str, ...] = ()  # hardware classes that the list does not speak for
    only_on: dict[str, tuple[str, ...]] = Field(default_factory=dict)  # platforms, by model type


class Container(Record):
    """The project's own images. Their text is Compose's, so `${NAME}` is a variable."""

    sources: tuple[str, ...]
    images: dict[str, str]  # by platform, else by hardware class
    starts_program: bool = False  # the entry point is the program, and takes its arguments
    service: dict[str, Any] = Field(default_factory=dict)  # further keys of the Compose service
    service_on: dict[str, dict[str, Any]] = Field(default_factory=dict)  # the same, by hardware class
    keeps: str | None = None  # a folder that must outlive the container
    hub_cache: str | None = None  # where it keeps downloads, if not in Hugging Face's cache


class Launch(Record):
    """A part, variable or note whose {placeholder} has no value is left out."""

    version: str  # whose flags these are
    program: str | None = None  # None: it comes only as a container
    port: int
    parts: tuple[str, ...]
    environment: dict[str, str] = Field(default_factory=dict)
    # By path: the text, or for JSON the placeholder of each key.
    files: dict[str, str | dict[str, str]] = Field(default_factory=dict)
    notes: tuple[str, ...] = ()
    loads_hub_id: bool = False
    names_model: bool = False  # it serves the model under a name of its own
    kv_names: dict[KvPrecision, str] = Field(default_factory=dict)
    device_names: dict[str, str] = Field(default_factory=dict)
    container: Container | None = None

    def uses(self, placeholder: str) -> bool:
        return any(f"{{{placeholder}" in text for text in (*self.parts, *self.environment.values()))


class Framework(Record):
    id: str
    name: str
    aliases: tuple[str, ...] = ()  # other names for it in imported files
    engine: str  # whose kernels do the work; packagings of one engine share their evidence
    shares_engine_runs: bool = True  # False where the engine's runs say little about this framework
    weights: str  # what it loads, as a noun phrase
    support: tuple[Support, ...]
    # By hardware class, where `support` is narrower than the hardware fact sounds.
    support_notes: dict[str, str] = Field(default_factory=dict)
    kv_precisions: tuple[KvPrecision, ...] = ()  # beyond 16-bit
    parallelism: tuple[Literal["tensor", "pipeline", "layer_split"], ...] = ()
    max_sequences: int = Field(ge=1)
    reserves_full_context: bool = False  # fixed slots, where others page their cache
    frees_window_cache: bool = False  # False also where it is not known
    compresses_embeddings: bool = False
    is_local_engine: bool = False  # fitted as one on GPUs, however many sequences it batches
    usual_fp8_cache: bool = False  # its recipes for 8 and 4 bits come with one
    reads_some_gguf: bool = False  # so a run of one GGUF type proves no other
    licence_per_gpu: bool = False
    architectures: Architectures | None = None
    architectures_of: str | None = None  # the framework inside it, whose list counts instead
    launch: Launch | None = None  # None for a library
    probe: str | None = None  # the `advisor probe` that starts it; others are probed as an endpoint
    probe_options: tuple[Literal["precision", "tp", "device"], ...] = ("precision",)  # that it takes
    probe_converts: bool = False  # it makes its own weights from the published ones
    plugin_on: dict[str, str] = Field(default_factory=dict)  # by platform: what a claim means by its name
    on_class: dict[str, dict[str, Any]] = Field(default_factory=dict)  # fields that differ by hardware class
    facts: dict[str, Fact]  # an absent fact is not sourced; it does not mean "no"

    def as_run_on(self, hardware_class: str) -> "Framework":
        changes = self.on_class.get(hardware_class)
        return Framework(**(dict(self) | changes)) if changes else self

    def fact(self, attribute: str) -> str | None:
        return self.facts[attribute].value if attribute in self.facts else None

    @property
    def loads_gguf(self) -> bool:
        return "GGUF" in self.weights

    @property
    def splits_layers(self) -> bool:
        return "layer_split" in self.parallelism

    @property
    def inactive_status(self) -> str | None:
        """Reads on from "the project is"; None for an active one."""
        status = self.fact("maintenance_status") or "active"
        if status == "active":
            return None
        return f"in {status}" if status.endswith("mode") else status

    def offers_kv(self, kv_precision: str) -> bool:
        return kv_precision in (*SIXTEEN_BIT, *self.kv_precisions)

    def documented_precisions(self, platform_id: str) -> set[str]:
        return {name for entry in self.support if platform_id in entry.platforms for name in entry.precisions}
