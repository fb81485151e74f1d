"""A container's limits on CPU time and memory, under cgroup v1 or v2. The tightest ancestor counts."""

from pathlib import Path, PurePosixPath

from probes.machine.facts import Memory
from probes.machine.host import Host, fields_of, number_in, text_of, whole_number

# The files of the limit and the use, and the prefix of memory.stat's keys that cover child groups too.
MEMORY_FILES = (
    ("memory.max", "memory.current", ""),
    ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
)


def _folders(host: Host, controller: str) -> list[Path]:
    """This process's group and its ancestors, as far up as they are mounted."""
    groups: dict[str, PurePosixPath] = {}
    for line in text_of(host.root / "proc/self/cgroup").splitlines():
        controllers, _, path = line.partition(":")[2].partition(":")
        groups |= dict.fromkeys(controllers.split(","), PurePosixPath(path))
    is_v1 = controller in groups
    group = groups.get(controller if is_v1 else "", PurePosixPath("/"))
    folders = []
    for line in text_of(host.root / "proc/self/mountinfo").splitlines():
        mount, _, system = (part.split() for part in line.partition(" - "))
        is_hierarchy = len(mount) > 4 and system[:1] == ["cgroup" if is_v1 else "cgroup2"]
        if not is_hierarchy or (is_v1 and controller not in system[-1].split(",")):
            continue
        # A container mounts its own group as the top, though /proc may still give the host's path.
        below = group.relative_to(mount[3]) if group.is_relative_to(mount[3]) else PurePosixPath()
        folders += [host.root / mount[4].lstrip("/") / part for part in (below, *below.parents)]
    return folders


def quota_cpus(host: Host) -> float | None:
    quotas = []
    for folder in _folders(host, "cpu"):
        v1 = [text_of(folder / name) for name in ("cpu.cfs_quota_us", "cpu.cfs_period_us")]
        quota_us, period_us = map(whole_number, [*text_of(folder / "cpu.max").split(), *v1][:2])
        if quota_us and period_us:
            quotas.append(quota_us / period_us)
    return min(quotas, default=None)


def limited_memory(host: Host, whole: Memory) -> Memory:
    totals, rooms = [], [whole.available_bytes]
    for folder in _folders(host, "memory"):
        for limit_file, use_file, prefix in MEMORY_FILES:
            limit = number_in(folder / limit_file)
            if limit is None or (whole.total_bytes and limit >= whole.total_bytes):
                continue
            stat = fields_of(text_of(folder / "memory.stat"), " ")
            # The `file` total would count tmpfs, which cannot be dropped.
            cache = sum(whole_number(stat.get(prefix + key)) or 0 for key in ("active_file", "inactive_file"))
            used = number_in(folder / use_file)
            totals.append(limit)
            rooms.append(None if used is None else max(limit - max(used - cache, 0), 0))
    if not totals:
        return whole
    available = None if None in rooms[1:] else min(room for room in rooms if room is not None)
    return Memory(total_bytes=min(totals), available_bytes=available, is_limited=True)
