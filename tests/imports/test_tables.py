import io
import re
from datetime import datetime

import openpyxl
import pytest

from advisor.domain.base import InputError
from advisor.evidence.tables.template import template_csv, template_xlsx

CLEAN = {
    "model": "m",
    "input_tokens": 2048,
    "ttft_ms": 1250.5,
    "tpot_ms": 14.125,
    "speculative": False,
    "date": "2026-03-25",
}
HEADER = ",".join(CLEAN)


def workbook(**sheets):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(content)
    return content.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        f"{HEADER}\nm,2048,1250.5,14.125,false,2026-03-25",
        f'\ufeffResults, March\r\n\r\n{HEADER}\r\n,,,,,\r\nm,"2,048","1,250.5",14.125,FALSE,3/25/2026\r\n',
        f"sep=;\n{HEADER.replace(',', ';')};\nm;2.048;1.250,5;14,125;FALSCH;25.03.2026;",
        "Model\t Input Tokens\tTTFT (ms)\tTPOT [ms]\tSPECULATIVE\tDate\n"
        " m \t2\u202f048\t1250,5\t14,125\tno\t25 Mar 2026",
        f"{HEADER},e2e_ms\n# remark\nm,2048.0,1.2505E+03,14.125,0,2026-03-25 10:00:00,n/a\n{HEADER},e2e_ms",
        workbook(
            about=[["Nothing here"]],
            runs=[["Title"], [], list(CLEAN), ["m", 2048, "1250,5", 14.125, False, datetime(2026, 3, 25)]],
        ),
    ],
    ids=["clean", "american", "german", "french", "script", "workbook"],
)
def test_a_table_as_people_save_it(rows_of, content):
    assert rows_of(content) == [CLEAN]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("model;ttft_ms\nm;1.234", "row 2, column ttft_ms: '1.234' may be 1.234 or 1234"),
        ('model,ttft_ms\nm,"1,234"', "row 2, column ttft_ms: '1,234' may be 1.234 or 1234"),
        ("model;ttft_ms\nm;1,5\nm;2.5\nm;1,234", "row 4, column ttft_ms"),
        ("model,ttft_ms\nm,12,5", "row 2: it has 3 cells"),
        ("model,ttft_ms,tpot_ms\nm,12,5,\nm,12,5", "row 2: it has 4 cells"),
        ("model,ttft_ms\nm,1.2 s", "'1.2 s' is not a number"),
        ("model,ttft_ms\nm,e9", "'e9' is not a number"),
        ("model,concurrency\nm,1.024", "is not a whole number"),
        ("model,date\nm,03/04/2026", "may be 2026-03-04 or 2026-04-03"),
        ("model,date\nm,2026-02-30", "is not a date"),
        ("model,Throughput\nm,5", "output_tokens_per_s if it counts generated tokens only, or total_tokens"),
        ("model,ttft_ms,tokens/s\nm,5,5", "column C, 'tokens/s': ambiguous"),
        ("model,hardware,TTFT (s)\nm,h,5", "column C, 'TTFT (s)': unknown column"),
        ("model,ttft_ms,TTFT ms\nm,5,6", "ttft_ms is there twice"),
        ("model,,ttft_ms\nm,x,5", "row 2: column B has a value but no name"),
        ("model,provenance\nm,estimate", "is none of third_party, vendor_claim, local_probe"),
        ("model,ttft_ms\nm,5\nAverage,5", "row 3: 'Average' sums up"),
        ('model,ttft_ms\n"m,5\nn,6', "row 2: a quotation mark is not paired"),
        ("model,ttft_ms\nm,5".encode("utf-16"), "save it as UTF-8"),
        (workbook(s=[["model", "ttft_ms"], ["m", "=1+1"]]), "row 2, column B: the formula has no saved"),
        (workbook(s=[["model", "ttft_ms"], ["m", datetime(2026, 5, 12)]]), "is a date or time"),
        (workbook(s=[["model", "ttft_ms"], ["m", True]]), "is not a number"),
        (b"PK\x03\x04 broken", "not a readable .xlsx"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "bytes",
)
def test_what_is_unclear_is_refused_with_its_place(rows_of, content, message):
    with pytest.raises(InputError, match=re.escape(message)):
        rows_of(content)


def test_other_cells_settle_a_date(rows_of):
    assert rows_of("model,date\nm,03/04/2026\nm,25/04/2026")[0]["date"] == "2026-04-03"


def test_a_note_that_quotes_a_tool_is_still_a_note(rows_of, sample):
    quoted = "see\n" + sample("serve.json").replace('"', '""')
    assert rows_of(f'ttft_ms,note\n5,"{quoted}"')[0]["ttft_ms"] == 5


@pytest.mark.parametrize("make", [template_csv, template_xlsx])
def test_the_template_alone_holds_no_measurement(rows_of, make):
    with pytest.raises(InputError, match=r"no measurement.*the template's example"):
        rows_of(make())


def test_the_template_filled_in(rows_of):
    text = template_csv().decode()
    own = text.splitlines()[1].replace("EXAMPLE/replace-this-row", "mine")
    assert [row["model"] for row in rows_of(text + own.replace("333.33", "90"))] == ["mine"]
    with pytest.raises(InputError, match="row 3: it still has the figures of the template's example"):
        rows_of(text + own)


def test_a_column_that_is_blank_for_long_stretches_stays_with_its_rows(rows_of):
    lines = [f"m,{number + 1},{f'of {number}' if number in (700, 1900) else ''}" for number in range(2100)]
    rows = rows_of("\n".join(["model,ttft_ms,note", *lines]))
    assert {row["ttft_ms"]: row["note"] for row in rows if "note" in row} == {701: "of 700", 1901: "of 1900"}
