"""Runs one job with a timeout and a log, and leaves none of its processes behind.

Launchers move their ranks into new process groups and sessions, so killing a group is not enough.
While a job runs, this process adopts its orphans; every descendant can then be found.
One job runs at a time.
"""

import ctypes
import os
import re
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36
# Long enough for a launcher to end its ranks on other nodes, which only it can reach.
_GRACE_S = 3.0
# A process in uninterruptible sleep outlives SIGKILL; stop waiting for it after this long.
_KILL_WAIT_S = 10.0
_TICK_S = 0.5
_INTERRUPTIONS = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP}
# Open MPI rules its notices with 74 dashes, and MPICH with 83 equals signs.
_BOX = re.compile(r"^(-{74}|={83})\n(.*?)^\1\n", re.MULTILINE | re.DOTALL)
# A line of the preload's own, after whatever the launcher puts before it.
PRELOAD_NOTICE = re.compile(r"^.*?\b(libprogress: .*)", re.MULTILINE)

_prctl = ctypes.CDLL(None).prctl


@dataclass(frozen=True)
class Outcome:
    status: int  # Negative for a signal; 127 if the command could not start.
    timed_out: bool
    seconds: float

    @property
    def ok(self) -> bool:
        return self.status == 0 and not self.timed_out

    def describe(self) -> str:
        if self.timed_out:
            return f"timed out after {self.seconds:.3g} s"
        if self.status < 0:
            return f"was killed by signal {-self.status} ({signal.strsignal(-self.status)})"
        return f"exited with status {self.status}"


def _descendants(spared: set[psutil.Process]) -> list[psutil.Process]:
    """This process's descendants, parents first, without the trees under `spared`."""
    spared = set(spared)
    for root in list(spared):
        with suppress(psutil.Error):
            spared.update(root.children(recursive=True))
    return [each for each in psutil.Process().children(recursive=True) if each not in spared]


@contextmanager
def _signal_mask(how: int, signals: Iterable[int]) -> Iterator[Iterable[int]]:
    """Changes this thread's mask for a while, and gives the one from before."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [])
    try:
        signal.pthread_sigmask(how, signals)
        yield before
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _prepare_child(mask: Iterable[int]) -> None:
    # The job ends even if this process is killed outright.
    _prctl(_PR_SET_PDEATHSIG, int(signal.SIGTERM), 0, 0, 0)
    signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _end(process: "subprocess.Popen[bytes]", spared: set[psutil.Process]) -> None:
    if process.poll() is None:
        os.killpg(process.pid, signal.SIGTERM)
        with suppress(subprocess.TimeoutExpired):
            process.wait(_GRACE_S)
    deadline = time.monotonic() + _KILL_WAIT_S
    while (left := _descendants(spared)) and time.monotonic() < deadline:
        # Parents die first, so that none logs a child's death or starts another in its place.
        for each in left:
            with suppress(psutil.Error):
                each.kill()
        time.sleep(0.01)
        process.poll()
        for pid in {each.pid for each in left} - {process.pid}:
            with suppress(ChildProcessError):
                os.waitpid(pid, os.WNOHANG)


def _watch(process: "subprocess.Popen[bytes]") -> threading.Event:
    """Set when the process ends. Popen.wait would poll, and be up to 50 ms late."""
    ended = threading.Event()

    def watch() -> None:
        with suppress(ChildProcessError):
            os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        ended.set()

    threading.Thread(target=watch, daemon=True).start()
    return ended


def _wait(ended: threading.Event, deadline: float, tick: Callable[[], None] | None) -> bool:
    """Whether it ended in time."""
    while not ended.wait(min(deadline - time.monotonic(), _TICK_S)):
        if time.monotonic() >= deadline:
            return False
        if tick:
            tick()
    return True


def run_job(command: Sequence[str | Path], *, log: Path, timeout_s: float,
            env: Mapping[str, str] | None = None, cwd: Path | None = None,
            stdin: Path | None = None, stdout: Path | None = None,
            tick: Callable[[], None] | None = None) -> Outcome:
    """Runs a command, with no shell and with `env` added to the environment.

    Its standard error goes to `log`, and so does its standard output unless `stdout` names a
    file. `tick` is called about twice a second.
    """
    spared = set(_descendants(set()))
    with ExitStack() as stack:
        errors = stack.enter_context(log.open("wb"))
        output = stack.enter_context(stdout.open("wb")) if stdout else errors
        source = stack.enter_context(open(stdin or os.devnull, "rb"))
        _prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        stack.callback(_prctl, _PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0)
        # Only the wait may be interrupted: in the start or the clean-up, that would lose processes.
        usual_mask = stack.enter_context(_signal_mask(signal.SIG_BLOCK, _INTERRUPTIONS))
        start = time.monotonic()
        try:
            process = subprocess.Popen(
                command, stdin=source, stdout=output, stderr=errors, cwd=cwd,
                env={**os.environ, **(env or {})}, start_new_session=True,
                preexec_fn=lambda: _prepare_child(usual_mask))
        except OSError as error:
            errors.write(os.fsencode(f"cannot start {command[0]}: {error.strerror}\n"))
            return Outcome(127, False, 0.0)
        try:
            ended = _watch(process)
            with _signal_mask(signal.SIG_SETMASK, usual_mask):
                in_time = _wait(ended, start + timeout_s, tick)
            seconds = time.monotonic() - start
        finally:
            _end(process, spared)
    status = -signal.SIGKILL if process.returncode is None else process.returncode
    return Outcome(status, not in_time, seconds)


def log_tail(log: Path, lines: int = 10) -> str:
    """The end of a log, for an error message.

    Launchers close with boxed notices that would crowd out the program's own words, so those
    only get the lines that are left.
    """
    with log.open("rb") as file:
        file.seek(max(0, log.stat().st_size - 8192))
        parts = _BOX.split(file.read().decode(errors="replace"))
    own = "".join(parts[::3]).strip().splitlines()[-lines:]
    boxed = "".join(parts[2::3]).strip().splitlines()
    return "\n".join((own + boxed)[:lines])
