"""Runs your own program with progress off and on, and says whether progress helps.

  overlap try --launcher "mpirun -np 2" -- ./app input.dat

Two untimed launches warm the caches and measure the time stalled in MPI. Then each round times
one launch each way, in alternating order. The program must be safe to run repeatedly. If progress
changes its answer, the status is 1.
"""

import argparse
import json
import os
import shutil
import tempfile
from dataclasses import asdict
from pathlib import Path
from statistics import median
from typing import Any

from .. import harmless, outputs
from ..errors import Failure, UsageError, notice
from ..files import FORMAT_VERSION
from ..formatting import duration, number, with_interval
from ..installation import split_command
from ..intervals import MIN_SAMPLES, estimate_median
from ..options import between
from ..starved.findings import Findings
from ..starved.record import from_report
from ..tables import Table
from .advice import DIFFER, Measurements, meaning, next_step, share, thread_notes, unserved_s
from .answers import Comparison, check_numbers, compare_lines, compare_numbers
from .launch import Launch, Pauses, Program, Report
from .patterns import launch_time, pattern

_SIDES = ("off", "on")
_TOLERANCE = 1e-9
_MOST_PLACES = 3


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--launcher", required=True, metavar="COMMAND",
        help='the whole launch command, such as "mpirun -np 2"')
    add("--rounds", type=between(1, 1000), default=9, metavar="N",
        help=f"default: %(default)s; an interval needs {MIN_SAMPLES}")
    add("--timer", type=pattern, metavar="REGEX",
        help="use the program's own time: the first group of the last match in its output")
    add("--answer", type=pattern, metavar="REGEX",
        help="compare the numbers in these groups, in place of the whole output")
    add("--tolerance", type=between(0.0, 1.0), metavar="REL",
        help=f"the relative difference that --answer accepts (default: {_TOLERANCE:g})")
    add("--timeout", type=between(0.1, 1e6), default=3600.0, metavar="SECONDS",
        help="for each launch (default: %(default)g)")
    add("--stdin", type=Path, metavar="FILE", help="the program's standard input")
    add("-o", "--output", type=Path, metavar="DIR",
        help="keep try.json and each launch's output in this new folder")
    add("--format", choices=("table", "json"), default="table")
    add("program", nargs=argparse.REMAINDER, metavar="-- PROGRAM ...")


def _program(args: argparse.Namespace) -> Program:
    words = args.program[1:] if args.program[:1] == ["--"] else args.program
    if not words:
        raise UsageError("name the program after --, as in: "
                         'overlap try --launcher "mpirun -np 2" -- ./app')
    if args.stdin and not args.stdin.is_file():
        raise UsageError(f"--stdin needs a file that every launch can read, not {args.stdin}")
    if args.tolerance is not None and not args.answer:
        raise UsageError("--tolerance applies to the numbers that --answer names; add --answer")
    return Program(split_command(args.launcher, "the launcher"), words, args.timeout, args.stdin,
                   own_timer=bool(args.timer))


def _compare(args: argparse.Namespace, launches: dict[str, list[Launch]]) -> Comparison:
    if not args.answer:
        return compare_lines(launches["off"], launches["slowed"], launches["on"], args.timer)
    return compare_numbers(launches["off"], launches["on"], args.answer,
                           _TOLERANCE if args.tolerance is None else args.tolerance)


def _second_looks(args: argparse.Namespace, launch_s: float) -> list[Pauses | None]:
    """Further plain launches, in which a difference can show that it is no answer."""
    if args.answer:
        return [None] * 3
    # Short pauses stretch every phase of the program. Long ones also move a time in whole seconds,
    # and that of a phase which sleeps or watches the clock.
    return [None, Pauses(0.01, 0.04), Pauses(max(launch_s / 5, 0.2), launch_s + 2)]


def _answers(args: argparse.Namespace, program: Program, folder: Path,
             launches: dict[str, list[Launch]]) -> Comparison:
    answers = _compare(args, launches)
    launch_s = median(launch.seconds for launch in launches["off"])
    for look, pauses in enumerate(_second_looks(args, launch_s), 1):
        if not answers.launch:
            break
        if pauses:
            notice("slowing a launch with progress off, to see if what differs is a time")
            try:
                launches["slowed"].append(program.slowed(folder / f"slowed-{look}-off", pauses))
            except Failure as error:
                notice(f"going on without the slowed launch, since {error}")
        else:
            notice("launching once more with progress off, to confirm a difference")
            launches["off"].append(program.run(folder / f"confirm-{look}-off", "off"))
        answers = _compare(args, launches)
    return answers


def _measure(args: argparse.Namespace, program: Program, folder: Path) -> Measurements:
    reports: dict[str, Report] = {}
    for side in _SIDES:
        notice(f"measuring the time stalled with progress {side}")
        launch, reports[side] = program.observe(folder, side)
        if side == "off":  # A wrong pattern should cost one launch, not all of them.
            launch_time(launch, args.timer)
            if args.answer:
                check_numbers(launch, args.answer)

    launches: dict[str, list[Launch]] = {kind: [] for kind in (*_SIDES, "slowed")}
    seconds: dict[str, list[float]] = {side: [] for side in _SIDES}
    spent_s = 0.0
    for done in range(1, args.rounds + 1):
        for side in _SIDES if done % 2 else _SIDES[::-1]:
            launches[side].append(launch := program.run(folder / f"round-{done}-{side}", side))
            seconds[side].append(launch_time(launch, args.timer))
            spent_s += launch.seconds
        notice(f"round {done} of {args.rounds}: off {number(seconds['off'][-1])}, "
               f"on {number(seconds['on'][-1])}{'' if args.timer else ' s'}; "
               f"about {duration(spent_s / done * (args.rounds - done))} left")

    answers = _answers(args, program, folder, launches)
    return Measurements(seconds, reports, answers, own_timer=bool(args.timer))


def _stalls(report: Report) -> list[str]:
    def with_share(seconds: float | None) -> str:
        return "-" if seconds is None else f"{number(seconds)} ({share(seconds, report):.0%})"

    stall = report.get("longest_stall") or {}
    return [with_share(report["wait_s"]), with_share(unserved_s(report)),
            f"{number(stall['seconds'])} in {stall['call']}" if stall.get("call") else ""]


def _starved(report: Report) -> list[str]:
    if "starved" not in report:
        return []
    findings = Findings(from_report(report))
    lines = [*findings.places(_MOST_PLACES), *findings.absent_ranks()]
    return ["Where it starves with progress off:", *lines, ""] if lines else []


def as_text(found: Measurements) -> str:
    time = "Program's time" if found.own_timer else "Launch time"
    table = Table(f"Seconds; the {time.lower()} is a median [95% interval], stalls are from one "
                  "launch", ["Progress", time, "Stalled in MPI", "Unserved", "Longest stall"],
                  [[side, with_interval(estimate_median(found.seconds[side])),
                    *_stalls(found.reports[side])] for side in _SIDES])
    lines = [table.text(), *_starved(found.reports["off"]), found.answers.summary]
    if found.verdict == DIFFER:
        for side, differing in zip(_SIDES, (found.answers.off, found.answers.on)):
            lines += [f"  {side + ':':4} {line}" for line in differing or ["(no such line)"]]
    lines.append(f"Speed-up: {with_interval(found.speedup)}. It is the median over paired runs, "
                 "off over on in each round, and not the ratio of the table's medians.")
    lines += thread_notes(found)
    return "\n".join([*lines, f"Verdict: {found.verdict}. {meaning(found)}",
                      f"Next step: {next_step(found)}"])


def _as_json(args: argparse.Namespace, program: Program, found: Measurements) -> dict[str, Any]:
    low, high = found.speedup.interval or (None, None)
    return {"launcher": harmless.command(program.launcher),
            "program": harmless.command(program.words), "verdict": found.verdict,
            "next_step": next_step(found), "speedup": found.speedup.value, "speedup_ci_low": low,
            "speedup_ci_high": high, "timer": args.timer and args.timer.pattern,
            "answers": asdict(found.answers), "seconds": found.seconds, "reports": found.reports}


def run(args: argparse.Namespace) -> int:
    program = _program(args)
    if args.output:
        outputs.new_folder(args.output)
        found = _measure(args, program, args.output)
        outputs.write_json(args.output / "try.json", _as_json(args, program, found))
    else:
        # Rank 0 may be on another node, which shares this folder but not /tmp.
        folder = tempfile.mkdtemp(prefix=".overlap-try-",
                                  dir="." if os.access(".", os.W_OK) else None)
        try:
            found = _measure(args, program, Path(folder))
        finally:
            shutil.rmtree(folder, ignore_errors=True)
    print(as_text(found) if args.format == "table"
          else json.dumps({"format_version": FORMAT_VERSION, **_as_json(args, program, found)}))
    return int(found.verdict == DIFFER)
