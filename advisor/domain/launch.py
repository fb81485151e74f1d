"""How to start one replica of an option."""

from advisor.domain.base import Record


class LaunchPlan(Record):
    command: str | None  # None for a library
    preparation: str | None  # the weights to get first
    compose_file: str | None  # None where no official image runs on the hardware
    notes: tuple[str, ...] = ()
