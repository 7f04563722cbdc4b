"""Shows on standard error how far a long task has come."""

import shutil
import sys
import time
from collections.abc import Iterator, Sequence
from typing import TypeVar

from .formatting import duration

Item = TypeVar("Item")

_BAR_WIDTH = 30
_REDRAW_S = 0.1


def live_line(text: str) -> None:
    """Replaces the terminal's last line; an empty text clears it. A file gets nothing."""
    if sys.stderr.isatty():
        print(f"\r\033[K{text[:shutil.get_terminal_size().columns - 1]}", end="", file=sys.stderr,
              flush=True)


def with_bar(items: Sequence[Item], noun: str) -> Iterator[Item]:
    start = due = time.monotonic()
    try:
        for done, item in enumerate(items):
            if (now := time.monotonic()) >= due:
                due = now + _REDRAW_S
                bar = "#" * (_BAR_WIDTH * done // len(items))
                left = f"; about {duration((now - start) * (len(items) / done - 1))} left" \
                    if done else ""
                live_line(f"[{bar:{_BAR_WIDTH}}] {done}/{len(items)} {noun}{left}")
            yield item
    finally:
        live_line("")
