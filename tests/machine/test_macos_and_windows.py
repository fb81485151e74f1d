import json
import platform
import struct
from pathlib import Path

import pytest

from advisor.services.machine import baseline
from probes.machine import detect, macos, windows
from probes.machine.host import Host, output_of

GIB = 2**30
SYSCTL = """hw.ncpu: 14
hw.memsize: 38654705664
hw.optional.arm.FEAT_DotProd: 1
hw.optional.arm.FEAT_BF16: 1
hw.optional.arm.FEAT_I8MM: 0
hw.optional.arm64: 1
hw.perflevel0.physicalcpu: 10
hw.perflevel0.name: Performance
hw.perflevel1.physicalcpu: 4
hw.perflevel1.name: Efficiency
hw.nperflevels: 2
hw.physicalcpu: 14
hw.logicalcpu: 14
hw.packages: 1
machdep.cpu.brand_string: Apple M4 Max
kern.hv_vmm_present: 0
sysctl.proc_translated: 0
"""
VM_STAT = """Mach Virtual Memory Statistics: (page size of 16384 bytes)
Pages free:                               65536.
Pages active:                            900000.
Pages inactive:                          589824.
Pages speculative:                        65536.
"""


def mac(*adapters, sysctl=SYSCTL):
    answers = {
        "sysctl": sysctl,
        "vm_stat": VM_STAT,
        "system_profiler": json.dumps({"SPDisplaysDataType": adapters}),
    }
    return macos.read_machine(
        Host(run=lambda tool, *_: answers[Path(tool).name], allowed_cpus=set(range(14)))
    )


def test_an_apple_chip():
    machine = mac(
        {"sppci_model": "Apple M4 Max", "sppci_cores": "32", "spdisplays_vendor": "sppci_vendor_Apple"}
    )
    cpu = machine.cpu
    assert (cpu.performance_cores, cpu.efficiency_cores, cpu.isa) == (10, 4, ("asimd", "asimddp", "bf16"))
    assert (machine.memory.total_bytes, machine.memory.available_bytes) == (36 * GIB, 11 * GIB)
    cores, gpu = baseline(machine)
    assert cores.hardware_id == "Apple M4 Max (14 cores)"
    assert (gpu.hardware_id, gpu.entry.memory_gib, gpu.entry.peak_bandwidth_gb_s) == (
        "apple-m4-max-32-core",
        36,
        410,
    )


def test_a_second_level_of_performance_cores_is_not_counted_as_efficient():
    cpu = mac(sysctl=SYSCTL.replace("Performance", "Super").replace("Efficiency", "Performance")).cpu
    assert (cpu.physical_cores, cpu.efficiency_cores) == (14, None)


def test_an_intel_mac_and_a_virtual_display():
    machine = mac(
        {"sppci_model": "Intel UHD Graphics 630", "spdisplays_vram_shared": "1536 MB"},
        {"sppci_model": "Radeon Pro 560X", "spdisplays_vram": "4 GB"},
        {"sppci_model": "Apple Paravirtual device"},
    )
    assert [(each.kind, each.vendor, each.memory_bytes) for each in machine.accelerators] == [
        ("igpu", "Intel", 36 * GIB),
        ("gpu", "AMD", 4 * GIB),
    ]


def record(relation, body):
    return struct.pack("<II", relation, 8 + len(body)) + body


def core(efficiency_class, mask):
    return record(0, struct.pack("<BB20xHQH6x", mask.bit_count() > 1, efficiency_class, 1, mask, 0))


def cache(level, size_bytes):
    return record(2, struct.pack("<BBHII18xHQH6x", level, 12, 64, size_bytes, 0, 1, 1, 0))


METEOR_LAKE = b"".join(
    [
        record(3, bytes(40)),
        *(core(1, 3 << 2 * i) + cache(2, 2 * 2**20) for i in range(6)),
        *(core(0, 1 << i) for i in range(12, 22)),
        cache(3, 24 * 2**20),
        record(1, bytes(40)),
        record(4, bytes(72)),
    ]
)


def adapter(name, device, size=None):
    return {"Name": name, "PNPDeviceID": device, "DriverVersion": "32.0.101.6314", "Size": size}


def pc(*adapters, cpu="Intel(R) Core(TM) Ultra 7 155H", model="XPS 14 9440", npus=()):
    cim = {
        "cpu": {"Name": f"{cpu}   ", "Manufacturer": "GenuineIntel"},
        "system": {"Manufacturer": "Dell Inc.", "Model": model},
        "memory": {"TotalVisibleMemorySize": 31 * 2**20, "FreePhysicalMemory": 20 * 2**20},
        "adapters": adapters,
        "npus": npus,
    }
    host = Host(run=lambda *command: "\ufeff" + json.dumps(cim), environ={}, allowed_cpus=set(range(22)))
    return windows.read_machine(host, lambda: METEOR_LAKE, lambda: ("avx2", "avx_vnni"))


def test_a_windows_laptop(nvml):
    nvml.add("NVIDIA GeForce RTX 4090 Laptop GPU", 16376)
    machine = pc(
        adapter(
            "Intel(R) Arc(TM) Graphics",
            r"PCI\VEN_8086&DEV_7D55&SUBSYS_0C611028&REV_08\3&11583659&0&10",
            2**27,
        ),
        adapter("NVIDIA GeForce RTX 4090 Laptop GPU", r"PCI\VEN_10DE&DEV_2717&REV_A1\4&1", 16 * GIB),
        adapter("Microsoft Remote Display Adapter", r"SWD\REMOTEDISPLAYENUM\RDPIDD_INDIRECTDISPLAY"),
        adapter("ASPEED Graphics Family(WDDM)", r"PCI\VEN_1A03&DEV_2000&REV_52\5&2"),
        npus=[{"Name": "Intel(R) AI Boost", "PNPDeviceID": r"PCI\VEN_8086&DEV_7D1D&REV_04\3&3"}],
    )
    cpu = machine.cpu
    assert (cpu.physical_cores, cpu.logical_cores, cpu.performance_cores, cpu.efficiency_cores) == (
        16,
        22,
        6,
        10,
    )
    assert (cpu.sockets, cpu.numa_nodes, cpu.last_level_cache_bytes, cpu.is_virtual) == (
        1,
        1,
        24 * 2**20,
        False,
    )
    assert [(each.hardware_id, each.known["memory_gib"]) for each in baseline(machine)] == [
        ("core-ultra-7-155h", 31),
        ("NVIDIA GeForce RTX 4090 Laptop GPU (16 GiB)", 15.99),
        ("core-ultra-7-155h-igpu", 31),
        ("core-ultra-7-155h-npu", 31),
    ]
    assert "11583659" not in machine.model_dump_json()
    assert pc(model="Virtual Machine").cpu.is_virtual


@pytest.mark.parametrize("size", [96 * GIB, list((96 * GIB).to_bytes(8, "little"))])
def test_windows_gives_the_memory_that_the_firmware_sets_aside(size):
    radeon = adapter("AMD Radeon(TM) 8060S Graphics", r"PCI\VEN_1002&DEV_1586&REV_C1\4&1", size)
    _, gpu = baseline(pc(radeon, cpu="AMD RYZEN AI MAX+ 395 w/ Radeon 8060S"))
    assert (gpu.entry.id, gpu.entry.memory_gib) == ("strix-halo", 96)


def test_systems_whose_tools_do_not_answer():
    host = Host(run=lambda *command: output_of("no-such-command-anywhere"), environ={}, allowed_cpus={0})
    for machine in (macos.read_machine(host), windows.read_machine(host, bytes, tuple)):
        assert machine.model_dump(exclude_defaults=True, exclude={"os", "notes"}) == {
            "cpu": {"usable_threads": 1}
        }
        assert baseline(machine)[0].lacking == ("cores", "isa", "memory_gib", "measured_bandwidth_gb_s")


@pytest.mark.skipif(
    (platform.system(), platform.machine()) != ("Linux", "x86_64"), reason="compares with /proc"
)
def test_llvm_lists_the_instruction_sets_that_linux_does():
    assert windows.instruction_sets() == detect().cpu.isa
