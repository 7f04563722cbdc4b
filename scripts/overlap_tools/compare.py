"""Compares two result sets cell by cell, and lists what differed in their set-ups.

With --between, the two are parts of one sweep. A ratio is B's time over A's, so above 1 is slower,
for bandwidths too. A change is significant if the ratio's whole interval lies beyond the threshold.
"""

import argparse
import csv
import json
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress, product
from pathlib import Path
from typing import Any, NamedTuple

from . import formatting
from .errors import Failure, UsageError, notice
from .files import FORMAT_VERSION
from .intervals import MARGIN, Estimate
from .options import between
from .paper import latex
from .results import metadata
from .results.load import FORMATS, add_only_option, load, selection
from .results.model import Case, Cell, ResultSet, all_but, distinct, group, order
from .results.spreadsheet import protect
from .results.work import REMEDY, imbalance
from .tables import Table

# If each set has one value in such a column, that is what is being compared.
_SETTINGS = ("label", "build", "network", "environment", "ranks", "nodes", "memory", "window",
             "transfer", "library", "persistent", "layout", "block_bytes", "partitions", "start")
# These must agree even where one side leaves them empty.
_IDENTITY = ("benchmark", "operation", "mode", "compute_pct", "compute_asked_us")
_UNITS = {"total_us": "total µs", "latency_us": "latency µs", "bandwidth_mbps": "MB/s",
          "latency_mean_us": "mean latency µs"}
# Scripts may count the CSV's first columns, so these come after them.
_LATER_COLUMNS = ("compute_kind", "compute_asked_us", "table")
_LAST_COLUMNS = ("layout", "block_bytes", "partitions", "start")
_BESIDE = ("compute_us", "overlap_pct", "overlap_ci_low_pct", "overlap_ci_high_pct")
_COSTS = ("thread_cpu_us", "wakeups")
_UNJUDGED = {"no interval": "measure 6 or more samples or launches", "unequal work": REMEDY}
_CHANGES = ("slower", "faster", "no clear change", *_UNJUDGED)
# Aligning more takes seconds, and nobody reads them on a terminal.
_MAX_TERMINAL_ROWS = 10_000


class Pair(NamedTuple):
    a: Cell
    b: Cell
    metric: str
    ratio: Estimate
    change: str

    @property
    def unequal_work(self) -> bool:
        return self.change == "unequal work"


@dataclass
class Comparison:
    pairs: list[Pair]
    only_in_a: int
    only_in_b: int
    differences: list[tuple[str, str, str]]
    absent: frozenset[str]  # The columns that neither side's file has.


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("a", type=Path, metavar="A", help=f"the baseline: {FORMATS}")
    parser.add_argument("b", type=Path, metavar="B", nargs="?", help="the results to judge")
    parser.add_argument("--between", metavar="COLUMN=A,B",
                        help="compare two builds, environments or modes of one input")
    parser.add_argument("--threshold", type=between(0.0, 1000.0), default=100 * MARGIN,
                        metavar="PERCENT",
                        help="the smallest change that matters (default: %(default)g)")
    parser.add_argument("--fail-on-regression", action="store_true",
                        help="exit with status 1 if a cell of A is significantly slower in B, or "
                        "could not be judged")
    add_only_option(parser)
    parser.add_argument("--format", choices=("table", "md", "tex", "csv", "json"), default="table")


def _pair(a: Cell, b: Cell, margin: float) -> Pair | None:
    metric = a.metric
    before, after = (a.estimate(metric), b.estimate(metric)) if metric else (None, None)
    if not (metric and before and after and after.value):
        return None
    ratio = before.over(after) if metric == "bandwidth_mbps" else after.over(before)
    if imbalance((a, b)):
        return Pair(a, b, metric, ratio, "unequal work")
    if not ratio.interval:
        return Pair(a, b, metric, ratio, "no interval")
    return Pair(a, b, metric, ratio,
                {1: "slower", -1: "faster", 0: "no clear change"}[ratio.side(margin)])


def _known(cells: list[Cell]) -> dict[str, set[Any]]:
    return {column: values - {"", None} for column, values in distinct(cells).items()}


def _matches(a: list[Cell], b: list[Cell], ignored: list[str]) -> Iterator[tuple[Cell, Cell]]:
    """Among the cells of one test. Imported results leave most columns empty, each test its own."""
    known_a, known_b = _known(a), _known(b)
    columns = [column for column in all_but(*ignored)
               if column in _IDENTITY or known_a[column] and known_b[column]]
    groups_b = group(b, columns)
    for key, cells in group(a, columns).items():
        yield from product(cells, groups_b.get(key, ()))


def _setup_of(results: ResultSet, cells: list[Cell]) -> ResultSet:
    """A sweep's runs that gave none of these cells say nothing about them."""
    own = metadata.part(results, cells)
    return own if own.setup else results


def compare(a: ResultSet, b: ResultSet, margin: float, varied: str = "") -> Comparison:
    """`varied` is a column in which the sets are known to differ."""
    known_a, known_b = _known(a.cells), _known(b.cells)
    ignored = [column for column in all_but() if column in (*_SETTINGS, varied)
               and len(known_a[column]) == len(known_b[column]) == 1
               and known_a[column] != known_b[column]]
    test = ["dataset", *(column for column in ("benchmark", "operation") if column != varied)]
    tests_a, tests_b = group(a.cells, test), group(b.cells, test)
    pairs = [pair for key in tests_a if key in tests_b
             for cells in _matches(tests_a[key], tests_b[key], ignored)
             if (pair := _pair(*cells, margin))]
    pairs.sort(key=lambda pair: order(pair.b.case))
    setups = (_setup_of(a, [pair.a for pair in pairs]), _setup_of(b, [pair.b for pair in pairs]))
    # Another suite's header has few of the items that our meta.json has.
    differences = (metadata.differences(*setups)
                   if a.setup and b.setup and bool(a.metas) == bool(b.metas) else [])
    differences += [(column, str(*known_a[column]), str(*known_b[column])) for column in ignored
                    if all(column != name.lower() for name, _, _ in differences)]
    return Comparison(pairs, len(a.cells) - len({id(pair.a) for pair in pairs}),
                      len(b.cells) - len({id(pair.b) for pair in pairs}), differences,
                      a.absent & b.absent)


def _merged(pair: Pair) -> Cell:
    """B's cell, with what only A knows about the case."""
    if pair.a.case == pair.b.case:
        return pair.b
    return pair.b._replace(case=Case._make(
        mine if mine not in ("", None) else other for mine, other in zip(pair.b.case, pair.a.case)))


def _both(pair: Pair, columns: tuple[str, ...]) -> dict[str, float | None]:
    return {f"{name}_{side}": getattr(cell.values, name) for name in columns
            for side, cell in (("a", pair.a), ("b", pair.b))}


def _records(result: Comparison) -> list[dict[str, Any]]:
    records = []
    for pair in result.pairs:
        low, high = pair.ratio.interval or (None, None)
        case = {name: None if value == "" or name in result.absent else value
                for name, value in _merged(pair).case._asdict().items() if name != "dataset"}
        later, last = ({name: case.pop(name) for name in names}
                       for names in (_LATER_COLUMNS, _LAST_COLUMNS))
        records.append(case | {
            "metric": pair.metric, "a": getattr(pair.a.values, pair.metric),
            "b": getattr(pair.b.values, pair.metric), "ratio": pair.ratio.value,
            "ratio_ci_low": low, "ratio_ci_high": high, "change": pair.change,
            "unequal_work": pair.unequal_work}
            | later | _both(pair, _BESIDE) | last | _both(pair, _COSTS))
    return records


def _work(pair: Pair) -> str:
    times = (formatting.number(cell.values.compute_us) for cell in (pair.a, pair.b))
    return "{} and {}".format(*times) if pair.unequal_work else ""


def _tables(result: Comparison, pairs: list[Pair]) -> list[Table]:
    cells = [_merged(pair) for pair in pairs]
    varying = [column for column, values in distinct(cells).items() if len(values) > 1]
    shared = formatting.describe(cells[0].case, all_but("dataset", *varying, *(
        item.lower() for item, _, _ in result.differences)))
    name = formatting.describer(varying)
    headings = ["Case", "Metric", "Change", "A", "B", "Ratio", "Overlap A (%)", "Overlap B (%)",
                "Unequal compute (µs)"]
    rows = [[name(cell.case), _UNITS[pair.metric], pair.change,
             *(formatting.number(getattr(each.values, pair.metric)) for each in (pair.a, pair.b)),
             formatting.with_interval(pair.ratio),
             *(formatting.with_interval(each.estimate("overlap_pct"), formatting.percent)
               for each in (pair.a, pair.b)), _work(pair)] for cell, pair in zip(cells, pairs)]
    filled = [any(column) for column in zip(*rows)]
    filled[0] = True
    tables = [Table("B's time over A's [interval]" + (f": {shared}" if shared else ""),
                    list(compress(headings, filled)),
                    [list(compress(row, filled)) for row in rows], 3, grouped=True)]
    if result.differences:
        tables.append(Table("The set-ups differ", ["Item", "A", "B"],
                            [list(row) for row in result.differences], 3, grouped=True))
    return tables


def _latex(table: Table) -> str:
    return "\n".join(latex.parts(table, f"{table.caption}.", latex.COLUMN_IN))


def _print(result: Comparison, form: str) -> None:
    if form == "json":
        print(json.dumps({
            "format_version": FORMAT_VERSION, "only_in_a": result.only_in_a,
            "only_in_b": result.only_in_b, "cells": _records(result),
            "setup_differences": [dict(zip(("item", "a", "b"), row)) for row in result.differences],
        }))
    elif form == "csv":
        records = _records(result)
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerow(records[0])
        writer.writerows([protect(value) if isinstance(value, str) else value
                          for value in record.values()] for record in records)
    else:
        show = {"table": Table.text, "md": Table.markdown, "tex": _latex}[form]
        pairs = result.pairs
        if form == "table" and len(pairs) > _MAX_TERMINAL_ROWS:
            notice(f"the table has {_MAX_TERMINAL_ROWS} of {len(pairs)} cells, changes first; "
                   "the other formats have them all")
            pairs = sorted(pairs, key=lambda pair: _CHANGES.index(pair.change))[:_MAX_TERMINAL_ROWS]
        print("\n".join(map(show, _tables(result, pairs))))


def _sides(args: argparse.Namespace) -> tuple[ResultSet, ResultSet, str]:
    """A, B and the column of --between."""
    if (args.b is None) == (args.between is None):
        raise UsageError("name two inputs, or one and --between COLUMN=A,B")
    if args.b:
        return load(args.a, args.only), load(args.b, args.only), ""
    column, values = selection("--between", args.between)
    if len(values) != 2 or values[0] == values[1]:
        raise UsageError(f"--between takes two different values of a column, such as "
                         f"build=old,new, not {args.between!r}")
    results = load(args.a, args.only)
    found = _known(results.cells)[column]
    for value in values:
        if value not in found:
            raise UsageError(f"--between: {args.a} has no {column} {value!r}; it has "
                             + (", ".join(map(str, sorted(found)[:20])) or "none at all"))
    a, b = (metadata.part(results, [cell for cell in results.cells
                                    if getattr(cell.case, column) == value]) for value in values)
    return a, b, column


def _gate(result: Comparison, incomplete: list[Path]) -> None:
    """Passes only if every cell of A was judged, and none is slower."""
    counts = Counter(pair.change for pair in result.pairs)
    if counts["slower"]:
        raise Failure(f"regression in {formatting.count(counts['slower'], 'cell')}")
    doubts = [f"{path} is incomplete" for path in dict.fromkeys(incomplete)]
    if result.only_in_a:
        doubts.append(f"B lacks {formatting.count(result.only_in_a, 'cell')} of A (narrow both "
                      "with --only if that is meant)")
    doubts += [f"{change} in {formatting.count(counts[change], 'cell')} ({remedy})"
               for change, remedy in _UNJUDGED.items() if counts[change]]
    if doubts:
        raise Failure(f"a regression cannot be ruled out: {'; '.join(doubts)}")


def run(args: argparse.Namespace) -> int:
    a, b, column = _sides(args)
    result = compare(a, b, args.threshold / 100, column)
    if not result.pairs:
        first = (formatting.describe(results.cells[0].case) for results in (a, b))
        raise UsageError("the two sets have no case in common; A begins with ({}) and B with ({})"
                         .format(*first))
    _print(result, args.format)
    counts = Counter(pair.change for pair in result.pairs)
    tally = [f"{counts[change]} {change}" for change in _CHANGES if counts[change]]
    tally += [f"{cells} only in {side}"
              for side, cells in (("A", result.only_in_a), ("B", result.only_in_b)) if cells]
    notes = "" if a.metas and b.metas else " Without both meta.json, set-ups may differ unseen."
    if unequal := counts["unequal work"]:
        notes += (f"\nUnequal work in {formatting.count(unequal, 'cell')}, so no verdict: the "
                  f"ratio includes the difference in compute; {REMEDY}.")
    print(f"Cells, at a threshold of {args.threshold:g}%: {', '.join(tally)}.{notes}",
          file=sys.stdout if args.format in ("table", "md") else sys.stderr)
    if args.fail_on_regression:
        _gate(result, [path for path, side in ((args.a, a), (args.b or args.a, b))
                       if not side.completed])
    return 0
