"""Renders a chart as PDF, SVG or PNG."""

import io
import warnings
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from ..errors import notice
from ..outputs import IMAGE_METADATA
from . import bars, grids, lines, style, wait_matrix
from .charts import Chart

_TITLE_LINE_IN = 0.13
_DRAW: dict[str, Callable[[Any, Chart], None]] = {
    "waits": wait_matrix.draw_waits,
    "time": lines.draw_time,
    "passive": lines.draw_passive,
    "heat": grids.draw_heat,
    "overlap": lines.draw_overlap,
    "speedup": lines.draw_speedup,
    "cost": lines.draw_cost,
    "scaling": lines.draw_scaling,
    "variants": bars.draw_variants,
    "latency": partial(lines.draw_against_size, column="latency_us", label="Latency (µs)"),
    "bandwidth": partial(lines.draw_against_size, column="bandwidth_mbps",
                         label="Bandwidth (MB/s)"),
    "bus-bandwidth": partial(lines.draw_against_size, column="bus_bandwidth_mbps",
                             label="Bus bandwidth (MB/s)"),
    "matrix": grids.draw_matrix,
}


def render(chart: Chart, formats: Iterable[str], width_in: float, titled: bool) -> dict[str, bytes]:
    images = {}
    with matplotlib.rc_context(style.SETTINGS), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        figure = Figure(figsize=(width_in, width_in), layout="constrained")
        _DRAW[chart.kind.name](figure, chart)
        if titled:
            title = style.wrap(chart.title, width_in)
            figure.suptitle(title)
            figure.set_figheight(figure.get_figheight() + _TITLE_LINE_IN * (title.count("\n") + 1))
        # These stay when the title goes, since the figure needs them.
        if notes := "\n".join(style.wrap(note, 1.1 * width_in)
                              for note in (chart.caveat, chart.omission) if note):
            figure.supxlabel(notes, fontsize=6, style="italic")
            figure.set_figheight(figure.get_figheight() + _TITLE_LINE_IN * (notes.count("\n") + 1))
        # Saving would lay the figure out again, and draw it twice, for each format.
        figure.get_layout_engine().execute(figure)
        figure.set_layout_engine(None)
        for name in formats:
            image = io.BytesIO()
            figure.savefig(image, format=name, metadata=IMAGE_METADATA[name])
            # Viewers that lack the font would fall back to a serif.
            images[name] = image.getvalue() if name != "svg" else image.getvalue().replace(
                b"px 'DejaVu Sans'", b"px 'DejaVu Sans', Verdana, sans-serif")
    if any("Glyph" in str(each.message) for each in caught) and set(images) != {"svg"}:
        notice(f"{chart.name}: the font lacks some characters of a label; SVG keeps them")
    return images
