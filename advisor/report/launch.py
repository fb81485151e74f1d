"""How to start one option."""

from typing import Protocol

from advisor.report.document import Block, Bullets, Text


class Launchable(Protocol):
    @property
    def launch_command(self) -> str | None: ...
    @property
    def preparation(self) -> str | None: ...
    @property
    def compose_file(self) -> str | None: ...
    @property
    def launch_notes(self) -> tuple[str, ...]: ...


def launch_blocks(option: Launchable, with_compose: bool = True) -> list[Block]:
    blocks: list[Block] = [Text(option.launch_command, "code")] if option.launch_command else []
    if notes := [note for note in (option.preparation, *option.launch_notes) if note]:
        blocks.append(Bullets(notes))
    if with_compose and option.compose_file:
        blocks.append(Text("Or save this as compose.yaml, and run: docker compose up", "note"))
        blocks.append(Text(option.compose_file.rstrip(), "code"))
    return blocks
