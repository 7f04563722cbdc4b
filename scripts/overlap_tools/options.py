"""Checked types for command-line options."""

import argparse
from collections.abc import Callable
from typing import TypeVar

Number = TypeVar("Number", int, float)


def between(low: Number, high: Number) -> Callable[[str], Number]:
    """Accepts a number of the bounds' type."""
    def parse(text: str) -> Number:
        try:
            value = type(low)(text)
            if low <= value <= high:
                return value
        except ValueError:
            pass
        kind = "a whole number" if isinstance(low, int) else "a number"
        raise argparse.ArgumentTypeError(
            f"needs {kind} from {low:.15g} to {high:.15g}, not {text!r}")

    return parse
