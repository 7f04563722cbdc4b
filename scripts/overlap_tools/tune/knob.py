"""One setting that can be shown, changed and restored."""

import subprocess
from collections.abc import Callable
from dataclasses import dataclass

from ..errors import Failure

# A vendor tool takes seconds to wake a node's GPUs; one that takes longer than this has hung.
_TOOL_TIMEOUT_S = 60


@dataclass(frozen=True)
class Knob:
    key: str  # Names it in the saved state, so it must never change.
    kind: str  # Such as "governor"; knobs of a kind that agree are shown on one line.
    device: str
    wanted: str
    # None where the machine cannot tell; `assumed` is then what a restore goes back to.
    read: Callable[[], str | None]
    write: Callable[[str], None]  # Raises Failure.
    assumed: str = ""
    shown: str = ""  # What to display, where that is not the value read.


@dataclass(frozen=True)
class Missing:
    """A setting that this machine does not offer."""

    kind: str
    reason: str
    is_fault: bool = False  # It should be there, but reading it failed.


def run_tool(*command: str) -> str:
    """A vendor tool's output. With no terminal, one that calls sudo fails instead of asking."""
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True,
                              errors="replace", timeout=_TOOL_TIMEOUT_S, start_new_session=True)
    except subprocess.TimeoutExpired:
        raise Failure(f"{command[0]} gave no answer in {_TOOL_TIMEOUT_S} s") from None
    except OSError as error:
        raise Failure(f"cannot run {command[0]}: {error.strerror}") from None
    if done.returncode != 0:
        said = " ".join((done.stderr.strip() or done.stdout).split())[:200]
        raise Failure(f"{command[0]} exited with status {done.returncode}: {said}")
    return done.stdout
