"""Draws the figures that have a line or a point for each series."""

from collections.abc import Callable
from itertools import pairwise
from statistics import median
from typing import Any

from matplotlib import ticker
from matplotlib.lines import Line2D

from .. import formatting
from ..intervals import Estimate
from ..results.model import Cell
from . import style
from .charts import Chart
from .looks import LOOKS

_AXES_HEIGHT = 0.62  # Of the figure's width, labels included.
_LEGEND_ROW_IN = 0.15
# The room that a legend entry's line and gaps take, in characters.
_HANDLE_CHARACTERS = 7
_MAX_MARKERS = 32
_INTERVAL_MARGIN = 0.5  # Of the range of the medians.


def _axes(figure: Any, x_label: str, y_label: str) -> Any:
    axes = figure.subplots()
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.grid(True)
    return axes


def _legend_columns(labels: list[str], room: int) -> int:
    """The most that fit. Matplotlib fills one column after another, the longer columns first."""
    for columns in range(len(labels), 1, -1):
        rows, longer = divmod(len(labels), columns)
        starts = [index * rows + min(index, longer) for index in range(columns + 1)]
        if room >= sum(max(map(len, labels[start:end])) + _HANDLE_CHARACTERS
                       for start, end in pairwise(starts)):
            return columns
    return 1


def _legend(axes: Any, entries: list[tuple[Any, str]], title: str = "") -> None:
    """Goes above the axes, where it can hide no data, and sets the figure's height."""
    width = axes.figure.get_figwidth()
    labels = [style.wrap(label, width - 1) for _, label in entries]
    columns = _legend_columns(labels, style.characters(width - 0.3))
    rows = -(-sum(label.count("\n") + 1 for label in labels) // columns) + bool(title)
    if entries:
        # Matplotlib would drop a label that begins with an underscore.
        legend = axes.legend([handle for handle, _ in entries], ["."] * len(entries), ncol=columns,
                             loc="lower right", bbox_to_anchor=(1, 1), borderaxespad=0,
                             title=title)
        for text, label in zip(legend.get_texts(), labels):
            text.set_text(label)
    axes.figure.set_figheight(width * _AXES_HEIGHT + rows * _LEGEND_ROW_IN)


def _plot(axes: Any, chart: Chart, x: Callable[[Cell], float],
          y: Callable[[Cell], Estimate | None]) -> list[tuple[Any, str]]:
    entries = []
    for series in chart.series:
        look = LOOKS[series.look]
        points = [(x(cell), estimate) for cell in series.cells if (estimate := y(cell))]
        line, = axes.plot([at for at, _ in points], [each.value for _, each in points],
                          markevery=1 + len(points) // _MAX_MARKERS, **look)
        if bars := [(place, *each.interval) for place, each in points if each.interval]:
            at, lows, highs = zip(*bars)
            axes.vlines(at, lows, highs, color=look["color"], linewidth=0.7)
            # The series share their x values, so one bar can hide another, but not its ends.
            axes.scatter(at + at, lows + highs, s=10, marker="_", color=look["color"],
                         linewidth=0.7)
        entries.append((line, series.label))
    return entries


def _log_scale(axes: Any) -> None:
    axes.set_yscale("log")
    low, high = axes.get_ylim()
    if high < 10 * low:
        axes.set_yscale("linear")
        axes.set_ylim(0, 1.05 * high)
        return
    if high < 100 * low:
        axes.yaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
    axes.yaxis.set_major_formatter(lambda value, _: f"{value:,.12g}")
    axes.yaxis.set_minor_locator(ticker.NullLocator())


def _size_axis(axes: Any, chart: Chart) -> None:
    sizes = sorted({cell.case.size_bytes or 0 for cell in chart.cells})
    if sizes[0]:
        axes.set_xscale("log", base=2)
    else:
        axes.set_xscale("symlog", base=2, linthresh=1)
    powers = [1 << power for power in range(63) if sizes[0] <= 1 << power <= sizes[-1]] or sizes[:1]
    ticks = powers[::-(-len(powers) // int(axes.figure.get_figwidth() * 1.8))]
    if 0 == sizes[0] < ticks[0]:
        ticks = [0, *(ticks[1:] if len(ticks) < len(powers) else ticks)]
    axes.set_xticks(ticks, [formatting.size(tick) for tick in ticks])
    axes.xaxis.set_minor_locator(ticker.NullLocator())


def _size(cell: Cell) -> float:
    return cell.case.size_bytes or 0


def draw_time(figure: Any, chart: Chart) -> None:
    cells = chart.cells
    unit, us = style.time_unit(max(cell.values.total_us or 0 for cell in cells))
    axes = _axes(figure, f"Compute time ({unit})", f"Total time ({unit})")
    entries = _plot(axes, chart, lambda cell: (cell.values.compute_us or 0) / us,
                    lambda cell: (total := cell.estimate("total_us")) and total.over(
                        Estimate(us, (us, us))))
    if alone := [cell.values.comm_us for cell in chart.series[0].cells if cell.values.comm_us]:
        comm, end = median(alone) / us, max(cell.values.compute_us or 0 for cell in cells) / us
        at = [0, min(comm, end), end]
        guides = {"serial": ([comm + x for x in at], (0, (1, 1.5))),
                  "ideal": ([max(comm, x) for x in at], (0, (6, 2)))}
        for name, (totals, dashes) in guides.items():
            line, = axes.plot(at, totals, color=style.GUIDE_COLOUR, linestyle=dashes,
                              linewidth=0.8, zorder=1)
            entries.append((line, name))
    axes.set_ylim(0, axes.get_ylim()[1] * 1.03)
    _legend(axes, entries)


def _limit_to_medians(axes: Any, values: list[float]) -> None:
    """One wide interval would flatten every line; it runs off the axes instead."""
    low, high = axes.get_ylim()
    margin = _INTERVAL_MARGIN * (max(values) - min(values))
    axes.set_ylim(max(low, min(values) - margin), min(high, max(values) + margin))


def _plot_overlap(axes: Any, chart: Chart, x: Callable[[Cell], float]) -> list[tuple[Any, str]]:
    for level in (0, 100):
        axes.axhline(level, color=style.GUIDE_COLOUR, linewidth=0.6, zorder=1)
    entries = _plot(axes, chart, x, lambda cell: cell.estimate("overlap_pct"))
    _limit_to_medians(axes, [0, 100, *(cell.values.overlap_pct or 0 for cell in chart.cells
                                       if not cell.withheld)])
    return entries


def _overlap_axes(figure: Any, chart: Chart, x_label: str, x: Callable[[Cell], float]) -> Any:
    axes = _axes(figure, x_label, "Overlap (%)")
    _legend(axes, _plot_overlap(axes, chart, x))
    return axes


def draw_speedup(figure: Any, chart: Chart) -> None:
    column, = chart.kind.along
    unit, us = style.time_unit(max(cell.case.compute_asked_us or 0 for cell in chart.cells))
    label = {"size_bytes": "Message size", "compute_pct": "Compute (% of communication)",
             "compute_asked_us": f"Compute time ({unit})"}[column]
    scale = us if column == "compute_asked_us" else 1
    axes = _axes(figure, label, "Speed-up over no progress")
    axes.axhline(1, color=style.GUIDE_COLOUR, linewidth=0.6, zorder=1)
    _legend(axes, _plot(axes, chart, lambda cell: (getattr(cell.case, column) or 0) / scale,
                        chart.baselines.speedup))
    speedups = filter(None, map(chart.baselines.speedup, chart.cells))
    _limit_to_medians(axes, [0.9, 1.1, *(each.value for each in speedups)])
    axes.yaxis.set_major_formatter(lambda value, _: f"{value:.4g}×")
    if column == "size_bytes":
        _size_axis(axes, chart)


def _cpu_pct(cell: Cell) -> float:
    return 100 * (cell.values.thread_cpu_us or 0) / (cell.values.total_us or 1)


def _wakeups(cell: Cell) -> float:
    return cell.values.wakeups or 0


def draw_cost(figure: Any, chart: Chart) -> None:
    """A point for each series and size, against each of the two costs."""
    cpu, wakeups = figure.subplots(1, 2, sharey=True)
    cpu.set(xlabel="Threads' CPU time\n(% of total time)", ylabel="Overlap (%)")
    wakeups.set(xlabel="Wake-ups in\none sample")
    sizes = sorted(set(map(_size, chart.cells)))
    for axes, cost in ((cpu, _cpu_pct), (wakeups, _wakeups)):
        axes.grid(True)
        entries = _plot_overlap(axes, chart, cost)
        for (line, _), series in zip(entries, chart.series):
            line.set(linestyle="none", visible=False)
            for cell in (cell for cell in series.cells if not cell.withheld):
                growth = (sizes.index(_size(cell)) + 1) / len(sizes)
                axes.plot(cost(cell), cell.values.overlap_pct, **LOOKS[series.look] | {
                    "markersize": line.get_markersize() * (0.5 + growth)})
        most = max(1, *(cost(cell) for cell in chart.cells if not cell.withheld))
        axes.set_xlim(-0.08 * most, 1.08 * most)
        axes.locator_params(axis="x", nbins=4, steps=[1, 2, 5, 10])
    handles = [(Line2D([], [], **LOOKS[series.look] | {"linestyle": "none"}), series.label)
               for series in chart.series]
    title = (f"Markers grow from {formatting.size(sizes[0])} to {formatting.size(sizes[-1])}"
             if len(sizes) > 1 else f"At {formatting.size(sizes[0])}")
    # Above one panel, a wide legend would push the other away.
    both = figure.add_subplot(cpu.get_gridspec()[:])
    both.set_axis_off()
    _legend(both, handles, title)


def draw_overlap(figure: Any, chart: Chart) -> None:
    _size_axis(_overlap_axes(figure, chart, "Message size", _size), chart)


def draw_scaling(figure: Any, chart: Chart) -> None:
    axes = _overlap_axes(figure, chart, "Ranks", lambda cell: cell.case.ranks or 1)
    ranks = sorted({cell.case.ranks or 1 for cell in chart.cells})
    axes.set_xscale("log", base=2)
    ticks = ranks[:1]
    for count in ranks:  # Those that have room for their labels.
        if count > ticks[-1] * (ranks[-1] / ranks[0]) ** (0.4 / figure.get_figwidth()):
            ticks.append(count)
    axes.set_xticks(ticks, list(map(str, ticks)))
    axes.xaxis.set_minor_locator(ticker.NullLocator())


def draw_against_size(figure: Any, chart: Chart, column: str, label: str) -> None:
    axes = _axes(figure, "Message size", label)
    entries = _plot(axes, chart, _size, lambda cell: cell.estimate(column))
    _size_axis(axes, chart)
    if column == "latency_us":
        _log_scale(axes)
    else:
        axes.set_ylim(bottom=0)
        axes.yaxis.set_major_formatter(lambda value, _: f"{value:,.12g}")
    if [label for _, label in entries] == ["none"]:
        figure.set_figheight(figure.get_figwidth() * _AXES_HEIGHT)
    else:
        _legend(axes, entries)


def _passive_latency(cell: Cell) -> Estimate:
    middle = cell.values.latency_us or 0
    return Estimate(cell.values.latency_mean_us or middle,
                    (middle, cell.values.latency_p99_us or middle))


def draw_passive(figure: Any, chart: Chart) -> None:
    axes = _axes(figure, "Slowdown of the target's compute",
                 "Mean latency (µs)\nbar: median to p99")
    entries = _plot(axes, chart, lambda cell: cell.values.slowdown or 0, _passive_latency)
    for line, _ in entries:
        line.set(linestyle="none", markersize=5)
    low, high = axes.get_xlim()
    axes.set_xlim(min(low, 0.98), max(high, 1.1))
    axes.xaxis.set_major_formatter(lambda value, _: f"{value:.2f}×")
    axes.locator_params(axis="x", nbins=6, steps=[1, 2, 5, 10])
    _log_scale(axes)
    _legend(axes, entries)
