"""Which overlap percentages mean something. Figures, tables and verdicts leave the others out.

This is the benchmarks' own rule, whose reasons are in micro/measure/limits.cpp. It is asked again
here because launches are merged; tests/support/shown_overlaps.csv binds both.
"""

from typing import Any

from .model import Cell, Values

_SHORTEST_SOUND_US = 10
_WIDEST_INTERVAL_POINTS = 50
_LEAST_PCT, _MOST_PCT = -1000, 110


def shows_overlap(values: Values, oversubscribed: bool) -> bool:
    pct, low, high = values.overlap_pct, values.overlap_ci_low_pct, values.overlap_ci_high_pct
    if (pct is None or oversubscribed or not _LEAST_PCT <= pct <= _MOST_PCT
            or any(part is not None and part < _SHORTEST_SOUND_US
                   for part in (values.comm_us, values.compute_us))):
        return False
    if low is None or high is None or high - low <= _WIDEST_INTERVAL_POINTS:
        return True
    return high < 0 and high - low <= max(3 * _WIDEST_INTERVAL_POINTS, -pct / 2)


def withhold(cells: list[Cell], metas: dict[str, dict[str, Any]]) -> list[Cell]:
    crowded = {run for run, meta in metas.items() if meta.get("oversubscribed") is True}
    return [cell if cell.values.overlap_pct is None or not cell.case.computes
            or shows_overlap(cell.values, not crowded.isdisjoint(cell.runs))
            else cell._replace(withheld=True) for cell in cells]
