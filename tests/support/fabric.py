"""Jobs on the Soft-RoCE device of scripts/fabric/guest."""

from pathlib import Path

import pytest

DEVICE = Path("/sys/class/infiniband/rxe0")
SETTINGS = Path(__file__).parents[2] / "scripts/fabric"


class Stack:
    """UCX or libfabric: `env` puts the build's MPI on it."""

    def __init__(self, name, build):
        self.name = name
        lines = (SETTINGS / f"{name}.env").read_text().splitlines()
        self.env = dict(line.split("=", 1) for line in lines if not line.startswith("#"))
        if build.family == "openmpi" and build.mpi_version < (5, 0):
            # Its osc ucx reads wrong data on this device, with or without Overlap.
            self.env["OMPI_MCA_osc"] = "pt2pt"

    @staticmethod
    def packets():
        """How many the device has sent, which shows that a job did not take another way."""
        return int((DEVICE / "ports/1/hw_counters/sent_pkts").read_text())


@pytest.fixture(params=["ucx", "libfabric"])
def stack(request, build):
    if not DEVICE.exists():
        pytest.skip("needs the guest of scripts/test --fabric")
    if request.param == "libfabric" and build.info["mpiexec"].endswith("/mpiexec.mpich"):
        pytest.skip("Debian's MPICH is built for UCX alone")
    return Stack(request.param, build)
