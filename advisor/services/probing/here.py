"""This computer: its hardware, and the engines that are installed on it."""

from contextlib import suppress
from pathlib import Path

from advisor.catalog.files import write_whole
from advisor.domain.access import Right, require
from advisor.domain.machine import MachineReport
from advisor.domain.probe import EngineStatus
from advisor.evidence.store import home_folder
from advisor.services.machine.report import describe
from probes.machine import Machine, detect


def _kept_path(machine: Machine) -> Path:
    return home_folder("probes") / f"machine-{machine.fingerprint}.json"


def with_kept_bandwidth(machine: Machine) -> Machine:
    with suppress(OSError, ValueError):
        kept = Machine.model_validate_json(_kept_path(machine).read_bytes())
        return machine.model_copy(update=kept.model_dump(include={"read_bandwidth_gb_s", "notes"}))
    return machine


def with_new_bandwidth(machine: Machine) -> Machine:
    from probes.machine.bandwidth import measured  # NumPy is slow to import

    machine = measured(machine)
    write_whole(_kept_path(machine), machine.model_dump_json(indent=1).encode())
    return machine


def this_machine(measure: bool) -> MachineReport:
    """Without `measure`, the bandwidth is the one last measured on the same hardware, if any."""
    require(Right.HARDWARE)
    return describe((with_new_bandwidth if measure else with_kept_bandwidth)(detect()))


def engine_statuses() -> list[EngineStatus]:
    """Those that are ready come first."""
    from probes.engines import engines  # a probe itself needs them only in its own process

    statuses = []
    for engine in engines().values():
        program = engine.installed_program()
        statuses.append(
            EngineStatus(
                name=engine.name,
                title=engine.title,
                model_help=engine.model_help,
                options=engine.options,
                is_ready=bool(program) or engine.program_name is None,
                program=str(program) if program else None,
                install_command=engine.install_command,
            )
        )
    return sorted(statuses, key=lambda each: (not each.is_ready, each.program is None))
