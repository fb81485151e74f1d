"""Words the hardware that was detected, for the terminal and the page alike."""

from collections import Counter

from advisor.catalog.hardware import devices
from advisor.domain.figure_text import listed
from advisor.domain.machine import AcceleratorFacts, Detected, MachineReport
from advisor.report.document import Block, Bullets, Cell, Table, Text

KIND_NAMES = {"cpu": "CPU", "gpu": "GPU", "igpu": "Integrated GPU", "npu": "NPU"}
UNKNOWN = "unknown"


def machine_blocks(report: MachineReport) -> list[Block]:
    notes = [*report.notes, *(f"{each.name}: {note}" for each in report.hardware for note in each.notes)]
    return [
        Text("Processor and memory", "subheading"),
        Table(["Fact", "Value"], _host_rows(report), [1, 2]),
        Text("Accelerators", "subheading"),
        _accelerators(report.accelerators),
        Text("Memory read bandwidth", "subheading"),
        _bandwidth(report),
        Text("In a scenario", "subheading"),
        Table(
            ["Device", "Kind", "Count", "Stands as", "To type in"],
            list(map(_match_row, report.hardware)),
            [2, 1, 0, 2, 2],
        ),
        *([Bullets(notes)] if notes else []),
    ]


def _host_rows(report: MachineReport) -> list[list[Cell]]:
    cpu, memory = report.cpu, report.memory
    is_hybrid = cpu.efficiency_cores.value is not None
    facts: dict[str, Cell | None] = {
        "System": f"{report.os}{', in a virtual machine' if cpu.is_virtual else ''}",
        "CPU": cpu.name or UNKNOWN,
        "Sockets": cpu.sockets,
        "NUMA nodes": cpu.numa_nodes,
        "Physical cores": cpu.physical_cores,
        "Performance cores": cpu.performance_cores if is_hybrid else None,
        "Efficiency cores": cpu.efficiency_cores if is_hybrid else None,
        "Logical cores": cpu.logical_cores,
        "Container's CPU quota": cpu.quota_cpus,
        "Usable threads": cpu.usable_threads,
        "Instruction sets": ", ".join(cpu.isa) or UNKNOWN,
        "Last-level cache": cpu.last_level_cache_mib,
        "Memory, as a container limits it" if memory.is_limited else "Memory": memory.total_gib,
        "Available memory": memory.available_gib,
        "Fingerprint": report.fingerprint,
    }
    return [[label, value] for label, value in facts.items() if value is not None]


def _accelerators(cards: tuple[AcceleratorFacts, ...]) -> Block:
    if not cards:
        return Text("No GPU or NPU was found that this process can use.")
    rows: list[list[Cell]] = [
        [
            card.name if count == 1 else f"{count} x {card.name}",
            card.memory_gib,
            card.available_gib,
            card.memory_origin or UNKNOWN,
            card.power_limit_w,
            card.driver or UNKNOWN,
        ]
        for card, count in Counter(cards).items()
    ]
    return Table(
        ["Device", "Memory", "Available", "Memory read from", "Power limit", "Driver"],
        rows,
        [2, 1, 1, 1, 1, 1],
    )


def _bandwidth(report: MachineReport) -> Block:
    if not report.read_bandwidth_gb_s:
        return Text("It was not measured.")
    rows: list[list[Cell]] = [[str(threads), speed] for threads, speed in report.read_bandwidth_gb_s.items()]
    return Table(["Threads", "All threads together"], rows, [1, 2])


def _match_row(detected: Detected) -> list[Cell]:
    is_listed = detected.hardware_id in devices()
    stands_as = (
        f"{detected.hardware_id}, of the catalogue"
        if is_listed
        else f"{detected.known['name']}, a custom device"
    )
    return [
        detected.name,
        KIND_NAMES[detected.kind],
        str(detected.count),
        stands_as,
        listed(detected.lacking) or "nothing",
    ]
