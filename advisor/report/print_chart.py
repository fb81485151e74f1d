"""Draws a chart as SVG for the memo, without a browser."""

from io import StringIO

from matplotlib.figure import Figure as Drawing
from matplotlib.ticker import EngFormatter, MaxNLocator

from advisor.report.document import Panel
from advisor.report.style import LIMIT_COLOUR, PROVENANCE_COLOURS

# memo.typ sets the row labels beside the panels, so that any script renders; it needs these heights.
ROW_PT = 13
AXIS_PT = 16
PANEL_WIDTH_PT = 112
TORNADO_WIDTH_PT = 230
PT_PER_INCH = 72


def panel_svg(panel: Panel) -> str:
    rows = len(panel.figures)
    height_pt = ROW_PT * rows + AXIS_PT
    width_pt, bar_pt = (TORNADO_WIDTH_PT, 9) if panel.is_tornado else (PANEL_WIDTH_PT, 4)
    drawing = Drawing(figsize=(width_pt / PT_PER_INCH, height_pt / PT_PER_INCH))
    axes = drawing.add_axes((0.04, AXIS_PT / height_pt, 0.86, 1 - AXIS_PT / height_pt))
    for row, figure in enumerate(panel.figures):
        if figure.value is None:
            axes.text(0, row, " unknown", fontsize=6.5, va="center", color="#666666")
            continue
        colour = PROVENANCE_COLOURS[figure.provenance]
        axes.plot(
            figure.bounds, (row, row), color=colour, alpha=0.35, linewidth=bar_pt, solid_capstyle="butt"
        )
        axes.plot(figure.value, row, "o", color=colour, markersize=3.5)
    if panel.limit is not None:
        axes.axvline(panel.limit, color=LIMIT_COLOUR, linestyle="--", linewidth=0.9)
    axes.set(xlim=(panel.axis_start, panel.axis_end), ylim=(rows - 0.5, -0.5), yticks=[])
    axes.xaxis.set_major_locator(MaxNLocator(6 if panel.is_tornado else 3))
    axes.xaxis.set_major_formatter("{x:g}" if panel.is_tornado else EngFormatter(sep=""))
    axes.tick_params(labelsize=6.5, length=2, color="#999999")
    axes.grid(axis="x", color="#e5e5e5", linewidth=0.5)
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.spines["bottom"].set_color("#999999")
    svg = StringIO()
    drawing.savefig(svg, format="svg", metadata={"Date": None})
    return svg.getvalue()
