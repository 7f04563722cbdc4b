"""The numbers behind a chart, and the summary of every overlap sweep, as tables."""

import math
from collections.abc import Callable
from typing import Any

from .. import formatting
from ..results.model import Cell, all_but
from ..results.work import imbalance, is_sweep
from ..tables import Table
from ..formatting import number, percent, with_interval
from .charts import COMPUTE, SIDE_BY_SIDE, Chart, facets, split_series

_INTERVAL = "median [95% interval]"
_AXES: dict[str, tuple[str, Callable[[Any], str]]] = {
    "compute_pct": ("Compute (%)", "{:g}".format), "size_bytes": ("Size", formatting.size),
    "compute_asked_us": ("Compute", formatting.microseconds), "ranks": ("Ranks", str),
    "source": ("From", str), "destination": ("To", str),
}


def _estimate(column: str) -> Callable[[Cell], str]:
    return lambda cell: with_interval(cell.estimate(column))


def _overlap(cell: Cell) -> str:
    return with_interval(cell.estimate("overlap_pct"), percent)


def _times(cell: Cell) -> list[str]:
    return [number(cell.values.comm_us), number(cell.values.compute_us),
            with_interval(cell.estimate("total_us")), _overlap(cell)]


_TIMES = ("Comm.", "Compute", "Total", "Overlap (%)")
_CONTENTS = {
    "time": (f"Total time (µs), {_INTERVAL}", _estimate("total_us")),
    **dict.fromkeys(("heat", "overlap", "scaling"), (f"Overlap (%), {_INTERVAL}", _overlap)),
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


def _caption(what: str, chart: Chart) -> str:
    return f"{what}: {chart.title}" + (f". {caveat}" if (caveat := chart.caveat) else "")


def _variants_table(chart: Chart) -> Table:
    cells = [(series.label, series.cells[0]) for series in chart.series]
    if not chart.kind.sweeps:
        return Table(_caption(f"Mean latency (µs), {_INTERVAL}", chart), ["Variant", "Latency"],
                     [[label, _estimate("latency_mean_us")(cell)] for label, cell in cells])
    return Table(_caption(f"Times (µs), {_INTERVAL}", chart), ["Variant", *_TIMES],
                 [[label, *_times(cell)] for label, cell in cells])


def chart_table(chart: Chart) -> Table:
    if chart.kind.name == "passive":
        return _passive_table(chart)
    if chart.kind.name == "variants":
        return _variants_table(chart)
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
    return Table(_caption(what, chart), headings, rows, len(along))


def _imbalance_pct(cell: Cell) -> tuple[float, float]:
    """How far the compute is from the communication's time. Of two as far, the less comes first."""
    pct = cell.case.compute_pct
    if pct is None:
        pct = 100 * (cell.case.compute_asked_us or 0) / (cell.values.comm_us or math.inf)
    return abs(pct - 100), pct


def balanced(cells: list[Cell]) -> list[tuple[str, list[tuple[str, Cell]]]]:
    """For each overlap sweep, its name and each series' cell nearest to 100% compute."""
    found = []
    for amount in COMPUTE:
        sweeps = [cell for cell in cells if getattr(cell.case, amount) and is_sweep(cell)]
        for case, members in facets(sweeps, all_but(amount, *SIDE_BY_SIDE)):
            nearest = getattr(min(members, key=_imbalance_pct).case, amount)
            chosen = [cell for cell in members if getattr(cell.case, amount) == nearest]
            series, shared = split_series(chosen, SIDE_BY_SIDE)
            named = {column: getattr(chosen[0].case, column) for column in (*shared, amount)}
            if named.get("compute_pct") == 100:
                del named["compute_pct"]
            name = formatting.describe(case._replace(**named))
            found.append((name + ", unequal work" if imbalance(chosen) else name,
                          [(each.label, each.cells[0]) for each in series]))
    return found


def summary_table(sweeps: list[tuple[str, list[tuple[str, Cell]]]]) -> Table:
    parted = any(cell.values.post_us is not None for _, series in sweeps for _, cell in series)
    rows = [["" if index else name, label, *_times(cell),
             *((number(cell.values.post_us), number(cell.values.wait_us)) if parted else ())]
            for name, series in sweeps for index, (label, cell) in enumerate(series)]
    return Table(f"Times (µs) with as much compute as communication, {_INTERVAL}",
                 ["Case", "Mode", *_TIMES, *(("Post", "Wait") if parted else ())], rows, 2,
                 grouped=True)
