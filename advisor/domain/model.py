"""The shape of a language model: what its memory and its work depend on."""

from typing import Literal, Self

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from advisor.domain.base import InputError, Record
from advisor.domain.precision import Precision

BodyPart = Literal["attention", "dense", "experts"]


class CacheLayers(Record):
    """Layers whose attention cache has one shape."""

    count: PositiveInt
    kv_heads: PositiveInt  # a latent (MLA) cache is one head, so every device holds all of it
    elements_per_head: PositiveInt  # keys and values together, per entry
    window_tokens: PositiveInt | None = None  # None: the cache grows without bound
    tokens_per_entry: PositiveInt = 1  # above 1 where the cache is compressed along the sequence
    attended_entries: PositiveInt | None = None  # sparse attention reads at most this many
    prefill_flops_per_entry: PositiveInt  # one query token against one entry, in one layer
    decode_flops_per_entry: PositiveInt


class Parameters(Record):
    """Counts by part, for the text model."""

    embedding: NonNegativeInt  # tables that are looked up, not multiplied
    head: NonNegativeInt  # the output projection, also when it is tied to the embedding
    head_is_tied: bool
    attention: NonNegativeInt  # linear attention and state-space mixers too
    dense: NonNegativeInt  # all else that every token uses: MLPs, shared experts, routers, norms
    experts: NonNegativeInt = 0  # routed experts


class Model(Record):
    name: str
    hub_id: str | None = None  # a Hugging Face id from which an engine can load it
    path: str | None = None  # the folder or GGUF file from which an engine can load it
    architecture: str
    layers: PositiveInt
    hidden_size: PositiveInt
    query_heads: PositiveInt
    max_context_tokens: PositiveInt | None
    parts: Parameters
    caches: tuple[CacheLayers, ...]
    state_bytes_per_sequence: NonNegativeInt = 0  # recurrent state of linear-attention layers
    expert_layers: NonNegativeInt = 0
    experts: NonNegativeInt = 0
    active_experts: NonNegativeInt = 0
    precision: Precision  # the checkpoint's own
    checkpoint_bits: dict[BodyPart, PositiveFloat] = Field(default_factory=dict)  # where not `precision`'s
    weight_bytes: dict[Precision, PositiveInt] = Field(default_factory=dict)  # real file sizes
    shape_is_assumed: bool = False
    sources: tuple[str, ...] = ()

    @property
    def parameters(self) -> int:
        parts = self.parts
        untied_head = 0 if parts.head_is_tied else parts.head
        return parts.embedding + untied_head + parts.attention + parts.dense + parts.experts

    @property
    def expert_share(self) -> float:
        """Of the routed experts, that one token uses."""
        return self.active_experts / self.experts if self.experts else 0.0

    @property
    def active_expert_parameters(self) -> int:
        return self.parts.experts * self.active_experts // self.experts if self.experts else 0

    @property
    def active_parameters(self) -> int:
        """Embeddings included."""
        return self.parameters - self.parts.experts + self.active_expert_parameters

    @property
    def kv_bytes_per_token(self) -> float:
        """With a 16-bit cache, over the layers whose cache grows without bound."""
        return sum(
            2 * cache.count * cache.kv_heads * cache.elements_per_head / cache.tokens_per_entry
            for cache in self.caches
            if cache.window_tokens is None
        )


def short_name(model_name: str) -> str:
    """Without its publisher."""
    return model_name.rpartition("/")[2] or model_name


def check_weight_bytes(size_bytes: int, parameters: float) -> None:
    """Catches a size typed in gigabytes, or one of another model."""
    if not parameters / 8 <= size_bytes <= parameters * 5:
        raise InputError(
            f"weight_bytes must be in bytes, at 1 to 40 bits for each of {parameters:,.0f} parameters"
        )


class ModelSize(Record):
    """A model known by its size alone."""

    name: str = Field(min_length=1, max_length=200)
    parameters: float = Field(ge=1e7, le=1e13)
    weight_bytes: dict[Precision, PositiveInt] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _sizes_are_plausible(self) -> Self:
        for size_bytes in self.weight_bytes.values():
            check_weight_bytes(size_bytes, self.parameters)
        return self
