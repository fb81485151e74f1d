import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import duckdb
import pytest

from advisor.catalog.files import write_whole
from advisor.domain.base import InputError
from advisor.domain.claim import Claim
from advisor.evidence import queries
from advisor.evidence.migrations import STEPS
from advisor.evidence.store import Store
from advisor.services.claims import save_claim, your_claims


@pytest.fixture
def path(tmp_path):
    return Store(tmp_path / "new folder" / "evidence.duckdb").path


def test_the_first_run_fills_the_store(measurements):
    assert {row.source for row in measurements} >= {
        "field-report-a",
        "field-report-b",
        "aiconfigurator-silicon",
        "inferencex-dsr1",
        "argonne-llm-inference-bench",
        "llamacpp-official-benches",
        "intel-openvino-aipc",
    }


def test_new_shipped_data_leaves_the_users_rows_alone(path, measurements):
    with duckdb.connect(path) as connection:
        connection.execute(
            "UPDATE measurements SET id = 'mine', shipped = false WHERE id = 'field-report-a-1'"
        )
        connection.execute("UPDATE shipped_data SET digest = 'older'")
    assert {row.id for row in Store(path).measurements()} == {row.id for row in measurements} | {"mine"}


def test_new_shipped_data_leaves_imports_and_claims_alone(path, run, monkeypatch, tmp_path):
    monkeypatch.setenv("ADVISOR_HOME", str(path.parent))
    table = tmp_path / "mine.csv"
    table.write_text("model,hardware,framework,tpot_ms\nQwen/Qwen3-8B,l4,vllm,70\n")
    assert run("import", table, "--provenance", "local_probe").exit_code == 0
    saved = save_claim(Claim(claimed={"tpot_ms": 5}, statement="<b>5 ms</b>"))
    mine, listed = Store(path).select("NOT shipped", []), run("evidence", "imports").stdout
    with duckdb.connect(path) as connection:
        connection.execute("UPDATE shipped_data SET digest = 'older'")
        connection.execute("UPDATE measurements SET tpot_ms = 1 WHERE shipped")
    assert len(mine) == 1 and Store(path).select("NOT shipped", []) == mine
    assert not Store(path).select("tpot_ms = 1", [])
    assert (your_claims(), run("evidence", "imports").stdout) == ([saved], listed)


def test_a_store_of_the_first_schema_is_migrated(tmp_path, measurements):
    with duckdb.connect(tmp_path / "first.duckdb") as connection:
        connection.execute(f"CREATE TABLE migrations AS SELECT 1 AS step; {STEPS[0]}")
        connection.execute(
            "INSERT INTO measurements (id, source, provenance, harness, mode, model, hardware, framework,"
            " tpot_ms, shipped) VALUES ('mine', 's', 'local_probe', 'h', "
            "'closed_loop', 'm', 'l4', 'vllm', 7, false)"
        )
    store = Store(tmp_path / "first.duckdb")
    assert [(row.id, row.tpot_ms) for row in store.select("NOT shipped", [])] == [("mine", 7)]
    assert store.select("shipped", []) == measurements


def test_a_damaged_or_newer_store_is_explained_and_left_as_it_was(path, tmp_path):
    with duckdb.connect(path) as connection:
        connection.execute("INSERT INTO migrations VALUES (99)")
    damaged = tmp_path / "damaged.duckdb"
    damaged.write_bytes(b"not a database" * 1000)
    for file, message in {path: "newer release", damaged: "not a valid DuckDB"}.items():
        before = file.read_bytes()
        with pytest.raises(InputError, match=message):
            Store(file)
        assert file.read_bytes() == before


def test_it_waits_for_another_writer(path):
    hold = "import duckdb, sys, time; held = duckdb.connect(sys.argv[1]); print(flush=True); time.sleep(1)"
    with subprocess.Popen([sys.executable, "-c", hold, path], stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        assert len(Store(path).measurements(["uhd-770"])) == 3


def test_threads_get_their_own_rows(path):
    wanted = ["uhd-770", "gaudi3", "dgx-spark", "it's none"] * 2
    with ThreadPoolExecutor(4) as pool:
        found = list(
            pool.map(lambda name: {row.hardware for row in Store(path).measurements([name])}, wanted)
        )
    assert found == [{"uhd-770"}, {"gaudi3"}, {"dgx-spark"}, set()] * 2


def change(path, statement="SELECT 1"):
    with Store(path).connect(read_only=False) as connection:
        connection.execute(statement)


@pytest.mark.parametrize("write", [change, lambda path: write_whole(path, b"new")])
def test_a_replaced_file_is_on_disk_first_and_keeps_its_link_owner_and_permissions(monkeypatch, path, write):
    (link := path.with_name("link.duckdb")).symlink_to(path)
    path.chmod(0o600)
    if os.getuid() == 0:
        os.chown(path, 1234, 1234)
    before, synced = path.stat(), []

    def fsync(file):
        synced.append((os.fstat(file if isinstance(file, int) else file.fileno()).st_ino, path.stat().st_ino))

    monkeypatch.setattr(os, "fsync", fsync)
    write(link)
    after = path.stat()
    assert synced == [(after.st_ino, before.st_ino), (path.parent.stat().st_ino, after.st_ino)]
    assert link.is_symlink()
    assert (after.st_mode, after.st_uid, after.st_gid) == (before.st_mode, before.st_uid, before.st_gid)


def test_the_fingerprint_changes_with_the_runs_alone_and_never_comes_back(path):
    seen = [queries.fingerprint(Store(path))]
    two_rows = "UPDATE measurements SET import_id = {} WHERE id IN ('field-report-a-1', 'field-report-a-2')"
    for statement in ("SELECT 1", two_rows.format("'a'"), two_rows.format("NULL")):
        change(path, statement)
        seen.append(queries.fingerprint(Store(path)))
    assert seen[0] == seen[1] and len(set(seen)) == 3
