"""What was ruled out, and why."""

from collections import defaultdict

from advisor.domain.recommendation import Rejection, WorkloadResult
from advisor.domain.sentence import sourced
from advisor.report.document import Cell, Section, Table, Text

REJECTION_ROWS = 30
HARDWARE_NAMED = 3


def rejections_section(result: WorkloadResult, everything: bool = False) -> Section:
    groups = _grouped(result.rejected, by_reason=True)
    is_folded = len(groups) > REJECTION_ROWS and not everything
    if is_folded:
        groups = _grouped(result.rejected, by_reason=False)
    hardware_count = len(
        {each.hardware for each in result.rejected} | {each.hardware for each in result.options}
    )
    rows: list[list[Cell]] = []
    for framework_names, entries in groups:
        names = list(dict.fromkeys(entry.hardware_name for entry in entries))
        where = "all" if len(names) == hardware_count > 1 else ", ".join(names)
        if not everything and HARDWARE_NAMED < len(names) < hardware_count:
            where = f"{names[0]} and {len(names) - 1} more"
        differs = len({entry.reason for entry in entries}) > 1
        reason = sourced(f"On {names[0]}: " * differs + entries[0].reason, entries[0].sources)
        rows.append([", ".join(framework_names), where, reason])
    if not rows:
        return Section("Ruled out", [Text("Nothing was ruled out.")])
    note = "Figures in these reasons are estimates, unless they are tagged otherwise or are your own limits."
    sources = tuple(source for _, entries in groups for source in entries[0].sources)
    table = Table(["Framework", "Hardware", "Reason"], rows, [1.1, 1.1, 4], sources)
    return Section("Ruled out", [table, Text(note, "note")], is_essential=True)


def _grouped(rejections: tuple[Rejection, ...], by_reason: bool) -> list[tuple[list[str], list[Rejection]]]:
    """Hardware that fails alike shares a row, and so do frameworks. Near misses come first."""
    by_framework: dict[tuple[str, str], list[Rejection]] = defaultdict(list)
    for entry in rejections:
        by_framework[entry.framework_name, entry.reason if by_reason else entry.limit].append(entry)
    merged: dict[tuple[tuple[str, str], ...], tuple[list[str], list[Rejection]]] = {}
    for (framework, _), entries in by_framework.items():
        key = tuple((entry.hardware, entry.reason) for entry in entries)
        merged.setdefault(key, ([], entries))[0].append(framework)
    return sorted(merged.values(), key=lambda group: group[1][0].distance)
