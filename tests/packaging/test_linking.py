import re
import shlex
import shutil
from pathlib import Path

import pytest

from support.build import run

CHECKOUT = Path(__file__).parents[2]
CONSUMER = Path(__file__).parent / "consumer"


def configure(folder, status=0, **settings):
    return run(["cmake", "-S", CONSUMER, "-B", folder, "-G", "Ninja",
                *(f"-D{name}={value}" for name, value in settings.items())],
               timeout=300, status=status)


def needed(program):
    return re.findall(r"NEEDED.*\[(lib(?:progress|mpi\w*))\.so", run(["readelf", "-d", program])
                      .stdout)


def check(build, program):
    """It runs as one job of two ranks, with libprogress ahead of this build's MPI and no other."""
    assert needed(program) == needed(build.root / "bin/overlap_rma")
    assert needed(program)[0] == "libprogress" and len(needed(program)) == 2
    assert build.mpirun(2, program).stdout.count("status 0 of 2 ranks") == 2


@pytest.mark.parametrize("language, find_mpi", [("C", "after"), ("CXX", "never")])
def test_find_package(installed, tmp_path, language, find_mpi):
    configure(tmp_path, LANGUAGE=language, FIND_MPI=find_mpi, CMAKE_PREFIX_PATH=installed.root)
    run(["cmake", "--build", tmp_path])
    check(installed, tmp_path / "consumer")


def test_the_example(installed, tmp_path):
    run(["cmake", "-S", installed.root / "share/overlap/examples", "-B", tmp_path,
         f"-DCMAKE_PREFIX_PATH={installed.root}", "-DCMAKE_C_FLAGS=-Wall -Wextra -Werror"])
    run(["cmake", "--build", tmp_path])
    assert re.fullmatch(r"2 ranks: [\d.]+ ms a step without progress, [\d.]+ ms with\n",
                        installed.mpirun(2, tmp_path / "exchange").stdout)


def test_fortran(installed, tmp_path):
    if not installed.info["mpifort"]:
        pytest.skip("this MPI has no Fortran compiler")
    (tmp_path / "use.f90").write_text("use mpi\nend\n")
    tried = run([installed.info["mpifort"], "-fsyntax-only", tmp_path / "use.f90"], status=None)
    if "different version of GNU Fortran" in tried.stderr:
        pytest.skip("this MPI's modules are for another compiler")
    configure(tmp_path, LANGUAGE="Fortran", FIND_MPI="after", CMAKE_PREFIX_PATH=installed.root,
              CMAKE_Fortran_FLAGS="-std=f2008 -Wall -Werror")
    run(["cmake", "--build", tmp_path])
    assert installed.mpirun(2, tmp_path / "consumer").stdout.count("status 0 of 2 ranks") == 2


def test_find_package_refuses_a_project_with_another_mpi(installed, tmp_path):
    other = shutil.which("mpicc.mpich" if installed.family == "openmpi" else "mpicc.openmpi")
    if not other:
        pytest.skip("needs both of Debian's MPIs")
    error = configure(tmp_path, status=1, LANGUAGE="C", FIND_MPI="before", MPI_C_COMPILER=other,
                      CMAKE_PREFIX_PATH=installed.root).stderr
    assert "This Overlap was built for the MPI in" in " ".join(error.split())


def test_pkg_config(installed, tmp_path):
    flags = run(["pkg-config", "--cflags", "--libs", "progress", "ndelay"],
                {"PKG_CONFIG_PATH": installed.root / "lib/pkgconfig"}).stdout
    run(["cc", CONSUMER / "consumer.c", "-o", tmp_path / "consumer", *shlex.split(flags)])
    check(installed, tmp_path / "consumer")


def test_a_program_that_links_the_preload_needs_no_progress_run(installed, tmp_path):
    (tmp_path / "a.c").write_text(
        "#include <mpi.h>\nint main(void) { return MPI_Init(0, 0) || MPI_Finalize(); }\n")
    flags = run(["pkg-config", "--cflags", "--libs", "progress-preload"],
                {"PKG_CONFIG_PATH": installed.root / "lib/pkgconfig"}).stdout
    run(["cc", "a.c", "-o", "by_flags", *shlex.split(flags)], cwd=tmp_path)
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.22)\nproject(a C)\nfind_package(Overlap REQUIRED)\n"
        "target_link_options(Overlap::progress INTERFACE LINKER:--as-needed)\n"
        "add_executable(by_cmake a.c)\ntarget_link_libraries(by_cmake PRIVATE Overlap::preload)\n")
    run(["cmake", "-G", "Ninja", ".", f"-DCMAKE_PREFIX_PATH={installed.root}"], cwd=tmp_path)
    run(["cmake", "--build", tmp_path])
    for program in ("by_flags", "by_cmake"):
        done = installed.mpirun(2, tmp_path / program, env={"PROGRESS_REPORT": 1})
        assert done.stderr.count("report for 2 ranks, mode on") == 1


def test_fetch_content(build, tmp_path):
    # A repository of the working tree, so that the test sees uncommitted changes.
    git = ["git", f"--git-dir={tmp_path}/overlap.git", "-c", "user.name=test",
           "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    run([*git, "init", "--bare", "--initial-branch=main"])
    for words in (["add", "--all"], ["commit", "--message=Snapshot"]):
        run([*git, f"--work-tree={CHECKOUT}", *words], cwd=CHECKOUT)
    folder = tmp_path / "build"
    configure(folder, LANGUAGE="C", GIT_URL=(tmp_path / "overlap.git").as_uri(),
              MPI_C_COMPILER=build.info["mpicc"])
    run(["cmake", "--build", folder, "--target", "consumer"], timeout=600)
    check(build, folder / "consumer")
    assert "overlap_rma" not in (folder / "build.ninja").read_text()
    assert not (folder / "CPackConfig.cmake").exists()
