"""Runs the campaign that a TOML file describes, and gathers it in DIR/results.csv.

Run the same command again after an interruption or a failure: finished runs are kept, and only
the others are launched. A file with a [slurm] table is submitted with sbatch.
"""

import argparse
import shlex
from dataclasses import replace
from pathlib import Path

from ..errors import Failure, UsageError, notice
from ..jobs import log_tail
from ..formatting import count
from .campaign import Run, read_campaign
from .folder import LOG, RunsFolder, SweepFolder
from .launch import command, libraries
from .local import run_locally
from .slurm import batches, run_on_slurm

_FAILURES_SHOWN = 5


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE.toml")
    parser.add_argument("-o", "--output", type=Path, metavar="DIR",
                        help="the folder for the results; required unless --dry-run")
    parser.add_argument("--dry-run", action="store_true",
                        help="print the commands that are still to run, and change nothing")
    parser.add_argument("--no-wait", action="store_true",
                        help="with Slurm: submit, or collect what has finished, and return")


def _show(folder: RunsFolder, runs: list[Run]) -> None:
    if folder.campaign.slurm:
        for sbatch, script in batches(folder, folder.campaign.slurm, runs):
            print(f"# {shlex.join(sbatch)}\n{script}")
    else:
        for each in runs:
            print(shlex.join(command(each, folder.of(each))))


def _dry_run(folder: SweepFolder) -> None:
    folder.check()
    pilots, pending = folder.pilots.pending(), folder.pending()
    ready = {each.name: each for each in folder.launchable()}
    _show(folder.pilots, pilots)
    _show(folder, [ready.get(each.name) or replace(each, compute="TIMES") for each in pending])
    notice(f"{len(pending)} of {count(len(folder.campaign.runs), 'run')} to launch"
           + (f", after {count(len(pilots), 'pilot')}, whose results give TIMES" if pilots else ""))


def _launch(sweep: SweepFolder, folder: RunsFolder, runs: list[Run], wait: bool) -> bool:
    """Says whether the runs have ended."""
    if folder.campaign.slurm:
        return run_on_slurm(folder, folder.campaign.slurm, runs, wait)
    run_locally(folder, runs, lambda finished: sweep.admit([(folder, finished)]))
    return True


def _explain(folder: RunsFolder, failed: list[Run]) -> None:
    for each in failed[:_FAILURES_SHOWN]:
        log = folder.of(each) / LOG
        if log.exists():
            notice(f"{each.name} {folder.problem(each)}; {log} ends:\n{log_tail(log, 5)}")
        else:
            notice(f"{each.name} did not start; see the job's output in {folder.root / 'slurm'}")


def run(args: argparse.Namespace) -> int:
    if not args.output and not args.dry_run:
        raise UsageError("name the folder for the results with -o DIR")
    campaign = read_campaign(args.file)
    folder = SweepFolder(args.output or Path("DIR"), campaign)
    if args.dry_run:
        _dry_run(folder)
        return 0
    for each in folder.pending():  # A missing file stops the sweep now, not hours in.
        command(each, folder.root)
        libraries(each)
    with folder.opened():
        pending = folder.pending()
        if len(pending) < len(campaign.runs):
            notice(f"{len(campaign.runs) - len(pending)} of {len(campaign.runs)} runs are finished")
        pilots = folder.pilots
        if pilots.pending():
            pilots.root.mkdir(exist_ok=True)
            notice(f"first {count(len(pilots.pending()), 'pilot')}, to set the compute")
        if not (_launch(folder, pilots, pilots.pending(), not args.no_wait)
                and _launch(folder, folder, folder.launchable(), not args.no_wait)):
            return 0
    if failed := folder.pending():
        _explain(pilots, pilots.pending())
        _explain(folder, folder.launchable())
        raise Failure(f"{len(failed)} of {count(len(campaign.runs), 'run')} did not finish; the "
                      "same command launches only those")
    print(folder.root / "results.csv")
    return 0
