"""One progress_run serves each MPI that is built in, and leaves all else as it is."""

import re
import shutil
import sys
from pathlib import Path

import pytest

from support.build import run

PROGRAM = """
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#pragma weak MPI_Isendrecv
#if MPI_VERSION < 4
int MPI_Isendrecv();
#endif
int main(void) {
  int count = 1;
  MPI_Init(0, 0);
  MPI_Allreduce(MPI_IN_PLACE, &count, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  printf("%d %d %d\\n", count, dlsym(0, "MPI_Allreduce_init") != 0, &MPI_Isendrecv != 0);
  return MPI_Finalize();
}
"""
# Has only the symbols by which an MPI is told, so any call of ours into it would crash.
STAND_IN = """
void PMPI_Wtime(void) {}
void PMPI_Win_flush(void) {}
int PMPI_Initialized(int* flag) { return *flag = 1, 0; }
int MPI_Init(void* a, void* b) { return 42; }
"""
OPEN_MPI_6 = ("void MPI_Abi_get_version(void) {}\nint ompi_mpi_finalize(void);\n"
              "int PMPI_Finalize(void) { return ompi_mpi_finalize(); }\n")
ITS_INSIDES = "char ompi_mpi_comm_world[512];\nint ompi_mpi_finalize(void) { return 0; }\n"


@pytest.fixture
def other(build, tmp_path):
    """The launcher of Debian's other MPI, and a program for it."""
    name = "mpich" if build.family == "openmpi" else "openmpi"
    if not shutil.which(f"mpicc.{name}"):
        pytest.skip(f"{name} is not installed")
    (tmp_path / "a.c").write_text(PROGRAM)
    run([f"mpicc.{name}", "a.c"], cwd=tmp_path)
    return name, [f"mpirun.{name}", "-np", 2], tmp_path / "a.out"


def copy_of_prefix(build, prefix):
    """What progress_run needs for the build's own MPI alone."""
    (prefix / "bin").mkdir(parents=True)
    (prefix / "lib").mkdir()
    shutil.copy(build.program("progress_run"), prefix / "bin")
    for library in (build.root / "lib").glob("libprogress*.so*"):
        shutil.copy(library, prefix / "lib", follow_symlinks=False)
    return prefix / "bin/progress_run"


def test_the_other_mpi_gets_progress_if_it_is_built_in_and_else_one_notice(build, other):
    name, launcher, program = other
    plain = run([*launcher, program]).stdout
    done = run([*launcher, build.program("progress_run"), program], {"PROGRESS_REPORT": 1})
    assert done.stdout == plain  # Also in which calls it finds.
    (line,) = [line for line in done.stderr.splitlines() if line.startswith("libprogress")]
    asked_for = re.search("OVERLAP_EXTRA_MPIS:.*", (build.root / "CMakeCache.txt").read_text())[0]
    if name in asked_for:
        assert "report for 2 ranks, mode on" in line
    else:
        assert {"mpich": "has MPICH's", "openmpi": "has Open MPI's"}[name] in line
        assert "-DOVERLAP_EXTRA_MPIS" in line
    done = run([*launcher, build.program("progress_run"), program], {"PROGRESS_MODE": "off"})
    assert (done.stdout, done.stderr) == (plain, "")


def test_a_prefix_that_has_lost_a_library_still_runs_the_program(build, other, tmp_path):
    _, launcher, program = other
    done = run([*launcher, copy_of_prefix(build, tmp_path / "prefix"), program])
    assert done.stdout.startswith("2 ") and done.stderr.count("runs without progress") == 1


def test_prefix_with_a_space(build, tmp_path):
    done = build.mpirun(2, copy_of_prefix(build, tmp_path / "my tools"),
                        build.program("preload_starved"), "nonblocking")
    assert done.stdout == "done\n"


def test_a_program_without_mpi_finds_none_in_us(build):
    script = "import ctypes; print(hasattr(ctypes.CDLL(None), 'MPI_Init'))"
    done = run([build.program("progress_run"), sys.executable, "-c", script])
    assert (done.stdout, done.stderr) == ("False\n", "")


def test_a_serial_stand_in_for_mpi_is_left_alone(build, tmp_path):
    (tmp_path / "seq.c").write_text("int MPI_Init(void* a, void* b) { return 42; }\n")
    (tmp_path / "a.c").write_text(
        "int MPI_Init(void*, void*);\nint main() { return MPI_Init(0, 0); }\n")
    run(["cc", "-shared", "-fPIC", "seq.c", "-o", "libmpiseq.so"], cwd=tmp_path)
    run(["cc", "a.c", tmp_path / "libmpiseq.so"], cwd=tmp_path)
    assert run([build.program("progress_run"), tmp_path / "a.out"], status=42).stderr == ""


@pytest.mark.parametrize("name, marks", [
    ("libmpi.so", ""), ("libmpi.so", "void MPI_Abi_get_version(void) {}"),
    ("libwi4mpi_OMPI_INTEL.so",
     "int WI4MPI_errhandler_key; char ompi_mpi_comm_world[1024]; void MPIR_Dup_fn(void) {}")],
    ids=["no marks", "MPI 5 with its own ABI", "Wi4MPI"])
def test_an_unknown_mpi_runs_without_us_and_so_does_a_real_one_behind_it(
        build, compiled, name, marks):
    program = compiled("a", """#include <dlfcn.h>
        #include <execinfo.h>
        #include <stdio.h>
        int MPI_Init(void*, void*);
        int main(void) {
          void* real = dlsym(0, "MPI_Barrier");
          return puts(*backtrace_symbols(&real, 1)), MPI_Init(0, 0);
        }""", "-Wl,--no-as-needed", compiled(name, STAND_IN + marks), "-ldl", mpi=True)
    done = run([build.program("progress_run"), program], status=42)
    assert "MPI_Barrier" in done.stdout and "libprogress" not in done.stdout
    assert done.stderr.count("\n") == done.stderr.count("its MPI has an unknown ABI") == 1


@pytest.mark.parametrize("name, marks, title", [
    ("libmpi.so", "void PMPI_Comm_f2c(void) {}", "Open MPI's ABI"),
    ("libmpi_abi.so", "", "the standard ABI")])
def test_open_mpi_6s_two_libraries_are_told_apart(build, compiled, tmp_path, name, marks, title):
    if build.family != "mpich" or "abi" in build.info["mpicc"]:
        pytest.skip("the notice names the ABI only where that is not built in")
    mpi = compiled(name, STAND_IN + OPEN_MPI_6 + marks, compiled("libopen_mpi.so", ITS_INSIDES))
    program = compiled("a", "int MPI_Init(void*, void*);\nint main() { return MPI_Init(0, 0); }",
                       mpi)
    done = run([copy_of_prefix(build, tmp_path / "prefix"), program], status=42)
    # An ABI that is built in has lost its library in the copy.
    assert f"its MPI has {title}" in done.stderr or (
        "libprogress-standard.so" if "abi" in name else "libprogress-openmpi.so") in done.stderr


@pytest.mark.parametrize("version, abi", [(-1, "openmpi"), (1, "standard")])
def test_open_mpi_6s_two_headers_are_told_apart(tmp_path, version, abi):
    (tmp_path / "mpi.h").write_text(f"#define OPEN_MPI 1\n#define MPI_ABI_VERSION {version}\n")
    (tmp_path / "mpi-ext.h").touch()
    header = Path(__file__).parents[3] / "progress/quirks/identify.h"
    assert f"overlap_abi_{abi};" in run(["cc", "-E", "-I", tmp_path, header]).stdout
