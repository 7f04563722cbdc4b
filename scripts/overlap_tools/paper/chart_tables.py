"""The numbers behind a chart, and the summary of every overlap sweep, as tables."""

from collections.abc import Callable
from typing import Any

from .. import formatting
from ..results.model import Cell, all_but
from ..tables import Table
from ..formatting import number, percent, with_interval
from .charts import SIDE_BY_SIDE, Chart, facets, is_sweep, split_series

_INTERVAL = "median [95% interval]"
_AXES: dict[str, tuple[str, Callable[[Any], str]]] = {
    "compute_pct": ("Compute (%)", "{:g}".format), "size_bytes": ("Size", formatting.size),
    "source": ("From", str), "destination": ("To", str),
}


def _estimate(column: str) -> Callable[[Cell], str]:
    return lambda cell: with_interval(cell.estimate(column))


def _overlap(cell: Cell) -> str:
    return percent(cell.values.overlap_pct)


_CONTENTS = {
    "time": (f"Total time (µs), {_INTERVAL}", _estimate("total_us")),
    "heat": ("Overlap (%)", _overlap),
    "overlap": ("Overlap (%)", _overlap),
    "latency": (f"Latency (µs), {_INTERVAL}", _estimate("latency_us")),
    "bandwidth": (f"Bandwidth (MB/s), {_INTERVAL}", _estimate("bandwidth_mbps")),
    "bus-bandwidth": (f"Bus bandwidth (MB/s), {_INTERVAL}", _estimate("bus_bandwidth_mbps")),
    "matrix": (f"Bandwidth (MB/s), {_INTERVAL}", _estimate("bandwidth_mbps")),
}


def _passive_table(chart: Chart) -> Table:
    rows = [[series.label, number(values.latency_mean_us), number(values.latency_us),
             number(values.latency_p99_us), number(values.slowdown)]
            for series in chart.series for values in (cell.values for cell in series.cells)]
    return Table(f"Latency (µs) to a computing target: {chart.title}",
                 ["Mode", "Mean", "Median", "p99", "Slowdown"], rows)


def chart_table(chart: Chart) -> Table:
    if chart.kind.name == "passive":
        return _passive_table(chart)
    what, content = _CONTENTS[chart.kind.name]
    along = chart.kind.along
    points: dict[tuple[Any, ...], list[str]] = {}
    for index, series in enumerate(chart.series):
        for cell in series.cells:
            point = tuple(getattr(cell.case, column) or 0 for column in along)
            points.setdefault(point, [""] * len(chart.series))[index] = content(cell)
    rows = [[_AXES[column][1](value) for column, value in zip(along, point)] + points[point]
            for point in sorted(points)]
    headings = [_AXES[column][0] for column in along] + [series.label for series in chart.series]
    return Table(f"{what}: {chart.title}", headings, rows, len(along))


def balanced(cells: list[Cell]) -> list[tuple[str, list[tuple[str, Cell]]]]:
    """For each overlap sweep, its name and each series' cell nearest to 100% compute."""
    sweeps = [cell for cell in cells if cell.case.compute_pct and is_sweep(cell)]
    found = []
    for case, members in facets(sweeps, all_but("compute_pct", *SIDE_BY_SIDE)):
        nearest = min({cell.case.compute_pct or 0 for cell in members},
                      key=lambda pct: (abs(pct - 100), pct))
        series, shared = split_series(
            [cell for cell in members if cell.case.compute_pct == nearest], SIDE_BY_SIDE)
        if "environment" in shared:
            case = case._replace(environment=members[0].case.environment)
        case = case._replace(compute_pct=None if nearest == 100 else nearest)
        found.append((formatting.describe(case),
                      [(each.label, each.cells[0]) for each in series]))
    return found


def summary_table(sweeps: list[tuple[str, list[tuple[str, Cell]]]]) -> Table:
    rows = [["" if index else name, label, cell.placement, number(cell.values.comm_us),
             number(cell.values.compute_us), with_interval(cell.estimate("total_us")),
             _overlap(cell)]
            for name, series in sweeps for index, (label, cell) in enumerate(series)]
    return Table(f"Times (µs) with as much compute as communication, {_INTERVAL}",
                 ["Case", "Mode", "Placement", "Comm.", "Compute", "Total", "Overlap (%)"], rows, 3,
                 grouped=True)
