"""How to start the options."""

from advisor.domain.figure_text import number_text
from advisor.domain.recommendation import Option
from advisor.report.document import Block, Bullets, Section, Text
from advisor.report.naming import placed_name, setup_text


def launch_section(shown: list[Option], composed: int) -> Section:
    """The first `composed` options come with their Compose file."""
    blocks: list[Block] = []
    for index, option in enumerate(shown):
        blocks.append(Text(f"{placed_name(option)}: {setup_text(option)}", "subheading"))
        if doubts := [*option.unverified, *option.caveats]:
            blocks.append(Bullets(doubts))
        blocks += _option_blocks(option, with_compose=index < composed)
    context = number_text(shown[0].context_tokens, 9)
    note = f"Each command starts one replica on 127.0.0.1, for requests of up to {context} tokens."
    return Section("Launch and caveats", [Text(note, "note"), *blocks], is_essential=True)


def _option_blocks(option: Option, with_compose: bool) -> list[Block]:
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
