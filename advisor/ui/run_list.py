"""The filtered runs as a plot and a table, and any two of them side by side."""

import plotly.graph_objects as go
import streamlit as st
from pandas import DataFrame

from advisor.domain.figure import Provenance
from advisor.domain.figure_text import PROVENANCE_LABELS, counted
from advisor.domain.likeness import RunFilter
from advisor.report.runs import two_runs_section
from advisor.report.style import PROVENANCE_COLOURS
from advisor.services import evidence
from advisor.ui.blocks import show_section, show_text
from advisor.ui.charts import plain
from advisor.ui.grid import show_grid

PICKS = ("First run", "Second run")
SYMBOLS = {
    Provenance.THIRD_PARTY: "circle",
    Provenance.VENDOR_CLAIM: "diamond",
    Provenance.LOCAL_PROBE: "square",
}
LEADING_COLUMNS = (
    *("id", "provenance", "framework", "model", "precision", "hardware", "devices", "concurrency"),
    *("input_tokens", "output_tokens", "ttft_ms", "tpot_ms", "output_tokens_per_s", "date", "mode", "flag"),
)
HOVERED = ["id", "framework", "model", "precision", "devices", "hardware", "concurrency"]
HOVER = (
    "%{customdata[0]}<br>%{customdata[1]}, %{customdata[2]}, %{customdata[3]}<br>%{customdata[4]} x "
    "%{customdata[5]}, %{customdata[6]} at once<br>%{x:.3~r} ms, %{y:,.3~r} tokens/s"
)


def show_runs(chosen: RunFilter) -> None:
    rows, count, points = evidence.list_runs(chosen)
    if count:
        _plot(points, count)
        _table(rows, count)
    else:
        show_text("No run passes these filters.", "body")
    st.subheader("Are two runs comparable?", anchor=False)
    ids = [
        column.text_input(
            label, key=label, placeholder="Tick a row above, or type its id", persist_state="session"
        )
        for column, label in zip(st.columns(2), PICKS, strict=True)
    ]
    if all(ids):
        show_section(two_runs_section(*map(evidence.run_by_id, ids)))


def _plot(points: DataFrame, count: int) -> None:
    plottable = int(points["plottable"].iloc[0]) if len(points) else 0
    if plottable:
        st.plotly_chart(_scatter(points), config={"displayModeBar": False})
    sample = f", of which an even sample of {len(points):,} is drawn" if len(points) < plottable else ""
    show_text(
        f"Of {counted(count, 'run')}, {plottable:,} give both axes{sample}. A "
        "hollow mark has one axis estimated "
        "from the run's other figures. Points differ in model and lengths unless you filter for them.",
        "note",
    )


def _scatter(points: DataFrame) -> go.Figure:
    drawing = go.Figure()
    for provenance, symbol in SYMBOLS.items():
        for is_derived in (False, True):
            shown = points[(points["provenance"] == provenance.value) & (points["is_derived"] == is_derived)]
            if shown.empty:
                continue
            texts = shown[HOVERED].astype(object).fillna("not stated").map(plain)
            marker = {"color": PROVENANCE_COLOURS[provenance], "symbol": symbol + "-open" * is_derived}
            drawing.add_scatter(
                x=shown["token_ms"],
                y=shown["tokens_per_s_per_device"],
                mode="markers",
                marker=marker | {"size": 6 if len(points) > 200 else 10, "opacity": 0.65},
                name=PROVENANCE_LABELS[provenance] + ", one axis estimated" * is_derived,
                customdata=texts.to_numpy(),
                hovertemplate=HOVER,
            )
    ticks = {"type": "log", "showgrid": True, "tickformat": ",~g", "dtick": "D2"}
    return drawing.update_layout(
        xaxis=ticks | {"title": "Time per output token, ms"},
        yaxis=ticks | {"title": "Output tokens/s per device"},
        legend={"orientation": "h", "y": 1.08},
        showlegend=True,
        height=460,
        margin={"t": 30, "b": 10, "l": 0, "r": 10},
    )


def _table(rows: DataFrame, count: int) -> None:
    ids = rows["id"].tolist()
    key = f"runs {hash(tuple(ids))}"  # ticks are by position, so other rows need another table

    def pick() -> None:
        """A tick fills the free place, or pushes the older pick out. Picks outlive a change of filter."""
        ticked = [ids[row] for row in st.session_state[key]["selection"]["rows"]]
        earlier = [st.session_state.get(label, "") for label in PICKS]
        kept = [each for each in earlier if each in ticked or (each and each not in ids)]
        picks = [*dict.fromkeys([*kept, *(ticked if len(kept) < 2 else ticked[-1:])])][-2:]
        st.session_state.update(dict(zip(PICKS, [*picks, "", ""], strict=False)))

    filled = rows.dropna(axis="columns", how="all")
    show_grid(
        filled,
        column_order=[name for name in dict.fromkeys((*LEADING_COLUMNS, *filled)) if name in filled],
        key=key,
        on_select=pick,
        selection_mode="multi-row",
        placeholder="",
    )
    if len(rows) < count:
        show_text(
            f"Your own runs and the newest, {len(rows):,} of {count:,}. Filter, or export, for the rest.",
            "note",
        )
