"""The benchmarks on this machine's own GPUs. Each run checks its data, and fails if it is wrong."""

import pytest

from support.benchmarks import COLLECTIVES, ONE_CELL, launch, measure

MESSAGES = ["exchange", "send", "latency", "bandwidth", "bibandwidth"]
SIZES = "-m 8:16M"


@pytest.fixture(scope="module")
def matrix(build):
    found = measure(build, "overlap_transfer", "-m 1000003", ranks=1)
    if found.meta["gpu_model"] is None:
        pytest.skip(found.meta["warnings"][-1])
    return found


@pytest.fixture(scope="module")
def vendor(matrix):
    return next(row["memory"] for row in matrix.rows
                if row["source"] == row["destination"] == "gpu0")


def test_engine_and_kernel_copy_to_and_from_the_gpu(matrix):
    assert {(how, to.startswith("gpu")) for how, source, to in matrix.cells(
        "transfer", "source", "destination") if source == "gpu0"} == {
            ("engine", False), ("engine", True), ("kernel", False), ("kernel", True)}


@pytest.mark.parametrize("memory", ["D D", "D H", "H D", "M M"])
@pytest.mark.parametrize("transfer", ["staged", "auto"])
def test_messages(build, vendor, memory, transfer):
    found = measure(build, "overlap_pt2pt", f"--op {','.join(MESSAGES)} {SIZES} -W 4 {ONE_CELL} "
                    f"--compute-with gpu --transfer {transfer} -d {vendor} {memory}")
    direct = transfer == "auto" and found.meta["gpu_aware_mpi"]
    assert set(found.cells("operation", "transfer")) == {
        (name, "direct" if direct else "staged") for name in MESSAGES}


@pytest.mark.parametrize("transfer", ["staged", "auto"])
def test_strided_messages(build, vendor, transfer):
    found = measure(build, "overlap_pt2pt", f"{SIZES} {ONE_CELL} --layout strided "
                    f"--transfer {transfer} -d {vendor}")
    assert set(found.cells("layout", "memory")) == {("strided", vendor)}


@pytest.mark.parametrize("flags", ["--blocking", ONE_CELL])
def test_collectives(build, vendor, flags):
    found = measure(build, "overlap_coll",
                    f"--op {','.join(COLLECTIVES)} {SIZES} -d {vendor} {flags}", ranks=3)
    assert set(found.cells("operation", "memory")) == {(name, vendor) for name in COLLECTIVES}


def skip_if_refused(build, program, flags, cause, ranks):
    result = launch(build, program, flags, ranks=ranks, status=None)
    if result.returncode == 2 and any(words in result.stderr for words in cause):
        pytest.skip(result.stderr)


def test_windows(build, vendor):
    flags = f"--op get,put -d {vendor} {ONE_CELL}"
    skip_if_refused(build, "overlap_rma", flags, ["GPU-aware", "does not vouch"], 2)
    found = measure(build, "overlap_rma", f"{flags} {SIZES}")
    assert set(found.cells("operation", "memory")) == {("get", vendor), ("put", vendor)}


def test_the_vendors_collectives(build, matrix, vendor):
    library = "nccl" if vendor == "cuda" else "rccl"
    gpus = len({row["source"] for row in matrix.rows if row["source"].startswith("gpu")})
    flags = f"--library {library} --blocking --op {','.join(COLLECTIVES)}"
    skip_if_refused(build, "overlap_coll", f"{flags} -m 16", ["cannot be loaded"], gpus)
    found = measure(build, "overlap_coll", f"{flags} {SIZES}", ranks=gpus)
    assert set(found.cells("operation", "library")) == {(name, library) for name in COLLECTIVES}
