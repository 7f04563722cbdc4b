"""Gives each series a colour, a marker and a dash of its own."""

from collections.abc import Iterable
from itertools import cycle
from typing import Any

from ..results.model import DEFAULT_ENVIRONMENT
from .series import Series

# Okabe and Ito's colours, then Paul Tol's muted ones. All differ for the colour-blind too.
_LINES: list[dict[str, Any]] = [
    {"color": "#000000", "marker": "o", "linestyle": "-", "markerfacecolor": "white"},
    {"color": "#0072B2", "marker": "s", "linestyle": "-"},
    {"color": "#E69F00", "marker": "^", "linestyle": "--"},
    {"color": "#D55E00", "marker": "x", "linestyle": "-."},
    {"color": "#009E73", "marker": "D", "linestyle": ":", "markerfacecolor": "white",
     "markersize": 2.8, "zorder": 2.5},  # Often at one place with the square.
    {"color": "#CC79A7", "marker": "v", "linestyle": (0, (5, 1, 1, 1, 1, 1))},
    {"color": "#56B4E9", "marker": "P", "linestyle": (0, (8, 2))},
    {"color": "#882255", "marker": "*", "linestyle": (0, (2, 2)), "markersize": 4.5},
]
_COLOURS = ("#999933", "#332288", "#DDCC77", "#117733", "#AA4499", "#44AA99", "#CC6677", "#F0E442")
LOOKS = [*_LINES, *(line | {"color": colour, "marker": marker}
                    for line, colour, marker in zip(cycle(_LINES), _COLOURS, "<>phXd+1"))]
_OF_MODES = {"none": 0, "progress": 1, "offloaded": 2, "test": 4}
_SPARE = [look for look in range(len(LOOKS)) if look not in _OF_MODES.values()]


def fill(series: Series) -> str:
    """A bar's colour, which is that of its line, but never as dark as its interval."""
    return str(LOOKS[series.look]["color"]) if series.look else "0.7"


def _of_mode(series: Series) -> int | None:
    case = series.cells[0].case
    return _OF_MODES.get(case.mode) if case.environment in ("", DEFAULT_ENVIRONMENT) else None


def assign(figures: Iterable[list[Series]]) -> None:
    """No two series of a figure share a look. A name keeps its look from figure to figure, and
    shares it with no other name, as long as there are enough."""
    kept: dict[str, int] = {}
    for figure in figures:
        free = [*_SPARE, *_OF_MODES.values()]
        # The MPI's own thread, which has the mode "none", chooses before a user's strategy.
        for series in sorted(figure, key=lambda each: (
                each.name not in kept, _of_mode(each) is None, each.cells[0].case.mode != "none")):
            unused = [look for look in free if look not in kept.values()]
            series.look = next(look for look in (
                kept.get(series.name), _of_mode(series), *unused, *free) if look in free)
            free.remove(series.look)
            kept.setdefault(series.name, series.look)
