"""Reads the files of PROGRESS_LOG, and groups them into jobs. docs/survey.md has their layout."""

import json
import os
import stat
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from ..files import MIB
from ..formatting import count
from .record import (Damaged, Entry, checked, entries_of, seconds, seconds_or_none, text_or_empty,
                     whole_number)

LOG_VERSION = 1
# The nodes of a launch start within this of each other, by their own clocks.
NEAR_S = 30
# The library's largest log is a third of this.
_LARGEST_BYTES = MIB
_LONGEST_TEXT = 256
# A log is tried on this many unfinished jobs, so that no content can make grouping slow.
_MOST_CANDIDATES = 64


class Skipped(Exception):
    """Says in a word or two why a file is left out."""


class Log(NamedTuple):
    """One node of a launch."""

    path: str
    owner: int
    launch: str
    job_id: str
    program: str
    host: str
    mpi: str
    mode: str
    off_because: str
    ranks: int
    start_s: float
    wall_s: float
    completed: bool
    unserved_s: dict[int, float | None]  # By rank.
    entries: list[Entry]  # Empty unless the places were asked for.


def parse_log(content: dict[str, Any], path: str, owner: int, with_places: bool) -> Log:
    def text(name: str) -> str:
        return text_or_empty(content.get(name), name)[:_LONGEST_TEXT]

    if whole_number(content.get("log_version"), "log_version") > LOG_VERSION:
        raise Skipped("from a newer Overlap")
    ranks = whole_number(content.get("ranks"), "ranks")
    own = checked(content.get("node_ranks"), list, "node_ranks")
    times = checked(content.get("unserved_s"), list, "unserved_s")
    unserved = {whole_number(rank, "a rank", ranks): seconds_or_none(time, "unserved_s")
                for rank, time in zip(own, times)}
    if not 0 < len(unserved) == len(own) == len(times):
        raise Damaged("node_ranks and unserved_s do not match")
    return Log(path, owner, text("launch"), text("job_id"), text("program"), text("host"),
               text("mpi"), text("mode"), text("off_because"), ranks,
               seconds(content.get("start_s"), "start_s"), seconds(content.get("wall_s"), "wall_s"),
               checked(content.get("completed"), bool, "completed"), unserved,
               entries_of(content) if with_places else [])


def _read(file: os.DirEntry[str], with_places: bool) -> Log:
    try:
        if not file.is_file(follow_symlinks=False):
            raise Skipped("not a regular file")
        # Its owner may have put a link or a pipe in its place since.
        descriptor = os.open(file, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        try:
            status = os.fstat(descriptor)
            if not stat.S_ISREG(status.st_mode):
                raise Skipped("not a regular file")
            if status.st_size > _LARGEST_BYTES:
                raise Skipped("too large")
            # A running job's log may have grown since.
            data = os.read(descriptor, min(2 * status.st_size, _LARGEST_BYTES))
        finally:
            os.close(descriptor)
        return parse_log(checked(json.loads(data), dict, "the log"), file.path, status.st_uid,
                         with_places)
    except OSError:
        raise Skipped("unreadable") from None
    except (ValueError, RecursionError):
        raise Skipped("damaged") from None


def read_logs(files: Iterable[os.DirEntry[str]],
              with_places: bool = False) -> tuple[list[Log], Counter[str]]:
    """The logs, and how many files were skipped for each reason."""
    logs, skipped = [], Counter[str]()
    for file in files:
        try:
            logs.append(_read(file, with_places))
        except Skipped as reason:
            skipped[str(reason)] += 1
    return logs, skipped


def describe_skipped(skipped: Counter[str]) -> str:
    return f"skipped {count(skipped.total(), 'file')}: " + ", ".join(
        f"{many} {reason}" for reason, many in skipped.most_common())


def second_in_name(file: os.DirEntry[str]) -> int | None:
    second = file.name.partition("-")[0]
    return int(second) if second.isdecimal() else None


@dataclass(slots=True)
class Job:
    logs: list[Log]
    unserved_s: dict[int, float | None]  # Of the ranks that have a log.

    @property
    def first(self) -> Log:
        """The log with the lowest rank, which speaks for the job."""
        return min(self.logs, key=lambda log: min(log.unserved_s))

    @property
    def start_s(self) -> float:
        return self.logs[0].start_s

    @property
    def wall_s(self) -> float:
        return max(log.wall_s for log in self.logs)

    @property
    def completed(self) -> bool:
        return all(log.completed for log in self.logs)

    @property
    def missing_ranks(self) -> int:
        return self.logs[0].ranks - len(self.unserved_s)


def jobs_of(logs: Iterable[Log]) -> list[Job]:
    """A launcher's id can recur or be missing, so a log joins the latest job with that id that
    started near it and still lacks its ranks."""
    jobs = []
    unfinished: dict[tuple[object, ...], list[Job]] = defaultdict(list)
    for log in sorted(logs, key=lambda log: log.start_s):
        # One launch may run several programs, so the name counts only where there is no id.
        candidates = unfinished[log.owner, log.job_id, log.ranks, log.launch,
                                "" if log.launch else log.program]
        for index in reversed(range(len(candidates))[-_MOST_CANDIDATES:]):
            job = candidates[index]
            if (log.start_s - job.start_s <= NEAR_S
                    and job.unserved_s.keys().isdisjoint(log.unserved_s.keys())):
                del candidates[index]
                break
        else:
            jobs.append(job := Job([], {}))
        job.logs.append(log)
        job.unserved_s.update(log.unserved_s)
        if job.missing_ranks:
            candidates.append(job)
    return jobs
