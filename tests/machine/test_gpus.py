import csv
import ctypes
import struct
from pathlib import Path

import pynvml
import pytest

from advisor.services.machine import baseline
from probes.machine import intel_memory

GIB = 2**30


def test_a_real_h100(box, nvml):
    with (Path(__file__).parents[1] / "fixtures/nvidia-smi-h100.csv").open() as file:
        (row,) = csv.DictReader(file, skipinitialspace=True)
    for _ in range(8):
        nvml.add(
            row["name"],
            int(row["memory.total [MiB]"]),
            int(row["memory.reserved [MiB]"]),
            EnforcedPowerLimit=int(float(row["power.limit [W]"]) * 1000),
            MaxClockInfo={pynvml.NVML_CLOCK_MEM: int(row["clocks.max.memory [MHz]"])},
            MemoryBusWidth=5120,
            CudaComputeCapability=(9, 0),
            MigMode=[0, 0],
        )
    box.pci(1, "10de:2330", "nvidia", "0x030200")
    machine = box.read()
    card = machine.accelerators[0]
    assert (len(machine.accelerators), machine.notes) == (8, ())
    assert card.available_bytes == int(row["memory.free [MiB]"]) * 2**20
    assert (card.driver, card.power_limit_w, card.memory_origin) == (row["driver_version"], 700, "NVML")
    assert card.peak_bandwidth_gb_s == pytest.approx(3350, rel=0.005)
    _, gpus = baseline(machine)
    assert gpus.entry.model_dump(exclude_defaults=True) == {"id": "h100-sxm", "owned": 8, "memory_gib": 79.65}
    assert gpus.notes == ()


def test_a_gb10_has_one_pool_with_the_cpu(box, nvml):
    box.memory(120, available_gib=113)
    nvml.add("NVIDIA GB10")
    machine = box.read()
    (gpu,) = machine.accelerators
    assert (gpu.memory_bytes, gpu.available_bytes, gpu.shares_system_memory) == (120 * GIB, 113 * GIB, True)
    _, spark = baseline(machine)
    assert (spark.hardware_id, spark.entry.memory_gib) == ("dgx-spark", 120)
    assert "do not add" in spark.notes[0]


def test_an_unrecognised_gpu_without_a_memory_figure_is_kept_as_unknown(box, nvml):
    nvml.add("NVIDIA Graphics Device")
    machine = box.read()
    assert (machine.accelerators[0].memory_bytes, machine.accelerators[0].shares_system_memory) == (
        None,
        False,
    )
    _, gpu = baseline(machine)
    assert gpu.entry is None
    assert "memory_gib" in gpu.lacking


@pytest.mark.parametrize(
    ("mask", "names"),
    [("2,0", ["C", "A"]), ("", []), ("-1", []), ("0,7,1", ["A"]), ("GPU-1f3a", ["B"]), ("GPU-", [])],
)
def test_cuda_visible_devices(box, nvml, mask, names):
    for name in "ABC":
        nvml.add(name, 1024)
    machine = box.read(CUDA_VISIBLE_DEVICES=mask, CUDA_DEVICE_ORDER="PCI_BUS_ID")
    assert [each.name for each in machine.accelerators] == names
    assert machine.notes == (f"CUDA_VISIBLE_DEVICES hides {3 - len(names)} of 3 NVIDIA GPUs.",)


def test_indices_among_unlike_gpus_are_doubted(box, nvml):
    nvml.add("Tesla T4", 15360)
    nvml.add("NVIDIA L40S", 46068)
    assert "CUDA_DEVICE_ORDER" in box.read(CUDA_VISIBLE_DEVICES="0").notes[1]


def test_a_mig_instance_or_virtual_gpu_is_not_the_card(box, nvml):
    instance = nvml.add("NVIDIA H100 80GB HBM3 MIG 3g.40gb", 40448, IsMigDeviceHandle=1)
    nvml.cards.clear()
    nvml.add(
        "NVIDIA H100 80GB HBM3",
        81559,
        MigMode=[1, 1],
        MaxMigDeviceCount=7,
        MigDeviceHandleByIndex={1: instance},
    )
    nvml.add("NVIDIA L4", 23034, VirtualizationMode=2, MemoryBusWidth=192, MaxClockInfo={2: 6251})
    _, mig, virtual = baseline(box.read())
    assert (mig.count, mig.known["memory_gib"]) == (1, 39.5)
    assert virtual.hardware_id == "NVIDIA L4 (22 GiB, partition)"
    assert all("peak_bandwidth_gb_s" in each.lacking for each in (mig, virtual))


@pytest.mark.parametrize(
    ("seen_gib", "vram_gib", "gtt_gib", "budget_gib", "origin", "note"),
    [(31, 96, 15.5, 96, "amdgpu VRAM", "sets aside"), (125, 0.5, 108, 108, "amdgpu GTT", "do not add")],
)
def test_an_integrated_radeon_has_what_its_driver_says(
    box, seen_gib, vram_gib, gtt_gib, budget_gib, origin, note
):
    box.cpus("AMD RYZEN AI MAX+ 395 w/ Radeon 8060S")
    box.memory(seen_gib)
    sizes = {"mem_info_vram_total": int(vram_gib * GIB), "mem_info_gtt_total": int(gtt_gib * GIB)}
    box.pci(1, "1002:1586:c1", "amdgpu", "0x038000", **sizes)
    machine = box.read()
    (gpu,) = machine.accelerators
    assert (gpu.kind, gpu.memory_bytes, gpu.memory_origin) == ("igpu", budget_gib * GIB, origin)
    cpu, igpu = baseline(machine)
    assert (igpu.entry.id, igpu.entry.memory_gib, cpu.known["memory_gib"]) == (
        "strix-halo",
        budget_gib,
        seen_gib,
    )
    assert note in igpu.notes[0]


def test_radeon_cards_are_told_apart_by_revision_and_do_not_borrow(box):
    box.write(
        "usr/share/libdrm",
        amdgpu__ids="744C,\tC8,\tAMD Radeon RX 7900 XTX\n744C,\tCC,\tAMD Radeon RX 7900 XT",
    )
    card = box.pci(1, "1002:744c:c8", "amdgpu", mem_info_vram_total=25753026560, mem_info_gtt_total=64 * GIB)
    box.write(f"{card}/hwmon/hwmon3", power1_cap=303000000)
    box.pci(2, "1002:744c:cc", "amdgpu", mem_info_vram_total=20 * GIB)
    machine = box.read()
    assert machine.accelerators[0].power_limit_w == 303
    _, xtx, xt = baseline(machine)
    assert (xtx.hardware_id, xtx.entry.memory_gib) == ("rx-7900-xtx", 23.98)
    assert xt.hardware_id == "AMD Radeon RX 7900 XT (20 GiB)"
    assert [each.name for each in box.read(HIP_VISIBLE_DEVICES="1").accelerators] == ["AMD Radeon RX 7900 XT"]


def test_a_container_has_only_the_cards_under_its_dev(box):
    for slot in range(8):
        box.pci(slot, "1002:74a1", "amdgpu", "0x120000", has_node=slot < 2, mem_info_vram_total=192 * GIB)
    machine = box.read()
    assert (baseline(machine)[1].hardware_id, baseline(machine)[1].count) == ("mi300x", 2)
    assert machine.notes == ("Left out: 6 x AMD Instinct MI300X, which has no device file here.",)


def test_display_adapters_and_other_functions_are_not_gpus(box):
    box.pci(1, "1a03:2000", "ast")
    box.pci(2, "102b:0536", "mgag200")
    box.pci(3, "1af4:1050", "virtio-pci")
    box.pci(4, "1002:515e", "radeon")
    box.pci(5, "10de:22a3", None, "0x068000")  # NVSwitch
    box.pci(6, "8086:0d5c", None, "0x120000")  # an accelerator for radio networks
    machine = box.read()
    assert (machine.accelerators, machine.notes) == ((), ())


def test_an_nvidia_card_without_its_driver_is_named_and_left_out(box):
    names = "10de  NVIDIA Corporation\n\t2683  AD102\n\t\t2684 0001  Board\n"
    names += "\t2684  AD102 [GeForce RTX 4090]\n10df  E\n\t2685  X"
    box.write("usr/share/misc", pci__ids=f"#\n{names}")
    box.pci(1, "10de:2684", "nouveau")
    box.pci(2, "10de:2685", "nouveau")
    machine = box.read()
    assert machine.accelerators == ()
    assert [note.partition(",")[0] for note in machine.notes] == [
        "Left out: 1 x NVIDIA AD102 [GeForce RTX 4090]",
        "Left out: 1 x NVIDIA GPU 10de:2685",
    ]


def test_a_lunar_lake_has_three_devices(box):
    box.cpus("Intel(R) Core(TM) Ultra 7 258V")
    box.memory(31)
    box.pci(2, "8086:64a0", "xe")
    box.pci(11, "8086:643e", "intel_vpu", "0x120000")
    assert [(each.kind, each.entry.id, each.entry.memory_gib) for each in baseline(box.read())] == [
        ("cpu", "core-ultra-7-258v", 31),
        ("igpu", "core-ultra-7-258v-igpu", 31),
        ("npu", "core-ultra-7-258v-npu", 31),
    ]


def intel_driver(card_bytes):
    """Answers as the kernel does: the size first, and then the regions at the given address."""
    regions = struct.pack("<HHIQ72x", 0, 0, 0, 64 * GIB) + struct.pack("<HHIQ72x", 1, 0, 0, card_bytes)

    def ioctl(descriptor, number, request):
        assert (number >> 16) & 0x3FFF == len(request)
        if number & 0xFF == 0x40:
            answer, (_, query, size, address) = (
                struct.pack("<I4x", 2) + regions,
                struct.unpack_from("<QIIQ", request),
            )
            assert query == 1
            struct.pack_into("<I", request, 12, len(answer))
        else:
            answer, item = struct.pack("<I12x", 2) + regions, struct.unpack("<IIQ", request)[2]
            query, size, _, address = struct.unpack("<QiIQ", ctypes.string_at(item, 24))
            assert query == 4
            ctypes.memmove(item + 8, struct.pack("<i", len(answer)), 4)
        if size:
            ctypes.memmove(address, answer, size)

    return ioctl


@pytest.mark.parametrize(
    ("ids", "driver", "gib", "hardware_id"),
    [
        ("8086:56a0", "i915", 16, "arc-a770-16gb"),
        ("8086:56a0", "i915", 8, "Intel Arc A770 (8 GiB)"),
        ("8086:e211", "xe", 24, "arc-pro-b60"),
    ],
)
def test_an_arcs_memory_comes_from_its_driver(box, monkeypatch, ids, driver, gib, hardware_id):
    monkeypatch.setattr(intel_memory, "_ioctl", intel_driver(gib * GIB))
    box.pci(3, ids, driver)
    _, card = baseline(box.read())
    assert (card.hardware_id, card.known["memory_gib"]) == (hardware_id, gib)


def test_cards_whose_memory_cannot_be_read(box):
    box.pci(3, "8086:56a0", "i915")
    box.pci(4, "8086:e20b", "xe")
    box.pci(5, "1da3:1060", "habanalabs", "0x120000")
    _, a770, b580, gaudi = baseline(box.read())
    assert a770.entry is None
    assert "arc-a770-16gb" in a770.notes[0]
    assert [(each.entry.id, each.entry.memory_gib) for each in (b580, gaudi)] == [
        ("arc-b580", None),
        ("gaudi3", None),
    ]
