"""The look that all figures share, in sizes for print."""

import textwrap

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
# Of the 7-point font.
_CHARACTERS_PER_INCH = 17


def time_unit(longest_us: float) -> tuple[str, float]:
    """An axis's unit, and the microseconds in it."""
    return ("s", 1e6) if longest_us >= 3e6 else ("ms", 1e3) if longest_us >= 3e3 else ("µs", 1.0)


def characters(width_in: float) -> int:
    return int(width_in * _CHARACTERS_PER_INCH)


def wrap(text: str, width_in: float) -> str:
    """Breaks lines after commas where it can."""
    width = characters(width_in)
    phrases = [phrase.replace(" ", "\xa0") if len(phrase) < width else phrase
               for phrase in text.split(", ")]
    return textwrap.fill(", ".join(phrases), width, max_lines=3, placeholder=" …",
                         break_on_hyphens=False).replace("\xa0", " ")
