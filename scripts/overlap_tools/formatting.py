"""Formats cases, sizes and numbers for people to read."""

import math
import re
from collections.abc import Callable, Iterable
from functools import cache
from itertools import groupby
from typing import Any

from .intervals import Estimate
from .results.model import (ARITHMETIC, BARRIER, CONTIGUOUS, DEFAULT_ENVIRONMENT, NATIVE_NETWORK,
                            Case, all_but)

# In the order in which they are read out.
_PHRASES = {
    "dataset": "{}", "benchmark": "{}", "operation": "{}", "label": "{}", "size_bytes": "{}",
    "direction": "{}", "source": "from {}", "destination": "to {}", "memory": "{} memory",
    "window": "window {}", "ops_per_target": "{} per target", "messages_in_flight": "{} in flight",
    "layout": "{}", "block_bytes": "blocks of {}", "partitions": "{} partition{s}",
    "start": "{} start",
    "persistent": "persistent", "compute_on": "{} computes", "compute_with": "{} compute",
    "compute_kind": "{}-bound compute", "transfer": "{} transfer", "library": "{}",
    "ranks": "{} rank{s}", "nodes": "{} node{s}", "build": "{}",
    "network": "emulated {} link",
    "environment": "{}", "compute_pct": "{:g}% compute", "compute_asked_us": "{} compute",
    "table": "table {}", "mode": "{}",
}
# These go without saying.
_USUAL: dict[str, tuple[object, ...]] = {
    "memory": ("host",), "compute_on": ("all",), "compute_with": ("cpu",), "library": ("mpi",),
    "persistent": ("no", "false", "0"), "nodes": (1,), "window": ("create",),
    "network": (NATIVE_NETWORK,), "environment": (DEFAULT_ENVIRONMENT,),
    "compute_kind": (ARITHMETIC,), "layout": (CONTIGUOUS,), "start": (BARRIER,),
}


def size(count: float) -> str:
    for unit, factor in (("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10)):
        if count >= factor and 2 * count % factor == 0:
            return f"{count / factor:g} {unit}"
    return f"{count:.0f} B"


def number(value: float | None, digits: int = 3) -> str:
    """At least `digits` significant digits, with no exponent."""
    if value is None:
        return ""
    decimals = digits - 1 - math.floor(math.log10(abs(value))) if value else 0
    return f"{value:.{min(max(decimals, 0), 6)}f}"


def percent(value: float | None) -> str:
    return "" if value is None else str(round(value))


def with_interval(estimate: Estimate | None, form: Callable[[float], str] = number) -> str:
    if estimate is None:
        return ""
    ends = " [{}, {}]".format(*map(form, estimate.interval)) if estimate.interval else ""
    return form(estimate.value) + ends


def microseconds(value: float) -> str:
    return f"{value / 1000:g} ms" if value >= 1000 else f"{value:g} µs"


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def count(how_many: int, noun: str) -> str:
    return f"{how_many} {noun}{'' if how_many == 1 else 's'}"


def ranges(numbers: Iterable[int]) -> str:
    """Such as 0-3,8."""
    runs = ([each for _, each in run]
            for _, run in groupby(enumerate(sorted(numbers)), lambda pair: pair[1] - pair[0]))
    return ",".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs)


@cache
def _phrase(column: str, value: Any) -> str:
    if value in ("", None, *_USUAL.get(column, ())):
        return ""
    if column.endswith("_bytes"):
        value = size(value)
    elif column == "compute_asked_us":
        value = microseconds(value)
    elif column == "benchmark":
        value = value.removeprefix("overlap_")
    elif column == "direction":
        value = value.replace("_", " ")
    return _PHRASES[column].format(value, s="" if value == 1 else "s")


def describer(columns: Iterable[str]) -> Callable[[Case], str]:
    """Reads out these columns of a case, without those that are empty or usual."""
    return _describer(frozenset(columns))


@cache
def _describer(wanted: frozenset[str]) -> Callable[[Case], str]:
    places = [(column, Case._fields.index(column)) for column in _PHRASES if column in wanted]
    # "rma put" reads better than "rma, put".
    joined = {"benchmark", "operation"} <= wanted and "dataset" not in wanted

    def read_out(case: Case) -> str:
        text = ", ".join(filter(None, [_phrase(column, case[index]) for column, index in places]))
        return text.replace(", ", " ", 1) if joined else text

    return read_out


def describe(case: Case, columns: Iterable[str] = all_but("dataset")) -> str:
    return describer(columns)(case)


def slug(text: str, length: int = 100) -> str:
    """A file name that is safe in a shell and in LaTeX's \\input."""
    return re.sub(r"[^a-z0-9]+", "-", text.lower())[:length].strip("-")
