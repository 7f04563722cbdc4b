"""Lists the jobs that PROGRESS_LOG has logged, most unserved core-hours first.

  overlap survey /var/log/overlap
  overlap survey /var/log/overlap --by program --format csv

Unserved time is no promised gain: it says which programs are worth an `overlap try`.
"""

import argparse
import csv
import json
import os
import pwd
import re
import shlex
import sys
from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any

from ..errors import Failure, UsageError, notice
from ..formatting import count, number
from ..meter import with_bar
from ..results.spreadsheet import printable, protect
from ..tables import Table
from .logs import Job, describe_skipped, jobs_of, read_logs

Row = dict[str, Any]

_COLUMNS = ("start", "user", "program", "job_id", "mpi", "mode", "ranks", "nodes", "wall_s",
            "unserved_s", "unserved_core_h", "completed", "off_because")
_SUMS = ("wall_s", "unserved_s", "unserved_core_h")
_MAX_TERMINAL_ROWS = 100
_MAX_TERMINAL_CELL = 48
# A spreadsheet keeps such a job id as it is, and a script can match it with the scheduler's.
_PLAIN_ID = re.compile(r"[1-9][0-9]{0,10}")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="what PROGRESS_LOG names")
    parser.add_argument("--by", choices=("user", "program"), help="add the jobs up")
    parser.add_argument("--format", choices=("table", "csv", "json"), default="table")


@cache
def _user(owner: int) -> str:
    try:
        return pwd.getpwuid(owner).pw_name
    except KeyError:
        return str(owner)


def _known(values: Iterable[float | None]) -> list[float]:
    return [value for value in values if value is not None]


def _row(job: Job) -> Row:
    first, unserved = job.first, _known(job.unserved_s.values())
    return dict(zip(_COLUMNS, (
        datetime.fromtimestamp(job.start_s).astimezone().isoformat(timespec="seconds"),
        _user(first.owner), first.program, first.job_id or None, first.mpi, first.mode, first.ranks,
        len({log.host for log in job.logs}), job.wall_s, max(unserved, default=None),
        sum(unserved) / 3600 if unserved else None, "yes" if job.completed else "no",
        next((log.off_because for log in job.logs if log.off_because), None))))


def _added_up(rows: list[Row], column: str) -> list[Row]:
    groups = defaultdict(list)
    for row in rows:
        groups[row[column]].append(row)
    return [{column: name, "jobs": len(group),
             **{key: sum(known) if (known := _known(row[key] for row in group)) else None
                for key in _SUMS}} for name, group in groups.items()]


def _worst_first(row: Row) -> float:
    return 1.0 if row["unserved_core_h"] is None else -float(row["unserved_core_h"])


def _advice(jobs: list[Job], worst: Job) -> list[str]:
    lines = ["Unserved time is no promised gain: the absent rank may have all the work."]
    if any(job.logs[0].mode == "on" for job in jobs):
        lines.append("In mode on, it is what is left with progress.")
    if partial := sum(bool(job.missing_ranks) or None in job.unserved_s.values() for job in jobs):
        lines.append(f"In {count(partial, 'job')}, some ranks have no log or could not see their "
                     "unserved time, and add nothing.")
    log = worst.first
    return [*lines, "For the worst job, the first line shows where, and the second, with its own "
            "launcher and input, decides:", f"  overlap where {shlex.quote(printable(log.path))}",
            f'  overlap try --launcher "mpirun -np {log.ranks}" -- '
            f"{shlex.quote(printable(log.program))} ..."]


def _for_terminal(value: object) -> str:
    if value is None or isinstance(value, float):
        return number(value) or "-"
    text = printable(str(value))
    return text if len(text) <= _MAX_TERMINAL_CELL else text[:_MAX_TERMINAL_CELL - 3] + "..."


def _for_csv(value: object) -> object:
    if isinstance(value, str) and not _PLAIN_ID.fullmatch(value):
        return protect(printable(value))
    return round(value, 9) if isinstance(value, float) else value


def _table(rows: list[Row], by: str | None, jobs: int) -> str:
    if len(rows) > _MAX_TERMINAL_ROWS:
        notice(f"the table has the first {_MAX_TERMINAL_ROWS} of {len(rows)} rows; the other "
               "formats have them all")
    return Table(f"{count(jobs, 'job')}, most unserved core-hours first", list(rows[0]),
                 [list(map(_for_terminal, row.values())) for row in rows[:_MAX_TERMINAL_ROWS]],
                 1 if by else _COLUMNS.index("ranks")).text()


def _read_jobs(folder: Path) -> list[Job]:
    try:
        files = list(os.scandir(folder))
    except OSError as error:
        hint = ". Only its owner can list a folder of mode 1733" \
            if isinstance(error, PermissionError) else ""
        raise UsageError(f"cannot list the logs in {folder}: {error.strerror}{hint}") from None
    logs, skipped = read_logs(with_bar(files, "logs"))
    if skipped:
        notice(describe_skipped(skipped))
    if "unreadable" in skipped and os.geteuid() != 0:
        notice("only root can read other users' logs")
    if not logs:
        raise Failure(f"{folder} holds no log that can be read; jobs leave one there if "
                      "PROGRESS_LOG names it")
    return jobs_of(logs)


def run(args: argparse.Namespace) -> int:
    jobs = _read_jobs(args.folder)
    rows = list(map(_row, jobs))
    _, worst = min(zip(rows, jobs), key=lambda pair: _worst_first(pair[0]))
    advice = "\n".join(_advice(jobs, worst))
    rows = sorted(_added_up(rows, args.by) if args.by else rows, key=_worst_first)
    if args.format == "table":
        print(_table(rows, args.by, len(jobs)), advice, sep="\n")
        return 0
    if args.format == "json":
        print(json.dumps(rows))
    else:
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerow(rows[0])
        writer.writerows(map(_for_csv, row.values()) for row in rows)
    notice(advice)
    return 0
