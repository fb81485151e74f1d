"""Draws a report's chart on screen."""

from html import escape

import plotly.graph_objects as go
from plotly.subplots import make_subplots

from advisor.domain.figure_text import tagged_text
from advisor.report.document import IntervalChart
from advisor.report.style import LIMIT_COLOUR, PROVENANCE_COLOURS

ROW_PX = 28
BAR_PX = 16
FRAME_PX = 70
INTERVAL_COLOUR = "#8899a6"


def interval_chart(chart: IntervalChart) -> go.Figure:
    labels = [escape(label, quote=False) for label in chart.labels]
    titles = [panel.title for panel in chart.panels]
    drawing = make_subplots(
        cols=len(chart.panels), shared_yaxes=True, subplot_titles=titles, horizontal_spacing=0.05
    )
    for column, panel in enumerate(chart.panels, start=1):
        known = {
            label: each for label, each in zip(labels, panel.figures, strict=True) if each.value is not None
        }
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
    drawing.update_yaxes(autorange="reversed", showgrid=False)
    drawing.update_annotations(font_size=13)
    height = FRAME_PX + ROW_PX * len(labels)
    return drawing.update_layout(height=height, showlegend=False, margin={"t": 30, "b": 10, "l": 0, "r": 10})
