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
    for variable, name in (("MPI_C_COMPILER", "mpicc"), ("MPIEXEC_EXECUTABLE", "mpiexec")):
        (root / "alternatives" / name).symlink_to(shutil.which(build.info[name]))
        (root / name).symlink_to(root / "alternatives" / name)
        options.append(f"-D{variable}={root / name}")
    run(["cmake", "-S", Path(__file__).parents[2], "-B", root / "build", *options,
         "-DOVERLAP_PROGRAMS=OFF", "-DOVERLAP_FILE=OFF"], timeout=300)
    return root / "build"


def test_a_build_keeps_its_mpi_when_the_default_changes(build, configured):
    info = json.loads((configured / "share/overlap/build.json").read_text())
    package = (configured / "OverlapConfig.cmake").read_text()
    for name in ("mpicc", "mpiexec"):
        assert info[name] == shutil.which(build.info[name]) and f'"{info[name]}"' in package


def test_cpack_attempts_no_deb_without_its_tools(configured):
    assert 'set(CPACK_GENERATOR "TGZ")' in (configured / "CPackConfig.cmake").read_text()
