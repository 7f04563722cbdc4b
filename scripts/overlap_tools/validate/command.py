"""Checks the installed MPI and GPU stack, step by step, and exits with 1 if any step fails.

Every job has a timeout and a log. Each step ends PASSED, FAILED or SKIPPED, with a reason. The
results go, as JSON and JUnit XML, to a folder under -o that is named after the machine's GPU.
"""

import argparse
import shutil
import tempfile
import time
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

from ..errors import Failure, UsageError, notice, unknown
from ..installation import Installation
from ..options import between
from . import benchmarks, stack, wake_ups
from .external import SUITES, external_steps
from .record import FAILED, PASSED, SKIPPED, Record, Result, make_folder
from .step import Context, NoGpu, Settings, Skipped, Step

_TIMEOUT_S, _QUICK_TIMEOUT_S = 600, 60


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--launcher", metavar="COMMAND",
        help="such as 'srun --mpi=pmix'; -n RANKS is added (default: this build's mpiexec)")
    add("-o", "--output", type=Path, default=Path("validation"), metavar="DIR",
        help="where the run's folder is made (default: validation)")
    add("--ranks", type=between(2, 100_000), default=2, metavar="N",
        help="for collectives and RMA (default: 2)")
    add("--quick", action="store_true", help="smaller messages and fewer samples")
    add("--timeout", type=between(0.1, 1e6), metavar="SECONDS",
        help=f"for each job (default: {_TIMEOUT_S}, or {_QUICK_TIMEOUT_S} with --quick)")
    add("--require-gpu", action="store_true", help="fail, not skip, where a GPU is missing")
    add("--only", action="append", metavar="A,B", help="run only these steps; * is a wildcard")
    add("--skip", action="append", metavar="A,B", help="leave these steps out")
    add("--list", action="store_true", help="print the steps and run nothing")
    suites = parser.add_argument_group("other suites, given the program or a folder above it")
    for suite in SUITES:
        suites.add_argument(f"--{suite.name}", dest=suite.name, type=Path, metavar="PATH",
                            help=suite.summary)


def _matching(steps: list[Step], lists: list[str]) -> set[str]:
    names = [step.name for step in steps]
    found = set()
    for pattern in ",".join(lists).split(",") if lists else []:
        matches = {name for name in names if fnmatchcase(name, pattern.strip())}
        if not matches:
            raise unknown("step", pattern, names)
        found |= matches
    return found


def _select(args: argparse.Namespace) -> list[Step]:
    steps = [*stack.STEPS, *benchmarks.STEPS, wake_ups.STEP, *external_steps(vars(args))]
    names = _matching(steps, args.only or ["*"]) - _matching(steps, args.skip or [])
    if not names:
        raise UsageError("--only and --skip leave no step to run")
    return [step for step in steps if step.name in names]


def _settings(args: argparse.Namespace) -> Settings:
    installation = Installation.own()
    stack.probe_program(installation)  # Every step depends on it.
    launcher = installation.launcher(args.ranks, args.launcher)[0]
    if not shutil.which(launcher):
        raise UsageError(f"cannot find the launcher {launcher!r}")
    return Settings(installation, args.launcher, args.ranks, args.quick,
                    args.timeout or (_QUICK_TIMEOUT_S if args.quick else _TIMEOUT_S))


def _run_step(step: Step, context: Context, require_gpu: bool) -> Result:
    start = time.monotonic()
    try:
        status, reason = PASSED, step.check(context)
    except NoGpu as why:
        status, reason = (FAILED, f"{why}, with --require-gpu") if require_gpu else (
            SKIPPED, str(why))
    except Skipped as why:
        status, reason = SKIPPED, str(why)
    except Failure as why:
        status, reason = FAILED, str(why)
    except (LookupError, ValueError) as error:  # A broken stack can garble any line of output.
        status, reason = FAILED, f"its output is incomplete or garbled ({error!r})"
    return Result(step.name, status, reason, round(time.monotonic() - start, 3),
                  context.log.name if context.log.exists() else None)


def _begin(settings: Settings, args: argparse.Namespace) -> tuple[Record, Result]:
    """Runs the versions step, even if it was not chosen: the rest depend on what it finds."""
    try:
        args.output.mkdir(parents=True, exist_ok=True)
        temporary = tempfile.TemporaryDirectory(dir=args.output)
    except OSError as error:
        raise UsageError(f"-o: cannot make a folder in {args.output}: {error.strerror}") from None
    with temporary as scratch:
        context = Context(settings, Path(scratch), stack.VERSIONS.name)
        versions = _run_step(stack.VERSIONS, context, args.require_gpu)
        folder = make_folder(args.output, context.facts)
        context.log.rename(folder / context.log.name)
    if context.facts and "gpu_vendor" not in context.facts:
        notice(f"found no GPU ({context.facts.get('no_gpu', 'no cause was given')})")
        if args.require_gpu:
            versions = replace(versions, status=FAILED,
                               reason=f"{versions.reason}, with --require-gpu")
    launcher = settings.installation.launcher(settings.ranks, settings.launcher)
    return Record(folder, launcher, settings.quick, context.facts), versions


def run(args: argparse.Namespace) -> int:
    steps = _select(args)
    if args.list:
        print(*(f"{step.name:21} {step.summary}" for step in steps), sep="\n")
        return 0
    settings = _settings(args)
    record, versions = _begin(settings, args)
    if args.require_gpu and "gpu_vendor" not in record.facts and stack.VERSIONS not in steps:
        steps.insert(0, stack.VERSIONS)  # Whatever was chosen, the run must fail.
    for step in steps:
        record.write(completed=False)
        context = Context(settings, record.folder.absolute(), step.name, record.facts)
        result = versions if step is stack.VERSIONS else _run_step(step, context, args.require_gpu)
        record.results.append(result)
        print(result.line(), flush=True)
    record.write(completed=True)
    print(f"\n{record.summary()}")
    return int(record.count(FAILED) > 0)
