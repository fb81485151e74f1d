"""What a probe makes of an engine's own words, and what a stored probe does to estimates."""

import json

import pytest
import tomli_w

from advisor.catalog.frameworks import find_framework
from advisor.catalog.hardware import find_device
from advisor.catalog.models.lookup import find_model
from advisor.decision.support import Support
from advisor.domain.hardware import CustomDevice
from advisor.domain.measurement import Measurement
from advisor.performance.training_runs import opening_share_of
from advisor.services.machine import baseline
from advisor.services.probing.conditions import device_that_ran, hardware_fields, model_fields
from advisor.services.probing.outlook import predicted
from probes.engines._ggml import build_faults, cpu_features
from probes.engines._openvino_ir import weights_of
from probes.engines.llama_cpp import listed_gpus
from probes.environment import flags_text
from probes.machine import Accelerator, Cpu, Machine, Memory
from probes.machine.meters import GpuReading, Reading
from probes.spec import RefusedError
from probes.state import Setup
from probes.sweep import thread_counts
from probes.watch import of_gpus

GIB = 2**30
HYBRID = Cpu(
    name="Intel(R) Core(TM) i9-14900K",
    physical_cores=24,
    logical_cores=32,
    performance_cores=8,
    usable_threads=32,
    usable_cores=24,
    isa=("avx2",),
)
RTX = Accelerator(kind="gpu", vendor="NVIDIA", name="NVIDIA GeForce RTX 4090", memory_bytes=24 * GIB)
IGPU = Accelerator(kind="igpu", vendor="Intel", name="Intel UHD Graphics 770")
DESKTOP = Machine(os="Linux", cpu=HYBRID, memory=Memory(total_bytes=64 * GIB), accelerators=(IGPU, RTX))
SMALL_LLAMA = {
    "model_type": "llama",
    "hidden_size": 576,
    "intermediate_size": 1536,
    "num_hidden_layers": 30,
    "num_attention_heads": 9,
    "num_key_value_heads": 3,
    "vocab_size": 49152,
    "tie_word_embeddings": True,
    "max_position_embeddings": 8192,
}


def test_the_sweep_tries_the_performance_cores_and_stays_within_a_quota():
    assert {8, 24, 32} <= set(thread_counts(DESKTOP))
    limited = Machine(
        os="Linux", cpu=Cpu(physical_cores=8, logical_cores=8, usable_threads=4, usable_cores=4)
    )
    assert thread_counts(limited) == [4, 2, 3, 1]


def test_a_build_without_the_cpus_vector_instructions_is_flagged():
    conda = cpu_features("system_info: n_threads = 2 / 2 | CPU : SSE3 = 1 | LLAMAFILE = 1 | OPENMP = 1 | \n")
    ollama = cpu_features("msg=system CPU.0.SSE3=1 CPU.0.AVX2=1 CPU.1.SSE3=1 compiler=cgo(gcc)")
    assert (conda, ollama) == (("SSE3", "LLAMAFILE", "OPENMP"), ("SSE3", "AVX2"))
    assert (len(build_faults(conda, DESKTOP)), build_faults(ollama, DESKTOP)) == (1, ())


def test_blas_is_no_gpu():
    listing = (
        "Available devices:\n  Metal: Apple M4 Max (98304 MiB, 98303 MiB free)\n  "
        "BLAS: Accelerate (0 MiB, 0 MiB free)\n"
    )
    assert listed_gpus(listing) == {"Metal": "Apple M4 Max"}


def test_flags_hold_no_folder_or_secret(monkeypatch):
    monkeypatch.setenv("VLLM_API_KEY", "secret")
    monkeypatch.setenv("VLLM_CACHE_ROOT", "/home/ann/cache")
    flags = flags_text(
        ["serve", r"C:\Users\ann\model", "--template=/home/ann/t.jinja", "org/name"], {}, ("VLLM_",)
    )
    assert flags.endswith("VLLM_CACHE_ROOT=cache serve model --template=t.jinja org/name")
    assert "secret" not in flags


@pytest.mark.parametrize(
    ("said", "expected"),
    [
        ({"device_kind": "gpu", "device_name": "NVIDIA GeForce RTX 4090"}, RTX.name),
        ({"device_kind": "gpu", "device_name": "Intel(R) UHD Graphics 770 (iGPU)"}, IGPU.name),
        ({"device_kind": "gpu"}, RTX.name),
        ({"device_kind": "cpu"}, HYBRID.name),
        ({"device_kind": "gpu", "device_name": "llvmpipe"}, None),
        ({"device_kind": "npu"}, None),
    ],
)
def test_a_run_is_credited_to_the_device_that_the_engine_names(said, expected):
    found = device_that_ran(Setup(**said), baseline(DESKTOP))
    assert (found and found.name) == expected


@pytest.mark.parametrize(
    ("kind", "given", "is_flagged"),
    [
        ("gpu", "rtx-4090", False),
        ("gpu", "h100-sxm", True),
        ("cpu", "rtx-4090", True),
        ("cpu", "my box", False),
    ],
)
def test_hardware_that_the_run_did_not_use_is_flagged(kind, given, is_flagged):
    setup = Setup(device_kind=kind)
    fields, faults = hardware_fields(setup, device_that_ran(setup, baseline(DESKTOP)), given)
    assert (fields["hardware"], bool(faults)) == (given, is_flagged)


def test_only_the_gpus_that_the_engine_filled_are_counted():
    idle, busy = GpuReading(GIB / 2, 0.0, 70), GpuReading(40.5 * GIB, 0.9, 600)
    found = of_gpus(
        Reading((idle, idle), None),
        [Reading((idle, busy), None), Reading((idle, busy._replace(power_w=500)), None)],
    )
    assert found == {
        "gpu_memory_bytes": 40 * GIB,
        "gpu_utilisation": 0.9,
        "gpu_utilisation_before": 0,
        "power_w": 550,
    }


def ir_folder(folder, **elements):
    layers = "".join(
        f'<layer type="Const"><data element_type="{kind}" shape="{count}, 1000"/></layer>'
        for kind, count in elements.items()
    )
    (folder / "openvino_model.xml").write_text(f"<net><layers>{layers}</layers></net>")
    (folder / "openvino_model.bin").write_bytes(bytes(77))
    return folder


def test_an_irs_precision_is_read_from_its_constants(tmp_path):
    assert weights_of(ir_folder(tmp_path, u4=40, u8=58, f16=2), None) == {
        "precision": "int4",
        "weight_bytes": 77,
        "faults": (),
    }
    assert weights_of(ir_folder(tmp_path, f16=99, i64=1), None)["precision"] == "fp16"
    assert (
        "59% of the weights were left in float"
        in weights_of(ir_folder(tmp_path, u4=20, u8=21, bf16=59), None)["faults"][0]
    )
    with pytest.raises(RefusedError, match="holds int8 weights, not int4"):
        weights_of(ir_folder(tmp_path, u8=99, f16=1), "int4")


@pytest.fixture
def small_model(tmp_path):
    (folder := tmp_path / "Qwen3-8B").mkdir()
    (folder / "config.json").write_text(json.dumps(SMALL_LLAMA))
    return folder


def test_a_model_is_known_by_its_shape_and_not_by_its_folders_name(small_model):
    fields, faults = model_fields(Setup(model_path=str(small_model)), find_model("Qwen/Qwen3-8B"), "fp8")
    assert json.loads(fields["model_shape"])["layers"] == 30
    assert faults == [
        "the weights are bf16, not fp8",
        "the model that ran has another shape than Qwen/Qwen3-8B",
    ]


def test_a_probe_of_a_model_outside_the_catalogue_moves_its_estimate(small_model, tmp_path, run, estimates):
    query = {
        "hardware": "l40s",
        "framework": "vllm",
        "precision": "bf16",
        "tp": 1,
        "concurrency": 1,
        "input_tokens": 128,
        "output_tokens": 64,
    }
    (before,) = estimates(query | {"model": str(small_model)})
    slow = {metric: 2 * before[metric]["value"] for metric in ("ttft_ms", "tpot_ms")}
    fields, _ = model_fields(Setup(model_path=str(small_model), model_name="mine"), None, None)
    row = query | fields | slow | {"mode": "closed_loop", "devices": 1}
    (path := tmp_path / "probe.json").write_text(
        json.dumps({"format": "advisor-probe", "version": 1, "measurements": [row]})
    )
    assert run("import", path).exit_code == 0
    (after,) = estimates(query | {"model": str(small_model)})
    assert after["measured_on"] == "own"
    assert after["tpot_ms"]["value"] == pytest.approx(slow["tpot_ms"], rel=0.1)
    path.write_text(path.read_text().replace("layers", "floors"))
    assert "model_shape: not as a probe wrote it" in run("import", path).stderr


def test_each_repeat_opens_with_a_burst():
    fields = {
        "id": "",
        "source": "",
        "provenance": "local_probe",
        "model": "",
        "hardware": "",
        "framework": "",
    }
    assert opening_share_of(Measurement(**fields, concurrency=4, requests=36, repeats=3)) == pytest.approx(
        1 / 3
    )


def test_probes_of_two_packagings_of_one_engine_keep_them_apart(tmp_path, run, estimates):
    query = {
        "model": "Qwen/Qwen3-8B",
        "hardware": "rtx-4090",
        "precision": "q8_0",
        "tp": 1,
        "concurrency": 1,
        "input_tokens": 512,
        "output_tokens": 128,
    }
    measured_ms = {"llama.cpp": 11, "ollama": 16}
    rows = [
        query | {"framework": name, "tpot_ms": ms, "ttft_ms": 80, "mode": "closed_loop", "devices": 1}
        for name, ms in measured_ms.items()
    ]
    (path := tmp_path / "probe.json").write_text(
        json.dumps({"format": "advisor-probe", "version": 1, "measurements": rows})
    )
    assert run("import", path).exit_code == 0
    answers = estimates(*(query | {"framework": name} for name in measured_ms))
    assert [each["tpot_ms"]["value"] for each in answers] == pytest.approx([11, 16], rel=0.05)
    (scenario := tmp_path / "scenario.toml").write_text(
        'frameworks = ["llama.cpp", "ollama"]\n[[hardware]]\nid = "rtx-4090"\n[[workloads]]\nname = "w"\n'
        'model = "Qwen/Qwen3-8B"\nprecisions = ["q8_0"]\nconcurrency = 1\n'
        "input_tokens = 512\noutput_tokens = 128\n"
        "fixed_lengths = true\nslo = { ttft_ms = 1000, tpot_ms = 50 }\n"
    )
    options = json.loads(run("recommend", scenario, "--json").stdout)["workloads"][0]["options"]
    assert {each["framework"]: each["tpot_ms"]["value"] for each in options} == pytest.approx(
        measured_ms, rel=0.05
    )


def test_the_thread_count_that_a_probe_chose_is_the_one_recommended(tmp_path, run):
    shared = {"model": "Qwen/Qwen3-1.7B", "concurrency": 1, "input_tokens": 256, "output_tokens": 64}
    row = shared | {"hardware": "core-i5-12600k", "framework": "llama.cpp", "precision": "q8_0", "devices": 1}
    row |= {"harness": "advisor probe", "mode": "closed_loop", "threads": 2, "ttft_ms": 5000, "tpot_ms": 90}
    (path := tmp_path / "probe.json").write_text(
        json.dumps({"format": "advisor-probe", "version": 1, "measurements": [row]})
    )
    assert run("import", path).exit_code == 0
    workload = shared | {
        "name": "w",
        "precisions": ["q8_0"],
        "fixed_lengths": True,
        "slo": {"ttft_ms": 9000, "tpot_ms": 200},
    }
    fields = {
        "frameworks": ["llama.cpp"],
        "hardware": [{"id": "core-i5-12600k", "memory_gib": 32}],
        "workloads": [workload],
    }
    (scenario := tmp_path / "scenario.toml").write_text(tomli_w.dumps(fields))
    (option,) = json.loads(run("recommend", scenario, "--json").stdout)["workloads"][0]["options"]
    assert (option["ttft_ms"]["value"], option["tpot_ms"]["value"]) == pytest.approx((5000, 90), rel=0.1)
    assert "--threads 2 " in option["launch_command"]


def test_a_run_proves_its_own_format_on_its_own_hardware():
    box = {"kind": "cpu", "memory_gib": 32, "measured_bandwidth_gb_s": 40, "cores": 4, "isa": ["avx2"]}
    mine, other = (find_device(CustomDevice(name=name, **box)) for name in ("my box", "another"))
    support, openvino = Support([("openvino-genai", "my box", "q8_0")]), find_framework("openvino-genai")
    assert support.precisions(openvino, mine) - support.precisions(openvino, other) == {"q8_0"}


def test_llama_cpp_with_many_slots_is_not_predicted_as_a_gpu_server():
    conditions = {"model": "Qwen/Qwen3-8B", "precision": "q8_0", "hardware": "l40s", "devices": 1}
    conditions |= {"framework": "llama.cpp", "input_tokens": 64, "output_tokens": 32, "mode": "closed_loop"}
    some, many = (
        predicted(
            Measurement(id="", source="probe", provenance="local_probe", concurrency=clients, **conditions),
            find_device("l40s"),
        )["tpot_ms"]
        for clients in (64, 128)
    )
    assert some.value and many.reason == "llama.cpp is not modelled with 128 slots"
