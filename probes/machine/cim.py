"""What PowerShell says of a Windows machine. The fields have CIM's names."""

from typing import Annotated

from pydantic import BeforeValidator, ConfigDict, Field
from pydantic.alias_generators import to_pascal

from probes.machine.facts import Facts
from probes.machine.host import Host

# Win32_VideoController.AdapterRAM has 32 bits, so memory comes from the key of the device's driver.
SCRIPT = r"""
$ErrorActionPreference = 'SilentlyContinue';
[Console]::OutputEncoding = [Text.Encoding]::UTF8;
$set = 'HKLM:\SYSTEM\CurrentControlSet';
@{
cpu = Get-CimInstance Win32_Processor | Select-Object -First 1 Name, Manufacturer;
system = Get-CimInstance Win32_ComputerSystem | Select-Object Manufacturer, Model;
memory = Get-CimInstance Win32_OperatingSystem | Select-Object TotalVisibleMemorySize, FreePhysicalMemory;
adapters = @(Get-CimInstance Win32_VideoController | ForEach-Object {
$key = (Get-ItemProperty -LiteralPath ($set + '\Enum\' + $_.PNPDeviceID)).Driver;
$size = (Get-ItemProperty -LiteralPath ($set + '\Control\Class\' + $key)).'HardwareInformation.qwMemorySize';
@{ Name = $_.Name; PNPDeviceID = $_.PNPDeviceID; DriverVersion = $_.DriverVersion; Size = $size } });
npus = @(Get-CimInstance Win32_PnPEntity -Filter 'PNPClass = ''ComputeAccelerator''' |
Select-Object Name, PNPDeviceID)
} | ConvertTo-Json -Depth 4 -Compress
""".replace("\n", " ")


class Part(Facts):
    model_config = ConfigDict(alias_generator=to_pascal, str_strip_whitespace=True)

    name: str | None = None
    manufacturer: str | None = None
    model: str | None = None
    pnp_device_id: str | None = Field(default=None, alias="PNPDeviceID")
    driver_version: str | None = None
    size: int | str | tuple[Annotated[int, Field(ge=0, le=255)], ...] | None = (
        None  # some drivers write binary
    )
    total_visible_memory_size: int | None = None  # KiB
    free_physical_memory: int | None = None


# PowerShell writes null, or an empty object, for a query that found nothing.
OnePart = Annotated[Part, BeforeValidator(lambda found: found or {})]


class Cim(Facts):
    cpu: OnePart = Part()
    system: OnePart = Part()
    memory: OnePart = Part()
    adapters: tuple[OnePart, ...] = ()
    npus: tuple[OnePart, ...] = ()


def read_cim(host: Host) -> Cim:
    """Empty unless PowerShell answers in this form."""
    output = host.run("powershell.exe", "-NoProfile", "-NonInteractive", "-Command", SCRIPT)
    try:
        return Cim.model_validate_json(output.lstrip("\ufeff"))
    except ValueError:
        return Cim()
