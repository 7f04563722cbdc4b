"""Errors that reach the user as one message and an exit status."""

import difflib
import sys
from collections.abc import Iterable


class Failure(Exception):
    """A run or a check failed."""

    status = 1


class UsageError(Failure):
    """The command line, or a file that it names, is wrong."""

    status = 2


def notice(message: str) -> None:
    """Tells the user something that is not a result."""
    print(f"overlap: {message}", file=sys.stderr, flush=True)


def unknown(what: str, name: str, valid: Iterable[str]) -> UsageError:
    """The error for a name that is not among the valid ones, with the nearest of them."""
    choices = list(valid)
    nearest = difflib.get_close_matches(name, choices, n=1, cutoff=0)
    hint = f"; the nearest is {nearest[0]!r} (valid: {', '.join(choices)})" if nearest else ""
    return UsageError(f"unknown {what} {name!r}{hint}")
