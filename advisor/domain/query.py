"""The query of `advisor estimate`, whose conditions a claim shares."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field, Tag

from advisor.domain.base import Record
from advisor.domain.measurement import Fp8Scaling
from advisor.domain.precision import KvPrecision, Precision
from advisor.domain.scenario import MAX_TOKENS, NAME_OR_TABLE, Clients, HardwareEntry, ModelReference
from advisor.domain.terms import Count

PromptTokens = Annotated[Count, Field(ge=0, le=MAX_TOKENS)]
# A test of the prompt alone, as llama-bench has it, ends at the first token.
ReplyTokens = Annotated[PromptTokens, AfterValidator(lambda count: max(count, 1))]
Degree = Annotated[Count, Field(ge=1, le=1024)]
HardwareReference = Annotated[
    Annotated[str, Tag("<name>")] | Annotated[HardwareEntry, Tag("<table>")], NAME_OR_TABLE
]


class Tuning(Record):
    """The conditions that a query or a claim may leave out."""

    kv_precision: KvPrecision | None = None
    fp8_scaling: Fp8Scaling | None = None
    threads: Degree | None = None
    framework_version: str | None = None
    pp: Degree = 1
    ep: Degree = 1
    dp: Degree = 1
    speculative: bool | str | None = None
    weight_bytes: Count | None = Field(default=None, gt=0)
    mode: Literal["closed_loop", "fixed_batch"] = "closed_loop"

    @property
    def is_speculative(self) -> bool:
        return bool(self.speculative) and str(self.speculative).lower() not in ("none", "false", "off", "no")


class Query(Tuning):
    """One replica under a steady load, with fixed lengths."""

    model: ModelReference
    hardware: HardwareReference
    framework: str
    precision: Precision
    tp: Degree = 1
    concurrency: Clients = 1
    input_tokens: PromptTokens
    output_tokens: ReplyTokens

    @property
    def ranks_per_copy(self) -> int:
        """Equal tp, dp and ep are SGLang's spelling of data-parallel attention on that many devices."""
        return 1 if self.tp == self.dp == self.ep else self.tp
