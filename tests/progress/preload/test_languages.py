"""Fortran's three bindings, and Python, which loads MPI after the program has begun."""

import importlib.util
import sys
from pathlib import Path

import pytest

from support.build import run

HERE = Path(__file__).parent


@pytest.mark.parametrize("binding", range(3), ids=["mpif.h", "mpi", "mpi_f08"])
def test_fortran(preloaded, build, tmp_path, binding):
    if not build.info["mpifort"]:
        pytest.skip("this MPI has no Fortran compiler")
    done = run([build.info["mpifort"], f"-DBINDING={binding}", HERE / "starved.F90"], cwd=tmp_path,
               status=None)
    if "different version of GNU Fortran" in done.stderr:
        pytest.skip("this MPI's modules are for another compiler")
    assert done.returncode == 0, done.stderr
    done = preloaded(tmp_path / "a.out", env={**preloaded.needy, "PROGRESS_REPORT": 1})
    assert done.stderr.count("report for 2 ranks") == 1
    assert ["rma_sync", "2"] in [line.split()[:2] for line in done.stderr.splitlines()]


def test_mpi4py(preloaded):
    if importlib.util.find_spec("mpi4py") is None:
        pytest.skip("mpi4py is not installed")
    preloaded.require(importlib.util.find_spec("mpi4py.MPI").origin, "mpi4py")
    assert preloaded(sys.executable, HERE / "starved.py").stdout.count(f"{2.0 * 2**18}") == 2
