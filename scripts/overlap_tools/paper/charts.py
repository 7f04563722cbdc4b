"""Decides which figures a set of cells gives, and which cells each shows. It draws nothing."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest
from typing import Any

from .. import formatting
from ..results.model import Case, Cell, all_but, distinct, group, is_passive, order
from ..results.work import imbalance, is_sweep

# More lines than this cannot be told apart in grey; they go on to a further figure.
MAX_SERIES = 6
_MAX_BARS = 16
SIDE_BY_SIDE = ("dataset", "table", "environment", "mode")
COMPUTE = ("compute_pct", "compute_asked_us")
_VARIANTS = (*SIDE_BY_SIDE, "build", "memory", "library", "transfer")


def _has_overlap(cell: Cell) -> bool:
    return cell.values.overlap_pct is not None


def _has_headline_overlap(cell: Cell) -> bool:
    return cell.case.compute_pct in (100, None) and _has_overlap(cell)


def _is_plain(cell: Cell) -> bool:
    return not (is_passive(cell.case) or cell.case.source)


@dataclass(frozen=True)
class Kind:
    name: str
    heading: str
    wants: Callable[[Cell], object]
    along: tuple[str, ...]  # The columns that vary along a series,
    across: tuple[str, ...]  # and between the series of one figure.
    sweeps: bool = False  # It shows cells of overlap sweeps, and needs two points on each axis.


KINDS = (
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
    Kind("scaling", "Overlap against ranks", _has_headline_overlap, ("ranks",), SIDE_BY_SIDE,
         sweeps=True),
    Kind("variants", "Builds and environments side by side", _has_headline_overlap, (),
         (*SIDE_BY_SIDE, "build"), sweeps=True),
    Kind("variants", "Builds and environments side by side",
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
class Series:
    label: str
    cells: list[Cell]


@dataclass
class Chart:
    kind: Kind
    title: str
    series: list[Series]
    name: str = ""  # Of its files.

    @cached_property
    def caveat(self) -> str:
        """Says so if, at some point, the series did different amounts of compute."""
        points: dict[tuple[Any, ...], list[Cell]] = {}
        for series in self.series:
            for cell in series.cells:
                point = tuple(getattr(cell.case, column) for column in self.kind.along)
                points.setdefault(point, []).append(cell)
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


def split_series(cells: list[Cell], across: tuple[str, ...]) -> tuple[list[Series], list[str]]:
    """The series, each labelled by what sets it apart, and the columns that all of them share."""
    parts = sorted(group(cells, across).values(), key=lambda part: order(
        Case(**{column: getattr(part[0].case, column) for column in across})))
    values = distinct(part[0] for part in parts)
    varying = [column for column in across
               if len(values[column] - {"", None}) > 1
               or column == "mode" and values["mode"] != {"none"}]
    if len(values["environment"]) > 1:  # One of them may be unknown.
        varying.append("environment")
    threaded = {part[0].case.environment for part in parts if part[0].case.mode != "none"}
    series = []
    for part in parts:
        case = part[0].case
        # Under an environment such as the MPI's own thread, "none" would mislead.
        named = case.environment not in threaded and formatting.describe(
            case, {"environment"} & set(varying))
        label = formatting.describe(case, set(varying) - ({"mode"} if named else set()))
        label = label or " ".join(str(getattr(case, column) or "") for column in varying[:1])
        # The mode says where the thread was asked to run, and this where it did.
        placements = "/".join(sorted({cell.placement for cell in part} - {""}))
        series.append(Series((label or case.mode) + (f" ({placements})" if placements else ""),
                             part))
    return series, [column for column in across if column not in (*varying, "mode")]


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
        return len(cells) > 1 and (_varies(cells, "build") or _varies(cells, "environment"))
    return not kind.sweeps or all(_varies(cells, column) for column in kind.along)


def _facets(kind: Kind, cells: list[Cell]) -> list[tuple[Kind, Case, list[Cell]]]:
    wanted = list(filter(kind.wants, cells))
    if not wanted or not _is_worth_drawing(kind, wanted):
        return []
    find = _by_ranks if "ranks" in kind.along else facets
    return [(kind, case, members)
            for case, members in find(wanted, all_but(*kind.along, *kind.across))
            if _is_worth_drawing(kind, members)]


def _charts(kind: Kind, case: Case, cells: list[Cell]) -> Iterator[Chart]:
    series, shared = split_series(cells, kind.across)
    case = case._replace(**{column: getattr(cells[0].case, column) for column in shared})
    title = formatting.describe(case)
    most = _MAX_BARS if kind.name == "variants" else MAX_SERIES
    for start in range(0, len(series), most):
        yield Chart(kind, title, series[start:start + most])


def plan(cells: list[Cell], most: int) -> tuple[list[Chart], int]:
    """Up to `most` charts, taken from each kind in turn, and the number left out."""
    parts: dict[bool, list[Cell]] = {True: [], False: []}
    for cell in cells:
        parts[is_sweep(cell)].append(cell)
    turns = zip_longest(*(_facets(kind, parts[kind.sweeps]) for kind in KINDS))
    found = [facet for turn in turns for facet in turn if facet]
    charts = [chart for facet in found[:most] for chart in _charts(*facet)]
    chosen = sorted(charts[:most], key=lambda chart: KINDS.index(chart.kind))
    names: Counter[str] = Counter()
    for chart in chosen:
        title = chart.title.removeprefix("passive").replace(" µs compute", " us compute")
        name = formatting.slug(f"{chart.kind.name} {title}", 120)
        names[name] += 1
        chart.name = name if names[name] == 1 else f"{name}--{names[name]}"
        for series in chart.series:
            series.cells = sorted(series.cells, key=lambda cell: order(cell.case))
    return chosen, len(charts[most:]) + len(found[most:])
