"""The command line of a run."""

import math
import os
from pathlib import Path

from .. import harmless
from ..errors import UsageError
from ..launchers import default_srun
from ..results.model import NATIVE_NETWORK
from .arguments import take
from .campaign import Run

_RELATIVE = "a relative path in args starts from the current folder"


def short(path: Path) -> str:
    """Relative if it is under the current folder, so that saved commands travel well."""
    full = path.resolve()
    return f"./{full.relative_to(Path.cwd())}" if full.is_relative_to(Path.cwd()) else str(full)


def _launcher(run: Run) -> list[str]:
    installation, words = run.build.installation, list(run.build.launcher)
    if run.ranks_per_node is None:
        return words or installation.default_launcher()
    words = words or default_srun(installation.mpiexec, installation.mpi_family)
    if Path(words[0]).name == "srun":
        words += ["--kill-on-bad-exit=1", f"--nodes={math.ceil(run.ranks / run.ranks_per_node)}"]
    return words


def programs(run: Run) -> list[Path]:
    """Those of the build that a run needs. Fails if one is not built."""
    return [run.build.installation.program(name) for name, is_needed in (
        ("overlap_link", run.network != NATIVE_NETWORK), ("progress_run", run.environment.preload),
        (run.program, True)) if is_needed]


def libraries(run: Run) -> list[Path]:
    """The strategies and the pattern that a run loads. Fails if one is not there."""
    words, modes = take((*run.args, *run.environment.args), "--modes")
    found = [Path(mode.partition("=")[2]) for mode in modes if "=" in mode]
    for path in found:
        if not path.is_file():
            raise UsageError(f"the strategy {path} is not a file; {_RELATIVE}")
    if run.program != "overlap_pattern":
        return found
    if not (patterns := list(filter(os.path.isfile, words))):
        raise UsageError(f"overlap_pattern needs a library, but none of its args "
                         f"({' '.join(harmless.command(words))}) is a file; {_RELATIVE}")
    return [*found, *map(Path, patterns)]


def command(run: Run, folder: Path) -> list[str]:
    on_ranks = list(map(short, programs(run)))
    link = [] if run.network == NATIVE_NETWORK else [
        on_ranks.pop(0), "--rate", run.network, *(["--nodes", str(run.hosts)] * (run.hosts > 1))]
    # Not every launcher passes its environment on to other nodes.
    variables = ["env", *run.environment.variables] if run.environment.variables else []
    if variables and "=" in on_ranks[0]:
        raise UsageError(f"env cannot start {on_ranks[0]}, whose path holds '='; move the build")
    return [*link, *_launcher(run), "-n", str(run.ranks), *variables, *on_ranks, *run.arguments,
            *run.environment.args, *(["-m", run.size] if run.size else []), "-o", short(folder)]
