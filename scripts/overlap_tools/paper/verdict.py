"""Says in a sentence what each case shows."""

import math

from .. import formatting
from ..results.model import DEFAULT_ENVIRONMENT, Cell
from ..formatting import number
from .charts import Chart

# A smaller difference is not worth a claim, even outside the intervals.
_MARGIN = 0.02
# Each launch scales its compute to its own communication. Beyond this, two did different jobs.
_SAME_WORK = 0.15


def _against(label: str, cell: Cell, baseline: Cell | None) -> str:
    overlap = cell.values.overlap_pct
    hidden = "" if overlap is None else f" ({formatting.percent(overlap)}% overlap)"
    total, plain = cell.estimate("total_us"), baseline and baseline.estimate("total_us")
    takes = f"{label} takes {number(cell.values.total_us)} µs"
    if cell is baseline or not (baseline and total and plain):
        return takes + hidden
    work = cell.values.compute_us
    if not math.isclose(work or 0, baseline.values.compute_us or 0, rel_tol=_SAME_WORK):
        return f"{takes} with a different amount of compute, {number(work)} µs{hidden}"
    gain = plain.over(total)
    if not gain.interval:
        return f"{label} takes {number(1 / gain.value)}× as long, with no interval{hidden}"
    return {1: f"{label} is {number(gain.value)}× faster",
            -1: f"{label} is {number(1 / gain.value)}× slower",
            0: f"{label} shows no clear difference"}[gain.side(_MARGIN)] + hidden


def sweep_verdict(series: list[tuple[str, Cell]]) -> str:
    """Sets each series against no progress."""
    baseline = next((cell for _, cell in series if cell.case.mode == "none"
                     and cell.case.environment in ("", DEFAULT_ENVIRONMENT)), None)
    return "; ".join(_against(label, cell, baseline) for label, cell in series) + "."


def passive_verdict(chart: Chart) -> str:
    return "; ".join(
        f"{series.label} answers in {number(values.latency_mean_us or values.latency_us)} µs "
        f"at {number(values.slowdown)}× compute time"
        for series in chart.series for values in (series.cells[0].values,)) + "."


def range_verdict(chart: Chart) -> str:
    """The best latency or bandwidth of each series."""
    best = []
    for series in chart.series:
        if chart.kind.name == "latency":
            figure = f"from {number(min(c.values.latency_us or 0 for c in series.cells))} µs"
        else:
            figure = f"up to {number(max(c.values.bandwidth_mbps or 0 for c in series.cells))} MB/s"
        best.append(f"{series.label} {figure}" if len(chart.series) > 1 else figure)
    return "; ".join(best) + "."
