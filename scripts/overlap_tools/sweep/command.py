"""Runs the campaign that a TOML file describes, and gathers it in DIR/results.csv.

Run the same command again after an interruption or a failure: finished runs are kept, and only
the others are launched. A file with a [slurm] table is submitted with sbatch.
"""

import argparse
import shlex
from pathlib import Path

from ..errors import Failure, UsageError, notice
from ..jobs import log_tail
from ..formatting import count
from .campaign import Run, read_campaign
from .folder import LOG, SweepFolder
from .launch import command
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


def _dry_run(folder: SweepFolder) -> None:
    folder.check()
    pending = folder.pending()
    if folder.campaign.slurm:
        for sbatch, script in batches(folder, folder.campaign.slurm, pending):
            print(f"# {shlex.join(sbatch)}\n{script}")
    else:
        for each in pending:
            print(shlex.join(command(each, folder.of(each))))
    notice(f"{len(pending)} of {count(len(folder.campaign.runs), 'run')} to launch")


def _explain(folder: SweepFolder, failed: list[Run]) -> None:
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
    for each in campaign.runs:
        command(each, folder.root)  # A missing program stops the sweep now, not hours in.
    with folder.opened():
        pending = folder.pending()
        if len(pending) < len(campaign.runs):
            notice(f"{len(campaign.runs) - len(pending)} of {len(campaign.runs)} runs are finished")
        if not campaign.slurm:
            run_locally(folder, pending)
        elif not run_on_slurm(folder, campaign.slurm, pending, not args.no_wait):
            return 0
    if failed := folder.pending():
        _explain(folder, failed)
        raise Failure(f"{len(failed)} of {count(len(campaign.runs), 'run')} did not finish; the "
                      "same command launches only those")
    print(folder.root / "results.csv")
    return 0
