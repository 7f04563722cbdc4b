"""Gives every build, environment and repeat of a case the same compute.

A pilot launch measures the case's communication once. Its percentages then become fixed times for
all the others, and name their rows again when the results are gathered.
"""

from dataclasses import replace

from ..errors import UsageError
from .campaign import Run

Rows = list[dict[str, str]]


def _percentages(pilot_rows: Rows) -> list[str]:
    return sorted({row["compute_pct"] for row in pilot_rows if row.get("compute_pct")}, key=float)


def with_fixed_times(run: Run, pilot_rows: Rows) -> Run:
    """The run as it is launched. One with no percentages is left as it is."""
    sweep = [row for row in pilot_rows if row.get("compute_pct")]
    if not sweep:
        return run
    if len(sweep) > len(_percentages(sweep)):
        raise UsageError(f"{run.name} measures several cases, and equal_work needs one in each "
                         "launch; list its sizes under sizes, and not in args")
    comm_ns = 1000 * float(sweep[0]["comm_us"])
    return replace(run, compute=",".join(
        f"{comm_ns * float(pct) / 100:.0f}ns" for pct in _percentages(sweep)))


def percentages(rows: Rows, pilot_rows: Rows) -> dict[str, str]:
    """For each fixed time in a run, the percentage of the pilot's communication that it is."""
    times = sorted({row.get("compute_asked_us", "") for row in rows} - {""}, key=float)
    shares = _percentages(pilot_rows)
    return dict(zip(times, shares)) if len(times) == len(shares) else {}
