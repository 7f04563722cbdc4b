"""Merges the repeated launches of each case into one cell."""

from statistics import median

from ..intervals import Estimate, estimate_median
from .model import Case, Cell, Values

_LEAST_FAVOURABLE_LAST = ("", "dedicated", "smt", "shared", "contended")


def _median(column: tuple[float | None, ...]) -> float | None:
    known = [value for value in column if value is not None]
    return median(known) if known else None


def _over_launches(estimates: list[Estimate]) -> Estimate:
    """Six launches give an interval of their own. Fewer give the hull of their intervals."""
    value, interval = estimate_median([each.value for each in estimates])
    ends = [end for each in estimates for end in each.interval or ()]
    if not interval and len(ends) == 2 * len(estimates):
        interval = min(ends), max(ends)
    return Estimate(value, interval)


def _spread(launches: list[Cell], metric: str | None) -> tuple[float, float] | None:
    if metric is None:
        return None
    value, interval = _over_launches(
        [each for cell in launches if (each := cell.estimate(metric)) and each.value])
    if not interval:
        return None
    low, high = interval[0] / value, interval[1] / value
    return (1 / high, 1 / low) if metric.endswith("_mbps") else (low, high)


def _merge(launches: list[Cell]) -> Cell:
    values = Values._make(map(_median, zip(*(cell.values for cell in launches))))
    if overlaps := [each for cell in launches if (each := cell.estimate("overlap_pct"))]:
        low, high = _over_launches(overlaps).interval or (None, None)
        values = values._replace(overlap_ci_low_pct=low, overlap_ci_high_pct=high)
    placements = {cell.placement for cell in launches}
    placement = max(placements, key=lambda name: (
        _LEAST_FAVOURABLE_LAST.index(name) if name in _LEAST_FAVOURABLE_LAST else 0, name))
    answers = [cell.needs_partner for cell in launches if cell.needs_partner is not None]
    merged = Cell(launches[0].case, values, placement, None, len(launches),
                  tuple(run for cell in launches for run in cell.runs),
                  2 * sum(answers) >= len(answers) if answers else None)
    return merged._replace(spread=_spread(launches, merged.metric))


def summarise(rows: list[Cell]) -> list[Cell]:
    cases: dict[Case, list[Cell]] = {}
    for row in rows:
        cases.setdefault(row.case, []).append(row)
    return [launches[0] if len(launches) == 1 else _merge(launches) for launches in cases.values()]
