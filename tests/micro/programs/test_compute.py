"""What runs between the post and the completion: fixed times, the mode test, memory-bound work."""

import json

import pytest

from support.benchmarks import launch, measure
from support.build import run
from support.tools import read_csv


def test_fixed_times_are_the_same_work_at_every_size_and_tests_cut_it_up(build, tmp_path):
    log = tmp_path / "work"
    logged = {"LD_PRELOAD": build.root / "tests/lib/libno_work.so", "WORK_LOG": log}
    table = launch(build, "overlap_rma", "--op get -m 8:16 --compute 0,250us --modes none,test "
                   f"-i 1 -o {tmp_path}", env=logged).stdout
    # On each rank and size: the baseline and none in one piece, and test in three.
    pieces = [int(ns) for ns in log.read_text().split() if 0 < int(ns) < 15_000_000]
    assert sorted(pieces) == [50_000] * 4 + [100_000] * 8 + [250_000] * 8
    for name in ("results.csv", "samples.csv"):
        rows = [row for row in read_csv(tmp_path / name) if row.get("kind") != "comm"]
        assert {(row["compute_pct"], row["compute_asked_us"], row["compute_kind"])
                for row in rows} == {("", us, "arithmetic") for us in ("0.0000", "250.0000")}
    assert table.count("At 250 us compute, test ") == 2


@pytest.mark.parametrize("program, flags", [
    ("overlap_pt2pt", "--op exchange"), ("overlap_pt2pt", "--op exchange --persistent"),
    ("overlap_rma", "--op rget_accumulate --ops-per-target 1")])
def test_over_a_network_tests_move_the_data_during_the_compute(build, program, flags):
    if build.is_intel:
        pytest.skip("over TCP, Intel MPI's tests leave the data where it is")
    if program == "overlap_rma" and build.family == "openmpi" and build.mpi_version >= (5, 0):
        pytest.skip("Open MPI 5 moves this in the post")
    # The link needs 4 ms for the data, which a loaded machine only lengthens.
    found = measure(build, program, f"{flags} -m 512K --compute 20ms --modes none,test -i 3 "
                    "--max-time 30", link=True)
    none, test = found.rows
    assert (test["mode"], test["placement"]) == ("test", None)
    assert test["wait_us"] < none["wait_us"] / 2
    assert not found.meta["link_bypassed"]


def test_memory_bound_work_grows_with_the_time_that_is_asked_for(build):
    found = measure(build, "overlap_coll", "-m 8 --compute 100us,20ms --compute-kind memory "
                    "--modes none -i 3 --max-time 30", ranks=1)
    short, long = found.rows
    assert set(found.cells("compute_kind")) == {("memory",)}
    assert long["compute_us"] > 2000 and long["compute_us"] > 10 * short["compute_us"]


def test_traffic_that_goes_round_the_link_fails_at_every_size(build, tmp_path):
    shared_memory = ["MPIR_CVAR_NOLOCAL=0", "UCX_TLS=sm,self", "OMPI_MCA_btl=vader,self",
                     "I_MPI_FABRICS=shm"]
    result = build.mpirun(2, "/usr/bin/env", *shared_memory, build.program("overlap_pt2pt"), "-m",
                          "1:64K", "-o", tmp_path, link=True, status=1)
    assert result.stderr.count("its data does not cross the emulated link") == 17
    assert read_csv(tmp_path / "results.csv") == []
    assert json.loads((tmp_path / "meta.json").read_text())["link_bypassed"] is True


def test_a_slow_rank_is_named_under_the_table(build, tmp_path):
    words = [build.program("overlap_pt2pt"),
             *f"-m 8 --compute 2ms --modes none -i 3 -x 1 -o {tmp_path}".split()]
    no_work = f"LD_PRELOAD={build.root / 'tests/lib/libno_work.so'}"
    table = run([*build.launcher(1), "env", no_work, *words, ":", "-np", 1, *words]).stdout
    meta = json.loads((tmp_path / "meta.json").read_text())
    assert table.endswith(f"\n{meta['verdict'][-1]}\n")
    assert meta["verdict"][-1].startswith(f"Rank 1 on {meta['hosts'][0]} is slower than the rest")
