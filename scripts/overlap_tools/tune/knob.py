"""One setting that can be shown, changed and restored."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from ..commands import ask
from ..errors import Failure

# A vendor tool takes seconds to wake a node's GPUs; one that takes longer than this has hung.
_TOOL_TIMEOUT_S = 60
# A GPU can take seconds to reach a new clock. Only one that does not get there costs this long.
_SETTLE_S = 4.0

Reading = TypeVar("Reading")


class Unavailable(Failure):
    """A change has shown that the device lacks this setting."""


class Unsettled(Failure):
    """The driver took a change that has not had its effect, so it still has to be undone."""


@dataclass(frozen=True)
class Knob:
    key: str  # Names it in the saved state, so it must never change.
    kind: str  # Such as "governor"; knobs of a kind that agree are shown on one line.
    device: str
    wanted: str
    # None where the machine cannot tell; `assumed` is then what a restore goes back to.
    read: Callable[[], str | None]
    # Reads the setting back, and raises Failure unless it took: a tool's status proves nothing.
    # It returns a remark where a reading can show neither, or a part had to be left alone.
    write: Callable[[str], str | None]
    assumed: str = ""
    shown: str = ""  # What to display, where that is not the value read.
    unavailable: str = ""  # Why it is never tuned. It can still be restored.


@dataclass(frozen=True)
class Missing:
    """A setting that this machine does not offer."""

    kind: str
    reason: str
    is_fault: bool = False  # It should be there, but reading it failed.


def await_reading(read: Callable[[], Reading], is_right: Callable[[Reading], bool]) -> Reading:
    """The first reading that is right, or the last one."""
    deadline = time.monotonic() + _SETTLE_S
    while not is_right(reading := read()) and time.monotonic() < deadline:
        time.sleep(0.2)
    return reading


def one_line(text: str) -> str:
    return " ".join(text.split())[:200]


def run_tool(*command: str) -> str:
    """A vendor tool's output."""
    done = ask(command, _TOOL_TIMEOUT_S)
    if done.returncode != 0:
        said = one_line(done.stderr.strip() or done.stdout)
        raise Failure(f"{command[0]} exited with status {done.returncode}: {said}")
    return done.stdout + done.stderr
