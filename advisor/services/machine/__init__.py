"""A detected machine in the advisor's terms: a scenario entry for each device, and tagged figures."""

from advisor.domain.machine import Detected
from advisor.services.machine.accelerators import detected_accelerators
from advisor.services.machine.cpus import detected_cpu
from probes.machine import Machine


def baseline(machine: Machine) -> list[Detected]:
    """The CPU, then each model of accelerator."""
    return [detected_cpu(machine), *detected_accelerators(machine)]
