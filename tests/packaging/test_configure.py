"""What configuring records about the machine."""

import json
import shutil
from pathlib import Path

import pytest

from support.build import run


@pytest.fixture(scope="module")
def configured(build, tmp_path_factory):
    """A build folder for an MPI that was named through Debian's alternatives, with no `file`."""
    root = tmp_path_factory.mktemp("configure")
    (root / "alternatives").mkdir()
    options = []
    # A compiler may choose its ABI by the name that it is called by.
    mpicc, mpiexec = (Path(shutil.which(build.info[name])) for name in ("mpicc", "mpiexec"))
    for variable, real in (("MPI_C_COMPILER", mpicc), ("MPIEXEC_EXECUTABLE", mpiexec)):
        (root / "alternatives" / real.name).symlink_to(real)
        (root / real.name).symlink_to(root / "alternatives" / real.name)
        options.append(f"-D{variable}={root / real.name}")
    run(["cmake", "-S", Path(__file__).parents[2], "-B", root / "build", *options,
         "-DOVERLAP_PROGRAMS=OFF", "-DOVERLAP_FILE=OFF",
         f"-DOVERLAP_EXTRA_MPIS={root / mpicc.name};{root / 'alternatives' / mpicc.name}"],
        timeout=300)
    return root / "build"


def test_a_build_keeps_its_mpi_when_the_default_changes(build, configured):
    info = json.loads((configured / "share/overlap/build.json").read_text())
    package = (configured / "OverlapConfig.cmake").read_text()
    for name in ("mpicc", "mpiexec"):
        assert info[name] == shutil.which(build.info[name]) and f'"{info[name]}"' in package


def test_mpis_with_one_abi_are_built_once(configured):
    assert len(list(configured.glob("progress/*/wrappers.inc"))) == 1


@pytest.mark.parametrize("entry, cause", [
    ("/absent/mpicc", "no such program"), ("cc", "no MPI's C compiler")])
def test_a_bad_extra_mpi_stops_the_configuration_and_is_named(configured, entry, cause):
    done = run(["cmake", configured, f"-DOVERLAP_EXTRA_MPIS={entry}"], status=1)
    assert f"names '{entry}'" in done.stderr and cause in " ".join(done.stderr.split())


@pytest.mark.parametrize("options", [
    ["-DCMAKE_SYSTEM_NAME=Linux", "-DCMAKE_SYSTEM_PROCESSOR=ppc64le"],
    ["-DCMAKE_C_FLAGS=-U__x86_64__ -U__AARCH64EL__"]])
def test_an_unknown_architecture_is_refused(tmp_path, options):
    done = run(["cmake", "-S", Path(__file__).parents[2], "-B", tmp_path, *options], status=1)
    assert "only on 64-bit Linux for x86-64" in done.stderr


def test_cpack_attempts_no_deb_without_its_tools(configured):
    assert 'set(CPACK_GENERATOR "TGZ")' in (configured / "CPackConfig.cmake").read_text()
