"""What a visitor to a shared app can and cannot do. Real servers are in tests/browser/test_served_app.py."""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest
from streamlit import config, net_util
from streamlit.testing.v1 import AppTest
from streamlit.web.server.server_util import is_url_from_allowed_origins
from test_pages import APP_PATH, labelled, visit

from advisor.catalog.files import DATA_DIR
from advisor.catalog.frameworks import frameworks
from advisor.catalog.scenarios import example_paths, read_scenario
from advisor.catalog.validation import validated
from advisor.domain import access
from advisor.domain.access import Right, Visitor
from advisor.domain.base import InputError
from advisor.domain.claim import Claim
from advisor.domain.imports import Conditions, ImportFile
from advisor.domain.likeness import RunFilter
from advisor.services import claims, evidence, imports, kept_scenarios, sharing
from advisor.services.probing import latest
from advisor.services.probing.here import this_machine
from advisor.services.probing.request import probe_request
from advisor.services.published import published
from advisor.services.recommend import recommend
from advisor.services.resolve import resolve
from advisor.services.traces import keep_upload
from advisor.ui import visitor

SCENARIO = read_scenario(example_paths()["h100-chat"])
TRACE_PATH = Path(__file__).parent / "fixtures" / "traces" / "azure.csv"
CLAIM = {"model": "Qwen/Qwen3-8B", "hardware": "l40s", "claimed": {"tpot_ms": 30}}
SLOW_RUN = ImportFile(
    "slow.csv",
    b"provenance,model,hardware,framework,precision,devices,tp,mode,concurrency,input_tokens,output_tokens,tpot_ms\n"
    b"local_probe,meta-llama/Llama-3.3-70B-Instruct,h100-sxm,vllm,fp8,4,4,closed_loop,16,1024,256,40\n",
)


@pytest.fixture(autouse=True)
def own_home(monkeypatch, tmp_path):
    monkeypatch.setenv("ADVISOR_HOME", str(tmp_path / "home"))
    monkeypatch.setattr(latest, "_latest", None)


@contextmanager
def visiting(name, *rights):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(access, "_identify", lambda: Visitor(name, frozenset(rights)))
        yield


def refused(right):
    return pytest.raises(InputError, match=f"--allow {right}")


def scenario_with(**changes):
    return SCENARIO.model_copy(update={"workloads": (SCENARIO.workloads[0].model_copy(update=changes),)})


def traced(trace):
    return scenario_with(trace=str(trace), requests_per_s=None, input_tokens=None, output_tokens=None)


@pytest.fixture
def config_path(tmp_path):
    path = tmp_path / "config.json"
    path.write_text(
        '{"model_type": "llama", "hidden_size": 2048, "intermediate_size": 8192, "num_hidden_layers": 16,'
        ' "num_attention_heads": 32, "num_key_value_heads": 8, "vocab_size": 128256}'
    )
    return path


def test_a_path_is_refused_in_the_same_words_whether_or_not_it_exists(config_path, tmp_path):
    (trace := tmp_path / "trace.csv").write_bytes(TRACE_PATH.read_bytes())
    asks = [
        lambda: resolve(scenario_with(model=str(config_path)), None),
        lambda: resolve(scenario_with(model=str(tmp_path)), None),
        lambda: resolve(traced(trace), None),
        lambda: claims.audit_claims([validated(Claim, CLAIM | {"model": str(config_path)})]),
    ]

    def refusals():
        for ask in asks:
            with visiting("ann"), refused("paths") as caught:
                ask()
            yield str(caught.value)

    while_they_exist = list(refusals())
    with visiting("ann", Right.PATHS):
        assert all(ask() for ask in asks)
    config_path.unlink()
    trace.unlink()
    assert list(refusals()) == while_they_exist


def test_hugging_face_is_asked_only_where_that_is_allowed(monkeypatch):
    asked = []
    monkeypatch.setattr("advisor.catalog.models.hub._get", lambda *request: asked.append(request))
    with visiting("ann", Right.PATHS), refused("hub"):
        resolve(scenario_with(model="hf:some/model"), None)
    assert not asked
    with visiting("ann", Right.HUB), pytest.raises(InputError, match="has no such model"):
        resolve(scenario_with(model="hf:some/model"), None)


def test_a_visitors_uploaded_trace_is_read_and_leads_nowhere_else(tmp_path):
    (tmp_path / "outside.csv").write_bytes(TRACE_PATH.read_bytes())
    with visiting("ann"):
        reference, _ = keep_upload("mine.csv", TRACE_PATH.read_bytes())
        assert str(tmp_path) not in reference
        assert len(resolve(traced(reference), None).workloads[0].trace.input_tokens) == 60
        for other in ("../../../outside.csv", str(tmp_path / "outside.csv")):
            with pytest.raises(InputError):
                resolve(traced(reference.replace("mine.csv", other)), None)


@pytest.mark.parametrize(
    ("right", "options"),
    [
        ("engines", {"engine": "llama.cpp"}),
        ("endpoints", {"engine": "endpoint", "url": "http://127.0.0.1:1"}),
    ],
)
def test_no_probe_starts_without_its_own_right(monkeypatch, right, options):
    monkeypatch.setattr("subprocess.Popen", lambda *_, **__: pytest.fail("a process was started"))
    with visiting("ann", *(set(Right) - {right})), refused(right):
        latest.start_alone(probe_request(options | {"model": "m"}))


def test_the_servers_hardware_is_not_detected():
    with visiting("ann", *(set(Right) - {Right.HARDWARE})), refused("hardware"):
        this_machine(measure=False)


def save_scenario():
    kept_scenarios.save_scenario("plan", SCENARIO, replaces=False)
    return "plan"


def store_import(file=SLOW_RUN):
    (preview,) = imports.preview_imports([file], Conditions())
    imports.store_imports([preview])
    return preview.import_id


@pytest.mark.parametrize(
    ("add", "remove", "listed"),
    [
        (save_scenario, kept_scenarios.remove_scenario, kept_scenarios.saved_times),
        (lambda: claims.save_claim(validated(Claim, CLAIM)).id, claims.remove_claim, claims.listed_claims),
        (store_import, imports.remove_import, imports.list_imports),
    ],
)
def test_a_visitor_removes_only_what_they_added(add, remove, listed):
    operators = add()
    for name in ("ann", None):
        with visiting(name), refused("remove"):
            remove(operators)
    with visiting("ann", Right.REMOVE):
        remove(operators)
    with visiting("ann"):
        anns = add()
    with visiting("bob"), refused("remove"):
        remove(anns)
    assert len(listed()) == 1
    with visiting("ann"):
        remove(anns)
    assert not listed()


def test_a_visitor_replaces_only_their_own_scenario():
    other = SCENARIO.model_copy(update={"title": "other"})
    with visiting("ann"):
        save_scenario()
    with visiting("bob"), refused("remove"):
        kept_scenarios.save_scenario("plan", other, replaces=True)
    assert kept_scenarios.saved_scenario("plan") == SCENARIO
    with visiting("ann"):
        kept_scenarios.save_scenario("plan", other, replaces=True)
    assert kept_scenarios.saved_scenario("plan") == other


def test_a_visitors_import_moves_estimates_only_where_that_is_allowed():
    def figures():
        options = recommend(SCENARIO, with_sweep=False).workloads[0].options
        return [(each.framework, each.devices, each.tpot_ms.value, each.tpot_ms.high) for each in options]

    before = figures()
    with visiting("ann"):
        store_import()
    assert figures() == before
    with visiting("bob", Right.EVIDENCE):
        store_import()
    assert figures() != before


def test_a_visitors_run_is_not_cited_and_vouches_for_no_framework():
    def shown():
        return recommend(SCENARIO, with_sweep=False).model_dump_json(), published(False).seen_running(model)

    model = resolve(SCENARIO, None).workloads[0].model
    header, row = SLOW_RUN.content.splitlines()
    rows = [row.replace(b"vllm", name.encode()) for name in frameworks()]
    before = shown()
    with visiting("ann"):
        store_import(ImportFile("all.csv", b"\n".join([header, *rows])))
    assert shown() == before
    listed = evidence.list_runs(RunFilter().narrowed(source=["imported"]))
    assert listed.total == len(rows) and evidence.run_by_id(listed.rows["id"][0]).flag == access.VISITORS_FLAG


def test_a_visitor_cannot_take_the_id_of_a_run_that_is_yet_to_come():
    header, row = SLOW_RUN.content.splitlines()
    (coming,) = imports.preview_imports([SLOW_RUN], Conditions())
    taken = ImportFile("taken.csv", b"id,%s\n%s,%s" % (header, coming.new[0]["id"].encode(), row))
    for expected in (1, 0):
        with visiting("ann"):
            assert imports.store_imports(imports.preview_imports([taken], Conditions())) == expected
    assert imports.store_imports(imports.preview_imports([SLOW_RUN], Conditions())) == 1
    with visiting("bob"):  # a run that is stored keeps its id, and so is not added again
        assert imports.store_imports(imports.preview_imports([taken], Conditions())) == 0


def test_a_memo_holds_the_operators_claims_and_the_visitors_own():
    def saved(statement):
        claims.save_claim(validated(Claim, CLAIM | {"statement": statement}))

    def in_memo():
        return [each.claim.statement for each in claims.claims_for(answer) if each.claim.is_saved]

    answer = recommend(SCENARIO, with_sweep=False)
    saved("operator's")
    for name in ("ann", "bob"):
        with visiting(name):
            saved(f"{name}'s")
    with visiting("ann", Right.REMOVE):
        assert in_memo() == ["operator's", "ann's"] and len(claims.listed_claims()) == 3
    with visiting("ann"):
        assert len(claims.listed_claims()) == 2
    assert in_memo() == ["operator's"] and len(claims.listed_claims()) == 3


def test_work_that_is_no_sessions_has_a_visitors_rights_even_in_a_private_app(monkeypatch):
    """Any session may have come through a proxy."""
    work = access.as_this_visitor(access.visitor)
    monkeypatch.setattr(access, "_identify", visitor.current_visitor)
    monkeypatch.setattr("streamlit.runtime.exists", lambda: True)
    monkeypatch.setattr(visitor, "is_served_to_others", lambda: False)
    assert (access.visitor(), work()) == (Visitor(None, frozenset()), None)


def test_work_on_another_thread_is_still_the_visitors():
    with visiting("ann"):
        work = access.as_this_visitor(access.own_mark)
    with ThreadPoolExecutor(1) as pool:
        assert (pool.submit(work).result(), pool.submit(access.own_mark).result()) == ("ann", None)


def test_only_age_removes_a_draft(tmp_path):
    ids = [f"{number:032x}" for number in range(600)]
    for each in ids[:-1]:
        kept_scenarios.keep_draft(each, '{"title": "kept"}')
    long_ago = time.time() - 91 * 86_400
    os.utime(tmp_path / "home" / "drafts" / f"{ids[1]}.json", (long_ago, long_ago))
    kept_scenarios.keep_draft(ids[-1], "{}")
    assert [kept_scenarios.kept_draft(each) for each in ids[:2]] == [{"title": "kept"}, None]


def opened():
    return AppTest.from_file(APP_PATH, default_timeout=120).run()


@pytest.mark.parametrize(
    ("option", "value", "is_shared"),
    [
        ("server.address", "::1", False),
        ("server.address", "localhost", False),
        ("server.address", "0.0.0.0", True),
        ("server.address", None, True),
        ("server.address", "unix://app.sock", True),
        ("server.allowedHosts", ["localhost", "advisor.example"], True),
        ("server.allowedHosts", ["127.0.0.1.example"], True),
        ("server.allowedHosts", [], True),
        ("server.corsAllowedOrigins", ["https://advisor.example"], True),
        ("server.enableCORS", False, True),
        ("browser.serverAddress", "advisor.example", True),
    ],
)
def test_the_app_is_shared_whenever_others_could_reach_it(monkeypatch, option, value, is_shared):
    monkeypatch.setattr(
        "streamlit.get_option", lambda key: value if key == option else config.get_option(key)
    )
    assert labelled(opened().button, "Use this machine").disabled == is_shared


def test_the_probe_page_says_what_is_off_and_offers_the_rest(monkeypatch):
    monkeypatch.setenv("ADVISOR_SHARED", "1")
    app = opened()
    assert "Start engines on the server: --allow engines" in visit(app, "probe") and not app.button
    monkeypatch.setenv("ADVISOR_ALLOW", "endpoints")
    assert "--allow endpoints" not in visit(app, "probe")
    assert labelled(app.selectbox, "Engine").options == ["A running server"]
    monkeypatch.setenv("ADVISOR_ALLOW", "everything")
    assert "unknown right 'everything'" in app.run().text[0].value and not app.button


def test_a_path_in_an_uploaded_scenario_is_refused_on_every_page(monkeypatch, config_path, edited):
    monkeypatch.setenv("ADVISOR_SHARED", "yes")
    content = edited("h100-chat", {SCENARIO.workloads[0].model: str(config_path)}).read_bytes()
    app = opened().file_uploader[0].set_value(("mine.toml", content, "application/toml")).run()
    for page in ("requirements", "recommendation", "cost", "memo"):
        assert "--allow paths" in visit(app, page)


def test_a_fault_of_the_store_names_no_folder_to_a_visitor(monkeypatch, tmp_path):
    (tmp_path / "linked").mkdir()
    (tmp_path / "home").symlink_to("linked")
    (tmp_path / "home" / "evidence.duckdb").write_text("damaged")
    assert str(tmp_path) in visit(opened(), "evidence")
    monkeypatch.setenv("ADVISOR_SHARED", "1")
    shown = visit(opened(), "evidence")
    assert "$ADVISOR_HOME" in shown and str(tmp_path) not in shown


@pytest.fixture
def started(monkeypatch, run):
    """What `advisor ui` hands to Streamlit, which is not started."""
    monkeypatch.setattr(os, "environ", os.environ.copy())
    calls = []
    monkeypatch.setattr("streamlit.web.cli.main", calls.extend)
    return lambda *options: (run("ui", *options), calls)


def test_the_options_for_a_team_become_settings(started):
    _, given = started("--address", "0.0.0.0", "--host-name", "advisor.example", "--allow", "engines,hub")
    assert given[:2] == ["run", str(DATA_DIR.parent / "app.py")]
    assert {"--server.address=0.0.0.0", "--server.allowedHosts=advisor.example"} <= set(given)
    assert sharing.allowed_rights() == {"engines", "paths", "hub"}


@pytest.mark.parametrize(
    ("options", "words"),
    [(["--address", "0.0.0.0"], "needs a --host-name"), (["--allow", "path"], ", ".join(Right))],
)
def test_a_faulty_option_starts_nothing(started, options, words):
    result, given = started(*options)
    assert (result.exit_code, given) == (2, []) and words in result.stderr


def test_the_help_names_every_right(run):
    assert ", ".join(Right) in " ".join(run("ui", "--help").stdout.split())


def test_a_call_from_another_site_sets_off_no_address_lookup(monkeypatch):
    for lookup in ("get_internal_ip", "get_external_ip"):
        monkeypatch.setattr(net_util, lookup, lambda: pytest.fail("the address was looked up"))
    opened()
    assert not is_url_from_allowed_origins("https://other.example")
