"""Detects the hardware that this process may use."""

import platform

from probes.machine.facts import Accelerator, Cpu, Machine, Memory
from probes.machine.host import Host

__all__ = ["Accelerator", "Cpu", "Machine", "Memory", "detect"]


def detect() -> Machine:
    system = platform.system()
    if system == "Darwin":
        from probes.machine.macos import read_machine
    elif system == "Windows":
        from probes.machine.windows import read_machine
    else:
        from probes.machine.linux import read_machine
    return read_machine(Host())
