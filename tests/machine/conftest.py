"""Computers made of files and canned answers."""

from types import SimpleNamespace

import pynvml
import pytest

from probes.machine import linux, nvidia
from probes.machine.host import Host

GIB = 2**30


class FakeLinux:
    def __init__(self, root):
        self.root = root
        self.cpus()
        self.memory(128)

    def write(self, folder, **files):
        (self.root / folder).mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            (self.root / folder / name.replace("__", ".")).write_text(f"{content}\n")

    def cpus(self, name="AMD EPYC 7542 32-Core Processor", cores=None, sockets=1, flags="fpu avx2"):
        """`cores` lists the logical CPUs of each."""
        cores = cores or [[cpu] for cpu in range(8)]
        self.allowed = {cpu for core in cores for cpu in core}
        vendor = "AuthenticAMD" if "AMD" in name else "GenuineIntel"
        self.write(
            "proc",
            cpuinfo=f"processor\t: 0\nvendor_id\t: {vendor}\nmodel name\t: {name}\nflags\t\t: {flags}\n",
        )
        self.write("sys/devices/system/cpu", online=f"0-{max(self.allowed)}")
        self.write("sys/devices/system/node", has_cpu=f"0-{sockets - 1}")
        for index, core in enumerate(cores):
            socket = index * sockets // len(cores)
            for cpu in core:
                folder = f"sys/devices/system/cpu/cpu{cpu}"
                siblings = ",".join(map(str, core))
                self.write(f"{folder}/topology", thread_siblings_list=siblings, physical_package_id=socket)
                self.write(f"{folder}/cache/index2", size="1024K", shared_cpu_list=siblings)
                self.write(f"{folder}/cache/index3", size="32768K", shared_cpu_list=f"of socket {socket}")

    def memory(self, total_gib, available_gib=None):
        available_kib = (available_gib or total_gib - 4) * 2**20
        self.write(
            "proc",
            meminfo=f"MemTotal: {total_gib * 2**20} kB\nMemFree: 9 kB\nMemAvailable: {available_kib} kB",
        )

    def cgroup_v2(self, path="/"):
        mount = "30 23 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate"
        self.write("proc/self", cgroup=f"0::{path}", mountinfo=mount)

    def pci(self, slot, ids, driver, pci_class="0x030000", has_node=True, **files):
        folder = f"sys/bus/pci/devices/0000:{slot:02x}:00.0"
        vendor, device, revision = [*ids.split(":"), "00"][:3]
        uevent = f"DRIVER={driver}\nPCI_ID={ids}" if driver else f"PCI_ID={ids}"
        files |= {"vendor": f"0x{vendor}", "device": f"0x{device}", "revision": f"0x{revision}"}
        self.write(folder, uevent=uevent, **files, **{"class": pci_class})
        is_accel = driver in ("intel_vpu", "amdxdna", "habanalabs")
        name = f"accel{slot}" if is_accel else f"renderD{128 + slot}"
        if driver:
            self.write(f"{folder}/{'accel' if is_accel else 'drm'}/{name}")
        if driver and has_node:
            self.write("dev/accel" if is_accel else "dev/dri", **{name: ""})
        return folder

    def host(self, lscpu="", **environ):
        return Host(self.root, {"lscpu": lscpu}.get, environ, self.allowed)

    def read(self, **options):
        return linux.read_machine(self.host(**options))


@pytest.fixture
def box(tmp_path):
    return FakeLinux(tmp_path)


class FakeNvml:
    """Has only the names that pynvml has. A card is a dict of answers; any other query is not supported."""

    def __init__(self, cards):
        self.cards = cards

    def add(self, name, memory_mib=None, used_mib=0, **answers):
        card = {"Name": name, "UUID": f"GPU-{len(self.cards)}f3a9c1e-77", **answers}
        if memory_mib:
            total, used = memory_mib * 2**20, used_mib * 2**20
            card["MemoryInfo"] = SimpleNamespace(total=total, used=used, free=total - used)
        self.cards.append(card)
        return card

    def __getattr__(self, name):
        real = getattr(pynvml, name)
        whole_system = {
            "nvmlDeviceGetCount": lambda: len(self.cards),
            "nvmlDeviceGetHandleByIndex": self.cards.__getitem__,
            "nvmlSystemGetDriverVersion": lambda: "580.178.04",
        }

        def answer(card, *arguments):
            value = card.get(name.removeprefix("nvmlDevice").removeprefix("Get"))
            value = value.get(*arguments) if arguments and value else value
            if value is None:
                raise pynvml.NVMLError(pynvml.NVML_ERROR_NOT_SUPPORTED)
            return value

        return whole_system.get(name, answer) if name.startswith("nvml") else real


@pytest.fixture(autouse=True)
def no_driver(monkeypatch):
    monkeypatch.setattr(nvidia, "library", lambda: None)


@pytest.fixture
def nvml(monkeypatch, no_driver):
    fake = FakeNvml([])
    monkeypatch.setattr(nvidia, "library", lambda: fake)
    return fake
