"""Other people's threads: strategies that --modes loads, and one that the benchmark cannot stop."""

import hashlib
import json
import os
import re
import shutil

import pytest

from support.benchmarks import launch, measure, refusal
from support.build import run
from support.tools import read_csv

PROGRAM = "overlap_pt2pt"


def library(build, name):
    return build.root / f"tests/lib/lib{name}.so"


def test_a_strategy_gets_its_own_calls_and_its_cost_is_counted(build, tmp_path):
    path = library(build, "test_strategy")
    result = launch(build, PROGRAM, f"-m 1K --compute 50us -i 3 --max-time 30 -o {tmp_path} "
                    f"--modes my-own={path},none,progress", env={"STRATEGY": "brief"})
    # Two more stops come from within its finalize. Any call that went astray would change that.
    counts = re.findall(r"strategy: (\d+) starts, (\d+) stops", result.stderr)
    assert counts == [("7", "9")] * 2
    none, _, mine = read_csv(tmp_path / "results.csv")
    assert (none["mode"], mine["mode"], mine["placement"]) == ("none", "my-own", "")
    assert float(mine["thread_cpu_us"]) > 1900 > 2 * float(none["thread_cpu_us"])
    assert float(mine["wakeups"]) >= 2 > float(none["wakeups"])
    assert "my-own" in result.stdout
    meta = json.loads((tmp_path / "meta.json").read_text())
    assert meta["thread_level"] == "multiple"
    assert meta["strategies"] == [{"name": "my-own", "path": str(path),
                                   "sha256": hashlib.sha256(path.read_bytes()).hexdigest()}]


def test_the_example_and_our_own_library_serve_an_origin_as_strategies(build, tmp_path):
    ours = build.root / "lib/libprogress.so"
    modes = f"none,mine={library(build, 'example_strategy')},ours={ours}," \
            f"copy={shutil.copy(ours, tmp_path)}"
    result = launch(build, "overlap_passive", f"--window create --modes {modes} -i 3 "
                    f"--max-time 30 -o {tmp_path}", link=True, env={"PROGRESS_REPORT": 1})
    # The report is of the linked library. The copy hooks the same calls, and must pass them on.
    assert int(re.search(r"woken by: (\d+) events", result.stderr)[1]) > 0
    samples = read_csv(tmp_path / "samples.csv")
    # The target works for 40 ms. A loaded machine only makes that longer.
    none, *served = (sorted(float(each["time_us"]) for each in samples
                            if (each["kind"], each["mode"]) == ("latency", mode))
                     for mode in ("none", "mine", "ours", "copy"))
    assert all(times[0] < none[len(none) // 2] / 2 for times in served)
    assert "after its progress_stop" not in result.stderr
    # Open MPI 4.1's one-sided operations over TCP refuse that level.
    assert ("MPI_THREAD_MULTIPLE is off" in result.stderr) == (
        build.family == "openmpi" and build.mpi_version < (5, 0))


@pytest.mark.parametrize("after", [1, 5])
def test_a_thread_that_runs_on_fails_the_run_and_leaves_no_rows(build, tmp_path, after):
    result = launch(build, PROGRAM, "-m 1K --compute 10ms -i 8 --max-time 30 "
                    f"--modes none,wild={library(build, 'test_strategy')} -o {tmp_path}",
                    env={"STRATEGY": "runaway", "RUNAWAY_AFTER": after}, status=1)
    assert result.stderr.count("the strategy wild goes on running after its progress_stop") == 1
    assert read_csv(tmp_path / "results.csv") == []


def test_a_thread_that_only_ticks_on_is_pointed_out(build):
    found = measure(build, "overlap_coll", "-m 8 --compute 100 "
                    f"--modes tick={library(build, 'test_strategy')}", env={"STRATEGY": "ticking"})
    assert found.cells("mode") == [("tick",)]
    assert any("tick still wakes after" in warning for warning in found.meta["warnings"])


@pytest.mark.parametrize("modes, cause", [
    ("a=absent.so", "absent.so: there is no such file"),
    ("none,a=absent.so --blocking", "absent.so: there is no such file"),
    (f"a={__file__}", "as a shared library"),
    # It links libprogress, whose call must not stand in.
    ("a={lib}/libstopless_strategy.so", "does not export progress_stop"),
    ("a={lib}/libtest_strategy.so,b={lib}/libtest_strategy.so", "a and b are one file")])
def test_a_library_that_cannot_serve_is_refused(build, modes, cause):
    flags = "--modes " + modes.replace("{lib}", str(build.root / "tests/lib"))
    assert cause in refusal(build, "overlap_coll", flags, ranks=1)


@pytest.mark.parametrize("linked", [True, False])
def test_a_library_for_another_mpi_is_refused(build, tmp_path, linked):
    other = shutil.which("mpicc.openmpi" if build.family == "mpich" else "mpicc.mpich")
    if other is None or build.family == "other":
        pytest.skip("no MPI with another ABI is installed")
    source, code, path = tmp_path / "other.c", tmp_path / "other.o", tmp_path / "libother.so"
    source.write_text("#include <mpi.h>\nvoid progress_init(void) { MPI_Barrier(MPI_COMM_WORLD); }")
    run([other, "-c", "-fPIC", source, "-o", code])
    run([other if linked else "cc", "-shared", code, "-o", path])
    assert "built for another MPI" in refusal(build, "overlap_coll", f"--modes a={path}", ranks=1)


def test_time_that_an_unknown_thread_takes_is_not_part_of_the_compute(build):
    rival = library(build, "rival_mpi")
    result = run(["taskset", "-c", min(os.sched_getaffinity(0)), "env", f"LD_PRELOAD={rival}",
                  build.program("overlap_coll"), "-m", 8, "--compute", "40ms", "--modes", "none",
                  "-i", 3, "--format", "json"])
    document = json.loads(result.stdout)
    row, = document["results"]
    # The two threads get equal shares of their CPU, whatever else runs there.
    assert row["slowdown"] > 1.4
    assert row["thread_cpu_us"] > row["compute_us"] / 2
    assert document["meta"]["ld_preload"] == str(rival)
    assert any("cannot stop" in warning for warning in document["meta"]["warnings"])
