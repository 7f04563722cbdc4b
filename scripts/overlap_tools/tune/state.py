"""The settings as they were before the first --apply."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .. import outputs
from ..errors import Failure, UsageError
from ..files import read_versioned_json


def _read(path: Path) -> dict[str, str]:
    if not path.exists():
        return {}
    try:
        saved = read_versioned_json(path).get("saved") if path.is_file() else None
    except UsageError as error:
        raise Failure(f"{error}; nothing was changed") from None
    if not isinstance(saved, dict) or not all(isinstance(value, str) for value in saved.values()):
        raise Failure(f"{path} is not a state that overlap tune saved; nothing was changed")
    return {key: value.strip() for key, value in saved.items()}


class State:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.saved = _read(path)  # In the order of change.

    def store(self) -> None:
        if not self.saved:
            self.path.unlink(missing_ok=True)
            return
        try:
            outputs.write_json(self.path, {"saved": self.saved})
        except OSError as error:
            raise Failure(f"cannot save the old settings in {self.path} ({error.strerror}); "
                          "run as root, or name another file with --state") from None


@contextmanager
def locked_state(path: Path) -> Iterator[State]:
    """Without the lock, a second --apply could save the first one's changes as the original."""
    folder = os.open(path.parent, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        yield State(path)
    finally:
        os.close(folder)
