"""Whatever the system's tools and files say, the machine is described; what makes no sense is unknown."""

import json
import tomllib
from pathlib import Path

import pytest
from damage import as_text, each_damage, for_any_content
from test_macos_and_windows import METEOR_LAKE, SYSCTL, VM_STAT, adapter

from advisor.services.machine.report import describe, hardware_toml
from probes.machine import macos, windows
from probes.machine.host import Host
from probes.machine.meters import Meters

DISPLAYS = [
    {"sppci_model": "Apple M4 Max", "sppci_cores": "32"},
    {"sppci_model": "AMD Radeon Pro", "spdisplays_vram": "8 GB"},
]
MAC_TOOLS = {
    "sysctl": SYSCTL,
    "vm_stat": VM_STAT,
    "system_profiler": json.dumps({"SPDisplaysDataType": DISPLAYS}),
}
CIM = {
    "cpu": {"Name": "Intel Core", "Manufacturer": "GenuineIntel"},
    "system": {"Model": "XPS"},
    "memory": {"TotalVisibleMemorySize": 2**25, "FreePhysicalMemory": 2**24},
    "adapters": [adapter("Arc", r"PCI\VEN_8086&DEV_E20B", size) for size in (2**33, [0, 0, 0, 0, 2])],
    "npus": [{"Name": "AI Boost", "PNPDeviceID": r"PCI\VEN_8086&DEV_7D1D"}],
}


def assert_is_described(machine):
    report = describe(machine)
    tables = tomllib.loads(hardware_toml(report)).get("hardware", [])
    assert len(tables) == sum(1 for each in report.hardware if each.entry)
    assert json.loads(report.model_dump_json())["hardware"][0]["kind"] == "cpu"


@pytest.mark.parametrize("tool", MAC_TOOLS)
def test_macos(tool):
    @for_any_content(MAC_TOOLS[tool])
    def check(content):
        answers = MAC_TOOLS | {tool: as_text(content)}
        assert_is_described(macos.read_machine(Host(run=lambda path, *_: answers[Path(path).name])))

    check()


@for_any_content(json.dumps(CIM))
def test_powershell(content):
    assert_is_described(windows.read_machine(Host(run=lambda *_: as_text(content)), bytes, tuple))


@for_any_content(b"", METEOR_LAKE)
def test_windows_processor_records(content):
    assert_is_described(windows.read_machine(Host(run=lambda *_: ""), lambda: content, tuple))


def test_each_file_of_linux(box):
    box.cpus(cores=[[0]])
    box.cgroup_v2()
    box.write("sys/fs/cgroup", cpu__max="150000 100000", memory__max=2**33, memory__current=2**30)
    card = box.pci(1, "1002:74a1", "amdgpu", mem_info_vram_total=2**37, mem_info_vram_used=2**20)
    box.write(f"{card}/hwmon/hwmon0", power1_cap=750_000_000, power1_average=90_000_000)
    for path in [each for each in sorted(box.root.rglob("*")) if each.is_file()]:
        sound = path.read_bytes()
        for content in each_damage(sound, (b"", b"0", b"-1", b"\xff", b"9" * 18, b"9" * 5000)):
            path.write_bytes(content)
            assert_is_described(box.read())
            assert len(Meters(box.host()).read().gpus) <= 1
        path.write_bytes(sound)
