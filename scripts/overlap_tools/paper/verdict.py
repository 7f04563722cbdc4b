"""Says in a sentence what each case shows."""

from ..formatting import number, percent, with_interval
from ..intervals import Estimate
from ..results.model import Cell
from ..results.work import imbalance
from . import waits
from .charts import Chart
from .series import is_plain


def _percent(value: float) -> str:
    return percent(value) + "%"


def clear_change(gain: Estimate) -> str:
    """Such as "1.52× faster"; empty if the speed-up may be none."""
    return {1: f"{number(gain.value)}× faster", -1: f"{number(1 / gain.value)}× slower",
            0: ""}[gain.side()]


def _against(label: str, cell: Cell, baseline: Cell | None) -> str:
    overlap = cell.estimate("overlap_pct")
    hidden = f" ({with_interval(overlap, _percent)} overlap)" if overlap else ""
    total, plain = cell.estimate("total_us"), baseline and baseline.estimate("total_us")
    takes = f"{label} takes {number(cell.values.total_us)} µs"
    if cell is baseline or not (baseline and total and plain):
        return takes + hidden
    if imbalance((cell, baseline)):
        work = number(cell.values.compute_us)
        return f"{takes} with a different amount of compute, {work} µs{hidden}"
    gain = plain.over(total)
    if not gain.interval:
        return f"{label} takes {number(1 / gain.value)}× as long, with no interval{hidden}"
    change = clear_change(gain)
    return (f"{label} is {change}" if change else f"{label} shows no clear difference") + hidden


def sweep_verdict(series: list[tuple[str, Cell]]) -> str:
    """Sets each series against no progress."""
    baseline = next((cell for _, cell in series if is_plain(cell.case)), None)
    return "; ".join(_against(label, cell, baseline) for label, cell in series) + "."


def passive_verdict(chart: Chart) -> str:
    return "; ".join(
        f"{series.label} answers in {number(values.latency_mean_us or values.latency_us)} µs "
        f"at {number(values.slowdown)}× compute time"
        for series in chart.series for values in (series.cells[0].values,)) + "."


def waits_verdict(chart: Chart) -> str:
    return "; ".join(f"{column.label} completes {column.tally()} waits without the partner"
                     for group in waits.columns(chart) for column in group[1:]) + "."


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
