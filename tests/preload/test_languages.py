"""Fortran's three bindings, and Python, which loads MPI after the program has begun."""

import importlib.util
import shutil
import sys
from pathlib import Path

import pytest

from support.build import run

HERE = Path(__file__).parent


@pytest.mark.parametrize("binding", range(3), ids=["mpif.h", "mpi", "mpi_f08"])
def test_fortran(preloaded, build, tmp_path, binding):
    compiler = build.info["mpiexec"].replace("mpiexec", "mpif90")
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not installed")
    run([compiler, f"-DBINDING={binding}", HERE / "starved.F90"], cwd=tmp_path)
    done = preloaded(tmp_path / "a.out", env={**preloaded.needy, "PROGRESS_REPORT": 1})
    assert done.stderr.count("report for 2 ranks") == 1
    assert ["rma_sync", "2"] in [line.split()[:2] for line in done.stderr.splitlines()]


def test_mpi4py(preloaded):
    if importlib.util.find_spec("mpi4py") is None:
        pytest.skip("mpi4py is not installed")
    preloaded.require(importlib.util.find_spec("mpi4py.MPI").origin, "mpi4py")
    assert preloaded(sys.executable, HERE / "starved.py").stdout.count(f"{2.0 * 2**18}") == 2
