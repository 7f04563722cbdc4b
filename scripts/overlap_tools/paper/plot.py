"""Draws figures, and writes the table behind each, ready for a paper.

Several inputs are drawn side by side.
"""

import argparse
from pathlib import Path

from ..errors import UsageError, notice, unknown
from ..files import write_text
from ..formatting import count
from ..options import between
from ..results.load import FORMATS, add_only_option, load
from ..results.model import Cell
from ..results.spreadsheet import printable
from ..results.work import REMEDY
from ..tables import Table
from . import charts
from .chart_tables import balanced, chart_table, summary_table

_IMAGES = ("pdf", "svg", "png")
_TABLES = {"tex": Table.latex, "md": Table.markdown}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", type=Path, metavar="DIR|FILE", help=FORMATS)
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR",
                        help="the folder for the figures and tables")
    parser.add_argument("--format", default=",".join((*_IMAGES, *_TABLES)), metavar="A,B",
                        help="default: %(default)s")
    parser.add_argument("--label", action="append", default=[],
                        help="an input's name in the legends; one for each input, in order")
    add_only_option(parser)
    parser.add_argument("--width", type=between(2.5, 20.0), default=3.4, metavar="INCHES",
                        help="default: %(default)s, one column of two")
    parser.add_argument("--no-title", action="store_true", help="leave titles to your captions")
    parser.add_argument("--max-figures", type=between(1, 10000), default=60, metavar="N",
                        help="default: %(default)s")


def _cells(args: argparse.Namespace) -> list[Cell]:
    if args.label and len(args.label) != len(args.inputs):
        raise UsageError(f"give one --label for each of the {len(args.inputs)} inputs, or none")
    sets = [load(path, args.only) for path in args.inputs]
    if len(sets) == 1:
        return sets[0].cells
    names = args.label or [results.name for results in sets]
    if len(set(names)) < len(names) and not args.label:
        names = [str(path) for path in args.inputs]
    if len(set(names) - {""}) < len(names):
        raise UsageError("the inputs need different names; give each a --label")
    return [cell._replace(case=cell.case._replace(dataset=name))
            for name, results in zip(map(printable, names), sets) for cell in results.cells]


def run(args: argparse.Namespace) -> int:
    formats = list(dict.fromkeys(args.format.lower().split(",")))
    for name in formats:
        if name not in (*_IMAGES, *_TABLES):
            raise unknown("format", name, (*_IMAGES, *_TABLES))
    cells = _cells(args)
    chosen, left_out = charts.plan(cells, args.max_figures)
    sweeps = balanced(cells)
    if not chosen and not sweeps:
        raise UsageError("these results give no figure: they hold no compute sweep, latency or "
                         "bandwidth")
    args.output.mkdir(parents=True, exist_ok=True)
    images = [name for name in formats if name in _IMAGES]
    tables = [name for name in formats if name in _TABLES]

    def save(name: str, table: Table, drawn: dict[str, bytes]) -> None:
        for suffix, image in drawn.items():
            (args.output / f"{name}.{suffix}").write_bytes(image)
        for suffix in tables:
            write_text(args.output / f"{name}.{suffix}", _TABLES[suffix](table))
        suffixes = ",".join((*drawn, *tables))
        print(args.output / (f"{name}.{{{suffixes}}}" if "," in suffixes else f"{name}.{suffixes}"),
              flush=True)

    if sweeps and tables:
        save("summary", summary_table(sweeps), {})
    if images:
        from .figures import render  # Tables alone need no matplotlib.
    for chart in chosen:
        save(chart.name, chart_table(chart),
             render(chart, images, args.width, not args.no_title) if images else {})
    if unequal := sum(1 for chart in chosen if chart.caveat):
        notice(f"in {count(unequal, 'figure')} the series did unequal work; {REMEDY}")
    if not chosen:
        notice("no figure: a sweep needs two or more amounts of compute, sizes or rank counts")
    if left_out:
        notice(f"{left_out} more figures were left out; choose with --only or raise --max-figures")
    return 0
