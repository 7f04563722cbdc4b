"""overlap_coll on host memory."""

import re

import pytest

from support.benchmarks import COLLECTIVES, ONE_CELL, corrupting, launch, measure, refusal
from support.tools import read_csv

PROGRAM = "overlap_coll"
EVERY = f"--op {','.join(COLLECTIVES)},barrier"


@pytest.mark.parametrize("ranks, link", [(1, False), (2, True), (3, False)])
def test_every_sweep_delivers_its_data(build, ranks, link):
    found = measure(build, PROGRAM, f"{EVERY} -m 70000 {ONE_CELL}", ranks=ranks, link=link)
    assert found.cells("operation", "size_bytes") == [
        *((name, 70000) for name in COLLECTIVES), ("barrier", 0)]
    assert set(found.cells("mode", "library", "ranks")) == {("progress", "mpi", ranks)}


def test_bus_bandwidth_is_that_of_nccl_tests(build):
    found = measure(build, PROGRAM, f"{EVERY} --blocking -m 1200", ranks=3)
    *rows, barrier = found.rows
    # The bytes that the bandwidth and the bus bandwidth count, on three ranks.
    expected = dict.fromkeys(COLLECTIVES, (3600, 2400)) | {"allreduce": (1200, 1600)}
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
    for line in lines:
        totals = [float(row["total_us"]) for row in rows
                  if (row["size_bytes"], row["compute_pct"]) == (line[0], "100")]
        assert [float(word) for word in line[3::3]] == pytest.approx(totals, rel=1e-3, abs=0.006)


def test_a_sum_of_part_of_a_double_is_skipped_and_the_rest_go_on(build):
    found = measure(build, PROGRAM, "--op reduce,alltoall --blocking -m 4:8")
    assert found.cells("operation", "size_bytes") == [
        ("reduce", 8), ("alltoall", 4), ("alltoall", 8)]
    assert "multiple of 8" in found.skipped()["reduce, 4 B"]


@pytest.mark.parametrize("flags, call", [("--op allreduce", "iallreduce"),
                                         ("--op gather --blocking", "gather")])
def test_a_corrupted_byte_fails_the_run(build, flags, call):
    result = launch(build, PROGRAM, f"{flags} -m 1K", status=1, env=corrupting(build, call))
    assert "wrong data on rank 0" in result.stderr


def test_compute_on_one_side_needs_a_root(build):
    assert "needs an operation with a root" in refusal(build, PROGRAM, "--compute-on sender")
