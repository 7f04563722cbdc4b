"""Debian's MPI applications give the same answers with the preload as without."""

import json
import re
import sysconfig
from pathlib import Path

LAMMPS_INPUT = """
lattice fcc 0.8
region box block 0 8 0 8 0 8
create_box 1 box
create_atoms 1 box
mass 1 1
velocity all create 2 1234
pair_style lj/cut 2.5
pair_coeff 1 1 1 1
fix move all nve
thermo 20
thermo_style custom step temp pe press
run 100
"""
SCALAPACK = Path("/usr/lib", sysconfig.get_config_var("MULTIARCH") or "", "scalapack")


def answers(preloaded, folder, command, extract):
    """What `extract` finds in a plain run, checked against two preloaded ones in which the thread
    polls often. The first takes the wrappers' fast path, which the second's report closes."""
    options = {"cwd": folder, "timeout": 300}
    env = {"OMP_NUM_THREADS": 1, "OPENBLAS_NUM_THREADS": 1}
    plain = extract(preloaded.build.mpirun(2, *command, env=env, **options))
    env["PROGRESS_INTERVAL_US"] = 500
    for more in ({}, {"PROGRESS_REPORT": folder / "report"}):
        done = preloaded(*command, env=env | more, **options)
        assert "libprogress" not in done.stderr and extract(done) == plain
    ranks = json.loads((folder / "report").read_text())["per_rank"]
    assert [(rank["off_because"], rank["wakeups"] > 0) for rank in ranks] == [(None, True)] * 2
    return plain


def test_lammps(preloaded, tmp_path):
    preloaded.require("/usr/bin/lmp", "lammps")
    (tmp_path / "input").write_text(LAMMPS_INPUT)
    rows = answers(preloaded, tmp_path, ["/usr/bin/lmp", "-in", "input"],
                   lambda done: re.findall(r"(?m)^ +\d+(?: +[-\d.e]+){3} *$", done.stdout))
    assert len(rows) == 6


def test_hpcc(preloaded, tmp_path):
    preloaded.require("/usr/bin/hpcc", "hpcc")
    # HPCC reads values by line number: one problem of order 256 on a grid of 1 by 2.
    values = ("- - out 8 1 256 1 32 0 1 1 2 16.0 1 2 1 4 1 2 1 1 1 1 1 1 2 64 0 0 1 8 - 0 0 0 0")
    (tmp_path / "hpccinf.txt").write_text("\n".join(values.split()) + "\n")

    def extract(_):
        output = tmp_path / "hpccoutf.txt"
        text = output.read_text()
        output.unlink()
        keys = "Success|PTRANS_residual|MPIRandomAccess_Errors|HPL_N|HPL_AnormI"
        return dict(re.findall(rf"(?m)^({keys})=(.*)", text))

    assert answers(preloaded, tmp_path, ["/usr/bin/hpcc"], extract)["Success"] == "1"


def test_netpipe_integrity(preloaded, tmp_path):
    preloaded.require("/usr/bin/NPmpich2", "netpipe-mpich2")
    command = ["/usr/bin/NPmpich2", "-i", "-a", "-n", 20, "-u", 1 << 20]
    checks = answers(preloaded, tmp_path, command,
                     lambda done: re.findall(r"Integrity check (\w+)", done.stderr))
    assert len(checks) > 20 and set(checks) == {"passed"}


def test_scalapack(preloaded, build, tmp_path):
    program = SCALAPACK / f"{build.family}-tests/xdlu"
    preloaded.require(program, "scalapack-mpi-test")
    # Three sizes and two block sizes, on grids of 1 by 2 and 2 by 1. Without refinement: in
    # ScaLAPACK 2.2.1, PDGERFS branches on a variable that it has not set, as valgrind shows.
    lines = ["'LU'", "'test'", "'out'", "6", "3", "17 64 150", "17 64 150", "2", "4 16",
             "1", "3", "1", "2", "2", "1 2", "2 1", "10.0", "F"]
    (tmp_path / "LU.dat").write_text("\n".join(lines) + "\n")
    verdicts = answers(preloaded, tmp_path, [program],
                       lambda done: re.findall(r"(?m)^WALL.* (\w+)$", done.stdout))
    assert verdicts == ["PASSED"] * 12
