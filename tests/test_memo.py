import io
import re
from functools import cache
from html import unescape
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from pypdf import PdfReader
from streamlit.testing.v1 import AppTest

from advisor.catalog.scenarios import example_paths, parse_scenario, read_scenario
from advisor.catalog.sources import source_of
from advisor.domain.figure import assumed, estimated
from advisor.domain.figure_text import PROVENANCE_LABELS, value_text
from advisor.domain.scenario import MemoDetails
from advisor.report.judgements import sizing_confidence
from advisor.report.print_chart import ticks
from advisor.services.memo import glyph_warning, make_markdown, make_memo
from advisor.services.recommend import recommend

APP_PATH = Path(__file__).parents[1] / "app.py"
EXECUTIVES_LINES = ["Spend", "Runner-up", "Main risk", "Next step"]
CHAPTERS = [
    "1 Requirements",
    "2 Options and rejections",
    "3 Performance",
    "4 Sourced figures against vendor claims",
    "5 Total cost of ownership",
    "6 Lock-in and operations",
    "7 Key judgements",
    "8 What the evidence cannot support",
    "9 Proof-of-concept plan",
    "10 Assumptions",
    "A Appendix",
]
MARKUP = "#panic() *a* _b_ $x$ <b>c</b> `d` [e](f) ![g](h) a|b &amp; ~~i~~ \\ [estimate] https://a.example"


def text_of(*pages):
    return " ".join(" ".join(page.extract_text() for page in pages).split())


def pdf_of(answer):
    return PdfReader(io.BytesIO(make_memo(answer)))


def html_of(markdown):
    return MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(markdown.decode())


def words_of(html):
    return " ".join(unescape(re.sub("<[^>]*>", " ", html)).split())


def with_details(answer, **details):
    scenario = answer.scenario.model_copy(update={"memo": MemoDetails(**details)})
    return answer.model_copy(update={"scenario": scenario})


@pytest.fixture(scope="module")
def memo(home):
    """A shipped scenario's answer with its load curves, and its PDF."""

    @cache
    def make(name):
        answer = recommend(read_scenario(example_paths()[name]), with_curves=True)
        return answer, pdf_of(answer)

    return make


@pytest.mark.parametrize("name", example_paths())
def test_page_one_stands_alone_and_the_scenario_is_attached(memo, name):
    answer, reader = memo(name)
    first_page = text_of(reader.pages[0])
    expected = [answer.scenario.title, *EXECUTIVES_LINES, f"1 / {len(reader.pages)}", answer.data_version]
    for result in answer.workloads:
        if result.options:
            first, *others = result.options
            expected += [each.framework_name for each in (first, *others[:1])]
            expected += map(value_text, (first.tco_usd, first.slo_chance))
        else:
            expected += ["Memory bandwidth is the limit", "What would work", "High confidence"]
    assert [text for text in expected if text not in first_page] == []
    assert "archived" in text_of(*reader.pages)
    assert not any(page.images for page in reader.pages)  # charts are vectors
    assert parse_scenario(reader.attachments["scenario.toml"][0]) == answer.scenario


def test_page_one_says_what_nothing_serves(decide):
    hopeless = {"name": "instant", "slo": {"ttft_ms": 1, "tpot_ms": 0.01}}
    mixed = text_of(pdf_of(decide({"id": "l4"}, workload=[{}, hopeless], independent_only=True)).pages[0])
    expected = ["for chat", "Nothing serves instant", "Independent only", *EXECUTIVES_LINES]
    assert [text for text in expected if text not in mixed] == []
    none = pdf_of(decide({"id": "l4"}, workload=[hopeless, hopeless | {"name": "too"}]))
    assert "Nothing meets the requirements of any workload" in text_of(none.pages[0])


def test_the_body_is_about_five_pages_in_order(memo):
    _, reader = memo("h100-chat")
    headings = [each for each in reader.outline if not isinstance(each, list)][: len(CHAPTERS)]
    assert [each.title.partition(":")[0] for each in headings] == CHAPTERS
    assert 5 <= reader.get_destination_page_number(headings[-1]) + 1 <= 6
    assert "speculative decoding, split prefill and decode" in text_of(*reader.pages[:6])


@pytest.mark.parametrize("name", example_paths())
def test_every_mark_has_a_number_that_is_listed(memo, name):
    answer, reader = memo(name)
    markdown = make_markdown(answer).decode()
    body = text_of(*reader.pages).rpartition("Appendix: Sources")[0]
    tags = "|".join(PROVENANCE_LABELS.values())
    assert re.findall(rf"\S+ \[(?:{tags})\]", body) == []
    cited = set(re.findall(rf"\((?:(?:{tags}) )?\[(\d+)\]\)", markdown))
    assert len(cited) > 15
    assert cited <= set(re.findall(r'<a id="source-(\d+)">', markdown))


def test_a_figures_link_leads_to_its_source_and_on_to_the_url(memo):
    answer, reader = memo("h100-chat")
    source = source_of(answer.hardware_facts["H100 SXM"]["memory_gib"].sources[0])
    (number,) = set(re.findall(r"80 GiB V(\d+)", text_of(*reader.pages)))
    (listing,) = (page for page in reader.pages if f" {number} {source.title[:20]}" in text_of(page))
    links = [each.get_object() for page in reader.pages for each in page["/Annots"]]
    assert source.url in [each.get_object().get("/A", {}).get("/URI") for each in listing["/Annots"]]
    heights = []  # of the entry's number, from the foot of its page
    listing.extract_text(
        visitor_text=lambda text, cm, tm, *_: text.strip() == number and heights.append(cm[5] + tm[5])
    )
    targets = [each["/Dest"] for each in links if "/Dest" in each]
    tops = [top for page, _, _, top, _ in targets if page == listing.indirect_reference]
    assert sum(0 < top - heights[0] < 20 for top in tops) >= 2 and len(targets) > 500
    html = html_of(make_markdown(answer))
    assert f'80 GiB (vendor claim <a href="#source-{number}">' in html
    assert f'<a id="source-{number}"></a><a href="{source.url}">' in html


@pytest.mark.parametrize("name", ["h100-chat", "tiered"])
def test_screen_terminal_pdf_and_markdown_show_the_same_numbers(memo, run, name):
    answer, reader = memo(name)
    app = AppTest.from_file(APP_PATH, default_timeout=120).run()
    app.session_state.draft = answer.scenario.model_dump(mode="json", exclude_none=True)
    screen = ""
    for page in ("recommendation", "cost", "memo"):
        app.switch_page(f"advisor/ui/views/{page}.py").run()
        screen += words_of(" ".join(element.proto.body for element in app.get("html")))
    terminal = " ".join(run("recommend", example_paths()[name]).stdout.split())
    pdf, markdown = text_of(*reader.pages), words_of(html_of(make_markdown(answer)))
    figures = []
    for result in answer.workloads:
        first, second = result.options[:2]
        figures += [first.ttft_ms, first.tpot_ms, first.max_load, first.tco_usd, first.slo_chance]
        figures += [first.usd_per_million_output_tokens, first.first_chance, second.tco_usd]
    for figure in figures:
        value, tag = value_text(figure), PROVENANCE_LABELS[figure.provenance]
        assert f" {value} {tag}" in screen
        assert f" {value} [{tag}]" in terminal
        assert f" {value} {tag[0].upper()}" in pdf
        assert f" {value} ({tag}" in markdown


def test_markup_stays_text_in_the_pdf(example):
    answer = with_details(example("cpu-too-slow"), title=MARKUP, author=MARKUP, notes=f"= x\n{MARKUP}")
    reader = pdf_of(answer)
    assert text_of(reader.pages[0]).replace(" ", "").count(MARKUP.replace(" ", "")) == 3
    assert parse_scenario(reader.attachments["scenario.toml"][0]).memo == answer.scenario.memo


def test_markup_stays_text_in_markdown(decide):
    notes = f"{MARKUP}\n\n# a heading\n- an item\n```\n    code\n[1]: /elsewhere"
    details = {"title": MARKUP, "author": "1. first", "notes": notes}
    answer = decide({"id": "l4"}, workload=[{"name": f"- {MARKUP}"}, {"name": "two\n# lines"}], memo=details)
    html = html_of(make_markdown(answer))
    body, _, scenario = html.rpartition('<code class="language-toml">')
    assert words_of(body).count(MARKUP) > 10
    assert f"Notes. {' '.join(notes.split())}" in words_of(body)
    assert re.findall('<b>|<img|<s>|<em>[ab]<|href="f"|href="/else|<code>d', body) == []
    assert (body.count("<h1>"), body.count("<ol>")) == (1, 1)
    assert parse_scenario(unescape(scenario.partition("</code>")[0]).encode()) == answer.scenario


def test_other_scripts_are_embedded(example):
    title, others = "推理选型\N{FULLWIDTH COLON}报告", ["すいろん", "추론", "Отчёт", "Ψήφισμα"]
    notes = "\n".join([*others, "تقرير", "החלטה", "รายงาน", "निर्णय"])
    answer = with_details(example("cpu-too-slow"), title=title, notes=notes)
    page = pdf_of(answer).pages[0]
    assert [each for each in (title, *others) if each not in text_of(page)] == []
    fonts = [font.get_object()["/DescendantFonts"][0] for font in page["/Resources"]["/Font"].values()]
    embedded = " ".join(
        font["/BaseFont"] for font in fonts if {"/FontFile2", "/FontFile3"} & font["/FontDescriptor"].keys()
    )
    assert [
        x for x in ("CJK", "Arabic", "Hebrew", "Thai", "Devanagari", "Semibold") if x not in embedded
    ] == []
    assert glyph_warning(answer) is None


def test_missing_glyphs_are_named_and_markdown_keeps_them(run, edited, tmp_path):
    path = edited("cpu-too-slow", appended='\n[memo]\nauthor = "Ann \N{ROCKET}"\n')
    result = run("memo", path, "-o", tmp_path / "memo.pdf")
    assert result.exit_code == 0 and "U+1F680" in result.stderr
    assert run("memo", path, "-o", tmp_path / "memo.md").stderr == ""
    assert "Ann \N{ROCKET}" in (tmp_path / "memo.md").read_text(encoding="utf-8")


def test_the_memo_page_keeps_its_fields_in_the_scenario():
    app = AppTest.from_file(APP_PATH, default_timeout=120).run()
    app.switch_page("advisor/ui/views/memo.py").run()
    next(each for each in app.text_input if each.label == "Author").set_value("Ann \N{ROCKET}").run()
    assert app.session_state.draft["memo"]["author"] == "Ann \N{ROCKET}"
    assert any("U+1F680" in element.proto.body for element in app.get("html"))


@pytest.mark.parametrize(
    ("percent", "measured_on", "level"),
    [(95, "own", "High"), (95, "device", "Moderate"), (95, "none", "Low"), (55, "own", "Low")],
)
def test_confidence_in_the_sizing_needs_evidence(example, percent, measured_on, level):
    changes = {"slo_chance": assumed(percent, "%"), "measured_on": measured_on}
    assert sizing_confidence(example("h100-chat").workloads[0].options[0].model_copy(update=changes)) == level


def test_an_estimated_ratio_with_an_interval_has_two_digits():
    assert value_text(estimated(2.39, "x", "a ratio", ends=(1.83, 3.12))) == "2.4x"


def test_ticks_are_round_and_in_place():
    assert ticks(0, 400_000, 4) == [(0, "0"), (0.25, "100k"), (0.5, "200k"), (0.75, "300k"), (1, "400k")]
    assert ticks(-3, 1, 2) == [(0.25, "-2"), (0.75, "0")]


def test_a_failed_memo_overwrites_nothing(run, edited, tmp_path):
    good, kept = example_paths()["h100-chat"], tmp_path / "kept.pdf"
    kept.write_text("old")
    assert run("memo", edited("h100-chat", {"= 12": "= -1"}), "-o", kept).exit_code == 2
    assert kept.read_text() == "old"
    assert run("memo", good, "-o", tmp_path / "scenario.toml").exit_code == 2
    result = run("memo", good, "-o", tmp_path / "absent" / "memo.pdf")
    assert result.exit_code == 2 and "cannot be written" in result.stderr
