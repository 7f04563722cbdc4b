import re
from pathlib import Path

import pytest

from support.build import run


class Preloaded:
    """Runs programs under progress_run."""

    def __init__(self, build):
        self.build = build
        self.library = build.root / "lib/libprogress_preload.so"
        self.mpi_library = self.mpi_of(build.root / "lib/libprogress.so")
        version = run([build.info["mpiexec"], "--version"]).stdout
        self.mpi_major = int(re.search(r"(\d+)\.\d+", version).group(1))
        # The Open MPI component that needs the target's help. Version 5 has none.
        old = build.family == "openmpi" and self.mpi_major < 5
        self.needy = {"OMPI_MCA_osc": "pt2pt"} if old else {}

    @staticmethod
    def mpi_of(path):
        return Path(re.search(r"libmpi(?:ch)?\.so\S* => (\S+)", run(["ldd", path]).stdout).group(1))

    def __call__(self, program, *args, ranks=2, env=None, **options):
        path = program if "/" in str(program) else self.build.program(f"preload_{program}")
        # A sanitized library is preloaded ahead of the sanitizer's own.
        env = {"ASAN_OPTIONS": "detect_leaks=0:verify_asan_link_order=0", **(env or {})}
        return self.build.mpirun(ranks, "progress_run", path, *args, env=env, **options)

    def require(self, path, package):
        """Skips unless `path` is installed and uses the MPI under test."""
        if not Path(path).exists():
            pytest.skip(f"{package} is not installed")
        if self.mpi_of(path).resolve() != self.mpi_library.resolve():
            pytest.skip(f"{package} is built for another MPI")


@pytest.fixture(scope="session")
def preloaded(build):
    return Preloaded(build)
