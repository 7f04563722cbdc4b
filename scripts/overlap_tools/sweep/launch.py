"""The command line of a run."""

import math
from pathlib import Path

from ..errors import UsageError
from ..launchers import default_srun
from ..results.model import NATIVE_NETWORK
from .campaign import Run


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


def command(run: Run, folder: Path) -> list[str]:
    """Fails if a program that the run needs is not built."""
    installation = run.build.installation
    names = ("progress_run", run.program) if run.environment.preload else (run.program,)
    programs = [short(installation.program(name)) for name in names]
    link = ([] if run.network == NATIVE_NETWORK
            else [short(installation.program("overlap_link")), "--rate", run.network])
    # Not every launcher passes its environment on to other nodes.
    variables = ["env", *run.environment.variables] if run.environment.variables else []
    if variables and "=" in programs[0]:
        raise UsageError(f"env cannot start {programs[0]}, whose path holds '='; move the build")
    return [*link, *_launcher(run), "-n", str(run.ranks), *variables, *programs, *run.arguments,
            *run.environment.args, *(["-m", run.size] if run.size else []), "-o", short(folder)]
