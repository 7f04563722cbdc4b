"""Launches a campaign's runs one after another, from this process."""

import sys
import time
from collections.abc import Callable
from statistics import mean

from .. import outputs
from ..jobs import run_job
from ..formatting import duration
from ..meter import live_line
from .campaign import Run
from .folder import FINALIZE_S, LINGERED, LOG, PROBLEM, RunsFolder
from .launch import command


class _Lingering(Exception):
    pass


class _Meter:
    """A line for each run and, on a terminal, a live one below."""

    def __init__(self, pending: list[Run], total: int) -> None:
        self.left = [run.configuration for run in pending]
        self.total = total
        self.seconds: dict[str, float] = {}

    def estimate(self) -> str:
        if not self.seconds or not self.left:
            return ""
        usual = mean(self.seconds.values())
        return f"; about {duration(sum(self.seconds.get(each, usual) for each in self.left))} left"

    def running(self, run: Run, seconds: float) -> None:
        live_line(f"[{self.total - len(self.left) + 1}/{self.total}] {duration(seconds)}"
                  f"{self.estimate()}: {run.name}")

    def ended(self, run: Run, seconds: float, how: str) -> None:
        self.seconds[self.left.pop(0)] = seconds
        live_line("")
        print(f"[{self.total - len(self.left)}/{self.total}] {run.name} {how}{self.estimate()}",
              file=sys.stderr, flush=True)


def _launch(folder: RunsFolder, run: Run, meter: _Meter) -> None:
    start = last_unfinished = time.monotonic()

    def tick() -> None:
        nonlocal last_unfinished
        now = time.monotonic()
        meter.running(run, now - start)
        if not folder.finished(run):
            last_unfinished = now
        elif now - last_unfinished > FINALIZE_S:
            raise _Lingering

    folder.prepare(run)
    try:
        outcome = run_job(command(run, folder.of(run)), log=folder.of(run) / LOG,
                          timeout_s=run.timeout_s, tick=tick)
        if not outcome.ok:
            outputs.write(folder.of(run) / PROBLEM, outcome.describe() + "\n")
    except _Lingering:
        outputs.write(folder.of(run) / PROBLEM, LINGERED + "\n")
    seconds = time.monotonic() - start
    meter.ended(run, seconds, folder.problem(run) or f"took {seconds:.1f} s")


def run_locally(folder: RunsFolder, pending: list[Run], on_finish: Callable[[Run], None]) -> None:
    held_back = len(folder.pending()) - len(pending)  # For want of their pilots.
    meter = _Meter(pending, len(folder.campaign.runs) - held_back)
    for run in pending:
        _launch(folder, run, meter)
        if folder.finished(run):
            on_finish(run)
