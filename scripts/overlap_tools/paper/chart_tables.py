"""The numbers behind a chart, and the summary of every overlap sweep, as tables."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from .. import formatting
from ..formatting import number, percent, with_interval
from ..results.model import Cell, all_but
from ..results.work import imbalance, is_sweep
from ..tables import Table
from . import waits
from .charts import COMPUTE, SIDE_BY_SIDE, Chart, facets
from .series import Baselines, Names, split_series

_INTERVAL = "median [95% interval]"
_WITHHELD = "n/a"
_AXES: dict[str, tuple[str, Callable[[Any], str]]] = {
    "compute_pct": ("Compute (%)", "{:g}".format), "size_bytes": ("Size", formatting.size),
    "compute_asked_us": ("Compute", formatting.microseconds), "ranks": ("Ranks", str),
    "source": ("From", str), "destination": ("To", str),
}


@dataclass
class NotedTable(Table):
    note: str = ""  # What of the caption the numbers cannot do without: their units and any caveat.
    # If not 0, LaTeX may leave out the columns of numbers after so many, to stay one table.
    essential: int = 0


def _about_withheld(rows: list[list[str]]) -> str:
    withheld = any(_WITHHELD in row[1:] for row in rows)
    return f". {_WITHHELD}: an overlap that is too noisy or too short to give" * withheld


def _table(what: str, chart: Chart, headings: list[str], rows: list[list[str]],
           text_columns: int = 1) -> NotedTable:
    caveat = (f". {chart.caveat}" if chart.caveat else "") + _about_withheld(rows)
    return NotedTable(f"{what}: {chart.title}{caveat}", headings, rows, text_columns,
                      note=f"{what}{caveat}.")


def _estimate(column: str) -> Callable[[Cell], str]:
    return lambda cell: with_interval(cell.estimate(column))


def _overlap(cell: Cell) -> str:
    return _WITHHELD if cell.withheld else with_interval(cell.estimate("overlap_pct"), percent)


def _speedup(cell: Cell, baselines: Baselines) -> str:
    return with_interval(baselines.speedup(cell), "{:.2f}".format)


def _value(column: str) -> Callable[[Cell], str]:
    return lambda cell: number(getattr(cell.values, column))


_Columns = dict[str, Callable[[Cell], str]]
_COSTS: _Columns = {"Threads' CPU": _value("thread_cpu_us"), "Wake-ups": _value("wakeups")}


def _times(baselines: Baselines) -> _Columns:
    return {"Overlap (%)": _overlap, "Speed-up": lambda cell: _speedup(cell, baselines),
            "Total": _estimate("total_us"), "Comm.": _value("comm_us"),
            "Compute": _value("compute_us")}


def _up_to_total(headings: list[str]) -> int:
    """How many of the columns of _times a reader cannot do without."""
    return headings.index("Total") + 1


def _filled(columns: _Columns, cells: list[Cell]) -> tuple[list[str], list[list[str]]]:
    """The headings and rows, without the columns that no cell has a value for."""
    texts = {heading: found for heading, text in columns.items()
             if set(found := list(map(text, cells))) - {"", _WITHHELD}}
    return list(texts), [list(row) for row in zip(*texts.values())]


_CONTENTS = {
    "time": (f"Total time (µs), {_INTERVAL}", _estimate("total_us")),
    **dict.fromkeys(("heat", "overlap", "scaling"), (f"Overlap (%), {_INTERVAL}", _overlap)),
    "latency": (f"Latency (µs), {_INTERVAL}", _estimate("latency_us")),
    "bandwidth": (f"Bandwidth (MB/s), {_INTERVAL}", _estimate("bandwidth_mbps")),
    "bus-bandwidth": (f"Bus bandwidth (MB/s), {_INTERVAL}", _estimate("bus_bandwidth_mbps")),
    "matrix": (f"Bandwidth (MB/s), {_INTERVAL}", _estimate("bandwidth_mbps")),
}


def _listing(what: str, chart: Chart, first: str, columns: _Columns) -> NotedTable:
    """A row for each cell."""
    headings, rows = _filled(columns, chart.cells)
    names = [[series.label, *(_AXES[column][1](getattr(cell.case, column) or 0)
                              for column in chart.kind.along)]
             for series in chart.series for cell in series.cells]
    along = [_AXES[column][0] for column in chart.kind.along]
    return _table(what, chart, [first, *along, *headings],
                  [name + row for name, row in zip(names, rows)], len(names[0]))


def _waits_table(chart: Chart) -> NotedTable:
    columns = [column for group in waits.columns(chart) for column in group]
    rows = [[name, *(number(column.wait_us(name)) + "*" * column.needs_partner(name)
                     for column in columns)]
            for names in waits.families(chart).values() for name in names]
    rows.append(["Without the partner", *(column.tally() for column in columns)])
    return _table("Median wait (µs) while the partner computes; * needs the partner", chart,
                  ["Wait", *(column.label for column in columns)], rows)


def chart_table(chart: Chart) -> NotedTable:
    if chart.kind.name == "waits":
        return _waits_table(chart)
    if chart.kind.name == "passive":
        return _listing("Latency (µs) to a computing target", chart, "Mode", {
            "Mean": _value("latency_mean_us"), "Median": _value("latency_us"),
            "p99": _value("latency_p99_us"), "Slowdown": _value("slowdown"), **_COSTS})
    if chart.kind.name == "cost":
        return _listing(f"Overlap (%), {_INTERVAL}, and the mean CPU time (µs) and wake-ups of one "
                        "sample", chart, "Mode", {"Overlap (%)": _overlap, **_COSTS})
    if chart.kind.name == "variants" and chart.kind.sweeps:
        table = _listing(f"Times (µs), {_INTERVAL}", chart, "Variant", _times(chart.baselines))
        table.essential = _up_to_total(table.headings[1:])
        return table
    if chart.kind.name == "variants":
        return _listing(f"Mean latency (µs), {_INTERVAL}", chart, "Variant",
                        {"Latency": _estimate("latency_mean_us")})
    what, content = _CONTENTS.get(chart.kind.name) or (
        f"Speed-up over no progress, {_INTERVAL}", lambda cell: _speedup(cell, chart.baselines))
    along = chart.kind.along
    points: dict[tuple[Any, ...], list[str]] = {}
    for index, series in enumerate(chart.series):
        for cell in series.cells:
            point = tuple(getattr(cell.case, column) or 0 for column in along)
            points.setdefault(point, [""] * len(chart.series))[index] = content(cell)
    rows = [[_AXES[column][1](value) for column, value in zip(along, point)] + points[point]
            for point in sorted(points)]
    headings = [_AXES[column][0] for column in along] + [series.label for series in chart.series]
    return _table(what, chart, headings, rows, len(along))


def _imbalance_pct(cell: Cell) -> tuple[float, float]:
    """How far the compute is from the communication's time. Of two as far, the less comes first."""
    pct = cell.case.compute_pct
    if pct is None:
        pct = 100 * (cell.case.compute_asked_us or 0) / (cell.values.comm_us or math.inf)
    return abs(pct - 100), pct


def balanced(cells: list[Cell], names: Names) -> list[tuple[str, list[tuple[str, Cell]]]]:
    """For each overlap sweep, its name and each series' cell nearest to 100% compute."""
    found = []
    for amount in COMPUTE:
        sweeps = [cell for cell in cells if getattr(cell.case, amount) and is_sweep(cell)]
        for case, members in facets(sweeps, all_but(amount, *SIDE_BY_SIDE)):
            nearest = getattr(min(members, key=_imbalance_pct).case, amount)
            chosen = [cell for cell in members if getattr(cell.case, amount) == nearest]
            series, shared = split_series(chosen, SIDE_BY_SIDE, names)
            named = {column: getattr(chosen[0].case, column) for column in (*shared, amount)}
            if named.get("compute_pct") == 100:
                del named["compute_pct"]
            name = formatting.describe(case._replace(**named))
            found.append((name + ", unequal work" if imbalance(chosen) else name,
                          [(each.label, each.cells[0]) for each in series]))
    return found


def summary_table(sweeps: list[tuple[str, list[tuple[str, Cell]]]]) -> NotedTable:
    cells = [cell for _, series in sweeps for _, cell in series]
    headings, rows = _filled({**_times(Baselines(cells)), "Post": _value("post_us"),
                              "Wait": _value("wait_us"), **_COSTS}, cells)
    names = (["" if index else name, label]
             for name, series in sweeps for index, (label, _) in enumerate(series))
    rows = [name + row for name, row in zip(names, rows)]
    said = _INTERVAL + _about_withheld(rows)
    return NotedTable(f"Times (µs) with as much compute as communication, {said}",
                      ["Case", "Mode", *headings], rows, 2, grouped=True,
                      note=f"Times (µs), {said}.", essential=_up_to_total(headings))
