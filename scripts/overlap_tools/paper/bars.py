"""Draws one case's builds and environments side by side."""

from typing import Any

from .. import formatting
from ..intervals import Estimate
from ..results.model import Cell
from . import looks, style
from .charts import Chart
from .verdict import clear_change

_ROW_IN = 0.2
_LABELS_SHARE = 0.6  # Of the figure's width, at most.
_LABELLED_SHARE = 0.35  # A bar that is shorter, beside the longest, has no room for words.


def _overlap(cell: Cell) -> str:
    overlap = cell.estimate("overlap_pct")
    return formatting.percent(overlap.value).replace("-", "−") + "%" if overlap else ""


def draw_variants(figure: Any, chart: Chart) -> None:
    cells = [series.cells[0] for series in chart.series]
    metric = cells[0].metric or "total_us"
    times = [cell.estimate(metric) or Estimate(0) for cell in cells]
    ends = [time.interval[1] if time.interval else time.value for time in times]
    # Latencies span decades, and read best in whole microseconds.
    unit, us = style.time_unit(max(ends)) if metric == "total_us" else ("µs", 1.0)
    axes = figure.subplots()
    for row, (cell, time, end) in enumerate(zip(cells, times, ends)):
        axes.barh(row, time.value / us, 0.7, color=looks.fill(chart.series[row]))
        if time.interval:
            axes.plot([each / us for each in time.interval], [row, row], color="black",
                      linewidth=0.7, marker="|", markersize=3)
        text = _overlap(cell) if metric == "total_us" else formatting.number(time.value / us)
        axes.annotate(text, (end / us, row), (3, 0), textcoords="offset points", va="center",
                      fontsize=6)
    for row, (cell, time) in enumerate(zip(cells, times)):
        gain = chart.baselines.speedup(cell) if metric == "total_us" else None
        if gain and time.value > _LABELLED_SHARE * max(ends):
            axes.annotate(clear_change(gain), (0, row), (3, -0.5), textcoords="offset points",
                          va="center", fontsize=6, weight="bold", color="white")
    labels = [style.wrap(series.label, _LABELS_SHARE * figure.get_figwidth())
              for series in chart.series]
    axes.set_yticks(range(len(cells)), labels)
    axes.tick_params(axis="y", length=0)
    axes.grid(True, axis="x")
    axes.set(xlim=(0, 1.2 * max(ends) / us), ylim=(len(cells) - 0.5, -0.5),
             xlabel=f"Total time ({unit}), and overlap" if metric == "total_us"
             else f"Mean latency ({unit})")
    lines = max(label.count("\n") for label in labels) + 1
    figure.set_figheight(0.5 + len(cells) * _ROW_IN * (1 + 0.4 * (lines - 1)))
