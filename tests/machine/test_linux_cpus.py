import getpass
import platform
import socket
import subprocess
import sys

import psutil
import pytest

from probes.machine import Machine, detect, linux
from probes.machine.host import Host

GIB = 2**30


def test_two_sockets_with_smt(box):
    flags = "fpu avx2 avx512f avx512_vnni avx512_bf16 amx_tile amx_bf16 amx_int8"
    box.cpus("Intel(R) Xeon(R) Gold 6434", [[core, core + 16] for core in range(16)], 2, flags)
    cpu = box.read().cpu
    assert (cpu.sockets, cpu.numa_nodes, cpu.physical_cores, cpu.logical_cores) == (2, 2, 16, 32)
    assert (cpu.usable_threads, cpu.usable_cores, cpu.last_level_cache_bytes) == (32, 16, 64 * 2**20)
    assert cpu.isa == ("avx2", "avx512f", "avx512_vnni", "avx512_bf16", "amx_bf16", "amx_int8")
    assert (cpu.vendor, cpu.is_virtual, cpu.performance_cores, cpu.efficiency_cores) == (
        "Intel",
        False,
        None,
        None,
    )


def test_intel_hybrid_cores(box):
    box.cpus(
        "12th Gen Intel(R) Core(TM) i5-12600K",
        [[2 * i, 2 * i + 1] for i in range(6)] + [[12], [13], [14], [15]],
    )
    box.write("sys/devices/cpu_core", cpus="0-11")
    cpu = box.read().cpu
    assert (cpu.performance_cores, cpu.efficiency_cores, cpu.logical_cores) == (6, 4, 16)


def test_arm_cores_are_named_by_lscpu_and_told_apart_by_capacity(box):
    box.write(
        "proc", cpuinfo="processor\t: 0\nFeatures\t: fp asimd asimddp sve sve2 i8mm bf16\nCPU part\t: 0xd87\n"
    )
    for cpu, capacity in enumerate([718, 718, 731, 997, 997, 1017, 1017, 1024]):
        box.write(f"sys/devices/system/cpu/cpu{cpu}", cpu_capacity=capacity)
    cpu = box.read(
        lscpu="Vendor ID: ARM\nModel name:  Cortex-X925\nBIOS Model name: x\nModel name:  Cortex-A725\n"
    ).cpu
    assert (cpu.name, cpu.performance_cores, cpu.efficiency_cores) == ("Cortex-X925 and Cortex-A725", 5, 3)
    assert cpu.isa == ("asimd", "asimddp", "i8mm", "bf16", "sve", "sve2")
    assert box.read(lscpu="Model name: -\n").cpu.name is None


@pytest.mark.parametrize(
    ("cpu_max", "allowed", "threads"),
    [
        ("400000 100000", 8, 4),
        ("400000 100000", 2, 2),
        ("max 100000", 8, 8),
        ("250000 100000", 8, 2),
        ("5000 100000", 8, 1),
    ],
)
def test_threads_are_the_least_of_affinity_and_quota(box, cpu_max, allowed, threads):
    box.cgroup_v2()
    box.write("sys/fs/cgroup", cpu__max=cpu_max)
    box.allowed = set(range(allowed))
    cpu = box.read().cpu
    assert (cpu.usable_threads, cpu.usable_cores, cpu.physical_cores) == (threads, threads, 8)


def test_affinity_to_sibling_threads_counts_their_cores(box):
    box.cpus(cores=[[core, core + 4] for core in range(4)])
    box.allowed = {0, 4, 1, 5}
    cpu = box.read().cpu
    assert (cpu.usable_threads, cpu.usable_cores) == (4, 2)


def test_a_containers_page_cache_is_available(box):
    box.cgroup_v2()
    stat = f"anon {2 * GIB}\nfile {12 * GIB}\nshmem {GIB}\nactive_file {4 * GIB}\ninactive_file {7 * GIB}"
    box.write("sys/fs/cgroup", memory__max=16 * GIB, memory__current=14 * GIB, memory__stat=stat)
    memory = box.read().memory
    assert (memory.total_bytes, memory.available_bytes, memory.is_limited) == (16 * GIB, 13 * GIB, True)
    box.memory(128, available_gib=5)
    assert box.read().memory.available_bytes == 5 * GIB


@pytest.mark.parametrize("limit", ["max", 512 * GIB])
def test_no_memory_limit(box, limit):
    box.cgroup_v2()
    box.write("sys/fs/cgroup", memory__max=limit, memory__current=14 * GIB)
    memory = box.read().memory
    assert (memory.total_bytes, memory.available_bytes, memory.is_limited) == (128 * GIB, 124 * GIB, False)


def test_an_ancestors_limits_count(box):
    box.cgroup_v2("/pods/pod/app")
    box.write("sys/fs/cgroup/pods", cpu__max="300000 100000", memory__max=32 * GIB, memory__current=30 * GIB)
    box.write(
        "sys/fs/cgroup/pods/pod/app", cpu__max="600000 100000", memory__max=8 * GIB, memory__current=GIB
    )
    machine = box.read()
    assert machine.cpu.usable_threads == 3
    assert (machine.memory.total_bytes, machine.memory.available_bytes) == (8 * GIB, 2 * GIB)


@pytest.mark.parametrize(("mounted", "below"), [("/docker/abc", ""), ("/", "/docker/abc")])
def test_cgroup_v1(box, mounted, below):
    box.write(
        "proc/self",
        cgroup="5:cpuset:/\n4:memory:/docker/abc\n3:cpu,cpuacct:/docker/abc\n0::/",
        mountinfo=f"1 0 0:1 {mounted} /sys/fs/cgroup/cpu,cpuacct ro - cgroup cgroup rw,cpu,cpuacct\n"
        f"2 0 0:2 {mounted} /sys/fs/cgroup/memory ro - cgroup cgroup rw,memory\n"
        "3 0 0:3 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw",
    )
    cpu, memory = f"sys/fs/cgroup/cpu,cpuacct{below}", f"sys/fs/cgroup/memory{below}"
    box.write(cpu, cpu__cfs_quota_us=200000, cpu__cfs_period_us=50000)
    stat = f"inactive_file 0\ntotal_active_file {GIB}\ntotal_inactive_file {10 * GIB}"
    box.write(memory, memory__limit_in_bytes=16 * GIB, memory__usage_in_bytes=14 * GIB, memory__stat=stat)
    machine = box.read()
    assert (machine.cpu.usable_threads, machine.memory.available_bytes) == (4, 13 * GIB)

    box.write(cpu, cpu__cfs_quota_us=-1)
    box.write(memory, memory__limit_in_bytes=9223372036854771712)
    machine = box.read()
    assert (machine.cpu.usable_threads, machine.memory.total_bytes) == (8, 128 * GIB)


def test_what_cannot_be_read_is_unknown(tmp_path):
    machine = linux.read_machine(Host(tmp_path, lambda *command: "", {}, {0, 1}))
    assert machine.model_dump(exclude_defaults=True) == {"os": "Linux", "cpu": {"usable_threads": 2}}


def test_the_fingerprint_follows_hardware_and_limits_only(box):
    before = box.read()
    box.write("proc", meminfo=f"MemTotal: {128 * 2**20 - 900} kB\nMemAvailable: 5000 kB")
    assert box.read().model_copy(update={"read_bandwidth_gb_s": {1: 9.0}}).fingerprint == before.fingerprint
    box.allowed = {0, 1}
    assert box.read().fingerprint != before.fingerprint


def test_json_round_trips_and_keys_of_later_versions_are_passed_over(box, nvml):
    nvml.add("NVIDIA L4", 23034)
    machine = box.read().model_copy(update={"read_bandwidth_gb_s": {1: 9.5, 8: 40.0}})
    loaded = Machine.model_validate_json(machine.model_dump_json().replace("{", '{"later": 1,', 1))
    assert (loaded, loaded.fingerprint) == (machine, machine.fingerprint)
    assert "GPU-0f3a" not in machine.model_dump_json()


def test_this_machine_agrees_with_psutil_and_is_anonymous():
    machine = detect()
    assert machine.cpu.logical_cores == psutil.cpu_count()
    assert 0 < machine.memory.available_bytes <= machine.memory.total_bytes <= psutil.virtual_memory().total
    assert not any(
        f'"{name}"' in machine.model_dump_json() for name in (socket.gethostname(), getpass.getuser())
    )


@pytest.mark.skipif(platform.system() != "Linux", reason="other systems need more")
def test_detection_imports_nothing_heavy():
    code = "import sys, probes.machine; probes.machine.detect(); print(*sys.modules)"
    modules = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert "probes.machine.linux" in modules
    assert not {"numpy", "numba", "llvmlite", "openvino", "advisor"} & set(modules)
