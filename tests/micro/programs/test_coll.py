"""overlap_coll on host memory."""

import re

import pytest

from support.benchmarks import MPI_COLLECTIVES, corrupting, launch, measure, refusal
from support.tools import read_csv

PROGRAM = "overlap_coll"
EVERY = f"--op {','.join(MPI_COLLECTIVES)},barrier"


@pytest.mark.parametrize("ranks, link, persistent", [
    (1, False, None), (2, True, None), (3, False, None), (4, False, "yes")])
def test_every_sweep_delivers_its_data(build, ranks, link, persistent):
    names = MPI_COLLECTIVES
    if persistent and build.family == "mpich":
        # MPICH 4.0 delivers stale data in these, to a plain C program too.
        names = [name for name in names if name not in ("gather", "scatter", "allgather")]
    found = measure(build, PROGRAM, f"--op {','.join(names)},barrier -m 70000 --compute 100us "
                    "--modes test,progress --test-every 20us" + " --persistent" * bool(persistent),
                    ranks=ranks, link=link)
    assert found.cells("operation", "size_bytes")[::2] == [
        *((name, 70000) for name in names), ("barrier", 0)]
    assert set(found.cells("mode", "library", "ranks", "persistent")) == {
        (mode, "mpi", ranks, persistent) for mode in ("test", "progress")}
    assert not found.meta["link_bypassed"]


def test_an_mpi_without_persistent_collectives_skips_them_and_does_not_fail(build):
    lacking = {"LD_PRELOAD": build.root / "tests/lib/liblacking_mpi.so"}
    found = measure(build, PROGRAM, "--op allreduce,sendrecv --persistent --blocking -m 8",
                    env=lacking)
    assert found.cells("operation") == [("sendrecv",)]
    assert "lacks MPI_Allreduce_init" in found.skipped()["allreduce, 8 B, persistent yes"]
    assert "lacks MPI_Allreduce_init" in refusal(build, PROGRAM, "--persistent", env=lacking)


def test_a_lone_rank_has_no_bandwidth_for_data_that_did_not_move(build):
    found = measure(build, PROGRAM, f"{EVERY} --blocking -m 1K", ranks=1)
    assert [row["operation"] for row in found.rows if row["bandwidth_mbps"] is None] == [
        "bcast", "neighbor_alltoall", "barrier"]
    assert set(found.cells("bus_bandwidth_mbps")) == {(None,)}
    assert "On one rank, bcast moves no data, so it has no bandwidth." in found.meta["warnings"]


def test_bus_bandwidth_is_that_of_nccl_tests(build):
    found = measure(build, PROGRAM, f"{EVERY} --blocking -m 1200", ranks=3)
    *rows, barrier = found.rows
    # The bytes that the bandwidth and the bus bandwidth count, on three ranks.
    expected = dict.fromkeys(MPI_COLLECTIVES, (3600, 2400))
    expected |= {"allreduce": (1200, 1600), "neighbor_alltoall": (2400, 2400)}
    expected |= dict.fromkeys(["bcast", "reduce", "sendrecv"], (1200, 1200))
    assert {row["operation"]: (round(row["bandwidth_mbps"] * row["latency_us"]),
                               round(row["bus_bandwidth_mbps"] * row["latency_us"]))
            for row in rows} == expected
    assert barrier["latency_us"] > 0 and barrier["bandwidth_mbps"] is None


def test_many_sizes_make_one_table_and_the_file_keeps_every_cell(build, tmp_path):
    table = launch(build, PROGRAM, f"-m :64 --compute 50,100 -o {tmp_path}").stdout
    rows = read_csv(tmp_path / "results.csv")
    assert len(rows) == 4 * 2 * 3
    lines = [line.split() for line in table.splitlines() if re.match(r" *\d+ B ", line)]
    assert [line[0] for line in lines] == ["8", "16", "32", "64"]
    header = re.search("^ *size .*", table, re.MULTILINE)[0].split()
    for line in lines:
        totals = [float(row["total_us"]) for row in rows
                  if (row["size_bytes"], row["compute_pct"]) == (line[0], "100")]
        columns = [index + 1 for index, word in enumerate(header) if word == "total"]
        assert [float(line[index]) for index in columns] == pytest.approx(totals, rel=1e-3,
                                                                          abs=0.006)


def test_a_sum_of_part_of_a_double_is_skipped_and_the_rest_go_on(build):
    found = measure(build, PROGRAM, "--op reduce,alltoall --blocking -m 4:8")
    assert found.cells("operation", "size_bytes") == [
        ("reduce", 8), ("alltoall", 4), ("alltoall", 8)]
    assert "multiple of 8" in found.skipped()["reduce, 4 B"]


@pytest.mark.parametrize("flags, call", [
    ("--op allreduce", "iallreduce"), ("--op gather --blocking", "gather"),
    ("--op neighbor_alltoall", "ineighbor_alltoall"), ("--op allreduce --persistent", "startall")])
def test_a_corrupted_byte_fails_the_run(build, flags, call):
    result = launch(build, PROGRAM, f"{flags} -m 1K", status=1, env=corrupting(build, call))
    assert "wrong data on rank 0" in result.stderr


def test_compute_on_one_side_needs_a_root(build):
    assert "needs an operation with a root" in refusal(build, PROGRAM, "--compute-on sender")
