from itertools import count
from types import SimpleNamespace

from probes.machine.meters import Meters

ZONES = "sys/class/powercap"


def meters_of(box, **environ):
    """Whose clock moves half a second before each reading."""
    now = SimpleNamespace(s=0)
    meters, ticks = Meters(box.host(**environ), lambda: now.s), count(1)

    def read():
        now.s = next(ticks) / 2
        return meters.read()

    return read


def test_nvidia_cards_are_read_one_by_one(box, nvml):
    nvml.add("hidden", 81559)
    nvml.add("busy", 81559, 70000, UtilizationRates=SimpleNamespace(gpu=97), PowerUsage=612500)
    nvml.add("idle", 81559, 0, UtilizationRates=SimpleNamespace(gpu=0), PowerUsage=122420)
    nvml.add("NVIDIA GB10")
    reading = meters_of(box, CUDA_VISIBLE_DEVICES="1,2,3")()
    assert reading.gpus == ((70000 * 2**20, 0.97, 612.5), (0, 0, 122.42), (None, None, None))
    assert reading.cpu_power_w is None


def test_amd_and_intel(box):
    used = {"mem_info_vram_used": 1000, "mem_info_gtt_used": 30, "gpu_busy_percent": 40}
    box.write(f"{box.pci(1, '1002:744c', 'amdgpu', **used)}/hwmon/hwmon1", power1_average=250000000)
    box.write(f"{box.pci(2, '1002:1586', 'amdgpu', **used)}/hwmon/hwmon2", power1_input=90000000)
    arc = f"{box.pci(3, '8086:e20b', 'xe')}/hwmon/hwmon3"
    box.write(arc, energy1_input=7000000)
    box.pci(4, "8086:643e", "intel_vpu", "0x120000")
    read = meters_of(box)
    box.write(arc, energy1_input=67000000)
    assert read().gpus == ((1000, 0.4, 250), (1030, 0.4, None), (None, None, 120))


def test_packages_are_summed_across_a_wrap_and_nothing_is_counted_twice(box):
    zones = {"intel-rapl:0": "package-0", "intel-rapl:1": "package-1", "intel-rapl:0:0": "core"}
    zones |= {"intel-rapl:2": "psys", "intel-rapl-mmio:0": "package-0"}
    for zone, name in zones.items():
        box.write(f"{ZONES}/{zone}", name=name, energy_uj=900_000_000, max_energy_range_uj=1_000_000_000)
    read = meters_of(box)
    for zone in zones:
        box.write(f"{ZONES}/{zone}", energy_uj=950_000_000)
    assert read().cpu_power_w == 200
    box.write(f"{ZONES}/intel-rapl:0", energy_uj=10_000_000)
    box.write(f"{ZONES}/intel-rapl:1", energy_uj=990_000_000)
    assert read().cpu_power_w == 120 + 80


def test_a_counter_that_is_unreadable_or_still_gives_no_power(box):
    box.write(f"{ZONES}/intel-rapl:0", name="package-0", energy_uj=5)
    read = meters_of(box)
    assert read().cpu_power_w is None
    box.write(f"{ZONES}/intel-rapl:1", name="package-1")
    read = meters_of(box)
    box.write(f"{ZONES}/intel-rapl:0", energy_uj=50_000_000)
    assert read().cpu_power_w is None
