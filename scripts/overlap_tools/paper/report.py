"""Writes DIR/report.html: verdict, warnings, figures, methods and set-up, on one page."""

import argparse
import base64
from collections.abc import Iterator
from html import escape
from itertools import groupby
from pathlib import Path

from .. import formatting, outputs
from ..options import between
from ..results.load import FORMATS, add_only_option, load
from ..results.model import ResultSet
from ..results.work import REMEDY
from ..tables import Table
from . import methods, verdict
from .chart_tables import balanced, chart_table, summary_table
from .charts import Chart, plan
from .figures import render
from .series import Names, add_rename_option

_WIDTH_IN = 3.4
# A page is for reading; `overlap plot` writes whole tables.
_MAX_ROWS = 200
_MAX_SENTENCES = 40
_NO_RECORD = "These results came without a meta.json."
_VERDICTS = {"waits": verdict.waits_verdict, "passive": verdict.passive_verdict,
             **dict.fromkeys(("latency", "bandwidth", "matrix"), verdict.range_verdict)}

_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<link rel="icon" href="data:,">
<style>
body { font: 15px/1.5 system-ui, sans-serif; color: #1a1a1a; background: #fff;
       max-width: 68rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: break-word }
h1 { margin-bottom: 0 }
h2 { border-bottom: 1px solid #ccc; margin-top: 2rem }
a { color: #005a8e }
li { margin: .3rem 0 }
#warnings + ul { background: #fff6e0; border-left: 4px solid #e69f00; padding: .5rem 2rem }
.figures { display: grid; gap: 1.5rem 2.5rem;
           grid-template-columns: repeat(auto-fill, minmax(min(26rem, 100%), 1fr)) }
figure { margin: 0; min-width: 0; break-inside: avoid }
figcaption { font-weight: 600 }
img { width: 100% }
summary { cursor: pointer; color: #005a8e }
.scroll { overflow-x: auto }
table { border-collapse: collapse; font-size: 13px; margin: .5rem 0 }
caption { text-align: left; color: #555 }
th, td { text-align: left; vertical-align: top; padding: .2rem .6rem;
         border-bottom: 1px solid #e4e4e4 }
td:not(:first-child) { min-width: 5.5rem }
.number { text-align: right; white-space: nowrap; font-variant-numeric: tabular-nums }
</style>
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", type=Path, metavar="DIR|FILE", help=FORMATS)
    parser.add_argument("-o", "--output", type=Path, metavar="FILE",
                        help="default: report.html, beside the results")
    add_rename_option(parser)
    add_only_option(parser)
    parser.add_argument("--max-figures", type=between(0, 10000), default=60, metavar="N",
                        help="default: %(default)s")


def _list(items: list[str], total: int) -> str:
    """The first of `total` items, which are HTML."""
    shown = items[:_MAX_SENTENCES]
    more = [f"And {total - len(shown)} more."] if total > len(shown) else []
    return "<ul>\n" + "".join(f"<li>{item}</li>\n" for item in shown + more) + "</ul>\n"


def _table(table: Table) -> str:
    if len(table.rows) > _MAX_ROWS:
        table.caption += f" (the first {_MAX_ROWS} of {len(table.rows)} rows)"
        del table.rows[_MAX_ROWS:]
    return table.html()


def _verdict(results: ResultSet, charts: list[Chart], names: Names) -> Iterator[str]:
    sweeps = balanced(results.cells, names)
    names.check_used()
    sentences = [(name, verdict.sweep_verdict(series)) for name, series in sweeps[:_MAX_SENTENCES]]
    others = [(chart.title, _VERDICTS[chart.kind.name](chart)) for chart in charts
              if chart.kind.name in _VERDICTS]
    yield from (f"<p>{escape(sentence)}</p>\n" for sentence in results.verdict)
    yield _list([f"<b>{escape(name)}:</b> {escape(text)}" for name, text in sentences + others],
                len(sweeps) + len(others))
    if sweeps:
        yield _table(summary_table(sweeps))


def _figures(charts: list[Chart], left_out: int) -> Iterator[str]:
    for heading, alike in groupby(charts, lambda chart: chart.kind.heading):
        yield f"<h3>{heading}</h3>\n<div class=figures>\n"
        for chart in alike:
            image = base64.b64encode(render(chart, ["svg"], _WIDTH_IN, False)["svg"]).decode()
            title = escape(chart.title)
            yield (f"<figure><figcaption>{title}</figcaption>\n"
                   f'<img alt="{heading}: {title}" src="data:image/svg+xml;base64,{image}">\n'
                   f"<details><summary>Numbers</summary>{_table(chart_table(chart))}</details>"
                   "</figure>\n")
        yield "</div>\n"
    if left_out:
        yield f"<p>{left_out} more figures are left out; see --only and --max-figures.</p>\n"


def page(results: ResultSet, max_figures: int, names: Names) -> str:
    charts, left_out = plan(results.cells, max_figures, names)
    warnings = [text[0].upper() + text[1:] + "." for text in results.cautions] + results.warnings
    if any(chart.caveat for chart in charts):
        warnings.insert(0, "Figures marked 'Unequal work' set different jobs side by side; "
                           f"{REMEDY}.")
    launches = sorted({cell.launches for cell in results.cells})
    repeats = f"{launches[0]} to {launches[-1]}" if len(launches) > 1 else str(launches[0])
    setup = Table("", ["Item", "Value"],
                  [[name, "; ".join(values)] for name, values in results.setup.items()], 2)
    title = escape(f"Overlap report: {results.name}")
    return "".join([
        _HEAD, f"<title>{title}</title>\n<main>\n<h1>{title}</h1>\n",
        f"<p>{formatting.count(len(results.cells), 'cell')}; launches of each: {repeats}. ",
        f'<a href="#warnings">{formatting.count(len(warnings), "warning")}</a>, ',
        '<a href="#figures">figures</a>, <a href="#methods">methods</a>, ',
        '<a href="#setup">set-up</a>.</p>\n',
        "<h2 id=verdict>Verdict</h2>\n", *_verdict(results, charts, names),
        "<h2 id=warnings>Warnings</h2>\n",
        _list([escape(text) for text in warnings], len(warnings)) if warnings else "<p>None.</p>\n",
        "<h2 id=figures>Figures</h2>\n", *_figures(charts, left_out),
        "<h2 id=methods>Methods</h2>\n",
        f"<p>{escape(methods.paragraph(results) or _NO_RECORD)}</p>\n",
        "<h2 id=setup>Set-up</h2>\n", _table(setup) if setup.rows else f"<p>{_NO_RECORD}</p>\n",
        "</main>\n</html>\n"])


def run(args: argparse.Namespace) -> int:
    results = load(args.input, args.only)
    target = args.output or (args.input if args.input.is_dir() else args.input.parent)
    if target.is_dir():
        target /= "report.html"
    outputs.check(target, outputs.KINDS["html"], [args.input])
    outputs.write(target,
                  outputs.signed(page(results, args.max_figures, Names(args.rename)), "html"))
    if not outputs.is_stream(target):
        print(target)
    return 0
