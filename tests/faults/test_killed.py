"""A process dies in the middle of a change to the store."""

import signal
import subprocess
import sys

import duckdb
import pytest

from advisor.evidence.migrations import STEPS
from advisor.evidence.store import Store, store_path

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="it needs signals")


@pytest.fixture
def kill(start):
    def at(moment, *arguments):
        process = start(*arguments, dying_at=moment)
        output = process.communicate()[0]
        assert -process.returncode == (signal.SIGXFSZ if "byte" in moment else signal.SIGKILL), output

    return at


def shipped_count():
    with Store(store_path()).connect(read_only=True) as connection:
        return connection.execute("SELECT count(*) FROM measurements WHERE shipped").fetchone()[0]


def left_over():
    return {path.suffix for path in store_path().parent.iterdir()} - {".duckdb", ".lock"}


@pytest.mark.parametrize(
    "moment", ["byte 1000000", "INTO measurements", "INTO imports", "CHECKPOINT", "rename"]
)
def test_during_an_import(store, kill, table, run, own_sources, moment):
    before, files = store.read_bytes(), [table("first"), table("second")]
    kill(moment, "import", *files)
    assert store.read_bytes() == before and own_sources() == ["earlier"] * 3
    assert "Added 6 measurements" in run("import", *files).stdout
    assert len(own_sources()) == 9 and not left_over()


@pytest.mark.parametrize("moment", ["byte 0", "byte 5000", "INTO measurements", "byte 1000000", "rename"])
def test_during_the_first_fill(no_store, kill, measurements, moment):
    kill(moment, "evidence", "imports")
    assert left_over()
    assert shipped_count() == len(measurements) and not left_over()


@pytest.mark.parametrize("moment", ["DROP TABLE earlier", "DELETE FROM measurements", "COMMIT"])
def test_during_a_migration(no_store, kill, measurements, own_sources, moment):
    store_path().parent.mkdir()
    with duckdb.connect(store_path()) as connection:
        connection.execute(f"CREATE TABLE migrations AS SELECT 1 AS step; {STEPS[0]}")
        connection.execute(
            "INSERT INTO measurements (id, source, provenance, harness, mode, model, hardware, framework,"
            " shipped) VALUES ('1', 'mine', 'local_probe', 'h', 'closed_loop', 'm', 'l4', 'vllm', false)"
        )
    before = store_path().read_bytes()
    kill(moment, "evidence", "imports")
    assert store_path().read_bytes() == before
    assert own_sources() == ["mine"] and shipped_count() == len(measurements)


def test_the_log_of_a_killed_duckdb_client_is_read_and_kept(store, run, table, own_sources, with_read_only):
    edit = "UPDATE measurements SET source = 'edited' WHERE NOT shipped"
    client = f"import duckdb, os, sys; held = duckdb.connect(sys.argv[1]); held.sql({edit!r}); os._exit(0)"
    subprocess.run([sys.executable, "-c", client, store], check=True)
    assert left_over() == {".wal"}
    assert with_read_only(store.parent, own_sources) == ["edited"] * 3
    assert run("import", table("later")).exit_code == 0
    assert own_sources() == ["edited"] * 3 + ["later"] * 3 and not left_over()
