"""The numbers that --timer and --answer pick out of a launch's output."""

import argparse
import math
import re

from ..errors import Failure
from .launch import Launch

Pattern = re.Pattern[str]


def pattern(text: str) -> Pattern:
    """The type of both flags."""
    try:
        compiled = re.compile(text, re.MULTILINE)
    except (re.error, OverflowError, RecursionError) as error:
        raise argparse.ArgumentTypeError(
            f"'{text}' is not a valid regular expression: {error}") from None
    if not compiled.groups:
        raise argparse.ArgumentTypeError(
            f"'{text}' has no group; put parentheses around the number, as in 'total: (\\S+)'")
    return compiled


def as_number(text: str | None) -> float | None:
    """Reads Fortran's 1.5D+03 too."""
    try:
        return float((text or "").lower().replace("d", "e"))
    except ValueError:
        return None


def no_match(flag: str, wanted: Pattern, launch: Launch) -> Failure:
    return launch.failure(f"{flag} '{wanted.pattern}' matches nothing in the output of the launch "
                          f"{launch.name!r}")


def launch_time(launch: Launch, timer: Pattern | None) -> float:
    """The program's own time if there is a timer, and otherwise the whole launch's."""
    if not timer:
        return launch.seconds
    out, errors = launch.streams()
    # Between two streams there is no order, so standard output counts as the later.
    matches = [*timer.finditer(errors), *timer.finditer(out)]
    if not matches:
        raise no_match("--timer", timer, launch)
    value = as_number(matches[-1][1])
    if value is None or not 0 < value < math.inf:
        raise Failure(f"--timer found {matches[-1][1] or ''!r} in the launch {launch.name!r}, but "
                      "its first group must be a number above 0")
    return value
