"""A full disk or a read-only folder gives a clear message, and whatever was there is left as it was."""

import json
import os
import subprocess
import sys

import pytest

from advisor.catalog.scenarios import example_paths
from advisor.domain.base import InputError
from advisor.evidence.store import store_path
from advisor.services.traces import keep_upload

SCENARIO = example_paths()["h100-chat"]
FULL, READ_ONLY = "the disk is full. Free some space", "read-only, or is another user's. Change the perm"


def contents(folder):
    return {
        path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock"
    }


@pytest.fixture(params=["full", "read-only"])
def unable_to_write(request, disk_of, with_read_only):
    """Does the work, and sees that the folder stays as it was."""

    def do(folder, work):
        before = contents(folder)
        if request.param == "full":
            with disk_of(100):
                outcome = work()
        else:
            outcome = with_read_only(folder, work)
        assert contents(folder) == before
        return outcome

    do.advice = FULL if request.param == "full" else READ_ONLY
    return do


def test_an_import(store, run, table, unable_to_write):
    later = table("later")
    result = unable_to_write(store.parent, lambda: run("import", later))
    assert result.exit_code == 2 and unable_to_write.advice in result.stderr
    assert "Added 3" in run("import", later).stdout


def test_a_disk_that_fills_while_an_import_is_written(store, run, table, disk_of, own_sources):
    before, later = contents(store.parent), table("later", 2000)
    with disk_of(store.stat().st_size + 100):
        result = run("import", later)
    assert result.exit_code == 2 and FULL in result.stderr
    assert contents(store.parent) == before and own_sources() == ["earlier"] * 3


def test_the_first_fill(no_store, run, unable_to_write):
    store_path().parent.mkdir()
    result = unable_to_write(store_path().parent, lambda: run("evidence", "imports"))
    assert result.exit_code == 2 and unable_to_write.advice in result.stderr
    assert run("evidence", "imports").exit_code == 0


def test_a_current_store_still_answers(store, run, example, unable_to_write):
    expected = example("h100-chat").workloads[0].options[0].framework
    result = unable_to_write(store.parent, lambda: run("recommend", SCENARIO, "--json"))
    assert json.loads(result.stdout)["workloads"][0]["options"][0]["framework"] == expected


def test_the_pages_answer_without_a_draft_and_explain_a_failed_import(
    store, app, page, table, unable_to_write
):
    upload = "later.csv", table("later").read_bytes(), "text/csv"

    def use_the_app():
        session = app()
        session.session_state["evidence tab"] = "Import and export"
        page("evidence", session)
        session.session_state["evidence tab"] = "Import and export"
        session.file_uploader[0].set_value([upload]).run()
        session.session_state["evidence tab"] = "Import and export"
        next(each for each in session.button if each.label == "Import").click().run()
        assert not session.exception
        return " ".join(element.proto.body for element in session.get("html"))

    assert unable_to_write.advice.rpartition(". ")[2] in unable_to_write(store.parent, use_the_app)


@pytest.mark.parametrize(
    "command",
    [
        ["memo", SCENARIO, "-o", "older.md"],
        ["evidence", "export", "-o", "older.csv"],
        ["evidence", "template", "-o", "older.xlsx"],
    ],
    ids=lambda command: command[-1],
)
def test_an_output(run, tmp_path, unable_to_write, command):
    (output := tmp_path / command[-1]).write_text("the older one")
    result = unable_to_write(tmp_path, lambda: run(*command[:-1], output))
    assert result.exit_code == 2 and "cannot be written" in result.stderr, result.exception


def test_an_uploaded_trace(store, unable_to_write):
    def upload():
        with pytest.raises(InputError, match=r"cannot be written|cannot use"):
            keep_upload("day.csv", b"input_tokens,output_tokens\n" + b"10,10\n" * 100)

    unable_to_write(store.parent, upload)


def test_numbas_cache(tmp_path, unable_to_write):
    """Nor does it fall back on the folder of the code."""
    (tmp_path / "cache").mkdir()
    (tmp_path / "kernel.py").write_text(
        "from advisor.performance.scheduler import compiled\n"
        "@compiled\ndef double(number):\n    return 2 * number\n"
        "print(double(21))\n"
    )
    # Root gets its capabilities back with a new program, so the child drops them again.
    unprivileged = "import ctypes as c; c.CDLL(None).capset((c.c_uint32*2)(0x20080522), (c.c_uint32*6)())"
    code = f"{unprivileged if sys.platform == 'linux' else 'pass'}; import kernel"
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}

    def compile_it():
        line = [sys.executable, "-B", "-c", code]
        return subprocess.run(
            line, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False
        )

    result = unable_to_write(tmp_path / "cache", compile_it)
    assert result.stdout == "42\n", result.stderr
    assert not (tmp_path / "__pycache__").exists()
