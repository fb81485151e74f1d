"""One text full of markup goes into every field, and is followed to each place that shows it."""

import csv
import io
import json
import shlex
from html.parser import HTMLParser

import pytest
import tomli_w
import yaml
from pypdf import PdfReader
from streamlit.testing.v1 import AppTest
from test_pages import APP_PATH, labelled

from advisor.catalog.scenarios import parse_scenario
from advisor.catalog.validation import validated
from advisor.domain.claim import Claim
from advisor.domain.imports import Conditions, ImportFile
from advisor.services import claims, imports, kept_scenarios
from advisor.services.memo import make_memo
from advisor.services.recommend import recommend

MARK = "zq"  # in no word of ours
TEXT = """=<zq>*a* :red[b] $c$ ![d](e) "';-- #f() `g` $(h)"""
CONFIG = {"model_type": "llama", "hidden_size": 2048, "intermediate_size": 8192, "num_hidden_layers": 16}
CONFIG |= {
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "vocab_size": 128256,
    "torch_dtype": "bfloat16",
}
RUN_TEXTS = ("source", "publisher", "url", "harness", "settings", "dataset", "note", "framework_version")
# Elements that draw these fields of theirs as plain text. Streamlit reads most others as Markdown.
PLAIN = {
    "code": {"code_text"},
    "text_input": {"default", "value", "placeholder"},
    "text_area": {"default", "value"},
    "selectbox": {"options", "raw_value"},
    "multiselect": {"options", "raw_values"},
}


def runs_csv():
    like = {"provenance": "third_party", "framework": "vllm", "precision": "bf16", "devices": 1, "tp": 1}
    like |= {
        "mode": "closed_loop",
        "concurrency": 4,
        "input_tokens": 1000,
        "output_tokens": 250,
        "tpot_ms": 9,
    }
    like |= {"model": "Qwen/Qwen3-1.7B", "hardware": "l40s"} | dict.fromkeys(RUN_TEXTS, TEXT)
    rows = [
        like | {"id": f"{TEXT} 1"},
        like | {"id": f"{TEXT} 2"} | dict.fromkeys(("model", "hardware", "framework"), TEXT),
        like | {"id": f"{TEXT} 3", "framework": "sglang"},
    ]
    writer = csv.DictWriter(text := io.StringIO(), rows[0])
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode()


@pytest.fixture(scope="module")
def model_folder(tmp_path_factory):
    (folder := tmp_path_factory.mktemp("models") / TEXT).mkdir()
    (folder / "config.json").write_text(json.dumps(CONFIG))
    (folder / "model.safetensors").touch()
    return folder


@pytest.fixture(scope="module")
def toml(tmp_path_factory, model_folder):
    """A scenario; and a store that holds it, a claim and some runs."""
    load = {"requests_per_s": 2, "input_tokens": 1000, "output_tokens": 250, "precisions": ["bf16"]}
    load |= {"slo": {"ttft_ms": 1000, "tpot_ms": 40}}
    device = {"kind": "gpu", "name": TEXT, "vendor": "NVIDIA", "memory_gib": 48, "peak_bandwidth_gb_s": 900}
    fields = {
        "title": TEXT,
        "frameworks": ["vllm", "sglang"],
        "hardware": [device | {"bf16_tflops": 300, "owned": 4}, {"id": "l40s"}],
        "current": {"framework": "sglang", "hardware": TEXT},
        "workloads": [
            load | {"name": TEXT, "model": {"name": TEXT, "parameters": 2e9}},
            load | {"name": f"{TEXT} 2", "model": str(model_folder)},
            load | {"name": f"{TEXT} 3", "model": "Qwen/Qwen3-1.7B"},
        ],
        "costs": {"lines": [{"line": "Staff", "usd": 1, "hardware": TEXT, "workload": TEXT}]},
        "memo": dict.fromkeys(("title", "author", "organisation", "notes"), TEXT),
    }
    claim = {"model": "Qwen/Qwen3-1.7B", "hardware": "l40s", "framework": "vllm", "claimed": {"tpot_ms": 5}}
    claim |= dict.fromkeys(("claimant", "statement", "source", "framework_version"), TEXT)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ADVISOR_HOME", str(tmp_path_factory.mktemp("home")))
        content = tomli_w.dumps(fields).encode()
        kept_scenarios.save_scenario(TEXT, parse_scenario(content), replaces=False)
        claims.save_claim(validated(Claim, claim))
        imports.store_imports(imports.preview_imports([ImportFile(TEXT, runs_csv())], Conditions()))
        yield content


@pytest.fixture(scope="module")
def answer(toml):
    return recommend(parse_scenario(toml))


class Html(HTMLParser):
    def __init__(self, body):
        super().__init__()
        self.tags, self.words = [], ""
        self.feed(body)

    def handle_starttag(self, tag, attributes):
        self.tags.append(f"{tag} {attributes}")

    def handle_data(self, data):
        self.words += data


def kinds_that_show_it(app):
    """Fails where the text is drawn as anything but itself."""
    assert not app.exception
    kinds = set()
    for node in app:
        proto = getattr(node, "proto", None)
        if node.type == "dataframe":
            cells = [cell for cell in node.value.to_numpy().flat if MARK in str(cell)]
            assert not any(
                cell.startswith("=") for cell in cells
            )  # the table has a button that saves it as CSV
            kinds |= {"dataframe"} if cells else set()
        elif node.type == "html":
            html = Html(proto.body)
            assert not [tag for tag in html.tags if MARK in tag.lower()]
            kinds |= {"html"} if TEXT in html.words else set()
        elif node.type == "plotly_chart":
            assert f"<{MARK}" not in json.dumps(json.loads(proto.spec))
            kinds |= {"plotly_chart"} if MARK in proto.spec else set()
        elif proto is not None:
            holders = {field.name for field, value in proto.ListFields() if MARK in str(value)} - {"id"}
            assert holders <= PLAIN.get(node.type, set()), proto
    return kinds


def visit(app, page, state=()):
    for key, value in dict(state).items():
        app.session_state[key] = value
    return kinds_that_show_it(app.switch_page(f"advisor/ui/views/{page}.py").run())


@pytest.fixture
def app(toml):
    app = AppTest.from_file(APP_PATH, default_timeout=120).run()
    return app.file_uploader[0].set_value(("mine.toml", toml, "application/toml")).run()


def test_it_stays_text_on_the_pages_of_the_answer(app):
    visit(app, "requirements")
    assert labelled(app.text_input, "Title").value == TEXT
    assert all("html" in visit(app, page) for page in ("cost", "memo"))
    assert visit(app, "recommendation") == {"html", "plotly_chart"}
    for section in app.get("button_group")[0].options:
        visit(app, "recommendation", {f"details {TEXT}": section})
    labelled(app.selectbox, "Show in detail").select(f"{TEXT} 3")
    labelled(app.selectbox, "Compare with").select(f"Saved: {TEXT}")
    visit(app, "recommendation", {f"details {TEXT} 3": "Nearest published runs"})


def test_it_stays_text_on_the_pages_of_evidence_and_claims(app):
    picks = {"First run": f"{TEXT} 1", "Second run": f"{TEXT} 2", "runs source": [TEXT]}
    assert visit(app, "evidence", picks) == {"html", "plotly_chart", "dataframe"}
    assert [each[-1] for each in app.dataframe[0].value["id"]] == ["1", "2", "3"]
    assert "html" in visit(app, "evidence", {"evidence tab": "Head to head", "This framework": "sglang"})
    visit(app, "evidence", {"evidence tab": "Coverage", "runs framework": [TEXT], "runs hardware": [TEXT]})
    importing = {"evidence tab": "Import and export"}
    visit(app, "evidence", importing)
    app.file_uploader[0].set_value([(TEXT, runs_csv(), "text/csv")])
    assert visit(app, "evidence", importing) == {"html", "dataframe"}
    assert "html" in visit(app, "claims", {"claims tab": "Your claims"})
    assert "html" in visit(
        app, "claims", {"claims tab": "Your claims", "saved claim": claims.your_claims()[0].id}
    )


def test_it_stays_text_in_the_store_and_the_export(toml):
    assert list(kept_scenarios.saved_times()) == [TEXT]
    assert kept_scenarios.saved_scenario(TEXT).title == claims.your_claims()[0].statement == TEXT
    rows = csv.reader(io.StringIO(imports.export_csv().decode("utf-8-sig")))
    cells = [cell for row in rows for cell in row if MARK in cell]
    assert cells and all(cell.startswith("'") for cell in cells)


def test_it_stays_text_in_the_pdf(answer):
    pages = ["".join(page.extract_text().split()) for page in PdfReader(io.BytesIO(make_memo(answer))).pages]
    whole = "".join(TEXT.split())
    assert pages[0].count(whole) >= 3  # the title, the author and the organisation


def test_it_stays_one_word_in_a_launch_command_and_a_compose_file(answer, model_folder):
    for option in answer.workloads[1].options:
        assert shlex.quote(str(model_folder)) in option.launch_command
        (volume,) = yaml.safe_load(option.compose_file)["services"]["llm"]["volumes"]
        assert volume["source"] == str(model_folder).replace("$", "$$")
    assert answer.workloads[1].options
