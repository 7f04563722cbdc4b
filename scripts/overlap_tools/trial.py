"""Runs your own program with progress off and on, and says whether progress helps.

  overlap try --launcher "mpirun -np 2" -- ./app input.dat

Two untimed launches warm the caches and measure the time stalled in MPI. Then each round times
one launch each way, in alternating order. The program must be safe to run repeatedly.
"""

import argparse
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

from .errors import Failure, UsageError, notice
from .files import FORMAT_VERSION, read_versioned_json, write_versioned_json
from .installation import Installation, split_command
from .intervals import MIN_SAMPLES, Estimate, estimate_median
from .jobs import log_tail, run_job
from .options import between
from .tables import Table
from .formatting import duration, number, with_interval

_SIDES = ("off", "on")
# Launches differ by about this much for reasons that interleaving does not cancel.
_MARGIN = 0.01
# The preload's start and end can take this long, however short the program is.
_FIXED_COST_S = 0.25


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--launcher", required=True, metavar="COMMAND",
                        help='the whole launch command, such as "mpirun -np 2"')
    parser.add_argument("--rounds", type=between(1, 1000), default=9, metavar="N",
                        help=f"default: %(default)s; an interval needs {MIN_SAMPLES}")
    parser.add_argument("--timeout", type=between(0.1, 1e6), default=3600.0, metavar="SECONDS",
                        help="for each launch (default: %(default)g)")
    parser.add_argument("--stdin", type=Path, metavar="FILE", help="the program's standard input")
    parser.add_argument("-o", "--output", type=Path, metavar="DIR",
                        help="keep try.json and each launch's output in this new folder")
    parser.add_argument("--format", choices=("table", "json"), default="table")
    parser.add_argument("program", nargs=argparse.REMAINDER, metavar="-- PROGRAM ...")


class _Trial:
    def __init__(self, args: argparse.Namespace) -> None:
        self.args = args
        self.launcher = split_command(args.launcher, "the launcher")
        self.program = args.program[1:] if args.program[:1] == ["--"] else args.program
        if not self.program:
            raise UsageError("name the program after --, as in: "
                             'overlap try --launcher "mpirun -np 2" -- ./app')
        if args.stdin and not args.stdin.is_file():
            raise UsageError(f"--stdin needs a file that every launch can read, not {args.stdin}")
        self.installation = Installation.own()
        self.preload = str(self.installation.program("progress_run"))
        self.wrappers: dict[str, list[str]] = {"off": [], "on": self.preloaded("on")}
        if self.installation.mpi_family == "mpich" and any(
                Path(word).name == "overlap_link" for word in self.launcher):
            notice("over TCP, MPICH can hang in MPI_Finalize without the preload, so the launches "
                   "with progress off run under PROGRESS_MODE=observe")
            self.wrappers["off"] = self.preloaded("observe")

    def launch(self, log: Path, wrapper: list[str]) -> float:
        # A preload that the user's shell already has must not reach the "off" launches.
        outcome = run_job([*self.launcher, *wrapper, *self.program], log=log,
                          timeout_s=self.args.timeout, stdin=self.args.stdin,
                          env={"PROGRESS_MODE": "off"})
        if not outcome.ok:
            raise Failure(f"the launch {log.stem!r} {outcome.describe()}\n{log_tail(log)}".strip())
        return outcome.seconds

    def preloaded(self, mode: str, *settings: str) -> list[str]:
        # Not every launcher passes its environment on to other nodes.
        return ["env", f"PROGRESS_MODE={mode}", *settings, self.preload]

    def observe(self, folder: Path, side: str) -> dict[str, Any]:
        """An untimed launch that reports its waits: measuring them has a cost."""
        report, log = folder / f"stalls-{side}.json", folder / f"stalls-{side}.log"
        notice(f"measuring the time stalled with progress {side}")
        self.launch(log, self.preloaded("on" if side == "on" else "observe",
                                        f"PROGRESS_REPORT={report.resolve()}"))
        if not report.exists():
            raise Failure("the program wrote no progress report. It must be dynamically linked to "
                          f"this build's MPI and call MPI_Finalize, and rank 0 must see {folder}"
                          f"\n{log_tail(log)}".strip())
        found = read_versioned_json(report)
        if found.get("ranks") == 1:
            raise Failure("the program ran as a job of one rank, which has nothing to overlap. "
                          "--launcher needs a rank count, and must belong to this build's MPI, as "
                          f"{self.installation.mpiexec} does")
        return found

    def measure(self, folder: Path) -> dict[str, Any]:
        reports = {side: self.observe(folder, side) for side in _SIDES}
        seconds: dict[str, list[float]] = {side: [] for side in _SIDES}
        for done in range(1, self.args.rounds + 1):
            for side in _SIDES if done % 2 else _SIDES[::-1]:
                seconds[side].append(self.launch(folder / f"round-{done}-{side}.log",
                                                 self.wrappers[side]))
            left = sum(seconds["off"] + seconds["on"]) / done * (self.args.rounds - done)
            notice(f"round {done} of {self.args.rounds}: off {number(seconds['off'][-1])} s, "
                   f"on {number(seconds['on'][-1])} s; about {duration(left)} left")
        gain = speedup(seconds["off"], seconds["on"])
        low, high = gain.interval or (None, None)
        return {"launcher": self.launcher, "program": self.program, "verdict": verdict(gain),
                "speedup": gain.value, "speedup_ci_low": low, "speedup_ci_high": high,
                "seconds": seconds, "reports": reports}


def speedup(off: list[float], on: list[float]) -> Estimate:
    """Each round is set against itself, which cancels drift."""
    return estimate_median([before / after for before, after in zip(off, on)])


def verdict(gain: Estimate) -> str:
    if not gain.interval:
        return "too few rounds"
    return {1: "faster", -1: "slower", 0: "no clear difference"}[gain.side(_MARGIN)]


def _text(result: dict[str, Any]) -> str:
    rows = []
    for side in _SIDES:
        report = result["reports"][side]
        stall = report.get("longest_stall") or {}
        share = 100 * report["wait_s"] / report["wall_s"] if report["wall_s"] else 0
        rows.append([side, with_interval(estimate_median(result["seconds"][side])),
                     f"{number(report['wait_s'])} ({share:.0f}%)",
                     f"{number(stall['seconds'])} in {stall['call']}" if stall.get("call") else ""])
    table = Table("Seconds; launch time is a median [95% interval], stalls are from one launch",
                  ["Progress", "Launch time", "Stalled in MPI", "Longest stall"], rows)
    gain = speedup(result["seconds"]["off"], result["seconds"]["on"])
    advice = {"faster": "Progress helps: launch this program with progress_run.",
              "slower": "Progress makes this program slower: leave it off.",
              "no clear difference": "No clear difference.",
              "too few rounds": f"No verdict: an interval needs {MIN_SAMPLES} rounds."}
    off, on = (estimate_median(result["seconds"][side]).value for side in _SIDES)
    if on - off < _FIXED_COST_S:
        advice["slower"] = (f"Progress adds {number(on - off)} s, which may be only the preload's "
                            "start and end: try an input that runs longer.")
    return f"{table.text()}\nSpeed-up: {with_interval(gain)}. {advice[result['verdict']]}"


def run(args: argparse.Namespace) -> int:
    trial = _Trial(args)
    if args.output:
        args.output.mkdir(parents=True, exist_ok=True)
        if any(args.output.iterdir()):
            raise UsageError(f"{args.output} is not empty; name a new folder")
        result = trial.measure(args.output)
        write_versioned_json(args.output / "try.json", result)
    else:
        # Rank 0 may be on another node, which shares this folder but not /tmp.
        folder = tempfile.mkdtemp(prefix=".overlap-try-",
                                  dir="." if os.access(".", os.W_OK) else None)
        try:
            result = trial.measure(Path(folder))
        finally:
            shutil.rmtree(folder, ignore_errors=True)
    sys.stdout.write(_text(result) if args.format == "table"
                     else json.dumps({"format_version": FORMAT_VERSION, **result}))
    print()
    return 0
