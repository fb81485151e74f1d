import json
import tomllib

import pytest
from rich.console import Console

from advisor.catalog.detection import detection
from advisor.catalog.hardware import devices, find_device
from advisor.catalog.spellings import listed_id
from advisor.cli.terminal import print_block
from advisor.domain.machine import MachineReport
from advisor.domain.scenario import CatalogueHardware
from advisor.report.machine import machine_blocks
from advisor.services.machine import baseline
from advisor.services.machine.names import namesakes
from advisor.services.machine.report import describe, hardware_toml
from probes.machine import Accelerator, Cpu, Machine, Memory

GIB = 2**30
# A driver's name, memory in MiB, and the id.
CARDS = [
    ("Tesla T4", 15360, "t4"),
    ("NVIDIA A10", 23028, "a10"),
    ("NVIDIA A10G", 23028, "a10g"),
    ("NVIDIA L4", 23034, "l4"),
    ("NVIDIA L40S", 46068, "l40s"),
    ("NVIDIA L40S", 49140, "l40s"),
    ("NVIDIA A100-PCIE-40GB", 40960, "a100-40gb-pcie"),
    ("NVIDIA A100 80GB PCIe", 81920, "a100-80gb-pcie"),
    ("NVIDIA A100-SXM4-80GB", 81920, "a100-80gb-sxm"),
    ("NVIDIA A100-SXM4-40GB", 40960, "a100-40gb-sxm"),
    ("NVIDIA H100 80GB HBM3", 81559, "h100-sxm"),
    ("NVIDIA H100 PCIe", 81559, "h100-pcie"),
    ("NVIDIA H100 NVL", 95830, "h100-nvl"),
    ("NVIDIA H20", 97871, "h20"),
    ("NVIDIA H200", 143771, "h200-sxm"),
    ("NVIDIA GH200 480GB", 97871, "gh200-96gb"),
    ("NVIDIA GH200 144G HBM3e", 146831, "gh200-141gb"),
    ("NVIDIA B200", 183359, "b200"),
    ("NVIDIA B300 SXM6 AC", 275040, "b300"),
    ("NVIDIA GB200", 189471, "gb200"),
    ("NVIDIA GB300", 284208, "gb300"),
    ("NVIDIA GeForce RTX 3080", 10240, "rtx-3080"),
    ("NVIDIA GeForce RTX 3090", 24576, "rtx-3090"),
    ("NVIDIA GeForce RTX 4090", 24564, "rtx-4090"),
    ("NVIDIA GeForce RTX 5090", 32607, "rtx-5090"),
    ("NVIDIA GeForce RTX 5060 Ti", 16311, "rtx-5060-ti-16gb"),
    ("NVIDIA RTX A6000", 49140, "rtx-a6000"),
    ("NVIDIA RTX 6000 Ada Generation", 49140, "rtx-6000-ada"),
    ("NVIDIA RTX PRO 6000 Blackwell Server Edition", 97887, "rtx-pro-6000-server"),
    ("NVIDIA RTX PRO 6000 Blackwell Workstation Edition", 97887, "rtx-pro-6000-ws"),
    ("AMD Instinct MI300X VF", 196288, "mi300x"),
    ("AMD Instinct MI325X", 262128, "mi325x"),
    ("AMD Instinct MI355X", 294896, "mi355x"),
    ("AMD Radeon RX 7900 XTX", 24560, "rx-7900-xtx"),
    ("Intel(R) Arc(TM) A770 Graphics", 16256, "arc-a770-16gb"),
    ("Intel(R) Arc(TM) B580 Graphics", 12216, "arc-b580"),
    ("Intel(R) Arc(TM) Pro B60 Graphics", 24480, "arc-pro-b60"),
    ("Intel Gaudi2", 98304, "gaudi2"),
    ("Intel Gaudi3", 131072, "gaudi3"),
]
LOOKALIKES = [
    ("NVIDIA H100", 95830),
    ("NVIDIA H200 NVL", 143771),
    ("NVIDIA H20-3e", 143771),
    ("NVIDIA A800-SXM4-80GB", 81920),
    ("NVIDIA A10-24Q", 24512),
    ("NVIDIA A10", 4096),
    ("NVIDIA L40", 46068),
    ("NVIDIA T400", 2048),
    ("NVIDIA GeForce RTX 3080", 12288),
    ("NVIDIA GeForce RTX 3090 Ti", 24564),
    ("NVIDIA GeForce RTX 3070 Laptop GPU", 8192),
    ("NVIDIA GeForce RTX 4080 SUPER", 16376),
    ("NVIDIA GeForce RTX 4090 D", 24564),
    ("NVIDIA GeForce RTX 4090", 49140),
    ("NVIDIA GeForce RTX 5090 Laptop GPU", 24463),
    ("NVIDIA GeForce RTX 5060 Ti", 8151),
    ("NVIDIA RTX 4000 SFF Ada Generation", 20475),
    ("NVIDIA RTX PRO 6000 Blackwell Max-Q Workstation Edition", 97887),
    ("Quadro RTX 6000", 24576),
    ("AMD Instinct MI250X / MI250", 65520),
    ("AMD Instinct MI300A", 131072),
]
CPUS = [
    ("AMD EPYC 9654 96-Core Processor", 96, "epyc-9654"),
    ("AMD EPYC 9554 64-Core Processor", 64, "epyc-9554"),
    ("AMD EPYC 9965 192-Core Processor", 192, "epyc-turin"),
    ("Intel(R) Xeon(R) Platinum 8480+", 56, "xeon-8480plus"),
    ("INTEL(R) XEON(R) PLATINUM 8580", 60, "xeon-8580"),
    ("INTEL(R) XEON(R) PLATINUM 8592+", 64, "xeon-8592plus"),
    ("Intel(R) Xeon(R) 6972P", 96, "xeon-6972p"),
    ("Intel(R) Xeon(R) 6980P", 128, "xeon-6980p"),
    ("12th Gen Intel(R) Core(TM) i5-12600K", 10, "core-i5-12600k"),
    ("Intel(R) Core(TM) Ultra 7 155H", 16, "core-ultra-7-155h"),
    ("Intel(R) Core(TM) Ultra 7 258V", 8, "core-ultra-7-258v"),
    ("Intel(R) Core(TM) Ultra 9 288V", 8, "core-ultra-9-288v"),
    ("Intel(R) Core(TM) Ultra 7 265K", 20, "core-ultra-7-265k"),
    ("Intel(R) Core(TM) Ultra 9 285K", 24, "core-ultra-9-285k"),
    ("AMD EPYC 9755 128-Core Processor", 128, "AMD EPYC 9755 (128 cores)"),
    ("INTEL(R) XEON(R) PLATINUM 8581C CPU @ 2.30GHz", 60, "INTEL XEON PLATINUM 8581C (60 cores)"),
    ("AMD RYZEN AI MAX+ 395 w/ Radeon 8060S", 16, "AMD RYZEN AI MAX+ 395 (16 cores)"),
    ("Apple M2", 8, "Apple M2 (8 cores)"),
]
WORKLOAD = """
[[workloads]]
name = "chat"
model = "Qwen/Qwen3-8B"
concurrency = 1
input_tokens = 64
output_tokens = 32
frameworks = ["llama.cpp"]
slo = { ttft_ms = 600000, tpot_ms = 10000 }
"""


def machine(*accelerators, name="AMD EPYC", cores=2, gib=24, gb_s=None, **cpu):
    counts = dict.fromkeys(("physical_cores", "logical_cores", "usable_cores", "usable_threads"), cores)
    cpu = Cpu(**{"name": name, "sockets": 1, "isa": ("avx2",), **counts, **cpu})
    return Machine(
        os="Linux",
        cpu=cpu,
        memory=Memory(total_bytes=int(gib * GIB)),
        accelerators=accelerators,
        read_bandwidth_gb_s={1: 9.0, cpu.usable_threads: gb_s} if gb_s else {},
    )


def card(name, mib, **facts):
    vendor = next((each for each in ("AMD", "Intel") if each in name), "NVIDIA")
    return Accelerator(kind="gpu", vendor=vendor, name=name, memory_bytes=mib * 2**20, **facts)


def integrated(vendor="Intel", name="Graphics", kind="igpu", **facts):
    return Accelerator(kind=kind, vendor=vendor, name=name, **facts).in_system_memory(
        Memory(total_bytes=16 * GIB)
    )


def device_of(detected):
    entry = detected.entry
    return find_device(entry.id if isinstance(entry, CatalogueHardware) else entry)


@pytest.mark.parametrize(("name", "mib", "hardware_id"), CARDS)
def test_cards(name, mib, hardware_id):
    _, gpu = baseline(machine(card(name, mib), card(name, mib)))
    assert gpu.hardware_id == device_of(gpu).evidence_id == hardware_id
    assert (gpu.count, gpu.entry.owned, gpu.entry.memory_gib) == (2, 2, round(mib / 1024, 2))


@pytest.mark.parametrize(("name", "mib"), LOOKALIKES)
def test_lookalikes_are_not_matched_here_or_on_import(name, mib):
    _, gpu = baseline(machine(card(name, mib)))
    assert gpu.entry is None
    assert "bf16_tflops" in gpu.lacking
    assert listed_id("hardware", gpu.hardware_id) is None


@pytest.mark.parametrize(("name", "cores", "hardware_id"), CPUS)
def test_cpus_have_one_id_whether_or_not_bandwidth_is_measured(name, cores, hardware_id):
    (before,), (after,) = (baseline(machine(name=name, cores=cores, gb_s=gb_s)) for gb_s in (None, 70))
    assert before.hardware_id == after.hardware_id == device_of(after).evidence_id == hardware_id


def test_every_catalogue_device_can_be_detected_or_is_known_not_to_be():
    found = {each for *_, each in CARDS + CPUS}
    for name, cores, _ in CPUS:
        chips = baseline(machine(integrated(), integrated(kind="npu"), name=name, cores=cores))
        found |= {each.hardware_id for each in chips}
    for chip, cores in detection().apple_gpu_cores.items():
        _, gpu = baseline(machine(integrated("Apple", f"Apple {chip}", gpu_cores=cores)))
        assert gpu.hardware_id == f"apple-{chip.lower().replace(' ', '-')}"
        found.add(gpu.hardware_id)
    found.add(baseline(machine(integrated("NVIDIA", "NVIDIA GB10")))[1].hardware_id)
    # A device that was added to data/ later is known by its own name.
    unseen = {key for key in devices().keys() - found if key not in namesakes(devices()[key].name)}
    assert unseen <= {"mi250", "tpu-v5e", "tpu-v6e"}


@pytest.mark.parametrize("cores", [30, None])
def test_a_smaller_or_unknown_apple_gpu_is_not_the_largest(cores):
    _, gpu = baseline(machine(integrated("Apple", "Apple M3 Max", gpu_cores=cores), gb_s=120))
    assert (gpu.lacking, listed_id("hardware", gpu.hardware_id)) == (("peak_bandwidth_gb_s",), None)


def test_whole_sockets_are_counted_and_share_the_memory():
    (cpu,) = baseline(machine(name=CPUS[0][0], cores=192, sockets=2, gib=1536, gb_s=700))
    assert (cpu.entry.id, cpu.count, cpu.entry.memory_gib, cpu.notes) == ("epyc-9654", 2, 768, ())
    (starved,) = baseline(machine(name=CPUS[0][0], cores=192, sockets=2, gib=128, gb_s=138))
    assert "15% of the catalogue's peak" in starved.notes[0]


@pytest.mark.parametrize(
    ("limits", "cores"),
    [
        ({"cores": 8, "is_virtual": True}, 8),
        ({"cores": 96, "is_virtual": True}, 96),
        ({"cores": 96, "usable_cores": 4, "usable_threads": 4}, 4),
        ({"cores": 96, "logical_cores": 192, "quota_cpus": 96}, 96),
    ],
)
def test_part_of_a_catalogued_cpu_is_not_that_cpu(limits, cores):
    (cpu,) = baseline(machine(name=CPUS[0][0], gb_s=60, **limits))
    assert cpu.hardware_id == f"AMD EPYC 9654 ({cores} cores)"
    assert (cpu.entry.cores, cpu.entry.measured_bandwidth_gb_s) == (cores, 60)


def test_an_unlisted_card_lacks_only_its_tflops():
    facts = {"peak_bandwidth_gb_s": 864, "compute_capability": "8.9", "power_limit_w": 300}
    _, gpu = baseline(machine(card("NVIDIA L40", 46068, **facts)))
    assert (gpu.lacking, gpu.known["platform"], gpu.known["tdp_w"]) == (("bf16_tflops",), "nvidia-ada", 300)


def test_a_lowered_power_limit_is_noted():
    _, gpu = baseline(machine(card("NVIDIA H100 80GB HBM3", 81559, power_limit_w=400)))
    assert "400 W of the rated 700 W" in gpu.notes[0]


def test_unlisted_integrated_devices():
    parts = integrated(pci_device_id=0x64A0), integrated("AMD", kind="npu")
    cpu, gpu, npu = baseline(machine(*parts, name="Intel(R) Core(TM) Ultra 5 226V", cores=8, gb_s=90))
    assert (device_of(gpu).platform.id, device_of(gpu).bandwidth_gb_s.value) == ("intel-igpu-xmx", 90)
    assert (device_of(cpu).market, npu.lacking) == ("desktop", ("platform",))


def test_figures_that_a_scenario_refuses_are_left_to_type_in():
    (cpu,) = baseline(machine(gib=0.25, gb_s=20))
    assert (cpu.entry, cpu.lacking) == (None, ("memory_gib",))


def test_the_tables_are_accepted_by_recommend(run, tmp_path):
    cards = card("NVIDIA L4", 23034), card("NVIDIA A40", 46068), card('NVIDIA "X"\n[[hardware]]', 8192)
    tables = hardware_toml(describe(machine(*cards, gb_s=43)))
    assert len(tomllib.loads(tables)["hardware"]) == 3
    assert "# bf16_tflops = ?" in tables
    (tmp_path / "scenario.toml").write_text(tables + WORKLOAD)
    result = run("recommend", tmp_path / "scenario.toml", "--json")
    assert result.exit_code == 0, result.output
    options = json.loads(result.stdout)["workloads"][0]["options"]
    assert {option["hardware"] for option in options} == {"AMD EPYC (2 cores)", "l4", "A40"}


def test_the_tables_are_accepted_by_estimate_and_audit(run, estimates):
    cpu, gpu = tomllib.loads(hardware_toml(describe(machine(card("NVIDIA L4", 23034), gb_s=43))))["hardware"]
    query = {"model": "Qwen/Qwen3-8B", "framework": "vllm", "precision": "bf16"}
    query |= {"input_tokens": 64, "output_tokens": 32}
    tables = (cpu, gpu, "l4", gpu | {"memory_gib": 8})
    on_cpu, on_gpu, by_id, too_small = estimates(*(query | {"hardware": each} for each in tables))
    assert on_cpu["tpot_ms"]["value"] > on_gpu["tpot_ms"]["value"] == by_id["tpot_ms"]["value"]
    assert "error" in too_small
    claim = query | {"hardware": gpu, "concurrency": 1, "tp": 1, "claimed": {"tpot_ms": 1}}
    assert json.loads(run("audit", "--batch", "-", input=json.dumps(claim)).stdout)["verdict"] == "impossible"


def test_a_run_under_the_hardware_id_recalibrates_the_entry(run, estimates, tmp_path, monkeypatch):
    monkeypatch.setenv("ADVISOR_HOME", str(tmp_path))
    (cpu,) = baseline(machine(gb_s=43))
    query = {"model": "Qwen/Qwen3-8B", "framework": "llama.cpp", "precision": "q4_k_m", "concurrency": 1}
    query |= {"input_tokens": 64, "output_tokens": 32}
    asked = query | {"hardware": cpu.entry.model_dump(exclude_defaults=True)}
    before_ms = estimates(asked)[0]["tpot_ms"]["value"]
    row = query | {"hardware": cpu.hardware_id, "devices": 1, "mode": "closed_loop", "tpot_ms": 2 * before_ms}
    (tmp_path / "run.csv").write_text(f"{','.join(row)}\n{','.join(map(str, row.values()))}\n")
    result = run("import", tmp_path / "run.csv", "--provenance", "local_probe")
    assert result.exit_code == 0, result.output
    assert estimates(asked)[0]["tpot_ms"]["value"] > 1.3 * before_ms


def test_the_report_tags_its_figures_and_says_what_is_unknown():
    report = describe(machine(card("NVIDIA L4", 23034), card("NVIDIA L40", 46068), gb_s=43.2))
    assert MachineReport.model_validate_json(report.model_dump_json()).cpu == report.cpu
    figure = json.loads(report.model_dump_json())["read_bandwidth_gb_s"]["2"]
    assert (figure["value"], figure["unit"], figure["provenance"]) == (43.2, "GB/s", "local_probe")
    console = Console(record=True, width=200)
    for block in machine_blocks(report):
        print_block(console, block)
    lines = [" ".join(line.split()) for line in console.export_text().splitlines()]
    assert any(line.startswith("NUMA nodes unknown") for line in lines)
    assert any(line.startswith("2 43.2 GB/s") for line in lines)
    assert "NVIDIA L4 GPU 1 l4, of the catalogue nothing" in lines
    assert any(line.startswith("NVIDIA L40 GPU") and "bf16_tflops" in line for line in lines)
