#!/usr/bin/python3 -B
"""Times packaged programs on two ranks: plain, under progress_run, and with the MPI's own thread.

It prints one Markdown table. `scripts/install_packages applications` installs the programs. Debian
builds NWChem on MPICH and the others on Open MPI, so it needs a build of Overlap for each.
"""

import argparse
import shutil
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from overlap_tools import cli
from overlap_tools.errors import Failure, UsageError, notice, unknown
from overlap_tools.formatting import count, number, with_interval
from overlap_tools.gain_map.launch import Variant, variants
from overlap_tools.installation import Installation
from overlap_tools.intervals import MARGIN, MIN_SAMPLES, estimate_median, paired_speedup
from overlap_tools.jobs import PRELOAD_NOTICE, run_job
from overlap_tools.options import between
from overlap_tools.tables import Table
from overlap_tools.trial.answers import compare_numbers
from overlap_tools.trial.launch import Launch
from overlap_tools.trial.patterns import launch_time, pattern

_ROOT = Path(__file__).resolve().parent.parent
_INPUTS = _ROOT / "examples/applications"
_MPIS = {"mpich": "MPICH", "openmpi": "Open MPI"}
_RATE = "2gbit"
_PLAIN_TIMEOUT_S = 120
# A variant is given up at this many times the plain launch, or a hang would cost every round.
_PATIENCE = 5
# Sums in another order, in single precision, stay within this.
_TOLERANCE = 1e-6
# A preload that the user's shell already has must not reach the other variants.
_ENVIRONMENT = {"PROGRESS_MODE": "off", "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
# Debian keeps each build of petsc4py off Python's path.
_PETSC4PY = ":".join(map(str, Path("/usr/lib/petscdir").glob("*/*-real/lib/python3/dist-packages")))


@dataclass(frozen=True)
class Application:
    title: str
    mpi: str
    on_hosts: bool
    program: tuple[str, ...]  # Its input follows.
    input: str
    answer: str  # As --answer and --timer of overlap try. With no timer, the launch is timed.
    timer: str = ""
    settings: tuple[str, ...] = ()
    result_file: str = ""  # Where it writes, if not to standard output.


_APPLICATIONS = {
    "nwchem": Application(
        "NWChem, CCSD(T)", "mpich", False, ("nwchem.mpich",), "water_dimer.nw",
        r"CCSD\(T\) total energy / hartree += +(\S+)",
        # Debian's build gives wrong energies without this, with or without progress.
        settings=("ARMCI_USE_WIN_ALLOCATE=0",)),
    "cp2k": Application(
        "CP2K, sparse matrix product", "openmpi", True, ("cp2k.psmp", "-i"), "multiply.inp",
        r"Final checksums +(\S+) +(\S+)", r"^ CP2K +1 .* (\S+)$"),
    "hpcc": Application(
        "HPC Challenge", "openmpi", False, ("hpcc",), "hpccinf.txt",
        r"^(?:Success|HPL_Xnorm1|MPIRandomAccess_Errors)=(\S+)", result_file="hpccoutf.txt"),
    "lammps": Application(
        "LAMMPS, Lennard-Jones melt", "openmpi", True, ("lmp", "-in"), "melt.lammps",
        r"^energy (\S+)", r"^Loop time of (\S+)"),
    "petsc": Application(
        "PETSc, pipelined CG", "openmpi", True, (sys.executable,), "pipelined_cg.py",
        r"^answer (\S+)", r"^seconds (\S+)", (f"PYTHONPATH={_PETSC4PY}",)),
    "training": Application(
        "Training loop in mpi4py", "openmpi", True, (sys.executable,), "training.py",
        r"^answer (\S+)", r"^seconds (\S+)"),
}


@dataclass
class Series:
    """One variant's launches of one application, by round."""

    variant: Variant
    launches: list[Launch] = field(default_factory=list)
    seconds: list[float] = field(default_factory=list)
    problem: str = ""  # Why it has no figure.


class Measurement:
    def __init__(self, name: str, builds: dict[str, Installation], folder: Path) -> None:
        self.name, self.folder = name, folder
        self.application = application = _APPLICATIONS[name]
        self.build = builds.get(application.mpi)
        self.series = [Series(variant) for variant in variants(
            {"progress_run": self.build} if self.build else {}, application.mpi,
            application.on_hosts)]
        self.plain = self.series[0]
        if not self.build:
            self.plain.problem = f"no build of Overlap for {_MPIS[application.mpi]}"
        elif not shutil.which(application.program[0]):
            self.plain.problem = f"{application.program[0]} is not installed"

    def _launch(self, series: Series) -> None:
        assert self.build
        application = self.application
        link = ([str(self.build.program("overlap_link")), "--nodes", "2", "--rate", _RATE]
                if application.on_hosts else [])
        command = [
            *link, *self.build.launcher(2), "env", *application.settings, *series.variant.wrapper,
            *application.program, application.input]
        files = Launch(self.folder / f"{self.name}-{self.series.index(series)}-"
                                     f"{len(series.launches)}")
        timeout_s = (_PLAIN_TIMEOUT_S if series is self.plain
                     else _PATIENCE * self.plain.launches[-1].seconds)
        with tempfile.TemporaryDirectory(dir=self.folder) as scratch:
            shutil.copy(_INPUTS / application.input, scratch)
            outcome = run_job(command, log=files.stderr, stdout=files.stdout, timeout_s=timeout_s,
                              cwd=Path(scratch), env=_ENVIRONMENT)
            if (result := Path(scratch, application.result_file)).is_file():
                shutil.copy(result, files.stdout)
        if outcome.timed_out and series is not self.plain:
            raise files.failure(f"slower: stopped at {_PATIENCE}× the plain launch's time")
        if not outcome.ok:
            raise files.failure(f"a launch {outcome.describe()}")
        # A thread that stays off would pass for one that costs nothing.
        if said := PRELOAD_NOTICE.search(files.streams()[1]):
            notice(f"{self.name}, {series.variant.name}: {said[1]}")
        series.launches.append(launch := Launch(files.stem, outcome.seconds))
        answers = compare_numbers(self.plain.launches[:1], [launch], pattern(application.answer),
                                  _TOLERANCE)
        if answers.launch:
            raise Failure("\n".join(["the answer differs", *answers.off, *answers.on]))
        series.seconds.append(launch_time(launch, pattern(application.timer)
                                          if application.timer else None))

    def round(self, index: int) -> None:
        first = index % len(self.series)  # No variant always follows the same one.
        for series in (*self.series[first:], *self.series[:first]):
            if not (self.plain.problem or series.problem):
                try:
                    self._launch(series)
                except Failure as error:
                    notice(f"{self.name}, {series.variant.name}: {error}")
                    series.problem = str(error).partition("\n")[0]

    def _cell(self, series: Series) -> str:
        if series.problem:
            return series.problem
        gain = paired_speedup(self.plain.seconds, series.seconds)
        word = {1: ", faster", -1: ", slower", 0: ""}[gain.side()]
        return with_interval(gain, "{:.2f}".format) + word

    def row(self) -> list[str]:
        application = self.application
        names = [application.title, f"{_MPIS[application.mpi]}, "
                 + ("two hosts" if application.on_hosts else "one node")]
        if self.plain.problem:
            return [*names, f"not measured: {self.plain.problem}", "", ""]
        cells = [*map(self._cell, self.series[1:]), "none: it has one only for TCP"]
        plain = number(estimate_median(self.plain.seconds).value)
        return [*names, f"{plain} s{'' if application.timer else ' (launch)'}", *cells[:2]]


def _builds(prefixes: list[Path]) -> dict[str, Installation]:
    usual = [prefix for mpi in _MPIS if (prefix := _ROOT / "build" / mpi).exists()]
    builds: dict[str, Installation] = {}
    for build in map(Installation.at, prefixes or usual):
        if builds.setdefault(build.mpi_family, build) is not build:
            raise UsageError(f"two builds are for {build.mpi_family}; name one for each MPI")
    if not builds:
        raise UsageError("there is no build/mpich or build/openmpi; build them, or use --build")
    return builds


def _run(words: list[str]) -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--programs", default=",".join(_APPLICATIONS), metavar="A,B",
                        help="default: %(default)s")
    parser.add_argument("--rounds", type=between(1, 1000), default=9, metavar="N",
                        help=f"default: %(default)s; an interval needs {MIN_SAMPLES}")
    parser.add_argument("--build", type=Path, action="append", default=[], metavar="PREFIX",
                        help="a build tree or an installed prefix; give one for each MPI "
                        "(default: build/mpich and build/openmpi)")
    args = parser.parse_args(words)
    names = list(dict.fromkeys(args.programs.split(",")))
    for name in names:
        if name not in _APPLICATIONS:
            raise unknown("program", name, _APPLICATIONS)
    builds = _builds(args.build)

    with tempfile.TemporaryDirectory(prefix="overlap-applications-") as folder:
        measurements = [Measurement(name, builds, Path(folder)) for name in names]
        for index in range(args.rounds):
            notice(f"round {index + 1} of {args.rounds}")
            for measurement in measurements:
                measurement.round(index)
    print(Table(
        f"Speed-up over the plain program: the median of {count(args.rounds, 'round')} [95% "
        f"interval]. Below 1 is a loss; faster or slower means that the whole interval is over "
        f"{MARGIN:.0%} from 1. A time is the program's own, unless it is the whole launch's. Hosts "
        f"are emulated, at {_RATE}/s.",
        ["Program", "Two ranks on", "Plain", "progress_run", "The MPI's own thread"],
        [measurement.row() for measurement in measurements], 5).markdown())
    # The MPI's own thread may fail: that is a result.
    return int(any(series.problem for each in measurements for series in each.series[:2]))


if __name__ == "__main__":
    sys.exit(cli.main(sys.argv[1:], _run))
