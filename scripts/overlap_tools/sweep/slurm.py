"""Submits a campaign to Slurm, one batch job for each node count, and follows the jobs.

The scripts are plain shell, so the compute nodes need no Python, and they go on without this
process. slurm/jobs.json lets a later sweep find them again.
"""

import math
import shlex
import time
from pathlib import Path

from .. import harmless, outputs
from ..errors import Failure, notice
from ..files import read_versioned_json
from ..formatting import count, duration
from . import slurm_client
from .campaign import Run, Slurm
from .folder import FINALIZE_S, JOBS, LINGERED, LOG, PROBLEM, RunsFolder
from .launch import command, short

# Polling starts fast for short jobs, and slows down to spare the controller.
_POLL_S = (0.5, 30.0)
# A busy controller drops a query now and then.
_MAX_FAILED_POLLS = 5

_LAUNCH = f"""\
launch() {{
  local folder=$1 limit=$2
  shift 2
  timeout --kill-after=30 "$limit" "$@" </dev/null >"$folder/{LOG}" 2>&1 &
  local job=$!
  (
    until grep -qs '"completed": true' "$folder/meta.json"; do sleep 1; done
    sleep {FINALIZE_S}
    echo "{LINGERED}" >"$folder/{PROBLEM}"
    kill $job
  ) >/dev/null 2>&1 &
  local watcher=$!
  wait $job
  local status=$?
  kill $watcher 2>/dev/null
  [ -e "$folder/{PROBLEM}" ] || case $status in
    0) ;;
    124) echo "timed out after $limit s" >"$folder/{PROBLEM}" ;;
    *) echo "exited with status $status" >"$folder/{PROBLEM}" ;;
  esac
}}
"""


def _defaults(slurm: Slurm, runs: list[Run], most_minutes: int | None) -> list[str]:
    """Those that the user has no wish about: sbatch refuses some pairs of options."""
    wished = slurm_client.wishes(slurm.options)
    words = [] if wished.oversubscribe or wished.exclusive else ["--exclusive"]
    if wished.time:
        return words
    minutes = math.ceil(sum(run.timeout_s for run in runs) / 60) + 1
    if most_minutes and most_minutes < minutes:
        notice(f"a job's timeouts add up to {minutes} minutes, and its partition allows "
               f"{most_minutes}; if time runs out, the same command submits the rest")
        minutes = most_minutes
    return [*words, f"--time={minutes}"]


def batches(folder: RunsFolder, slurm: Slurm, runs: list[Run],
            most_minutes: int | None = None) -> list[tuple[list[str], str]]:
    """Each job's sbatch command, whose last word names its script, and that script."""
    jobs = []
    for nodes in sorted({slurm.nodes(run.ranks) for run in runs}):
        own = [run for run in runs if slurm.nodes(run.ranks) == nodes]
        # The user's options come last, and so prevail.
        sbatch = ["sbatch", "--parsable", "--job-name=overlap", f"--nodes={nodes}",
                  f"--ntasks-per-node={slurm.ranks_per_node}", "--no-requeue",
                  *_defaults(slurm, own, most_minutes), *slurm.options, f"nodes-{nodes}.sh"]
        lines = ["#!/bin/bash", f"cd {shlex.quote(str(Path.cwd()))} || exit", *slurm.setup, _LAUNCH]
        lines += [shlex.join(["launch", short(folder.of(run)), f"{run.timeout_s:.12g}",
                              *command(run, folder.of(run))]) for run in own]
        jobs.append((sbatch, "\n".join(lines) + "\n"))
    return jobs


def _without_secrets(script: str) -> str:
    return _LAUNCH.join("\n".join(map(harmless.command_text, part.split("\n")))
                        for part in script.split(_LAUNCH))


class Queue:
    def __init__(self, folder: RunsFolder) -> None:
        self.folder, self.scripts = folder, folder.root / "slurm"
        self.record = folder.root / JOBS
        self.jobs: list[str] = []
        if self.record.exists():
            self.jobs = [str(job) for job in read_versioned_json(self.record).get("jobs", [])]

    def submit(self, slurm: Slurm, runs: list[Run]) -> None:
        self.scripts.mkdir(exist_ok=True)
        for run in runs:
            self.folder.prepare(run)
        most_minutes = slurm_client.most_minutes(slurm.options)
        for sbatch, script in batches(self.folder, slurm, runs, most_minutes):
            outputs.write(self.scripts / sbatch[-1], script)
            try:
                self.jobs.append(slurm_client.submit(sbatch, self.scripts))
            finally:  # Slurm has taken a copy, and this one is shared with the results.
                outputs.write(self.scripts / sbatch[-1], _without_secrets(script))
            outputs.write_json(self.record, {"jobs": self.jobs})
            notice(f"submitted {self.scripts / sbatch[-1]} as job {self.jobs[-1]}")

    def wait(self) -> None:
        pause, failures, shown = _POLL_S[0], 0, ""
        pending, total = self.folder.pending(), len(self.folder.campaign.runs)
        first: tuple[float, int] | None = None  # When runs were first seen ending, and the rest.
        while True:
            try:
                active, failures = slurm_client.active(self.jobs), 0
            except Failure:
                active, failures = ["no answer from squeue"], failures + 1
                if failures == _MAX_FAILED_POLLS:
                    raise
            if not active:
                return
            before = len(pending)
            pending = [run for run in pending if not self.folder.finished(run)
                       and not (self.folder.of(run) / PROBLEM).exists()]
            if len(pending) < before:
                first = first or (time.monotonic(), len(pending))
            state = f"[{total - len(pending)}/{total}] {', '.join(active)}"
            if state != shown:
                estimate = ""
                if first and 0 < len(pending) < first[1]:
                    pace = (time.monotonic() - first[0]) / (first[1] - len(pending))
                    estimate = f"; about {duration(pace * len(pending))} left"
                notice(state + estimate)
                shown = state
            time.sleep(pause)
            pause = min(pause * 1.2, _POLL_S[1])


def run_on_slurm(folder: RunsFolder, slurm: Slurm, pending: list[Run], wait: bool) -> bool:
    """Follows the jobs that are already out, or else submits. Says whether they have ended."""
    queue = Queue(folder)
    if not queue.jobs and pending:
        queue.submit(slurm, pending)
    if queue.jobs:
        going_on = (f"{count(len(queue.jobs), 'job')} submitted: run the same command to collect "
                    f"the results, or stop with: {slurm_client.cancel_command(queue.jobs)}")
        if not wait and slurm_client.active(queue.jobs):
            notice(going_on)
            return False
        try:
            queue.wait()
        except KeyboardInterrupt:
            notice(going_on)
            raise
        queue.record.unlink()
    return True
