"""overlap_transfer with no GPU in sight."""

import itertools
import re

import pytest

from support.benchmarks import BRIEF, refusal
from support.build import run
from support.tools import read_csv

PROGRAM = "overlap_transfer"
NO_GPU = {"CUDA_VISIBLE_DEVICES": -1, "HIP_VISIBLE_DEVICES": -1}


def test_without_a_gpu_or_a_launcher_it_prints_the_numa_part(build, tmp_path):
    result = run([build.program(PROGRAM), *BRIEF, "-m", 100001, "-o", tmp_path], env=NO_GPU)
    rows = read_csv(tmp_path / "results.csv")
    nodes = list(dict.fromkeys(row["source"] for row in rows))
    assert nodes and all(re.fullmatch(r"numa\d+|host", node) for node in nodes)
    assert [(row["direction"], row["source"], row["destination"]) for row in rows] == list(
        itertools.product(["one_way", "both_ways"], nodes, nodes))
    for row in rows:
        moved = 100001 * (2 if row["direction"] == "both_ways" else 1)
        assert (row["memory"], row["transfer"]) == ("host", "cpu")
        assert float(row["bandwidth_mbps"]) * float(row["total_us"]) == pytest.approx(moved, 1e-3)
    assert result.stdout.count("from \\ to") == 2
    assert "No GPU is measured: no cuda device" in result.stderr


@pytest.mark.parametrize("flags, ranks, cause", [
    ("-d cuda", 1, "no cuda device"), ("-d rocm", 1, "no rocm device"),
    ("-m 100000G", 1, "GiB of memory"), ("", 2, "from one process")])
def test_bad_usage_is_refused(build, flags, ranks, cause):
    assert cause in refusal(build, PROGRAM, flags, ranks=ranks, env=NO_GPU)
