"""Compares two result sets cell by cell, and lists what differed in their set-ups.

Each is the folder of a benchmark run or of a sweep, a results.csv, or the saved text of the OSU
benchmarks or the uti layout. A ratio is B's time over A's, so above 1 is slower, for bandwidths
too. A change is significant if the ratio's whole interval lies beyond the threshold.
"""

import argparse
import csv
import json
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from . import formatting
from .errors import Failure, UsageError
from .files import FORMAT_VERSION
from .intervals import Estimate
from .options import between
from .results import metadata
from .results.load import add_only_option, load
from .results.model import Case, Cell, ResultSet, all_but, distinct, group, order
from .results.spreadsheet import protect
from .tables import Table

# If each set has one value in such a column, that is what is being compared.
_SETTINGS = ("label", "build", "network", "environment", "ranks", "nodes", "memory", "window",
             "transfer", "library", "persistent")
_UNITS = {"total_us": "total µs", "latency_us": "latency µs", "bandwidth_mbps": "MB/s",
          "latency_mean_us": "mean latency µs"}
_CHANGES = ("slower", "faster", "no clear change", "no interval")


class Pair(NamedTuple):
    a: Cell
    b: Cell
    metric: str
    ratio: Estimate
    change: str


@dataclass
class Comparison:
    pairs: list[Pair]
    only_in_a: int
    only_in_b: int
    differences: list[tuple[str, str, str]]


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("a", type=Path, metavar="A", help="the baseline")
    parser.add_argument("b", type=Path, metavar="B", help="the results to judge")
    parser.add_argument("--threshold", type=between(0.0, 1000.0), default=5.0, metavar="PERCENT",
                        help="the smallest change that matters (default: %(default)g)")
    parser.add_argument("--fail-on-regression", action="store_true",
                        help="exit with status 1 if a cell is significantly slower in B")
    add_only_option(parser)
    parser.add_argument("--format", choices=("table", "md", "tex", "csv", "json"), default="table")


def _pair(a: Cell, b: Cell, margin: float) -> Pair | None:
    metric = a.metric
    before, after = (a.estimate(metric), b.estimate(metric)) if metric else (None, None)
    if not (metric and before and after and after.value):
        return None
    ratio = before.over(after) if metric == "bandwidth_mbps" else after.over(before)
    change = _CHANGES[{1: 0, -1: 1, 0: 2}[ratio.side(margin)] if ratio.interval else 3]
    return Pair(a, b, metric, ratio, change)


def compare(a: ResultSet, b: ResultSet, margin: float) -> Comparison:
    differences = metadata.differences(a, b) if a.setup and b.setup else []
    ignored = []
    values_a, values_b = distinct(a.cells), distinct(b.cells)
    for column in all_but("benchmark", "operation", "mode", "compute_pct"):
        in_a, in_b = values_a[column] - {"", None}, values_b[column] - {"", None}
        if not in_a or not in_b:  # Imported results leave most columns empty.
            ignored.append(column)
        elif column in _SETTINGS and len(in_a) == len(in_b) == 1 and in_a != in_b:
            ignored.append(column)
            if all(column != name.lower() for name, _, _ in differences):
                differences.append((column, str(*in_a), str(*in_b)))
    groups_a, groups_b = (group(results.cells, all_but(*ignored)) for results in (a, b))
    pairs = [pair for key, cells in groups_a.items() for cell in cells
             for other in groups_b.get(key, ()) if (pair := _pair(cell, other, margin))]
    pairs.sort(key=lambda pair: order(pair.b.case))
    return Comparison(pairs, len(a.cells) - len({id(pair.a) for pair in pairs}),
                      len(b.cells) - len({id(pair.b) for pair in pairs}), differences)


def _merged(pair: Pair) -> Cell:
    """B's cell, with what only A knows about the case."""
    if pair.a.case == pair.b.case:
        return pair.b
    return pair.b._replace(case=Case._make(
        mine if mine not in ("", None) else other for mine, other in zip(pair.b.case, pair.a.case)))


def _records(pairs: list[Pair]) -> list[dict[str, Any]]:
    records = []
    for pair in pairs:
        low, high = pair.ratio.interval or (None, None)
        case = {name: None if value == "" else value
                for name, value in _merged(pair).case._asdict().items() if name != "dataset"}
        records.append(case | {
            "metric": pair.metric, "a": getattr(pair.a.values, pair.metric),
            "b": getattr(pair.b.values, pair.metric), "ratio": pair.ratio.value,
            "ratio_ci_low": low, "ratio_ci_high": high, "change": pair.change})
    return records


def _tables(result: Comparison) -> list[Table]:
    cells = [_merged(pair) for pair in result.pairs]
    varying = [column for column, values in distinct(cells).items() if len(values) > 1]
    shared = formatting.describe(cells[0].case, all_but("dataset", *varying, *(
        item.lower() for item, _, _ in result.differences)))
    name = formatting.describer(varying)
    rows = [[name(cell.case), _UNITS[pair.metric], pair.change,
             formatting.number(getattr(pair.a.values, pair.metric)),
             formatting.number(getattr(pair.b.values, pair.metric)),
             formatting.with_interval(pair.ratio)] for cell, pair in zip(cells, result.pairs)]
    tables = [Table("B's time over A's [interval]" + (f": {shared}" if shared else ""),
                    ["Case", "Metric", "Change", "A", "B", "Ratio"], rows, 3)]
    if result.differences:
        tables.append(Table("The set-ups differ", ["Item", "A", "B"],
                            [list(row) for row in result.differences], 3))
    return tables


def _print(result: Comparison, form: str) -> None:
    if form == "json":
        print(json.dumps({
            "format_version": FORMAT_VERSION, "only_in_a": result.only_in_a,
            "only_in_b": result.only_in_b, "cells": _records(result.pairs),
            "setup_differences": [dict(zip(("item", "a", "b"), row)) for row in result.differences],
        }))
    elif form == "csv":
        records = _records(result.pairs)
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerow(records[0])
        writer.writerows([protect(value) if isinstance(value, str) else value
                          for value in record.values()] for record in records)
    else:
        show = {"table": Table.text, "md": Table.markdown, "tex": Table.latex}[form]
        print("\n".join(map(show, _tables(result))))


def run(args: argparse.Namespace) -> int:
    a, b = load(args.a, args.only), load(args.b, args.only)
    result = compare(a, b, args.threshold / 100)
    if not result.pairs:
        first = (formatting.describe(results.cells[0].case) for results in (a, b))
        raise UsageError("the two sets have no case in common; A begins with ({}) and B with ({})"
                         .format(*first))
    _print(result, args.format)
    counts = Counter(pair.change for pair in result.pairs)
    tally = [f"{counts[change]} {change}" for change in _CHANGES if counts[change]]
    tally += [f"{cells} only in {side}"
              for side, cells in (("A", result.only_in_a), ("B", result.only_in_b)) if cells]
    unknown_setup = "" if a.setup and b.setup else " Without both meta.json, set-ups are unknown."
    print(f"Cells, at a threshold of {args.threshold:g}%: {', '.join(tally)}.{unknown_setup}",
          file=sys.stdout if args.format in ("table", "md") else sys.stderr)
    if args.fail_on_regression:
        if counts["slower"]:
            raise Failure(f"regression in {formatting.count(counts['slower'], 'cell')}")
        if not b.completed:
            raise Failure(f"{args.b} is incomplete, so a regression cannot be ruled out")
        if counts["no interval"] == len(result.pairs):
            raise Failure("no cell has an interval on both sides, so a regression cannot be ruled "
                          "out; measure 6 or more samples or launches")
    return 0
