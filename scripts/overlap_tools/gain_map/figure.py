"""Draws the map: a strip for each layout and variant, with a block of cells for each loop."""

import io
import math
from typing import Any

import matplotlib
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from .. import formatting
from ..outputs import IMAGE_METADATA
from ..paper import style
from .grid import LOOPS, Panel, Point

# Colours end at this factor, either way. They run from blue through white to red.
_FULL_COLOUR = 2.0
_COLOUR_MAP = "RdBu_r"
_CELL_IN = (0.4, 0.16)
_GAP = 0.3  # Between loops, in cells.


def _draw_strip(axes: Any, panel: Panel, sizes: list[int], steps: list[int]) -> Any:
    norm = LogNorm(1 / _FULL_COLOUR, _FULL_COLOUR)
    for index, loop in enumerate(LOOPS):
        left = index * (len(sizes) + _GAP)
        grid = [[found.ratio if (found := panel.ratios.get(Point(loop, size, step))) else math.nan
                 for size in sizes] for step in steps]
        mesh = axes.pcolormesh([left + column for column in range(len(sizes) + 1)],
                               range(len(steps) + 1), grid, cmap=_COLOUR_MAP, norm=norm,
                               edgecolors="white", linewidth=0.5)
        for row, ratios in enumerate(grid):
            for column, ratio in enumerate(ratios):
                text = "–" if math.isnan(ratio) else f"{ratio:.{2 if ratio < 9.995 else 0}f}"
                axes.text(left + column + 0.5, row + 0.45, text, ha="center", va="center",
                          fontsize=6.5, color="white" if abs(norm(ratio) - 0.5) > 0.3 else "black")
    axes.set_yticks([row + 0.5 for row in range(len(steps))], map(formatting.microseconds, steps))
    axes.set_title(f"{panel.layout[0].upper()}{panel.layout[1:]}: {panel.variant}", loc="left",
                   pad=3, weight="bold")
    axes.set_title(panel.summary(), loc="right", pad=3)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    return mesh


def render(panels: list[Panel], sizes: list[int], steps: list[int], title: str) -> bytes:
    width, height = _CELL_IN
    with matplotlib.rc_context(style.SETTINGS):
        figure = Figure(layout="constrained", figsize=(
            max(7.2, 1.3 + len(LOOPS) * len(sizes) * width),
            1.1 + len(panels) * (0.25 + len(steps) * height)))
        strips = figure.subplots(len(panels), sharex=True, squeeze=False)[:, 0]
        meshes = [_draw_strip(axes, panel, sizes, steps) for axes, panel in zip(strips, panels)]
        lefts = [index * (len(sizes) + _GAP) for index in range(len(LOOPS))]
        ticks = [left + column + 0.5 for left in lefts for column in range(len(sizes))]
        strips[-1].set_xticks(ticks, [formatting.size(size) for _ in lefts for size in sizes],
                              fontsize=6)
        strips[-1].set_xlabel("Message size")
        for left, heading in zip(lefts, LOOPS.values()):
            strips[0].annotate(heading, (left + len(sizes) / 2, len(steps)), (0, 16),
                               textcoords="offset points", ha="center", annotation_clip=False)
        figure.supylabel("Compute in one step", fontsize=7)
        figure.suptitle(title)
        bar = figure.colorbar(meshes[0], ax=strips, extend="both", aspect=35, pad=0.015,
                              label="← faster      Time over the plain program's      slower →")
        bar.set_ticks([0.5, 0.7, 1, 1.4, 2], labels=["0.5", "0.7", "1", "1.4", "2"])
        bar.minorticks_off()
        image = io.BytesIO()
        figure.savefig(image, format="png", dpi=200, metadata=IMAGE_METADATA["png"])
    return image.getvalue()
