"""Lists the places where one job starved, longest first.

  PROGRESS_MODE=observe PROGRESS_REPORT=job.json mpirun -np 2 progress_run ./app
  overlap where job.json

FILE is a JSON report, one of a job's logs from PROGRESS_LOG, or a folder with the logs of one job.
Names come from the program's files, which must be where the job had them; -g gives source lines.
"""

import argparse
import json
import os
from pathlib import Path

from ..errors import UsageError, notice
from ..files import check_version, read_json
from ..formatting import count, number
from ..results.spreadsheet import printable
from .findings import Findings
from .logs import (NEAR_S, Job, Log, Skipped, describe_skipped, jobs_of, parse_log, read_logs,
                   second_in_name)
from .record import Damaged, Record, from_report

_MOST_IN_TABLE = 10


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE")
    parser.add_argument("--format", choices=("table", "json"), default="table",
                        help=f"the table has the worst {_MOST_IN_TABLE} places")


def _job_around(log: Log) -> Job:
    """With the other nodes' logs, which lie beside it and have a near second in their names."""
    others: list[Log] = []
    if len(log.unserved_s) < log.ranks:
        try:
            others, _ = read_logs(
                (file for file in os.scandir(os.path.dirname(log.path)) if file.path != log.path
                 and abs((second_in_name(file) or 0) - log.start_s) <= NEAR_S + 1),
                with_places=True)
        except OSError as error:
            notice(f"cannot look for the other nodes' logs in {error.filename}: {error.strerror}")
    # A copy of the log must not take the other nodes for itself.
    others = [other for other in others if other._replace(path=log.path) != log]
    return next(job for job in jobs_of([log, *others]) if log in job.logs)


def _only_job(folder: Path) -> Job:
    several = UsageError(f"{folder} holds several jobs; name one log. overlap survey lists them")
    files = list(os.scandir(folder))
    starts = [second for second in map(second_in_name, files) if second is not None]
    if starts and max(starts) - min(starts) > NEAR_S + 1:
        raise several
    logs, skipped = read_logs(files, with_places=True)
    if skipped:
        notice(describe_skipped(skipped))
    jobs = jobs_of(logs)
    if len(jobs) != 1:
        raise several if jobs else UsageError(f"{folder} holds no log from PROGRESS_LOG")
    return jobs[0]


def _from_logs(job: Job) -> Record:
    if job.missing_ranks:
        notice(f"found no log for {job.missing_ranks} of the job's {job.first.ranks} ranks")
    if not job.completed:
        notice(f"the job was killed, failed or is still running; these are its first "
               f"{number(job.wall_s)} s")
    return Record(job.first.mode, job.wall_s, job.unserved_s,
                  [entry for log in job.logs for entry in log.entries])


def _load(path: Path) -> Record:
    if path.is_dir():
        return _from_logs(_only_job(path))
    if path.is_file() and path.stat().st_size == 0:
        raise UsageError(f"{path} is empty: a job empties its report at the start, and this one "
                         "was killed, failed or is still running. PROGRESS_LOG keeps such a job's "
                         "figures")
    content = read_json(path)
    if "log_version" in content:
        return _from_logs(_job_around(
            parse_log(content, os.path.realpath(path), path.stat().st_uid, with_places=True)))
    if "per_rank" not in content:
        raise UsageError(f"{path} is neither a report from PROGRESS_REPORT nor a log from "
                         "PROGRESS_LOG")
    check_version(path, content.get("format_version"))
    if content.get("mode") == "linked":
        return Record("linked", 0, {}, [])
    if "starved" not in content:
        raise UsageError(f"{path} is a report of an earlier release, which recorded no places; run "
                         "the job again under this release's progress_run")
    return from_report(content)


def _as_text(record: Record, findings: Findings) -> str:
    places = findings.places(_MOST_IN_TABLE) or ["No place was found where work lay unserved."]
    notes = findings.absent_ranks()
    if record.mode == "on":
        notes.append("Progress was on, so this is what it left. PROGRESS_MODE=observe shows the "
                     "program without it.")
    head = (f"Figures of {count(len(record.unserved_s), 'rank')}, mode {printable(record.mode)}, "
            f"{number(record.wall_s)} s")
    return "\n\n".join(filter(None, [head, *places, "\n".join(notes)]))


def run(args: argparse.Namespace) -> int:
    try:
        record = _load(args.file)
    except Damaged as error:
        raise UsageError(f"{args.file} is damaged: {error}") from None
    except Skipped as reason:
        raise UsageError(f"{args.file} is {reason}; read it with that release") from None
    if record.mode == "linked":
        raise UsageError(f"{args.file} is from a program that links libprogress, which records no "
                         "places; run it under progress_run")
    findings = Findings(record)
    print(json.dumps(findings.as_json()) if args.format == "json" else _as_text(record, findings))
    return 0
