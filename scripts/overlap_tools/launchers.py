"""What support/launchers.json says about launchers."""

import json
import os
import re
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

# The source tree and share/overlap both hold support/ beside the package's folder.
_TABLE = json.loads((Path(__file__).resolve().parents[2] / "support/launchers.json").read_bytes())
# Printing a version takes milliseconds, unless a network file system has to wake up.
_VERSION_TIMEOUT_S = 30


@dataclass(frozen=True)
class Launcher:
    name: str
    version: str  # Matches what it prints with --version.
    bind: tuple[str, ...]  # The words that give each rank a core.


_LAUNCHERS = {
    row["name"]: Launcher(row["name"], row.get("version", ""), (
        *(row.get("as_root", []) if os.geteuid() == 0 else []), *row.get("bind", [])))
    for row in _TABLE["launchers"]}
HYDRA, SLURM = _LAUNCHERS["Hydra"], _LAUNCHERS["Slurm"]
# Where a process finds its rank. The first that is set counts.
RANK_VARIABLES: list[str] = [name for row in _TABLE["launchers"]
                             if (name := row.get("variables", {}).get("world_rank"))]


def is_launcher(program: str) -> bool:
    return any(fnmatchcase(Path(program).name, pattern) for pattern in _TABLE["programs"])


@cache
def identify(program: str, mpi_family: str) -> Launcher | None:
    """Asks an mpiexec which it is, since Intel's, Cray's and MPICH's all serve one MPI family.

    One that gives no known answer is taken for the family's usual one.
    """
    if not is_launcher(program) or Path(program).name == "srun":
        return None
    try:
        said = subprocess.run([program, "--version"], stdin=subprocess.DEVNULL, text=True,
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace",
                              timeout=_VERSION_TIMEOUT_S).stdout
    except (OSError, subprocess.TimeoutExpired):
        said = ""
    usual = _LAUNCHERS.get(_TABLE["families"].get(mpi_family, {}).get("launcher"))
    return next((each for each in _LAUNCHERS.values()
                 if each.version and re.search(each.version, said, re.MULTILINE)), usual)


def family_behind(mpiexec: str, mpi_family: str) -> str:
    """The standard ABI does not say whose MPI it is, but that MPI's launcher does."""
    families: dict[str, dict[str, str]] = _TABLE["families"]
    if mpi_family in families or not (own := identify(mpiexec, mpi_family)):
        return mpi_family
    return next((name for name, each in families.items() if each["launcher"] == own.name),
                mpi_family)


def default_srun(mpiexec: str, mpi_family: str) -> list[str]:
    family = _TABLE["families"].get(family_behind(mpiexec, mpi_family))
    return ["srun", *([f"--mpi={family['srun_mpi']}"] if family else []), *SLURM.bind]


def rank_count_flag(words: Sequence[str]) -> str:
    """The flag with which a launcher's command sets the number of ranks, if it has one."""
    in_launcher = False
    for word in words:
        if is_launcher(word):
            in_launcher = True
        elif in_launcher and (flag := re.fullmatch(r"(--?np?|--ntasks)(=?\d+)?", word)):
            return flag[1]
    return ""
