"""What the user's organisation asks of a stack, whatever the load."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from pydantic import Field, StrictBool

from advisor.domain.base import Record
from advisor.domain.hardware import Platform

OperatingSystem = Literal["linux", "windows", "macos"]
Experience = Literal["none", "some", "expert"]

OS_NAMES: dict[OperatingSystem, str] = {"linux": "Linux", "windows": "Windows", "macos": "macOS"}
# By key of MustHaves, which is also the name of the framework's fact, but for open_source.
FEATURE_LABELS = {
    "openai_api": "OpenAI-compatible API",
    "lora": "LoRA adapters",
    "structured_output": "Structured output",
    "tool_calling": "Tool calling",
    "open_source": "Open-source licence",
    "offline": "Offline use",
}


class MustHaves(Record):
    os: OperatingSystem | None = None
    openai_api: StrictBool = False
    lora: StrictBool = False
    structured_output: StrictBool = False
    tool_calling: StrictBool = False
    open_source: StrictBool = False
    offline: StrictBool = False

    @property
    def features(self) -> list[str]:
        return [key for key in FEATURE_LABELS if getattr(self, key)]


class TeamProfile(Record):
    """None keeps the default of data/rubrics/scores.toml."""

    size: float | None = Field(default=None, strict=True, gt=0, le=10_000)  # engineers who can run it
    experience: Experience | None = None  # of serving models
    knows: tuple[str, ...] = Field(default=(), max_length=100)  # frameworks that it has run


class Destination(NamedTuple):
    """Hardware that the stack may have to move to."""

    name: str
    platform: Platform


@dataclass(frozen=True)
class Needs:
    """With every name resolved."""

    must_have: MustHaves = field(default_factory=MustHaves)
    team: TeamProfile = field(default_factory=TeamProfile)
    planned: tuple[Destination, ...] = ()  # for the next two years
