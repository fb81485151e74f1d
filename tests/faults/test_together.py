"""The app, imports and a probe use one store at the same time."""

import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from advisor.domain.base import InputError
from advisor.domain.claim import Claim
from advisor.evidence import queries, saved_claims, store_file
from advisor.evidence.store import Store, store_path
from advisor.services.kept_scenarios import saved_times


@pytest.fixture
def server(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "probing")
    from scripted_server import ScriptedServer

    with ScriptedServer() as scripted:
        yield scripted
        scripted.shutdown()


def labelled(widgets, label):
    return next(widget for widget in widgets if widget.label == label)


@pytest.mark.parametrize("at_first", ["no_store", "store"])
def test_nothing_is_lost_and_nobody_fails(request, at_first, start, server, table, app, page, own_sources):
    request.getfixturevalue(at_first)
    load = ["--concurrency", "1,2", "--requests", 4, "--output-tokens", 5]
    others = [start("import", table(name, 500)) for name in ("first", "second")]
    others.append(start("probe", "endpoint", "m", "--url", server.url, *load))
    session, rounds = app(), 0
    session.session_state["evidence tab"] = "Import and export"
    while rounds < 2 or any(each.poll() is None for each in others):
        assert "cannot use" not in page("evidence", session)
        rounds += 1
        upload = "page.csv", table("page", rounds).read_bytes(), "text/csv"  # one more row each time
        session.session_state["evidence tab"] = "Import and export"
        session.file_uploader[0].set_value([upload]).run()
        session.session_state["evidence tab"] = "Import and export"
        labelled(session.button, "Import").click().run()
        session.session_state["evidence tab"] = "Import and export"
    for each in others:
        assert each.wait() == 0, each.stdout.read()
    found = Counter(own_sources())
    expected = {"first": 500, "second": 500, "page": rounds, "earlier": 3 * (at_first == "store")}
    assert {source: found.pop(source, 0) for source in expected} == expected
    assert found.total() == 2  # the probe's levels


def test_writers_take_turns(store):
    claims = [Claim(claimed={"tpot_ms": number}) for number in range(1, 7)]
    with ThreadPoolExecutor(6) as pool:
        saved = list(pool.map(lambda claim: saved_claims.add(Store(store), claim).id, claims))
    assert sorted(claim.id for claim in saved_claims.claims(Store(store))) == sorted(saved)


def test_a_reader_does_not_wait_for_a_writer_nor_see_half_a_change(store, start):
    with Store(store).connect(read_only=False) as connection:
        connection.execute("DELETE FROM imports")
        assert "earlier.csv" in start("evidence", "imports").communicate()[0]


def test_a_program_that_keeps_the_store_open_is_named(store, monkeypatch):
    monkeypatch.setattr(store_file, "WAIT_S", 0.1)
    hold = "import duckdb, sys; held = duckdb.connect(sys.argv[1]); print(flush=True); sys.stdin.read()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", hold, store_path()], **pipes) as holder:
        holder.stdout.readline()
        with pytest.raises(InputError, match=r"another program keeps it open\. Close that"):
            saved_times()


def test_a_change_while_the_store_is_held_open_is_seen_afterwards(store, start, table):
    with Store(store).connect(read_only=True):
        before = queries.fingerprint(Store(store))
        assert start("import", table("meanwhile")).wait() == 0
        assert queries.fingerprint(Store(store)) == before
    assert queries.fingerprint(Store(store)) != before
