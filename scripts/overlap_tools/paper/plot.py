"""Draws figures, and writes the table behind each, ready for a paper.

Several inputs are drawn side by side.
"""

import argparse
from pathlib import Path

from .. import outputs
from ..errors import UsageError, notice, unknown
from ..formatting import count
from ..options import between
from ..results.load import FORMATS, add_only_option, load
from ..results.model import Cell
from ..results.spreadsheet import printable
from ..results.work import REMEDY
from . import charts, latex
from .chart_tables import NotedTable, balanced, chart_table, summary_table
from .series import Names, add_rename_option

_IMAGES = ("pdf", "svg", "png")
_TABLES = ("tex", "md")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", type=Path, metavar="DIR|FILE", help=FORMATS)
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR",
                        help="the folder for the figures and tables")
    parser.add_argument("--format", default=",".join((*_IMAGES, *_TABLES)), metavar="A,B",
                        help="default: %(default)s")
    parser.add_argument("--label", action="append", default=[],
                        help="an input's name in the legends; one for each input, in order")
    add_rename_option(parser)
    add_only_option(parser)
    parser.add_argument("--width", type=between(2.5, 20.0), default=latex.COLUMN_IN,
                        metavar="INCHES",
                        help="of figures and LaTeX tables; default: %(default)s, one column of two")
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


def _table_files(name: str, table: NotedTable, formats: list[str],
                 width_in: float) -> dict[str, str]:
    files = {f"{name}.md": table.markdown()} if "md" in formats else {}
    if "tex" in formats:
        for number, text in enumerate(latex.parts(table, table.note, width_in, table.essential), 1):
            files[f"{name}--part{number}.tex" if number > 1 else f"{name}.tex"] = text
    return files


def _save(folder: Path, files: dict[str, bytes | str]) -> None:
    """Prints their names as a shell takes them."""
    suffixes: dict[str, list[str]] = {}
    for name, content in files.items():
        stem, _, suffix = name.rpartition(".")
        if suffix not in ("pdf", "png"):  # Those are signed in their metadata.
            text = content if isinstance(content, str) else content.decode()
            content = outputs.signed(text, suffix)
        outputs.write(folder / name, content)
        suffixes.setdefault(stem, []).append(suffix)
    for stem, found in suffixes.items():
        print(folder / (f"{stem}.{{{','.join(found)}}}" if found[1:] else f"{stem}.{found[0]}"),
              flush=True)


def run(args: argparse.Namespace) -> int:
    formats = list(dict.fromkeys(args.format.lower().split(",")))
    for name in formats:
        if name not in (*_IMAGES, *_TABLES):
            raise unknown("format", name, (*_IMAGES, *_TABLES))
    names = Names(args.rename)
    cells = _cells(args)
    chosen, left_out = charts.plan(cells, args.max_figures, names)
    sweeps = balanced(cells, names)
    names.check_used()
    if not chosen and not sweeps:
        raise UsageError("these results give no figure: they hold no compute sweep, latency or "
                         "bandwidth")
    images = [name for name in formats if name in _IMAGES]
    tables = {chart.name: _table_files(chart.name, chart_table(chart), formats, args.width)
              for chart in chosen}
    summary = _table_files("summary", summary_table(sweeps), formats, args.width) if sweeps else {}
    for name in (*summary, *(name for files in tables.values() for name in files),
                 *(f"{chart.name}.{suffix}" for chart in chosen for suffix in images)):
        outputs.check(args.output / name, outputs.KINDS[name.rpartition(".")[2]], args.inputs)
    if images:
        from .figures import render  # Tables alone need no matplotlib.
    _save(args.output, {**summary})
    for chart in chosen:
        drawn = render(chart, images, args.width, not args.no_title) if images else {}
        _save(args.output, {**{f"{chart.name}.{suffix}": image for suffix, image in drawn.items()},
                            **tables[chart.name]})
    if unequal := sum(1 for chart in chosen if chart.caveat):
        notice(f"in {count(unequal, 'figure')} the series did unequal work; {REMEDY}")
    if not chosen:
        notice("no figure: a sweep needs two or more amounts of compute, sizes or rank counts")
    if left_out:
        notice(f"{left_out} more figures were left out; choose with --only or raise --max-figures")
    return 0
