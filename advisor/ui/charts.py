"""Draws a report's chart on screen."""

from collections.abc import Iterator, Sequence
from html import escape

import plotly.graph_objects as go
from plotly.subplots import make_subplots

from advisor.domain.figure_text import tagged_text
from advisor.report.document import CurveChart, CurvePanel, IntervalChart, StackChart
from advisor.report.style import LIMIT_COLOUR, PROVENANCE_COLOURS, SERIES_COLOURS

ROW_PX = 28
BAR_PX = 16
FRAME_PX = 70
INTERVAL_COLOUR = "#8899a6"
CURVES_PX, LABEL_CHARACTERS = 360, 60
DASHES = ("solid", "solid", "3px,3px")
LEGEND = {"orientation": "h", "x": 0, "y": 1, "yref": "container", "yanchor": "top", "traceorder": "normal"}


def drawn(chart: IntervalChart | CurveChart | StackChart) -> go.Figure:
    match chart:
        case IntervalChart():
            return _interval_chart(chart)
        case CurveChart():
            return _curve_chart(chart)
        case StackChart():
            return _stack_chart(chart)


def plain(text: object) -> str:
    """Plotly reads tags and entities in any label."""
    return escape(str(text), quote=False)


def _label(text: str) -> str:
    return plain(text if len(text) <= LABEL_CHARACTERS else f"{text[: LABEL_CHARACTERS - 3]}...")


def _row_axis(labels: Sequence[str]) -> dict[str, object]:
    """Rows go by number, since two long names can be shortened to the same label."""
    ticks = {"tickvals": list(range(len(labels))), "ticktext": list(map(_label, labels))}
    return ticks | {"range": [len(labels) - 0.5, -0.5], "showgrid": False, "zeroline": False}


def _interval_chart(chart: IntervalChart) -> go.Figure:
    titles = [plain(panel.title) for panel in chart.panels]
    drawing = make_subplots(
        cols=len(chart.panels), shared_yaxes=True, subplot_titles=titles, horizontal_spacing=0.05
    )
    for column, panel in enumerate(chart.panels, start=1):
        known = {row: each for row, each in enumerate(panel.figures) if each.value is not None}
        points = go.Scatter(
            x=[figure.known for figure in known.values()],
            y=list(known),
            error_x={
                "array": [figure.bounds[1] - figure.known for figure in known.values()],
                "arrayminus": [figure.known - figure.bounds[0] for figure in known.values()],
                "width": 0,
                "thickness": BAR_PX if panel.is_tornado else 2,
                "color": INTERVAL_COLOUR,
            },
            mode="markers",
            marker={"color": [PROVENANCE_COLOURS[each.provenance] for each in known.values()], "size": 9},
            hovertext=[tagged_text(figure) for figure in known.values()],
            hoverinfo="text",
        )
        drawing.add_trace(points, row=1, col=column)
        drawing.update_xaxes(range=[panel.axis_start, panel.axis_end], showgrid=True, row=1, col=column)
        if panel.limit is not None:
            drawing.add_vline(panel.limit, line={"color": LIMIT_COLOUR, "dash": "dash"}, row=1, col=column)
    drawing.update_yaxes(_row_axis(chart.labels))
    drawing.update_annotations(font_size=13)
    height = FRAME_PX + ROW_PX * len(chart.labels)
    return drawing.update_layout(height=height, showlegend=False, margin={"t": 30, "b": 10, "l": 0, "r": 10})


def _curve_traces(panel: CurvePanel, has_legend: bool) -> Iterator[go.Scatter]:
    for curve, colour, dash in zip(panel.curves, SERIES_COLOURS, DASHES, strict=False):
        name = _label(curve.label)
        lows, highs = zip(*(figure.bounds for figure in curve.figures), strict=True)
        shared = {"legendgroup": name, "name": name, "showlegend": False, "hoverinfo": "text"}
        band = {"fill": "toself", "fillcolor": colour, "opacity": 0.13, "mode": "none", "hoverinfo": "skip"}
        yield go.Scatter(shared | band, x=curve.xs + curve.xs[::-1], y=highs + lows[::-1])
        yield go.Scatter(
            shared | {"showlegend": has_legend},
            x=curve.xs,
            y=[figure.known for figure in curve.figures],
            mode="lines" if len(curve.xs) > 1 else "markers",
            line={"color": colour, "dash": dash, "width": 2.5},
            hovertext=[f"{name}: {tagged_text(figure)}" for figure in curve.figures],
        )
        if curve.measured:
            xs, figures, statistics = zip(*curve.measured, strict=True)
            fills = [PROVENANCE_COLOURS[figure.provenance] for figure in figures]
            yield go.Scatter(
                shared,
                x=xs,
                y=[figure.known for figure in figures],
                mode="markers",
                marker={
                    "color": fills,
                    "size": 10,
                    "symbol": "diamond",
                    "line": {"color": colour, "width": 2},
                },
                hovertext=[
                    f"{name}: {each} {tagged_text(figure)}"
                    for figure, each in zip(figures, statistics, strict=True)
                ],
            )


def _curve_chart(chart: CurveChart) -> go.Figure:
    drawing = make_subplots(cols=len(chart.panels), horizontal_spacing=0.08)
    x_end = max(x for curve in chart.panels[0].curves for x in curve.xs)
    for column, panel in enumerate(chart.panels, start=1):
        drawing.add_traces(list(_curve_traces(panel, has_legend=column == 1)), rows=1, cols=column)
        for xs, ys, line, text in (
            ((0, x_end), (panel.limit,) * 2, {"color": LIMIT_COLOUR, "dash": "dash"}, "SLO"),
            (
                (chart.x_mark,) * 2,
                (0.03 * panel.axis_end, panel.axis_end),
                {"color": INTERVAL_COLOUR, "dash": "dot"},
                " peak",
            ),
        ):
            mark = {
                "mode": "lines+text",
                "textposition": "top right",
                "showlegend": False,
                "hoverinfo": "skip",
            }
            drawing.add_scatter(x=xs, y=ys, line=line, text=[text, ""], row=1, col=column, **mark)
        drawing.update_yaxes(title=panel.title, range=[0, panel.axis_end], row=1, col=column)
    drawing.update_xaxes(title=chart.x_label, range=[0, 1.02 * x_end], showgrid=True)
    return drawing.update_layout(height=CURVES_PX, legend=LEGEND, margin={"t": 40, "b": 10, "l": 0, "r": 10})


def _stack_chart(chart: StackChart) -> go.Figure:
    bars = [
        go.Bar(
            name=plain(name),
            x=[figure.known for figure in figures],
            y=list(range(len(figures))),
            orientation="h",
            marker_color=colour,
            hovertext=[f"{plain(name)}: {tagged_text(figure)}" for figure in figures],
            hoverinfo="text",
        )
        for (name, figures), colour in zip(chart.parts.items(), SERIES_COLOURS, strict=False)
    ]
    return go.Figure(bars).update_layout(
        barmode="stack",
        xaxis={"title": chart.x_label, "showgrid": True},
        yaxis=_row_axis(chart.labels),
        height=FRAME_PX + 30 + ROW_PX * len(chart.labels),
        legend=LEGEND,
        margin={"t": 35, "b": 10, "l": 0, "r": 10},
    )
