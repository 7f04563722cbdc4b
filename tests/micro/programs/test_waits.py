"""overlap_waits: every wait runs with checked data, and its answers follow from its times."""

import json
import statistics

from support.benchmarks import corrupting, launch, measure, refusal
from support.tools import overlap, read_csv

PROGRAM = "overlap_waits"


def test_every_wait_is_a_row_of_the_table_the_files_and_the_matrix(build, tmp_path):
    table = launch(build, PROGRAM, f"--compute 2ms --modes none,progress -i 1 -o {tmp_path}").stdout
    rows, samples = read_csv(tmp_path / "results.csv"), read_csv(tmp_path / "samples.csv")
    skipped = [each["case"] for each in json.loads((tmp_path / "meta.json").read_text())["skipped"]]
    assert all(case.startswith(("partitioned", "persistent_allreduce")) for case in skipped)
    assert len(rows) == 2 * (41 - len(skipped))
    assert {row["window"] for row in rows} == {"", "create", "allocate", "dynamic"}
    lines = {line.split()[0]: line.split() for line in table.splitlines() if line}
    for row in rows:
        waits = [float(each["time_us"]) for each in samples if each["kind"] == "latency"
                 and (each["operation"], each["mode"]) == (row["operation"], row["mode"])]
        assert float(row["latency_us"]) == statistics.median(waits)
        answer = "yes" if waits[0] > float(row["total_us"]) / 2 else "no"
        assert row["needs_partner"] == answer
        assert lines[row["operation"]][-3 if row["mode"] == "none" else -1] == answer
    alone = [row["needs_partner"] for row in rows if row["mode"] == "none"]
    tally = f"{alone.count('no')} of {len(alone)}"
    assert f"By itself, this MPI completes {tally} waits without the partner" in table
    assert len(read_csv(tmp_path / "ranks.csv")) == 2 * len(rows)
    overlap("plot", tmp_path, "-o", tmp_path / "out", "--format", "md")
    matrix, = (tmp_path / "out").iterdir()
    assert tally in matrix.read_text()


def test_a_synchronous_send_needs_its_partner_unless_that_drives_the_mpi(build):
    strategy = build.root / "tests/lib/libexample_strategy.so"
    found = measure(build, PROGRAM, f"--op ssend --compute 60ms --modes none,test,mine={strategy} "
                    "-i 3 --max-time 30", link=True)
    assert found.cells("mode", "needs_partner") == [("none", "yes"), ("test", "no"), ("mine", "no")]


def test_any_number_of_ranks_takes_part(build):
    waits = ["get_complete", "put_unlock", "recv_probe_many", "ibcast"]
    found = measure(build, PROGRAM, f"--op {','.join(waits)} --compute 2ms --modes none -i 1",
                    ranks=5)
    assert found.cells("operation") == [(name,) for name in waits]


def test_wrong_data_fails_the_run(build):
    result = launch(build, PROGRAM, "--op recv_large", status=1, env=corrupting(build, "isend"))
    assert "wrong data on rank 0 in recv_large" in result.stderr


def test_too_little_compute_is_refused(build):
    assert "2ms or more" in refusal(build, PROGRAM, "--compute 1ms")
