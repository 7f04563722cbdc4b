"""overlap_pattern, and through a pattern's eyes, starts on the clock."""

import hashlib
import json
import os
import statistics

import pytest

from support.benchmarks import corrupting, launch, measure, refusal
from support.build import run

PROGRAM = "overlap_pattern"


@pytest.fixture
def halo(build):
    return build.root / "tests/lib/libhalo.so"


@pytest.fixture
def barrier(build):
    return build.root / "tests/lib/libtest_pattern.so"


@pytest.mark.parametrize("ranks, link", [(2, True), (3, False)])
def test_the_example_goes_through_every_mode(build, halo, ranks, link):
    found = measure(build, PROGRAM, f"{halo} -m 36:72 --compute 300us --modes none,test,progress",
                    ranks=ranks, link=link)
    assert found.cells("benchmark", "operation", "size_bytes", "mode") == [
        (PROGRAM, "halo", 72, mode) for mode in ("none", "test", "progress")]
    assert "multiple of 8" in found.skipped()["halo, 36 B, compute on all"]
    assert found.meta["pattern"] == {"name": "halo", "path": str(halo),
                                     "sha256": hashlib.sha256(halo.read_bytes()).hexdigest()}


def test_the_examples_check_notices_a_wrong_byte(build, halo):
    result = launch(build, PROGRAM, f"{halo} -m 8", status=1, env=corrupting(build, "isend"))
    assert "wrong data on rank 0 in halo, 8 B" in result.stderr


def test_one_rank_can_skip_a_case_or_fail_the_run(build, barrier):
    result = launch(build, PROGRAM, f"{barrier} -m 8:64 --compute 300us --modes test "
                    "--format json", status=1)
    document = json.loads(result.stdout)
    assert [row["size_bytes"] for row in document["results"]] == [8]
    assert [each["reason"] for each in document["meta"]["skipped"]] == [
        "the pattern's set-up says: not 16"]
    assert "wrong data on rank 1 in test_pattern, 32 B, compute on all: the halo is stale" \
        in result.stderr


def test_what_is_no_pattern_is_refused(build):
    assert "LIBRARY is required" in run([build.program(PROGRAM)], status=2).stderr
    assert "does not export overlap_pattern_setup" in refusal(
        build, PROGRAM, str(build.root / "lib/libndelay.so"), ranks=1)


def test_ranks_whose_clocks_differ_start_together(build, barrier, tmp_path):
    shifted = ["unshare", "--map-current-user", "--keep-caps", "--time", "--fork", "--monotonic"]
    if os.geteuid() == 0:
        del shifted[1:3]
    if len(os.sched_getaffinity(0)) < 2 or run([*shifted, 1, "true"], status=None).returncode:
        pytest.skip("this needs two CPUs and time namespaces")
    # Each rank's monotonic clock is ahead by its process id, in seconds. The real time is shared.
    result = build.mpirun(
        2, "/bin/sh", "-c", f'exec {" ".join(shifted)} $$ "$@"', "sh", build.program(PROGRAM),
        barrier, "-m", 8, "--compute", "50us", "--modes", "none", "--start", "clock", "-i", 20,
        "-x", 0, "--format", "json", env={"POST_LOG": tmp_path / "posts"}, link=os.geteuid() != 0)
    row, = json.loads(result.stdout)["results"]
    assert (row["start"], row["samples"]) == ("clock", 20)
    posts = [list(map(int, (tmp_path / f"posts{rank}").read_text().split())) for rank in (0, 1)]
    # Three baselines and a total in each round, and any that were late.
    assert len(posts[0]) >= 4 * 20 + row["late_samples"]
    apart_us = sorted(abs(a - b) / 1e3 for a, b in zip(*posts))
    assert statistics.median(apart_us[:4 * 20]) < row["start_error_us"] + 10


def test_crowded_ranks_cannot_start_on_the_clock(build):
    threads = {"OMP_NUM_THREADS": 2 * os.cpu_count()}
    assert "--start: ranks that share a CPU" in refusal(build, "overlap_coll", "--start clock",
                                                        ranks=1, env=threads)
