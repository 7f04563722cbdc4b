"""overlap validate on the real MPI."""

import json
import platform
import shlex
import shutil

import pytest

from support.slurm import NODE

HOST_STEPS = ("versions thread-levels progress pt2pt-host coll-host rma-host latency-h-h "
              "bandwidth-h-h bcast reduce gather scatter allgather alltoall wake-ups").split()
NO_GPU = {"CUDA_VISIBLE_DEVICES": "", "ROCR_VISIBLE_DEVICES": ""}


def test_a_quick_run_passes_on_the_host_and_skips_the_rest(validate):
    # A site's defaults must not switch the preload off in its own step, nor hide its reports.
    found = validate("--quick", status=None,
                     env=NO_GPU | {"PROGRESS_MODE": "off", "PROGRESS_LOCAL": 1})
    assert found.done.returncode == ("FAILED" in found.statuses.values())
    # Debian's MPICH 4.0.2 has this fault; other MPIs may or may not.
    unaligned = found.statuses.pop("rma-unaligned")
    if found.record["stack"]["mpi"] == "MPICH Version: 4.0.2":
        assert unaligned == "FAILED" and "wrong data" in found.reasons["rma-unaligned"]
    elif "Open MPI" in found.record["stack"]["mpi"]:
        assert unaligned == "PASSED"
    assert found.statuses == {
        name: "PASSED" if name in HOST_STEPS else "SKIPPED"
        for name in [*HOST_STEPS, *found.statuses]}, found.done.stdout
    assert "waits without the partner, and " in found.reasons["progress"]
    assert "within one node" in found.reasons["wake-ups"]
    assert "its thread is woken by: " in found.reasons["wake-ups"]
    assert f"\nscheduler {platform.release()} " in (found.folder / "wake-ups.log").read_text()
    assert found.record["completed"] and found.folder.name == "no-gpu"
    assert all((found.folder / f"{name}.log").stat().st_size for name in HOST_STEPS)


def test_under_srun_with_ranks_placed_by_overlap_bind(validate, build, slurm):
    launcher = slurm.command([*slurm.srun(build, 2)[:-2], build.program("overlap_bind")])
    found = validate("--quick", "--only", "versions,bcast", "--launcher",
                     shlex.join(map(str, launcher)), env=NO_GPU)
    assert found.statuses == {"versions": "PASSED", "bcast": "PASSED"}
    bindings = json.loads((found.folder / "bcast/1/meta.json").read_text())["bindings"]
    assert bindings[0]["host"] == NODE and bindings[0]["cpus"] != bindings[1]["cpus"]


@pytest.fixture
def stand_in_prefix(build, tmp_path):
    """A prefix whose GPU is the tests' stand-in. Its device memory faults when a CPU reads it."""
    prefix = tmp_path / "prefix"
    for folder in ("bin", "libexec", "share"):
        shutil.copytree(build.root / folder, prefix / folder)
    (prefix / "lib").symlink_to(build.root / "tests/stand_in/lib")
    return prefix


def test_an_mpi_that_crashes_on_device_memory_fails_with_a_hint(validate, stand_in_prefix):
    found = validate("--quick", "--only", "versions,gpu-transfer,coll-host,transfer-matrix",
                     status=1, prefix=stand_in_prefix)
    assert found.statuses == {"versions": "PASSED", "gpu-transfer": "FAILED",
                              "coll-host": "PASSED", "transfer-matrix": "FAILED"}
    # The copies are made and checked, but a stand-in gives no figures.
    assert "holds no results" in found.reasons["transfer-matrix"]
    mpi = found.record["stack"]["mpi"]
    hints = {"Intel": "set I_MPI_OFFLOAD", "MVAPICH": "set MV2_USE"}
    hint = next((text for name, text in hints.items() if name in mpi), "use an")
    assert f"hint: {hint}" in found.reasons["gpu-transfer"]
    assert found.folder.name != "no-gpu"
