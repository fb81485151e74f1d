"""How a probe moved the recommendation."""

from collections.abc import Sequence

from advisor.domain.figure_text import counted
from advisor.domain.probe import Move, ProbedLevel, Standing
from advisor.report.document import Block, Cell, Table, Text


def move_blocks(move: Move, levels: Sequence[ProbedLevel]) -> list[Block]:
    rows = [
        _standing_row(f"{role}, {when}", standing)
        for role, pair in (("First", move.first), ("Probed", move.probed))
        for when, standing in zip(("before", "after"), pair, strict=True)
        if standing and (role == "First" or pair != move.first)
    ]
    table = Table(["", "Option", "Place", "Devices", "TTFT", "TPOT"], rows, [0, 2, 0, 0, 1, 1])
    return [Text(f"{move.workload}: {_headline(move, levels)}"), *[table] * bool(rows)]


def _headline(move: Move, levels: Sequence[ProbedLevel]) -> str:
    before, after = (
        f"{each.label}, {counted(each.devices or 0, 'device')}" if each else "nothing feasible"
        for each in move.first
    )
    if before != after:
        return f"the answer changed. Before: {before}. Now: {after}."
    if not any(move.probed):
        return "nothing moved, since the scenario does not weigh this engine on this hardware."
    if move.probed[0] != move.probed[1]:
        return f"the answer is still {after}, and the probed option's figures moved."
    if all(level.run.flag or level.run.settings or level.run.mode != "closed_loop" for level in levels):
        return "nothing moved, since estimates take only sound closed loops with more requests than clients."
    return f"the answer is still {after}."


def _standing_row(role: str, standing: Standing) -> list[Cell]:
    return [
        role,
        "\n".join(filter(None, (standing.label, standing.reason))),
        str(standing.place or "ruled out"),
        str(standing.devices or ""),
        standing.ttft_ms or "",
        standing.tpot_ms or "",
    ]
