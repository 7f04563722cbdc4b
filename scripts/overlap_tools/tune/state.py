"""The settings as they were before the first --apply."""

import fcntl
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import Failure

_FORMAT_VERSION = 1


class State:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.saved: dict[str, str] = {}  # In the order of change.
        try:
            content = json.loads(path.read_bytes())
            if content["format_version"] != _FORMAT_VERSION:
                raise Failure(f"{path} has format {content['format_version']}, from another "
                              "release of Overlap; restore with that release")
            self.saved = {key: value.strip() for key, value in content["saved"].items()}
        except FileNotFoundError:
            pass
        except (ValueError, KeyError, TypeError, AttributeError):
            raise Failure(f"{path} is not a state that overlap tune saved; "
                          "nothing was changed") from None

    def store(self) -> None:
        """Replaces the file in one step, so that a crash leaves the old or the new."""
        if not self.saved:
            self.path.unlink(missing_ok=True)
            return
        draft = self.path.with_name(self.path.name + ".new")
        try:
            with draft.open("w") as file:
                json.dump({"format_version": _FORMAT_VERSION, "saved": self.saved}, file, indent=1)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(self.path)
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
