"""How much compute each cell did. Totals can be set against each other only if it was the same."""

import math
from collections.abc import Iterable

from .model import Cell

# One amount of work, calibrated and timed in two launches, can differ by several percent.
_TOLERANCE = 0.10
_CLOCK_NOISE_US = 1.0
REMEDY = "give --compute as times or set equal_work in the sweep, and measure on an idle machine"


def is_sweep(cell: Cell) -> bool:
    """Whether the cell times compute and communication together."""
    return cell.case.computes and cell.metric == "total_us"


def imbalance(cells: Iterable[Cell]) -> float | None:
    """The most compute over the least, or None if these cells did equal work."""
    times = [cell.values.compute_us for cell in cells if cell.values.compute_us and is_sweep(cell)]
    if not times or math.isclose(min(times), max(times), rel_tol=_TOLERANCE,
                                 abs_tol=_CLOCK_NOISE_US):
        return None
    return max(times) / min(times)
