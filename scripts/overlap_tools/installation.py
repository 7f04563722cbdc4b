"""An installed prefix or a build tree: its programs, its MPI and that MPI's launcher."""

import json
import os
import shlex
from dataclasses import dataclass
from pathlib import Path

from .errors import Failure, UsageError
from .launchers import identify, rank_count_flag

# This file is PREFIX/share/overlap/python/overlap_tools/installation.py.
_OWN_PREFIX = Path(__file__, "../../../../..").resolve()
_DESCRIPTION = "share/overlap/build.json"
# A launcher's command may end in these, which run once per rank and so follow the rank count.
_RANK_WRAPPERS = ("overlap_bind", "progress_run")


@dataclass(frozen=True)
class Installation:
    prefix: Path
    version: str
    mpi_family: str  # mpich, openmpi or other
    mpiexec: str

    @staticmethod
    def at(prefix: Path) -> "Installation":
        try:
            info = json.loads((prefix / _DESCRIPTION).read_bytes())
            return Installation(
                prefix.resolve(), info["version"], info["mpi_family"], info["mpiexec"])
        except (OSError, ValueError, KeyError, TypeError):
            raise UsageError(f"{prefix} is not an Overlap prefix or build tree: "
                             f"it has no readable {_DESCRIPTION}") from None

    @staticmethod
    def own() -> "Installation":
        """The one that these tools belong to."""
        if not (_OWN_PREFIX / _DESCRIPTION).exists():
            raise Failure("this command needs the built programs: "
                          "run bin/overlap from a build tree or an installed prefix")
        return Installation.at(_OWN_PREFIX)

    def program(self, name: str, folder: str = "bin") -> Path:
        path = self.prefix / folder / name
        if not os.access(path, os.X_OK):
            raise Failure(f"{path} is missing: build or install {name} first")
        return path

    def default_launcher(self) -> list[str]:
        """This MPI's launcher, binding each rank to a core, with no rank count."""
        found = identify(self.mpiexec, self.mpi_family)
        return [self.mpiexec, *(found.bind if found else ())]

    def launcher(self, ranks: int, given: str | None = None) -> list[str]:
        """The words before a program: the user's launcher or the default, and the rank count."""
        words = split_command(given, "the launcher") if given else self.default_launcher()
        if flag := rank_count_flag(words):
            raise UsageError(f"leave {flag} out of the launcher: each job's rank count is added, "
                             "and --ranks sets it")
        end = next((index for index, word in enumerate(words) if Path(word).name in _RANK_WRAPPERS),
                   len(words))
        return [*words[:end], "-n", str(ranks), *words[end:]]


def split_command(text: str, what: str) -> list[str]:
    """Splits as a shell would, but expands nothing."""
    try:
        return shlex.split(text)
    except ValueError as error:
        raise UsageError(f"cannot split {what} {text!r}: {str(error).lower()}") from None


def version() -> str:
    try:
        return Installation.own().version
    except Failure:
        return "(source tree)"
