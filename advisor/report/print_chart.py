"""A chart's geometry for memo_charts.typ, in shares of each axis. Typst draws it, so any script renders."""

import math
from typing import Any

from advisor.domain.figure import Figure
from advisor.domain.figure_text import number_text
from advisor.report.document import Chart, CurveChart, CurvePanel, IntervalChart, Panel, StackChart

Shapes = dict[str, Any]
FAR_OFF_THE_AXIS = 50  # an overloaded fleet's latency is cut to this, which keeps the slope of its line


def ticks(start: float, end: float, most: int) -> list[tuple[float, str]]:
    """Round values along an axis: where each lies, and its label."""
    rough = (end - start) / most
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
    values = [step * count for count in range(math.ceil(start / step), math.floor(end / step) + 1)]
    scale, suffix = (1e6, "M") if end >= 1e6 else (1e3, "k") if end >= 1e4 else (1, "")
    return [((x - start) / (end - start), number_text(x / scale, 4) + suffix * bool(x)) for x in values]


def shapes_of(chart: Chart) -> Shapes:
    match chart:
        case IntervalChart():
            return {"kind": "intervals", "labels": chart.labels, "panels": list(map(_bars, chart.panels))}
        case CurveChart():
            curves = chart.panels[0].curves
            end = 1.02 * max(chart.x_mark, *(x for curve in curves for x in curve.xs))
            return {
                "kind": "curves",
                "labels": [curve.label for curve in curves],
                "x_label": chart.x_label,
                "x_ticks": ticks(0, end, 6),
                "peak": chart.x_mark / end,
                "panels": [_curves(panel, end) for panel in chart.panels],
            }
        case StackChart():
            bars = [[each.known for each in bar] for bar in zip(*chart.parts.values(), strict=True)]
            end = 1.02 * max(map(sum, bars)) or 1
            return {
                "kind": "stack",
                "labels": chart.labels,
                "parts": list(chart.parts),
                "x_label": chart.x_label,
                "ticks": ticks(0, end, 8),
                "bars": [[max(value, 0) / end for value in bar] for bar in bars],
            }


def _bars(panel: Panel) -> Shapes:
    start, end = panel.axis_start, panel.axis_end

    def share(value: float) -> float:
        return min(max((value - start) / (end - start), 0), 1)

    def bar(figure: Figure) -> Shapes | None:
        if figure.value is None:
            return None
        low, high = map(share, figure.bounds)
        return {"low": low, "high": high, "at": share(figure.value), "provenance": figure.provenance}

    return {
        "title": panel.title,
        "ticks": ticks(start, end, 8 if panel.is_tornado else 5),
        "limit": None if panel.limit is None else share(panel.limit),
        "is_tornado": panel.is_tornado,
        "bars": list(map(bar, panel.figures)),
    }


def _curves(panel: CurvePanel, x_end: float) -> Shapes:
    y_end = panel.axis_end

    def points(xs: list[float], ys: list[float]) -> list[tuple[float, float]]:
        return [(x / x_end, min(y / y_end, FAR_OFF_THE_AXIS)) for x, y in zip(xs, ys, strict=True)]

    curves = [
        {
            "line": points(curve.xs, [each.known for each in curve.figures]),
            "band": points(curve.xs, [each.bounds[1] for each in curve.figures])
            + points(curve.xs, [each.bounds[0] for each in curve.figures])[::-1],
            "measured": [(x / x_end, y.known / y_end, y.provenance) for x, y, _ in curve.measured],
        }
        for curve in panel.curves
    ]
    return {"title": panel.title, "ticks": ticks(0, y_end, 5), "limit": panel.limit / y_end, "curves": curves}
