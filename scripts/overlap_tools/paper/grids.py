"""Draws the figures that colour a grid: the overlap heat map and the transfer matrix."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from .. import formatting
from ..results.model import Cell
from . import style
from .charts import Chart

_ROW_IN = 0.16
# A longer grid is squeezed, and loses its numbers and some of its labels.
_MAX_ROWS = 16
_MARGINS_IN = 1.3  # The row labels and the colour bar.


@dataclass(frozen=True)
class _Axis:
    label: str
    column: str
    text: Callable[[Any], str]

    def values(self, chart: Chart) -> list[Any]:
        found = {self.of(cell) for cell in chart.cells}
        # gpu2 comes before gpu10.
        return sorted(found, key=lambda value: re.sub(r"\d+", lambda n: n[0].zfill(9), value)
                      if isinstance(value, str) else value)

    def of(self, cell: Cell) -> Any:
        value = getattr(cell.case, self.column)
        return 0 if value is None else value


def _ticks(axis: Any, texts: list[str], most: int) -> None:
    step = -(-len(texts) // max(most, 1))
    axis.set_ticks([index + 0.5 for index in range(0, len(texts), step)], texts[::step])


def _draw(figure: Any, chart: Chart, x: _Axis, y: _Axis, value: Callable[[Cell], float],
          text: Callable[[float], str], top: float, row_in: float) -> tuple[Any, Any]:
    """One panel for each series. Returns the panels, and a mesh for the colour bar."""
    columns, rows = ({each: index for index, each in enumerate(axis.values(chart))}
                     for axis in (x, y))
    width = figure.get_figwidth()
    room = style.characters(width - _MARGINS_IN) / len(columns)
    panels = figure.subplots(len(chart.series), sharex=True, squeeze=False)[:, 0]
    for panel, series in zip(panels, chart.series):
        grid = [[math.nan] * len(columns) for _ in rows]
        numbers = [(columns[x.of(cell)], rows[y.of(cell)], value(cell)) for cell in series.cells
                   if not cell.withheld]
        for column, row, number in numbers:
            grid[row][column] = number
        mesh = panel.pcolormesh(grid, cmap=style.COLOUR_MAP, vmin=0, vmax=top,
                                rasterized=len(numbers) > 2000)
        for column, row, number in numbers:
            if max(len(rows), len(columns)) <= _MAX_ROWS and len(text(number)) < room:
                panel.text(column + 0.5, row + 0.5, text(number), ha="center", va="center",
                           fontsize=6, color="black" if number > top / 2 else "white",
                           in_layout=False)
        if len(chart.series) > 1 or series.label != "none":
            panel.set_title(style.wrap(series.label, width - _MARGINS_IN), loc="left", pad=3)
        _ticks(panel.yaxis, [y.text(row) for row in rows], _MAX_ROWS)
        panel.tick_params(length=0)
        panel.spines[:].set_visible(False)
    panels[len(panels) // 2].set_ylabel(y.label)
    panels[-1].set_xlabel(x.label)
    texts = [x.text(column) for column in columns]
    fit = int(room * len(columns) / (max(map(len, texts)) + 0.8))
    upright = x.column == "destination" and fit < len(columns)
    _ticks(panels[-1].xaxis, texts, _MAX_ROWS if upright else fit)
    panels[-1].tick_params(axis="x", labelrotation=90 if upright else 0)
    panel_in = min(len(rows), _MAX_ROWS) * row_in + 0.25
    figure.set_figheight(max(1.5, 0.4 + len(panels) * panel_in))
    return panels, mesh


def draw_heat(figure: Any, chart: Chart) -> None:
    compute = (_Axis("Compute (% of communication)", "compute_pct", "{:g}".format)
               if "compute_pct" in chart.kind.along
               else _Axis("Compute time", "compute_asked_us", formatting.microseconds))
    panels, mesh = _draw(
        figure, chart, compute, _Axis("Message size", "size_bytes", formatting.size),
        lambda cell: cell.values.overlap_pct or 0, formatting.percent, 100, _ROW_IN)
    figure.colorbar(mesh, ax=panels, label="Overlap (%)", extend="both", extendfrac=0.03,
                    aspect=12 * figure.get_figheight())


def draw_matrix(figure: Any, chart: Chart) -> None:
    def rate(cell: Cell) -> float:
        return (cell.values.bandwidth_mbps or 0) / 1000

    cells = chart.cells
    # A copy within one GPU is so fast that all the links between them would get one colour.
    top = max(map(rate, [cell for cell in cells if cell.case.source != cell.case.destination]
                  or cells))
    panels, mesh = _draw(
        figure, chart, _Axis("To", "destination", lambda name: str(name)[:16]),
        _Axis("From", "source", lambda name: str(name)[:16]), rate,
        lambda value: formatting.number(value, 2), top, 1.5 * _ROW_IN)
    for panel in panels:
        panel.invert_yaxis()
    figure.colorbar(mesh, ax=panels, label="Bandwidth (GB/s)",
                    extend="max" if max(map(rate, cells)) > top else "neither")
