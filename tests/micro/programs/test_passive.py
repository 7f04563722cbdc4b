"""overlap_passive: its figures, and the check of operations that ran many times."""

import itertools
import json
import statistics

import pytest

from support.benchmarks import launch, measure
from support.tools import read_csv

PROGRAM = "overlap_passive"
MODES = ["none", "progress", "offloaded"]


def test_figures_follow_from_the_samples(build, tmp_path):
    table = launch(build, PROGRAM, f"-i 1 -o {tmp_path}").stdout
    rows, samples = read_csv(tmp_path / "results.csv"), read_csv(tmp_path / "samples.csv")
    assert [(row["window"], row["mode"]) for row in rows] == list(
        itertools.product(["create", "allocate", "dynamic"], MODES))
    for row in rows:
        def times(kind, mode, column="time_us"):
            return [float(each[column]) for each in samples
                    if (each["window"], each["kind"], each["mode"]) == (row["window"], kind, mode)]

        posts, waits = (times("latency", row["mode"], part) for part in ("post_us", "wait_us"))
        latencies = times("latency", row["mode"])
        assert list(map(sum, zip(posts, waits))) == pytest.approx(latencies, abs=2e-4)
        assert float(row["wait_us"]) == pytest.approx(statistics.median(waits), abs=2e-4)
        slowdown = times("total", row["mode"])[0] / times("compute", "none")[0]
        columns = ("latency_us", "latency_mean_us", "latency_p99_us", "slowdown")
        assert [float(row[column]) for column in columns] == pytest.approx(
            [statistics.median(latencies), statistics.mean(latencies), max(latencies), slowdown],
            abs=2e-4)
    assert table.count("progress (shared)") == 3


def test_over_a_network_only_a_thread_serves_the_origin(build, tmp_path):
    launch(build, PROGRAM, f"--window create --modes none,progress -i 5 --max-time 30 "
           f"-o {tmp_path}", link=True)
    samples = read_csv(tmp_path / "samples.csv")
    none, progress = ([float(each["time_us"]) for each in samples
                       if (each["kind"], each["mode"]) == ("latency", mode)] for mode in MODES[:2])
    # The target works for 40 ms. A loaded machine only makes that longer.
    assert statistics.median(none) > 15_000
    assert min(progress) < statistics.median(none) / 2
    verdict = json.loads((tmp_path / "meta.json").read_text())["verdict"]
    assert verdict[0] == "With none, the origin waits until the target has computed."


def test_operations_that_come_after_the_compute_do_not_count(build, tmp_path):
    launch(build, PROGRAM, f"--window create --modes none -i 3 --max-time 30 -o {tmp_path}",
           env={"LD_PRELOAD": build.root / "tests/lib/libno_work.so"})
    assert [each["kind"] for each in read_csv(tmp_path / "samples.csv")].count("latency") == 3


def test_several_origins_write_and_every_addition_is_counted(build):
    operations = ["accumulate", "fetch_and_op", "put"]
    found = measure(build, PROGRAM, f"--op {','.join(operations)} --window create --modes progress",
                    ranks=5)
    assert found.cells("operation") == [(name,) for name in operations]


def test_a_lost_addition_fails_the_run(build):
    # The origins are the lower half, so with four ranks the faulty rank 1 is one. With two
    # targets, its first two operations are the baseline, and its third meets one that computes.
    faulty = {"LD_PRELOAD": build.root / "tests/lib/libdropping_mpi.so", "DROP_OPERATION": 3}
    result = launch(build, PROGRAM, "--op accumulate --window create --modes progress -x 0",
                    ranks=4, status=1, env=faulty)
    assert "wrong data on rank 2" in result.stderr


@pytest.mark.parametrize("variables, preloaded", [({}, True), ({"PROGRESS_MODE": "off"}, False)])
def test_the_doorbell_is_recorded(build, variables, preloaded):
    result = build.mpirun(2, "progress_run", build.program(PROGRAM), "-i", 1, "-x", 0, "--window",
                          "create", "--format", "json", env=variables)
    document = json.loads(result.stdout)
    assert document["meta"]["preloaded"] is preloaded
    assert [row["mode"] for row in document["results"]] == MODES
