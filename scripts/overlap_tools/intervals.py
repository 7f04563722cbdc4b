"""Medians with distribution-free 95% intervals, and ratios between them."""

from collections.abc import Sequence
from functools import cache
from statistics import median
from typing import NamedTuple

# Below this, not even the smallest and the largest value hold the median with 95% confidence.
MIN_SAMPLES = 6
# "Faster" and "slower" need the whole interval of a ratio to be this far from 1. Launches differ by
# about as much for reasons that interleaving does not cancel, such as where memory happens to lie.
MARGIN = 0.02


class Estimate(NamedTuple):
    value: float
    interval: tuple[float, float] | None = None

    def over(self, other: "Estimate") -> "Estimate":
        """The ratio. Its interval sets the two intervals' ends against each other."""
        if self.interval and other.interval and other.interval[0] > 0:
            return Estimate(self.value / other.value, (self.interval[0] / other.interval[1],
                                                       self.interval[1] / other.interval[0]))
        return Estimate(self.value / other.value)

    def side(self, margin: float = MARGIN) -> int:
        """For a ratio: 1 or -1 if the whole interval is over or under 1 by the margin, else 0."""
        if not self.interval:
            return 0
        return (self.interval[0] > 1 + margin) - (self.interval[1] < 1 / (1 + margin))


@cache
def _trimmed(count: int) -> int:
    """The most values that can go from each end while the binomial tail stays within 2.5%."""
    trimmed, ways, tail, limit = 0, count, 1 + count, 2 ** count // 40
    while tail <= limit:
        trimmed += 1
        ways = ways * (count - trimmed) // (trimmed + 1)
        tail += ways
    return trimmed


def estimate_median(values: Sequence[float]) -> Estimate:
    if len(values) < MIN_SAMPLES:
        return Estimate(median(values))
    ordered, trimmed = sorted(values), _trimmed(len(values))
    return Estimate(median(ordered), (ordered[trimmed], ordered[-1 - trimmed]))


def paired_speedup(plain: Sequence[float], changed: Sequence[float]) -> Estimate:
    """From two variants' times by round. Each round is set against itself, which cancels drift."""
    return estimate_median([before / after for before, after in zip(plain, changed)])
