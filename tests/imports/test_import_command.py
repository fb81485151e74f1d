import csv
import json
from pathlib import Path

import pytest

from advisor.evidence import user_rows as sql
from advisor.evidence.store import Store, store_path

SAID = ("--provenance", "third_party", "--hardware", "l40s", "--framework", "vllm")
HEADER = "model,precision,devices,tpot_ms"


def notes(answer):
    return "\n".join(answer["notes"])


def test_json_has_figures_for_what_was_measured(imported, saved):
    answer = imported(saved("serve.json"), *SAID, "--model", "qwen3-8b", "--precision", "BFloat16")
    (row,) = answer["measurements"]
    assert answer["added"] == 1 and "e2e_ms" not in row
    figure = {key: row["tpot_ms"][key] for key in ("value", "unit", "low", "provenance", "sources")}
    assert figure == {
        "value": pytest.approx(316.017),
        "unit": "ms",
        "low": None,
        "provenance": "third_party",
        "sources": ["imported"],
    }
    assert (row["model"], row["precision"], row["devices"]) == ("Qwen/Qwen3-8B", "bf16", None)
    assert "smollm2" in row["note"] and "--devices, --tp, --framework-version" in notes(answer)


def test_required_conditions_are_asked_for(refused, saved):
    message = refused(saved("serve.json"))
    for option in ("provenance", "hardware", "framework"):
        assert f"serve.json: {option}: missing; give --{option}" in message
    assert "row 3: model: missing" in refused(saved("t.csv", "model,ttft_ms\nm,5\n,6"), *SAID)
    assert "provenance: must be" in refused(saved("serve.json"), "--provenance", "estimate")


def test_importing_twice_adds_nothing(imported, saved, sample):
    first, renamed = saved("serve.json"), saved("misnamed.csv", sample("serve.json") + "\r\n")
    assert imported(first, renamed, *SAID)["added"] == 1
    again = imported(renamed, *SAID[:3], "NVIDIA L40S", "--framework", "vLLM")
    assert (again["added"], len(again["measurements"])) == (0, 1)
    other = imported(first, *SAID, "--tp", 2)
    assert other["added"] == 1 and "imported before with other conditions" in notes(other)


def test_several_files_are_all_or_nothing(refused, saved, tmp_path):
    bad = saved("bad.csv", "model,ttft_ms\nm,5\nm,-5")
    assert "bad.csv: row 3: ttft_ms: must be greater than 0" in refused(saved("serve.json"), bad, *SAID)
    assert "absent: cannot be read" in refused(saved("serve.json"), tmp_path / "absent", *SAID)


def test_a_failure_while_writing_leaves_nothing(refused, saved, monkeypatch):
    def fail_on_the_second(row, **options):
        if isinstance(row, dict) and row.get("harness") == "aiperf":
            raise OSError("disk full")
        return to_json(row, **options)

    to_json = sql.to_json
    monkeypatch.setattr(sql, "to_json", fail_on_the_second)
    assert "disk full" in refused(saved("serve.json"), saved("aiperf.json"), *SAID)


def test_a_dry_run_shows_and_stores_nothing(run, saved, user_rows):
    result = run("import", saved("serve.json"), *SAID, "--dry-run")
    assert "316.02" in result.stdout and "adds 1 measurement" in result.stdout and user_rows() == []


def test_options_never_change_a_fact_or_a_table(imported, saved):
    answer = imported(saved("serve.json"), *SAID, "--concurrency", 8)
    assert answer["measurements"][0]["concurrency"] == 4 and "not the 8 given" in notes(answer)
    table = saved("t.csv", "provenance,model,ttft_ms\nVendor claim,a,5\n,,6")
    rows = imported(table, *SAID, "--model", "b")["measurements"]
    assert [(row["provenance"], row["model"]) for row in rows] == [
        ("vendor_claim", "a"),
        ("third_party", "b"),
    ]


def test_one_name_for_several_models_is_refused(refused, saved, sample):
    two = saved("two.jsonl", sample("llama-bench.jsonl").replace("smollm2-135m", "other", 1))
    assert "cannot all be m" in refused(two, *SAID, "--model", "m")


def test_names_that_the_file_contradicts_are_flagged(imported, saved):
    answer = imported(saved("llama-bench.md"), *SAID[:4], "--model", "Qwen/Qwen3-8B")
    assert "has 0.135 billion parameters, and Qwen/Qwen3-8B has 8.19" in notes(answer)
    assert "it ran on the CPU, which l40s is not" in answer["measurements"][0]["flag"]


def test_a_name_outside_the_catalogue_gets_the_nearest(imported, saved):
    answer = imported(saved("latency.json"), "--provenance", "local_probe", "--hardware", "h100")
    assert answer["measurements"][0]["hardware"] == "h100" and "nearest: h100-" in notes(answer)


def test_a_row_beyond_the_ceiling_is_flagged(imported, saved):
    # 15 GB of weights at 864 GB/s take 17.5 ms.
    rows = [f"Qwen/Qwen3-8B,bf16,1,{cells}" for cells in ("10,", "25,", "10,true")]
    answer = imported(saved("t.csv", "\n".join([f"{HEADER},speculative", *rows])), *SAID)
    assert [bool(row["flag"]) for row in answer["measurements"]] == [True, False, False]
    assert "1 measurement flagged" in notes(answer) and "beyond the physical ceiling" in notes(answer)


@pytest.mark.parametrize(("completed", "is_flagged"), [(8, True), (1000, False)])
def test_failed_requests_flag_a_run_when_they_are_many(imported, saved, sample, completed, is_flagged):
    result = json.loads(sample("serve.json")) | {"failed": 2, "completed": completed}
    (row,) = imported(saved("r.json", json.dumps(result)), *SAID)["measurements"]
    assert bool(row["flag"]) == is_flagged


def test_probe_results_are_always_local(imported, saved):
    answer = imported(saved("probe.json"), "--provenance", "vendor_claim")
    assert answer["measurements"][0]["tpot_ms"]["provenance"] == "local_probe"
    assert "always local_probe" in notes(answer)


def test_a_stored_id_with_other_values(imported, refused, saved, user_rows):
    table = "id,model,ttft_ms\n{},m,{}"
    assert imported(saved("a.csv", table.format("mine", 5)), *SAID)["added"] == 1
    assert imported(saved("a.csv", table.format("mine", 5)), *SAID, "--tp", 1)["added"] == 0
    message = refused(saved("b.csv", table.format("mine", 6)), *SAID)
    assert "row 2: id 'mine' is stored with ttft_ms 5.0, not 6.0" in message
    assert "earlier row" in refused(saved("c.csv", table.format("x", 5) + "\nx,m,6"), *SAID)
    answer = imported(saved("d.csv", table.format("cloudrift-1", 6)), *SAID)
    assert answer["added"] == 0 and "id of a shipped row" in notes(answer)


def test_an_import_is_listed_and_removed(run, imported, saved, user_rows):
    table_id, _ = imported(saved("table.csv"), saved("probe.json"))["imports"]
    listed = json.loads(run("evidence", "imports", "--json").stdout)["imports"]
    assert {each["name"]: each["measurements"] for each in listed} == {"table.csv": 3, "probe.json": 1}
    assert "Removed 3 measurements" in run("evidence", "remove", table_id).stdout
    assert [row.provenance for row in user_rows()] == ["local_probe"]
    assert run("evidence", "remove", table_id).exit_code == 2
    assert imported(saved("table.csv"))["added"] == 3


def test_the_export_reads_back_to_the_same_rows(run, imported, saved, sample, new_home, tmp_path):
    texts = [
        "=1+1",
        "'=x",
        "'plain",
        "-",
        "n/a",
        " padded ",
        'a\r\n"b",\n',
        "模型",
        "@x",
        "a;=b",
        "\t+1",
        "1.5",
    ]
    probe = json.loads(sample("probe.json"))
    row = probe["measurements"][0] | {"tpot_ms": 24.123, "ttft_ms": 1000 / 3}
    probe["measurements"] = [row | {"note": text, "model": text, "id": text} for text in texts]
    imported(saved("p.json", json.dumps(probe)), saved("table.csv"))
    before, export = Store(store_path()).measurements(), tmp_path / "all.csv"
    assert run("evidence", "export", "-o", export).exit_code == 0

    with export.open(encoding="utf-8-sig", newline="") as file:
        lines = list(csv.reader(file))
    assert len(lines) == len(before) + 1
    assert not [cell for line in lines for cell in line if cell.lstrip().startswith(tuple("=+-@"))]

    new_home()
    result = run("import", export, "--provenance", "vendor_claim")
    assert f"Added {len(texts) + 3} measurements" in result.stdout, result.output
    assert "other values" not in result.stdout
    assert Store(store_path()).measurements() == before


def test_a_workbook_and_its_csv_are_the_same_rows(imported, saved):
    assert imported(Path(__file__).parent / "samples" / "table.xlsx")["added"] == 3
    assert imported(saved("table.csv"))["added"] == 0


def test_output_files(run, tmp_path, user_rows):
    assert run("evidence", "template", "-o", tmp_path / "t.xlsx").exit_code == 0
    assert run("evidence", "template", "-o", tmp_path / "t.txt").exit_code == 2
    (tmp_path / "folder.csv").mkdir()
    assert "cannot be written" in run("evidence", "template", "-o", tmp_path / "folder.csv").stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["folder.csv", "t.xlsx"]


def test_a_file_is_not_stored_twice_when_a_release_gives_its_rows_other_ids(
    run, user_rows, tmp_path, monkeypatch
):
    (path := tmp_path / "runs.csv").write_text(
        "provenance,model,hardware,framework,tpot_ms\nlocal_probe,m,l4,vllm,70"
    )
    assert "Added 1 " in run("import", path).stdout
    monkeypatch.setattr("advisor.services.import_checks.ID_PREFIX", "other-")
    again = run("import", path).stdout
    assert len(user_rows()) == 1 and "remove that import to read it afresh" in again
