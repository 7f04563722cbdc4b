"""Slurm's commands: what to ask of sbatch, and how to read the answers.

A job is named as `sbatch --parsable` names it: by its id, or by "id;cluster".
"""

import argparse
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from ..commands import ask
from ..errors import Failure, UsageError

_COMMAND_TIMEOUT_S = 120
# These filter a query's answer or change its form. sbatch's own are the user's wishes, and stay.
_QUERY_VARIABLES = ("SQUEUE_", "SINFO_", "SCONTROL_", "SLURM_CLUSTERS")


def _call(words: list[str], cwd: Path | None = None) -> str:
    env = {name: value for name, value in os.environ.items()
           if words[0] == "sbatch" or not name.startswith(_QUERY_VARIABLES)}
    done = ask(words, _COMMAND_TIMEOUT_S, cwd=cwd, env=env,
               if_missing=f"the campaign has a [slurm] table, but {words[0]} is not on PATH")
    if done.returncode != 0:
        raise Failure(f"{words[0]} failed: {done.stderr.strip()}")
    return done.stdout


def wishes(options: Sequence[str]) -> argparse.Namespace:
    """What the user's options and variables ask of sbatch, among the things that have defaults."""
    parser = argparse.ArgumentParser(add_help=False, exit_on_error=False)
    for short, name, variables in (
            ("-t", "time", ["SBATCH_TIMELIMIT"]), ("-p", "partition", ["SBATCH_PARTITION"]),
            ("-M", "clusters", ["SBATCH_CLUSTERS", "SLURM_CLUSTERS"])):
        parser.add_argument(short, f"--{name}", nargs="?",
                            default=next(filter(None, map(os.environ.get, variables)), None))
    parser.add_argument("-s", "--oversubscribe", action="store_true")
    parser.add_argument("--exclusive", nargs="?", const="job",
                        default=os.environ.get("SBATCH_EXCLUSIVE"))
    # The other switches that -s may be joined to, as in -Os.
    parser.add_argument("-H", "-O", "-Q", "-v", "-W", action="count", dest="others")
    try:
        return parser.parse_known_args(options)[0]
    except argparse.ArgumentError as error:
        raise UsageError(f"[slurm] options: {error}") from None


@cache
def _own_cluster() -> str:
    with suppress(Failure):
        if name := re.search(r"^ClusterName\s*= (\S+)", _call(["scontrol", "show", "config"]),
                             re.MULTILINE):
            return name[1]
    return ""


def _on(cluster: str | None) -> list[str]:
    """Naming a cluster takes a call to Slurm's database, which this one's own queries can spare."""
    return [f"--clusters={cluster}"] if cluster and cluster != _own_cluster() else []


def most_minutes(options: Sequence[str]) -> int | None:
    """The longest time that every partition which a job may go to allows, if Slurm gives one."""
    wished = wishes(options)
    try:
        listing = _call(["sinfo", "--all", "--noheader", "--format=%P %l", *_on(wished.clusters)])
    except Failure:
        return None  # If Slurm is out of reach, sbatch will say so.
    limits = [(int(days or 0) * 24 + int(hours or 0)) * 60 + int(minutes)
              for name, is_default, days, hours, minutes in re.findall(
                  r"^(\S+?)(\*?) (?:(\d+)-)?(?:(\d+):)?(\d+):\d+$", listing, re.MULTILINE)
              if (name in wished.partition.split(",") if wished.partition else is_default)]
    return min(filter(None, limits), default=None)  # To sbatch, 0 would mean no limit.


def submit(sbatch: list[str], folder: Path) -> str:
    said = _call(sbatch, folder)
    # A site's plug-ins and wrappers may print around it.
    jobs = re.findall(r"^(?:Submitted batch job )?(\d+(?:;\S+)?)\s*$", said, re.MULTILINE)
    if not jobs:
        raise Failure(f"sbatch gave no job id, but: {said.strip()!r}")
    return str(jobs[-1])


def _by_cluster(jobs: Sequence[str]) -> dict[str, list[str]]:
    ids: dict[str, list[str]] = {}
    for job in jobs:
        number, _, cluster = job.partition(";")
        ids.setdefault(cluster, []).append(number)
    return ids


def active(jobs: Sequence[str]) -> list[str]:
    """A description of each job that is still queued or running."""
    lines = []
    for cluster, ids in _by_cluster(jobs).items():
        try:
            lines += _call(["squeue", "--noheader", *_on(cluster), "--jobs", ",".join(ids),
                            "--format=%i %T %r"]).splitlines()
        except Failure as error:
            if "Invalid job id" not in str(error):  # Slurm forgets a job soon after it ends.
                raise
    # With --clusters, a heading names the cluster.
    return [f"job {line.removesuffix(' None')}" for line in lines if line[:1].isdigit()]


def cancel_command(jobs: Sequence[str]) -> str:
    return "; ".join(" ".join(["scancel", *_on(cluster), *ids])
                     for cluster, ids in _by_cluster(jobs).items())
