import re
import tempfile
from pathlib import Path

import pytest

from support.build import run

# Debian switches Open MPI's UCX layer off.
UCX = {"OMPI_MCA_pml": "ucx", "OMPI_MCA_pml_ucx_tls": "any", "OMPI_MCA_pml_ucx_devices": "any",
       "UCX_TLS": "self,sm"}


@pytest.fixture
def scenario(build, tmp_path):
    """Runs one of scenarios/ in a fresh folder. A transport is "shm", "ucx", "link" or a kind
    of link."""
    def launch(name, level="serialized", transport="shm", ranks=2, env=None, status=0):
        if transport == "ucx" and build.family != "openmpi":
            pytest.skip("only Open MPI has a choice of layers")
        link = {"shm": False, "ucx": False, "link": True}.get(transport, transport)
        result = build.mpirun(
            ranks, "progress_scenario", name, level, link=link, status=status,
            env={**(UCX if transport == "ucx" else {}), **(env or {})},
            cwd=tempfile.mkdtemp(dir=tmp_path))
        assert result.stdout.count(" passed") == (ranks if status == 0 else 0), result.stdout
        return result
    return launch


class Preloaded:
    """Runs programs under progress_run."""

    def __init__(self, build):
        self.build = build
        self.library = build.root / "lib/libprogress_preload.so"
        self.mpi_library = self.mpi_of(build.program("preload_starved"))
        needed = run(["ldd", self.mpi_library]).stdout
        self.has_ucx = build.family == "openmpi" or "libucp" in needed
        # The Open MPI component that needs the target's help. Version 5 has none.
        old = build.family == "openmpi" and build.mpi_version < (5, 0)
        self.needy = {"OMPI_MCA_osc": "pt2pt"} if old else {}

    @staticmethod
    def mpi_of(path):
        needed = run(["ldd", path]).stdout
        return Path(re.search(r"libmpi(?:ch|_abi)?\.so\S* => (\S+)", needed).group(1))

    def __call__(self, program, *args, ranks=2, env=None, **options):
        path = program if "/" in str(program) else self.build.program(f"preload_{program}")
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


@pytest.fixture
def compiled(build, tmp_path):
    def compile_c(name, source, *flags, mpi=False):
        (tmp_path / "source.c").write_text(source)
        shared = ["-shared", "-fPIC"] if ".so" in name else []
        run([build.info["mpicc"] if mpi else "cc", "source.c", *shared, *flags, "-o", name],
            cwd=tmp_path)
        return tmp_path / name
    return compile_c
