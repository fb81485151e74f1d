import json

import numpy as np
import pytest

from advisor.catalog.hardware import find_device
from advisor.decision.audit import trial
from advisor.domain.hardware import CustomDevice
from advisor.domain.measurement import INDEPENDENT, Measurement
from advisor.performance.calibration import release_number, shipped_calibration
from advisor.performance.held_out import by_group, folds
from advisor.performance.observations import log_error
from advisor.performance.pools import chip_of
from advisor.performance.refit import fitted, problem_of
from advisor.performance.training_runs import training_runs
from advisor.performance.validation import accuracy
from advisor.services.calibrate import shipped_accuracy

QUERY = {"model": "Qwen/Qwen3-8B", "hardware": "l40s", "framework": "vllm", "precision": "bf16"}
QUERY |= {"tp": 1, "input_tokens": 1024, "output_tokens": 256}
OWN_CPU = {"kind": "cpu", "name": "Our box", "cores": 16, "isa": ["avx2"], "memory_gib": 64}
OWN_CPU |= {"measured_bandwidth_gb_s": 60}


@pytest.mark.parametrize("independent_only", [False, True])
def test_the_shipped_fit_is_current(measurements, independent_only):
    problem = problem_of(
        [row for row in measurements if row.provenance in INDEPENDENT or not independent_only]
    )
    refit, shipped = fitted(problem), shipped_calibration(independent_only)
    assert (refit.evidence, refit.dated_versions) == (shipped.evidence, shipped.dated_versions), (
        "run make fit"
    )
    assert refit.inputs == pytest.approx(shipped.inputs, rel=1e-7), "run make fit"
    runs = [each for each in problem.observations[::5] if each.run]
    now, then = (
        [log_error(each, fit.coefficients(each.run.deployment)) for each in runs] for fit in (refit, shipped)
    )
    # Rounding decides which side of a few outliers the fit takes.
    assert np.quantile(np.abs(np.subtract(now, then)), 0.9) < 0.02, "run make fit"


def test_the_shipped_accuracy_is_that_of_groups_left_out_whole(measurements):
    problem = problem_of(measurements)
    parts = list(folds(problem, by_group))
    groups = [{each.run.group for each in fold.left_out} for fold in parts]
    assert sum(map(len, groups)) == len(set().union(*groups)) > 300
    # Only one group has Ollama on this CPU, so its fold must know nothing of the machine.
    (fold,) = (fold for fold in parts if any(each.source == "field-report-b" for each in fold.left_out))
    assert not [pool for pool in fold.calibration.offsets if "270k" in pool]

    def percents(found):
        return {each.case: each.percent for each in found.scores["Mean error"]}

    assert percents(accuracy(parts)) == pytest.approx(percents(shipped_accuracy()), abs=1), "run make fit"


def test_the_audit_passes_real_runs_and_catches_them_exaggerated(measurements):
    _, impossible, passed, caught = (each.percent for each in trial.scores(measurements, trial.by_group))
    assert (impossible, passed >= 90, caught >= 95) == (0, True, True), (passed, caught)


@pytest.fixture
def imported(run, monkeypatch, tmp_path):
    monkeypatch.setenv("ADVISOR_HOME", str(tmp_path))

    def add(query, answers, slowdown, provenance):
        hardware = query["hardware"] if isinstance(query["hardware"], str) else query["hardware"]["name"]
        lines = [
            "model,hardware,framework,precision,devices,mode,input_tokens,output_tokens,concurrency,ttft_ms,tpot_ms"
        ]
        for concurrency, answer in answers.items():
            times = ",".join(f"{slowdown * answer[key]['value']:.2f}" for key in ("ttft_ms", "tpot_ms"))
            start = f"{query['model']},{hardware},{query['framework']},{query['precision']}"
            lines.append(f"{start},1,closed_loop,1024,256,{concurrency},{times}")
        (tmp_path / "runs.csv").write_text("\n".join(lines))
        result = run("import", tmp_path / "runs.csv", "--provenance", provenance, "--json")
        return json.loads(result.stdout)["imports"][0]

    return add


@pytest.mark.parametrize(
    ("query", "slowdown"),
    [
        (QUERY, 1.6),
        (QUERY, 6),
        (QUERY, 0.9),
        (QUERY | {"hardware": OWN_CPU, "framework": "llama.cpp", "precision": "q8_0"}, 2.5),
    ],
)
def test_a_probe_moves_and_tightens_the_estimates_of_its_machine_alone(
    estimates, imported, run, query, slowdown
):
    asked = [query | {"concurrency": 8}, query | {"concurrency": 8, "hardware": "h100-sxm"}]
    before, elsewhere = estimates(*asked)
    probed = dict(zip((1, 4, 16), estimates(*(query | {"concurrency": n} for n in (1, 4, 16))), strict=True))
    import_id = imported(query, probed, slowdown, "local_probe")
    after, still_elsewhere = estimates(*asked)
    old, new = before["tpot_ms"], after["tpot_ms"]
    assert new["value"] == pytest.approx(slowdown * old["value"], rel=0.07)
    assert new["high"] / new["value"] < old["high"] / old["value"]
    assert (after["measured_on"], new["sources"][0], still_elsewhere) == ("own", "imported", elsewhere)
    run("evidence", "remove", import_id)
    assert estimates(*asked)[0] == before


@pytest.mark.parametrize("slowdowns", [[6], [0.9, 4]])
def test_an_interval_holds_what_the_user_measured(estimates, imported, slowdowns):
    query = QUERY | {"concurrency": 16}
    (before,) = estimates(query)
    for slowdown in slowdowns:
        imported(query, {16: before}, slowdown, "local_probe")
    for after in estimates(query, query | {"framework": "triton"}):
        for metric in ("ttft_ms", "tpot_ms"):
            measured = [slowdown * before[metric]["value"] for slowdown in slowdowns]
            assert (
                after[metric]["low"] <= 1.001 * min(measured)
                and max(measured) <= 1.001 * after[metric]["high"]
            )


def test_a_vendors_import_counts_for_less_and_not_as_independent(estimates, imported, answer_to):
    query = QUERY | {"concurrency": 16}
    (before,) = estimates(query)
    imported(query, {16: before}, 1.5, "vendor_claim")
    (after,) = estimates(query)
    assert (
        1.05 < after["tpot_ms"]["value"] / before["tpot_ms"]["value"] < 1.5 and after["measured_on"] != "own"
    )
    usual, independent = (
        answer_to("thousand-agents", {"title =": f"independent_only = {switch}\ntitle ="})
        for switch in ("false", "true")
    )
    assert "imported" in usual.sources and "imported" not in independent.sources


@pytest.mark.parametrize(
    ("name", "chip"),
    [
        ("Intel(R) Xeon(R) Platinum 8488C", "8488c"),
        ("c7a.4xlarge: AMD EPYC 9R14 96-Core Processor", "9r14"),
        ("Intel(R) Xeon(R) CPU @ 2.80GHz", None),
        ("Neoverse V2", "neoverse-v2"),
        ("Our box", None),
        ("AMD 160 GB/s, 1024 GB, 512GB", None),
    ],
)
def test_a_cpus_design_is_read_from_its_name(name, chip):
    assert chip_of(find_device(CustomDevice(**OWN_CPU | {"name": name}))) == chip


def test_release_numbers():
    names = ("v0.5.3.post1", "b2843 cuda", "2024.3", "8e672ef", "22397c3", "latest")
    assert list(map(release_number, names)) == [(0, 5), (2843,), (2024, 3), (), (), ()]


def own_run(**conditions):
    usual = {"id": "a", "source": "imported", "provenance": "local_probe", "model": "Qwen/Qwen3-8B"}
    usual |= {"hardware": "l40s", "framework": "vllm", "precision": "bf16", "devices": 1, "concurrency": 1}
    return Measurement(**usual | {"input_tokens": 128, "output_tokens": 128, "tpot_ms": 90} | conditions)


def test_a_later_run_replaces_only_one_of_its_own_mode():
    earlier = own_run(mode="closed_loop", date="2026-01-01")
    for mode, kept in (("fixed_batch", ["a", "b"]), ("closed_loop", ["b"])):
        runs = training_runs([earlier, own_run(id="b", mode=mode, date="2026-06-01")])
        assert [run.measurement.id for run in runs] == kept


def test_a_run_is_fitted_with_the_engine_that_its_hardware_uses():
    (run,) = training_runs([own_run(framework="sglang", hardware="apple-m1-max", mode="closed_loop")])
    assert run.deployment.framework.engine == "mlx"
