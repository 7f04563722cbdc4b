"""overlap_pt2pt on host memory."""

import itertools
import json
import re
import statistics

import pytest

from support.benchmarks import ONE_CELL, corrupting, launch, measure, refusal
from support.tools import read_csv

PROGRAM = "overlap_pt2pt"
SWEEPS = ["exchange", "send", "halo"]
PLAIN = ["latency", "bandwidth", "bibandwidth"]


@pytest.mark.parametrize("ranks, link, persistent, layout", [
    (2, True, "no", "contiguous"), (5, False, "yes", "contiguous"), (2, False, "no", "strided")])
def test_every_operation_delivers_its_data(build, ranks, link, persistent, layout):
    flags = f"--op {','.join(SWEEPS + PLAIN)} -m 70007 -W 3 {ONE_CELL} --layout {layout}"
    found = measure(build, PROGRAM, flags + " --persistent" * (persistent == "yes")
                    + " --block 73" * (layout == "strided"), ranks=ranks, link=link)
    assert set(found.cells("layout")) == {(layout,)}
    assert all(row["thread_cpu_us"] >= 0 and row["wakeups"] >= 0 for row in found.rows)
    assert found.cells("operation", "mode", "compute_pct", "messages_in_flight") == [
        *((name, "progress", 100, None) for name in SWEEPS), ("latency", "none", None, None),
        ("bandwidth", "none", None, 3), ("bibandwidth", "none", None, 3)]
    assert set(found.cells("memory", "transfer", "persistent")) == {("host", None, persistent)}
    assert any("odd" in warning for warning in found.meta["warnings"]) == (ranks == 5)


def test_plain_figures_follow_from_the_samples(build, tmp_path):
    table = launch(build, PROGRAM, f"--op {','.join(PLAIN)} -m :2 -o {tmp_path}").stdout
    rows, samples = read_csv(tmp_path / "results.csv"), read_csv(tmp_path / "samples.csv")
    cases = [(row["operation"], row["size_bytes"]) for row in rows]
    assert cases == list(itertools.product(PLAIN, "12"))
    for case, row in zip(cases, rows):
        time_us = statistics.median(float(each["time_us"]) for each in samples
                                    if (each["operation"], each["size_bytes"]) == case)
        moved = int(row["size_bytes"]) * dict(zip(PLAIN, (1, 64, 128)))[row["operation"]]
        assert float(row["bandwidth_mbps"]) == pytest.approx(moved / time_us, rel=0.01, abs=1e-4)
        if row["operation"] == "latency":
            assert float(row["latency_us"]) == pytest.approx(time_us, abs=2e-4)
            assert float(row["latency_p99_us"]) > 0
        else:
            assert row["latency_us"] == row["latency_p99_us"] == ""
    assert json.loads((tmp_path / "meta.json").read_text())["thread_level"] == "single"
    assert len(re.findall(r"^ *[12] B ", table, re.MULTILINE)) == 6


def test_only_one_way_traffic_has_a_side_that_computes(build):
    found = measure(build, PROGRAM, f"--op exchange,send -m 1K --compute-on receiver {ONE_CELL}")
    assert found.cells("operation", "compute_on") == [("send", "receiver")]
    assert "use --op send" in found.skipped()["exchange, 1 KiB, compute on receiver"]


@pytest.mark.parametrize("flags", ["--compute-on sender --thread-level multiple",
                                   "--layout strided --block 64"])
def test_partitions_are_delivered_or_the_mpi_is_said_to_lack_them(build, flags):
    if "strided" in flags and (build.family, build.mpi_version) == ("openmpi", (5, 0)):
        pytest.skip("Open MPI 5.0 places partitions by the datatype's size, not its extent")
    found = measure(build, PROGRAM, f"--op partitioned,send --partitions 3 -m 3K --compute 400us "
                    f"--modes none,test,progress {flags}")
    if build.family == "openmpi" and build.mpi_version < (5, 0):
        assert ["lacks MPI_Psend_init" in reason for reason in found.skipped().values()] == [True]
    else:
        assert found.cells("operation", "partitions")[:3] == [("partitioned", 3)] * 3


def test_a_gap_that_moves_fails_the_run(build):
    result = launch(build, PROGRAM, "-m 4K --layout strided", status=1,
                    env=corrupting(build, "vector"))
    assert "byte 1024 of 8192 differs, in a gap between blocks" in result.stderr


@pytest.mark.parametrize("operation, call", [("exchange", "isend"), ("latency", "send")])
def test_a_corrupted_byte_fails_the_run(build, operation, call):
    result = launch(build, PROGRAM, f"--op {operation} -m 1001", status=1,
                    env=corrupting(build, call))
    assert re.search(f"wrong data on rank 0 in {operation}.*byte 1000 of 1001", result.stderr)


@pytest.mark.parametrize("flags, cause", [
    ("--op bibandwidth -m 8G -W 100000", "GiB of memory"),
    ("--op partitioned -m 100", "--partitions is 8, which does not divide a message of 100 B"),
    ("--op partitioned -m 4K --layout strided", "--block is 1 KiB, which does not divide a part"),
    ("--partitions 4", "--partitions: it needs --op partitioned"),
    ("D X", "'X' is unknown; choose from H, D, M"),
])
def test_bad_usage_is_refused(build, flags, cause):
    assert cause in refusal(build, PROGRAM, flags)


def test_a_size_that_no_int_can_count_is_refused(build):
    assert "at most 2147483647 elements" in refusal(build, PROGRAM, f"-m {2**40 + 1}")
