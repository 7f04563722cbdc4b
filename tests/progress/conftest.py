import tempfile

import pytest

# Debian switches Open MPI's UCX layer off.
UCX = {"OMPI_MCA_pml": "ucx", "OMPI_MCA_pml_ucx_tls": "any", "OMPI_MCA_pml_ucx_devices": "any",
       "UCX_TLS": "self,sm"}


@pytest.fixture
def scenario(build, tmp_path):
    """Runs one of scenarios/ in a fresh folder. A transport is "shm", "link" or "ucx"."""
    def run(name, level="serialized", transport="shm", ranks=2, env=None, status=0):
        if transport == "ucx" and build.family != "openmpi":
            pytest.skip("only Open MPI has a choice of layers")
        result = build.mpirun(
            ranks, "progress_scenario", name, level, link=transport == "link", status=status,
            env={**(UCX if transport == "ucx" else {}), **(env or {})},
            cwd=tempfile.mkdtemp(dir=tmp_path))
        assert result.stdout.count(" passed") == (ranks if status == 0 else 0), result.stdout
        return result
    return run
