"""What a step is, and what it may use."""

import re
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from .. import harmless
from ..errors import Failure
from ..installation import Installation
from ..jobs import run_job

Facts = dict[str, str]

# A job that prints this has failed, whatever status a wrapper around it returns.
_WRONG_DATA = "wrong data"
# The lines that best explain a failure: ours first, then any that sounds like one.
_CAUSES = (r"^.*\b(?:overlap_\w+|stack_probe): (?!warning|note).*",
           r"(?i)^.*(?:error|signal|fail|cannot|not found).*", r"\S.*\Z")


class Skipped(Exception):
    """The step cannot say anything on this machine."""


class NoGpu(Skipped):
    """Skipped for want of a GPU that the MPI can use, which --require-gpu makes a failure."""


@dataclass(frozen=True)
class Settings:
    installation: Installation
    launcher: str | None
    ranks: int
    quick: bool
    timeout_s: float


@dataclass
class Context:
    """One step's way to run jobs. Their output goes to NAME.log, and their files to NAME/."""

    settings: Settings
    folder: Path
    name: str
    facts: Facts = field(default_factory=dict)  # From the versions job; empty if that failed.

    @property
    def log(self) -> Path:
        return self.folder / f"{self.name}.log"

    def launch(self, ranks: int, command: Sequence[str | Path], wrong: str = _WRONG_DATA) -> str:
        """Returns the job's output. Fails if it crashes, hangs or prints a match of `wrong`."""
        words = [*self.settings.installation.launcher(ranks, self.settings.launcher),
                 *map(str, command)]
        running = self.log.with_suffix(".running")
        try:
            outcome = run_job(words, log=running, timeout_s=self.settings.timeout_s)
        finally:
            output = running.read_text(errors="replace")
            running.unlink()
            with self.log.open("a", errors="replace") as log:
                log.write(f"$ {shlex.join(harmless.command(words))}\n{output}\n")
        if complaint := re.search(f"^.*(?:{wrong}).*", output, re.MULTILINE):
            raise Failure(_one_line(complaint[0]))
        if not outcome.ok:
            cause = "" if outcome.timed_out else _cause(output)
            program = next((word for word in reversed(command) if isinstance(word, Path)
                            and word.is_file()), command[0])  # Not a wrapper before it.
            raise Failure(f"{Path(program).name} {outcome.describe()}{cause}")
        return output

    def gpu_vendor(self) -> str:
        """`cuda` or `rocm`."""
        if not self.facts:
            raise Failure("cannot tell whether there is a GPU; see versions.log")
        if "gpu_vendor" not in self.facts:
            raise NoGpu("no GPU")
        return self.facts["gpu_vendor"]


@dataclass(frozen=True)
class Step:
    name: str
    summary: str
    # Returns what it found, or raises Failure or Skipped.
    check: Callable[[Context], str]


def _one_line(text: str) -> str:
    return " ".join(text.split())[:300]


def _cause(output: str) -> str:
    found = (re.search(pattern, output.strip(), re.MULTILINE) for pattern in _CAUSES)
    return next((f": {_one_line(line[0])}" for line in found if line), "")
