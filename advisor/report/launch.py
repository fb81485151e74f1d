"""How to start one option."""

from advisor.domain.recommendation import Option
from advisor.report.document import Block, Bullets, Text


def launch_blocks(option: Option, with_compose: bool = True) -> list[Block]:
    blocks: list[Block] = [Text(option.launch_command, "code")] if option.launch_command else []
    if notes := [note for note in (option.preparation, *option.launch_notes) if note]:
        blocks.append(Bullets(notes))
    if with_compose and option.compose_file:
        blocks.append(
            Text(
                "Or save this as compose.yaml, set any variables it asks for, and run: docker compose up",
                "note",
            )
        )
        blocks.append(Text(option.compose_file.rstrip(), "code"))
    return blocks
