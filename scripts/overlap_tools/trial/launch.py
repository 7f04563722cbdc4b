"""Launches the user's program, and explains a launch that went wrong."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import Failure, notice
from ..files import read_versioned_json
from ..installation import Installation
from ..jobs import PRELOAD_NOTICE, log_tail, run_job
from ..launchers import HYDRA, identify, is_launcher

Report = dict[str, Any]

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


class Program:
    def __init__(self, launcher: list[str], words: list[str], timeout_s: float,
                 stdin: Path | None) -> None:
        self.launcher, self.words, self.timeout_s, self.stdin = launcher, words, timeout_s, stdin
        installation = Installation.own()
        self._progress_run = str(installation.program("progress_run"))
        self._wrappers: dict[str, list[str]] = {"off": [], "on": self._preloaded("on")}
        mpiexec = next((word for word in launcher if is_launcher(word)), "")
        if (any(Path(word).name == "overlap_link" for word in launcher)
                and identify(mpiexec, installation.mpi_family) == HYDRA):
            notice("over TCP, MPICH can hang in MPI_Finalize without the preload, so the launches "
                   "with progress off run under PROGRESS_MODE=observe")
            self._wrappers["off"] = self._preloaded("observe")

    def _preloaded(self, mode: str, *settings: str) -> list[str]:
        # Not every launcher passes its environment on to other nodes.
        return ["env", f"PROGRESS_MODE={mode}", *settings, self._progress_run]

    def _launch(self, stem: Path, wrapper: list[str]) -> Launch:
        files = Launch(stem)
        # A preload that the user's shell already has must not reach the "off" launches.
        outcome = run_job([*self.launcher, *wrapper, *self.words], log=files.stderr,
                          stdout=files.stdout, timeout_s=self.timeout_s, stdin=self.stdin,
                          env={"PROGRESS_MODE": "off"})
        if not outcome.ok:
            raise files.failure(f"the launch {stem.name!r} {outcome.describe()}",
                                mpi4py_hint(self.words, "".join(files.streams())))
        return Launch(stem, outcome.seconds)

    def run(self, stem: Path, side: str) -> Launch:
        return self._launch(stem, self._wrappers[side])

    def observe(self, folder: Path, side: str) -> tuple[Launch, Report]:
        """An untimed launch that reports its waits: measuring them has a cost."""
        path = folder / f"stalls-{side}.json"
        launch = self._launch(path.with_suffix(""), self._preloaded(
            "on" if side == "on" else "observe", f"PROGRESS_REPORT={path.resolve()}"))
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
