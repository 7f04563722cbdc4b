"""The look that all figures share: sizes for print, and series that differ in more than colour."""

import textwrap
from typing import Any

from ..results.model import DEFAULT_ENVIRONMENT, Case
from .charts import Chart

SETTINGS = {
    "font.family": "DejaVu Sans", "font.size": 7, "axes.titlesize": 7, "figure.titlesize": 7,
    "axes.spines.top": False, "axes.spines.right": False, "axes.linewidth": 0.6,
    "xtick.major.width": 0.6, "ytick.major.width": 0.6,
    "grid.color": "0.9", "grid.linewidth": 0.5, "axes.axisbelow": True,
    "lines.linewidth": 1.0, "lines.markersize": 3.5, "lines.markeredgewidth": 0.8,
    "legend.frameon": False, "legend.columnspacing": 1.2, "legend.handlelength": 2.6,
    "savefig.dpi": 300, "figure.autolayout": False, "figure.constrained_layout.use": False,
    # Labels are the user's text, never TeX.
    "text.parse_math": False, "text.usetex": False,
    # Publishers refuse Type 3 fonts.
    "pdf.fonttype": 42,
    "svg.fonttype": "none", "svg.hashsalt": "overlap",
}
# Rises evenly in lightness, with or without red and green.
COLOUR_MAP = "cividis"
GUIDE_COLOUR = "0.5"

# Okabe and Ito's colours.
_LOOKS: list[dict[str, Any]] = [
    {"color": "#000000", "marker": "o", "linestyle": "-", "markerfacecolor": "white"},
    {"color": "#0072B2", "marker": "s", "linestyle": "-"},
    {"color": "#E69F00", "marker": "^", "linestyle": "--"},
    {"color": "#D55E00", "marker": "x", "linestyle": "-."},
    {"color": "#009E73", "marker": "D", "linestyle": ":", "markerfacecolor": "white",
     "markersize": 2.8, "zorder": 2.5},  # Often at one place with the square.
    {"color": "#CC79A7", "marker": "v", "linestyle": (0, (5, 1, 1, 1, 1, 1))},
]
_MODE_LOOKS = {"none": 0, "progress": 1, "offloaded": 2, "test": 4}
# Of the 7-point font.
_CHARACTERS_PER_INCH = 17


def _is_default(case: Case) -> bool:
    return case.environment in ("", DEFAULT_ENVIRONMENT)


def fill(case: Case) -> str:
    """A bar's colour, which is that of the mode's line, but never as dark as its interval."""
    if case.mode == "none" and _is_default(case):
        return "0.7"
    return str(_LOOKS[_MODE_LOOKS.get(case.mode) or 3]["color"])


def time_unit(longest_us: float) -> tuple[str, float]:
    """An axis's unit, and the microseconds in it."""
    return ("s", 1e6) if longest_us >= 3e6 else ("ms", 1e3) if longest_us >= 3e3 else ("µs", 1.0)


def looks(chart: Chart) -> list[dict[str, Any]]:
    """A look for each series. A mode keeps its look from figure to figure where it can."""
    cases = [series.cells[0].case for series in chart.series]
    taken: dict[int, int] = {}
    for index, case in enumerate(cases):
        if case.mode in _MODE_LOOKS and _is_default(case):
            taken.setdefault(_MODE_LOOKS[case.mode], index)
    spare = iter(look for look in (3, 5, 4, 1, 2, 0) if look not in taken)
    chosen = {index: look for look, index in taken.items()}
    # The MPI's own thread, which has the mode "none", chooses first and so keeps its look too.
    for index in sorted(range(len(cases)), key=lambda index: cases[index].mode != "none"):
        if index not in chosen:
            chosen[index] = next(spare)
    return [_LOOKS[chosen[index]] for index in range(len(cases))]


def characters(width_in: float) -> int:
    return int(width_in * _CHARACTERS_PER_INCH)


def wrap(text: str, width_in: float) -> str:
    """Breaks lines after commas where it can."""
    width = characters(width_in)
    phrases = [phrase.replace(" ", "\xa0") if len(phrase) < width else phrase
               for phrase in text.split(", ")]
    return textwrap.fill(", ".join(phrases), width, max_lines=3, placeholder=" …",
                         break_on_hyphens=False).replace("\xa0", " ")
