"""Draws the matrix of overlap_waits: a row for each wait, and a column for each MPI and mode."""

import os
from typing import Any

from matplotlib.patches import Patch, Rectangle

from . import style, waits
from .charts import Chart

_ROW_IN = 0.125
_NAMES_IN = 1.35
_LEAST_COLUMN_IN = 0.5
_GAP = 0.2  # Between two MPIs, in columns.
# They differ in lightness too, for print and for the colour-blind.
_NEEDS, _SERVED, _IDLE = "#D55E00", "#CDE6F5", "0.95"


def _time(us: float) -> str:
    return f"{us:,.0f}" if us >= 9.95 else f"{us:.1f}"


def _draw_column(axes: Any, column: waits.Column, left: float, rows: dict[str, int]) -> None:
    for name, row in rows.items():
        wait_us, needs = column.wait_us(name), column.needs_partner(name)
        if wait_us is not None:
            axes.add_artist(Rectangle(
                (left, row - 0.5), 1, 1, edgecolor="white", linewidth=0.5, in_layout=False,
                facecolor=_IDLE if column.is_idle else _NEEDS if needs else _SERVED))
        axes.text(left + 0.5, row + 0.06, "–" if wait_us is None else _time(wait_us), ha="center",
                  va="center", fontsize=6, color="white" if needs else "black", in_layout=False)


def _common_start(labels: list[str]) -> str:
    """The phrases with which all begin, such as the MPI's name."""
    phrases = os.path.commonprefix([label.split(", ")[:-1] for label in labels])
    return ", ".join(phrases)


def draw_waits(figure: Any, chart: Chart) -> None:
    groups = waits.columns(chart)
    families = waits.families(chart)
    # The tallies come first, and each family's heading has a row of its own.
    tally = "Without the partner"
    names = [tally, *(name for heading, members in families.items()
                      for name in (heading, *members))]
    rows = {name: row for row, name in enumerate(names) if row and name not in families}
    span = sum(map(len, groups)) + _GAP * (len(groups) - 1)
    width = max(figure.get_figwidth(), _NAMES_IN + span * _LEAST_COLUMN_IN)
    column_in = (width - _NAMES_IN) / span
    axes = figure.subplots()
    ticks, labels, left = [], [], 0.0
    for group in groups:
        mpi = _common_start([column.label for column in group[1:]])
        axes.annotate(style.wrap(mpi, len(group) * column_in), (left + len(group) / 2, -0.5),
                      (0, 20), textcoords="offset points", ha="center", weight="bold",
                      annotation_clip=False)
        for column in group:
            _draw_column(axes, column, left, rows)
            axes.text(left + 0.5, 0, column.tally(), ha="center", va="center", weight="bold",
                      fontsize=6)
            ticks.append(left + 0.5)
            labels.append(style.wrap(column.label.removeprefix(f"{mpi}, "),
                                     max(column_in, 0.7)))
            left += 1
        left += _GAP
    axes.set(xlim=(0, span), ylim=(len(names) - 0.5, -0.5))
    axes.xaxis.tick_top()
    axes.set_xticks(ticks, labels, fontsize=6)
    axes.set_yticks(range(len(names)), names, fontsize=6)
    for name, text in zip(names, axes.get_yticklabels()):
        text.set_weight("normal" if name in rows else "bold")
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    axes.legend([Patch(color=_NEEDS), Patch(color=_SERVED)],
                ["Needs the partner", "Completes without it"], ncol=2, loc="upper right",
                bbox_to_anchor=(1, 0), title="Median wait (µs) while the partner computes",
                handlelength=1.2, fontsize=6, title_fontsize=6, borderaxespad=0.2)
    figure.set_size_inches(width, 0.9 + len(names) * _ROW_IN)
