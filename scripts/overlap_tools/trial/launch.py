"""Launches the user's program, and explains a launch that went wrong."""

import os
import re
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import Failure, notice
from ..files import read_versioned_json
from ..installation import Installation
from ..jobs import PRELOAD_NOTICE, Outcome, log_tail, run_job
from ..launchers import HYDRA, RANK_VARIABLES, identify, is_launcher
from . import pauser

Report = dict[str, Any]

_HANG = "over TCP, MPICH can hang in MPI_Finalize without the preload"
# Where that can happen, a plain launch has hung once it takes this many times as long as the
# untimed ones, and these seconds more.
_HUNG_FACTOR, _HUNG_S = 3, 3.0
_TRIES = 8
_WINDOW_ERROR = re.compile(
    r"MPI_ERR_WIN\b|MPI_Win_(create|allocate)|Win\.(Create|Allocate)|osc.pt2pt.*THREAD_MULTIPLE",
    re.IGNORECASE)
_MPI4PY_HINT = (
    "mpi4py asks for MPI_THREAD_MULTIPLE, at which some MPIs cannot create a window. If one thread "
    "makes the MPI calls, set mpi4py.rc.thread_level = \"serialized\" before importing mpi4py.MPI, "
    "or MPI4PY_RC_THREAD_LEVEL=serialized")


@dataclass(frozen=True)
class Launch:
    """Its standard output and standard error are in a file each."""

    stem: Path
    seconds: float = 0.0

    @property
    def name(self) -> str:
        return self.stem.name

    @property
    def stdout(self) -> Path:
        return self.stem.with_suffix(".out")

    @property
    def stderr(self) -> Path:
        return self.stem.with_suffix(".log")

    def streams(self) -> tuple[str, str]:
        return _text(self.stdout), _text(self.stderr)

    def failure(self, message: str, hint: str = "") -> Failure:
        return Failure("\n".join(filter(None, [
            message, log_tail(self.stdout), log_tail(self.stderr), hint])))


def _text(path: Path) -> str:
    # Bytes that are not text must still compare as different.
    return path.read_text(encoding="utf-8", errors="backslashreplace")


def _lines(launch: Launch) -> int:
    return sum(bool(line) for text in launch.streams()
               for line in PRELOAD_NOTICE.sub("", text).splitlines())


class Pauses(NamedTuple):
    """How a launch is slowed: its ranks run and are stopped in turn."""

    run_s: float
    pause_s: float


class Program:
    def __init__(self, launcher: list[str], words: list[str], timeout_s: float,
                 stdin: Path | None, own_timer: bool) -> None:
        self.launcher, self.words, self.timeout_s, self.stdin = launcher, words, timeout_s, stdin
        installation = Installation.own()
        self._progress_run = str(installation.program("progress_run"))
        mpiexec = next((word for word in launcher if is_launcher(word)), "")
        self._may_hang = (any(Path(word).name == "overlap_link" for word in launcher)
                          and identify(mpiexec, installation.mpi_family) == HYDRA)
        self._own_timer = own_timer
        # Of the untimed launches: the longer time, and the shorter output.
        self._longest_s, self._lines = 0.0, sys.maxsize

    def _preloaded(self, mode: str, report: Path | str = "") -> list[str]:
        # Not every launcher passes its environment on to other nodes.
        return ["env", f"PROGRESS_MODE={mode}", f"PROGRESS_REPORT={report}", self._progress_run]

    def _job(self, stem: Path, wrapper: list[str], timeout_s: float,
             tick: Callable[[], None] | None = None) -> Outcome:
        files = Launch(stem)
        # A preload that the user's shell already has must not reach the "off" launches.
        return run_job([*self.launcher, *wrapper, *self.words], log=files.stderr,
                       stdout=files.stdout, timeout_s=timeout_s, stdin=self.stdin, tick=tick,
                       env={"PROGRESS_MODE": "off"})

    def _checked(self, stem: Path, outcome: Outcome) -> Launch:
        launch = Launch(stem, outcome.seconds)
        if not outcome.ok:
            raise launch.failure(f"the launch {stem.name!r} {outcome.describe()}",
                                 mpi4py_hint(self.words, "".join(launch.streams())))
        return launch

    def _plain(self, stem: Path, wrapper: list[str], added_s: float = 0.0) -> Launch:
        """The preload would prevent MPICH's hang, but the baseline must not pay for it."""
        patience_s = _HUNG_FACTOR * self._longest_s + _HUNG_S
        if not self._may_hang or patience_s >= self.timeout_s:
            return self._checked(stem, self._job(stem, wrapper, self.timeout_s + added_s))
        files = Launch(stem)
        for _ in range(_TRIES):
            sizes: dict[Path, int] = {}
            outcome = self._job(stem, wrapper, patience_s + added_s, lambda: sizes.update(
                {path: path.stat().st_size for path in (files.stdout, files.stderr)}))
            if not outcome.timed_out:
                return self._checked(stem, outcome)
            for path, size in sizes.items():  # The launcher has its say when it is ended.
                os.truncate(path, size)
            is_whole = self._own_timer and _lines(files) >= self._lines
            notice(f"the launch {stem.name!r} {outcome.describe()}, since {_HANG}. It "
                   + ("had printed everything, so it counts" if is_whole else "does not count"))
            if is_whole:
                return Launch(stem, self._longest_s)
        raise files.failure(
            f"the plain program did not end in {_TRIES} launches, so there is no baseline: "
            f"{_HANG}. Use MPICH 4.2 or later, or Open MPI; or let the program flush its output "
            "before MPI_Finalize, and name its own time with --timer")

    def run(self, stem: Path, side: str) -> Launch:
        if side == "off":
            return self._plain(stem, [])
        return self._checked(stem, self._job(stem, self._preloaded("on"), self.timeout_s))

    def slowed(self, stem: Path, pauses: Pauses) -> Launch:
        """The plain program, with pauses."""
        # They end in time even if the nodes' clocks disagree, and the ranks seldom run together.
        span_s = 2 * self._longest_s * (1 + pauses.pause_s / pauses.run_s)
        start = time.time()
        return self._plain(stem, [sys.executable, "-I", "-S", pauser.__file__,
                                  *map(str, (start, *pauses, start + span_s)),
                                  ",".join(RANK_VARIABLES)], span_s + pauses.pause_s)

    def observe(self, folder: Path, side: str) -> tuple[Launch, Report]:
        """An untimed launch that reports its waits: measuring them has a cost."""
        path = folder / f"stalls-{side}.json"
        stem = path.with_suffix("")
        wrapper = self._preloaded("on" if side == "on" else "observe", path.resolve())
        launch = self._checked(stem, self._job(stem, wrapper, self.timeout_s))
        self._longest_s = max(self._longest_s, launch.seconds)
        self._lines = min(self._lines, _lines(launch))
        if not path.exists():
            # The preload gives its own reason, such as an MPI that is not built in.
            if said := PRELOAD_NOTICE.search(_text(launch.stderr)):
                raise Failure("the program wrote no progress report, so there is nothing to "
                              f"compare. The preload said:\n{said[1]}")
            raise launch.failure(
                "the program wrote no progress report. It must be dynamically linked to its MPI "
                f"and call MPI_Finalize, and its nodes must see {folder}")
        report = read_versioned_json(path)
        if report.get("ranks") == 1:
            raise Failure("the program ran as a job of one rank, which has nothing to overlap. "
                          "--launcher needs a rank count, and must belong to the program's MPI")
        return launch, report


def mpi4py_hint(program: list[str], output: str) -> str:
    in_python = "mpi4py" in output or any(
        re.fullmatch(r"python[\d.]*|.*\.py", Path(word).name) for word in program)
    return _MPI4PY_HINT if in_python and _WINDOW_ERROR.search(output) else ""
