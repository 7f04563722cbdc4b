"""Decides which figures a set of cells gives, and which cells each shows. It draws nothing."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest
from typing import Any

from .. import formatting
from ..results.model import MODES, Case, Cell, all_but, group, is_passive, is_wait, order
from ..results.work import imbalance, is_sweep
from . import looks
from .series import Baselines, Names, Series, split_series

# More lines than this cannot be told apart in grey; they go on to a further figure.
_MAX_LINES = 8
SIDE_BY_SIDE = ("dataset", "table", "environment", "mode")
COMPUTE = ("compute_pct", "compute_asked_us")
_VARIANTS = (*SIDE_BY_SIDE, "build", "memory", "library", "transfer")

# The name of a wait implies all the others.
_OF_A_WAIT = ("operation", "size_bytes", "window", "ops_per_target", "messages_in_flight", "layout",
              "block_bytes", "partitions", "persistent", "library")
_PLOT_OVERLAP = ("heat", "overlap", "cost", "scaling")


def _has_overlap(cell: Cell) -> bool:
    return cell.values.overlap_pct is not None


def _has_headline_overlap(cell: Cell) -> bool:
    return cell.case.compute_pct in (100, None) and _has_overlap(cell)


def _has_cost(cell: Cell) -> bool:
    return _has_headline_overlap(cell) and cell.values.thread_cpu_us is not None


def _is_plain(cell: Cell) -> bool:
    return not (is_passive(cell.case) or is_wait(cell.case) or cell.case.source)


@dataclass(frozen=True)
class Kind:
    name: str
    heading: str
    wants: Callable[[Cell], object]
    along: tuple[str, ...]  # The columns that vary along a series,
    across: tuple[str, ...]  # and between the series of one figure.
    sweeps: bool = False  # It shows cells of overlap sweeps.


KINDS = (
    Kind("waits", "Waits that need the partner",
         lambda cell: cell.needs_partner is not None and cell.values.latency_us is not None,
         _OF_A_WAIT, (*SIDE_BY_SIDE, "build")),
    *(Kind("time", "Total time against compute",
           lambda cell: cell.values.compute_us is not None, (amount,), SIDE_BY_SIDE, sweeps=True)
      for amount in COMPUTE),
    Kind("passive", "Latency to a computing target",
         lambda cell: is_passive(cell.case) and cell.values.latency_us and cell.values.slowdown,
         (), SIDE_BY_SIDE),
    *(Kind("heat", "Overlap by size and compute", _has_overlap, ("size_bytes", amount),
           SIDE_BY_SIDE, sweeps=True) for amount in COMPUTE),
    Kind("overlap", "Overlap against size", _has_headline_overlap, ("size_bytes",), SIDE_BY_SIDE,
         sweeps=True),
    Kind("speedup", "Speed-up over no progress", _has_headline_overlap, ("size_bytes",),
         SIDE_BY_SIDE, sweeps=True),
    *(Kind("speedup", "Speed-up over no progress", lambda cell: cell.values.total_us, (amount,),
           SIDE_BY_SIDE, sweeps=True) for amount in COMPUTE),
    Kind("cost", "Overlap against cost", _has_cost, ("size_bytes",), SIDE_BY_SIDE, sweeps=True),
    Kind("scaling", "Overlap against ranks", _has_headline_overlap, ("ranks",), SIDE_BY_SIDE,
         sweeps=True),
    Kind("variants", "Modes, builds and environments side by side", _has_headline_overlap, (),
         (*SIDE_BY_SIDE, "build"), sweeps=True),
    Kind("variants", "Modes, builds and environments side by side",
         lambda cell: cell.values.latency_mean_us and is_passive(cell.case), (),
         (*SIDE_BY_SIDE, "build")),
    Kind("latency", "Latency against size",
         lambda cell: _is_plain(cell) and cell.metric == "latency_us", ("size_bytes",), _VARIANTS),
    Kind("bandwidth", "Bandwidth against size",
         lambda cell: cell.values.bandwidth_mbps and _is_plain(cell) and (
             cell.metric == "bandwidth_mbps" or cell.case.benchmark == "imb"),
         ("size_bytes",), _VARIANTS),
    Kind("bus-bandwidth", "Bus bandwidth against size",
         lambda cell: cell.values.bus_bandwidth_mbps and _is_plain(cell),
         ("size_bytes",), _VARIANTS),
    Kind("matrix", "Copy bandwidth", lambda cell: cell.case.source and cell.values.bandwidth_mbps,
         ("source", "destination"), ("dataset", "mode")),
)


@dataclass
class Chart:
    kind: Kind
    title: str
    series: list[Series]
    baselines: Baselines
    name: str = ""  # Of its files.

    @property
    def cells(self) -> list[Cell]:
        return [cell for series in self.series for cell in series.cells]

    @property
    def omission(self) -> str:
        """Says so if points are missing because their overlap means nothing."""
        withheld = [series.label for series in self.series for cell in series.cells
                    if cell.withheld and self.kind.name in _PLOT_OVERLAP]
        whose = f" of {withheld[0]}" if len(set(withheld)) == 1 else ""
        points = formatting.count(len(withheld), "point")
        return f"Too noisy or too short to show: {points}{whose}" if withheld else ""

    @cached_property
    def caveat(self) -> str:
        """Says so if, at some point, the series did different amounts of compute."""
        points: dict[tuple[Any, ...], list[Cell]] = {}
        for cell in self.cells:
            point = tuple(getattr(cell.case, column) for column in self.kind.along)
            baseline = self.baselines.of(cell) if self.kind.name == "speedup" else None
            points.setdefault(point, []).extend((cell, baseline or cell))
        worst = max(imbalance(cells) or 0 for cells in points.values())
        return f"Unequal work: compute differs by up to {worst:.2f}×" if worst else ""


def facets(cells: list[Cell], columns: list[str]) -> list[tuple[Case, list[Cell]]]:
    """Cells that agree in these columns, in order.

    Imported results leave columns such as `window` empty. They join each group of the other
    inputs that they do not contradict.
    """
    groups = group(cells, columns)
    inputs = {key: {cell.case.dataset for cell in members} for key, members in groups.items()}
    if len(set().union(*inputs.values())) > 1:
        known = {key: tuple(value not in ("", None) for value in key) for key in groups}
        own, joined = {key: list(members) for key, members in groups.items()}, set()
        for mask in set(known.values()):
            for key in groups:
                vague: tuple[Any, ...] = tuple(
                    value if keep else Case._field_defaults[column]
                    for column, value, keep in zip(columns, key, mask))
                if vague != key and vague in groups and inputs[vague].isdisjoint(inputs[key]):
                    groups[key] += own[vague] if known[vague] == mask else []  # Once only.
                    joined.add(vague)
        groups = {key: members for key, members in groups.items() if key not in joined}
    found = [(Case(**dict(zip(columns, key))), members) for key, members in groups.items()]
    return sorted(found, key=lambda facet: order(facet[0]))


def _varies(cells: list[Cell], column: str) -> bool:
    index = Case._fields.index(column)
    return any(cell.case[index] != cells[0].case[index] for cell in cells)


def _by_ranks(cells: list[Cell], columns: list[str]) -> Iterator[tuple[Case, list[Cell]]]:
    """More ranks take more nodes, so nodes part the figures only where ranks alone do not tell
    the points apart."""
    for case, members in facets(cells, [column for column in columns if column != "nodes"]):
        if len(group(members, all_but("nodes"))) < len(members) or not _varies(members, "nodes"):
            yield from facets(members, columns)
        else:
            yield case, members


def _is_worth_drawing(kind: Kind, cells: list[Cell]) -> bool:
    if kind.name == "variants":
        return len(cells) > 1 and (_varies(cells, "build") or _varies(cells, "environment")
                                   or any(cell.case.mode not in MODES for cell in cells))
    if kind.name in _PLOT_OVERLAP and all(cell.withheld for cell in cells):
        return False
    if kind.name == "cost":
        return any(cell.values.thread_cpu_us for cell in cells if not cell.withheld)
    if kind.name == "speedup" and not any(map(Baselines(cells).speedup, cells)):
        return False
    return not kind.sweeps or all(_varies(cells, column) for column in kind.along)


def _facets(kind: Kind, cells: list[Cell]) -> list[tuple[Kind, Case, list[Cell]]]:
    wanted = list(filter(kind.wants, cells))
    if not wanted or not _is_worth_drawing(kind, wanted):
        return []
    find = _by_ranks if "ranks" in kind.along else facets
    return [(kind, case, members)
            for case, members in find(wanted, all_but(*kind.along, *kind.across))
            if _is_worth_drawing(kind, members)]


def _charts(kind: Kind, case: Case, cells: list[Cell], names: Names) -> Iterator[Chart]:
    series, shared = split_series(cells, kind.across, names)
    case = case._replace(**{column: getattr(cells[0].case, column) for column in shared})
    baselines = Baselines(cells)
    if kind.name == "speedup":
        series = [each for each in series if any(map(baselines.speedup, each.cells))]
    most = len(looks.LOOKS) if kind.name in ("variants", "waits") else _MAX_LINES
    title = (f"waits, {formatting.describe(case, all_but('dataset', 'benchmark'))}"
             if kind.name == "waits" else formatting.describe(case))
    for start in range(0, len(series), most):
        yield Chart(kind, title, series[start:start + most], baselines)


def plan(cells: list[Cell], most: int, names: Names) -> tuple[list[Chart], int]:
    """Up to `most` charts, taken from each kind in turn, and the number left out."""
    parts: dict[bool, list[Cell]] = {True: [], False: []}
    for cell in cells:
        parts[is_sweep(cell)].append(cell)
    turns = zip_longest(*(_facets(kind, parts[kind.sweeps]) for kind in KINDS))
    found = [facet for turn in turns for facet in turn if facet]
    charts = [chart for kind, case, members in found[:most]
              for chart in _charts(kind, case, members, names)]
    chosen = sorted(charts[:most], key=lambda chart: KINDS.index(chart.kind))
    looks.assign(chart.series for chart in chosen)
    taken: Counter[str] = Counter()
    for chart in chosen:
        # Papers include these files by name, so the names keep their released, shorter form.
        title = re.sub(r"^passive|^waits|emulated (?=\S+ link)", "", chart.title).replace(
            " µs compute", " us compute")
        name = formatting.slug(f"{chart.kind.name} {title}", 120)
        taken[name] += 1
        chart.name = name if taken[name] == 1 else f"{name}--{taken[name]}"
        for series in chart.series:
            series.cells = sorted(series.cells, key=lambda cell: order(cell.case))
    return chosen, len(charts[most:]) + len(found[most:])
