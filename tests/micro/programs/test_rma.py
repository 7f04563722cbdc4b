"""overlap_rma runs every case, and its outputs agree with each other and with the raw samples."""

import csv
import io
import itertools
import json
import os
import re
import statistics
from pathlib import Path

import pytest

from support.build import run
from support.tools import read_csv

OPERATIONS = ["get_accumulate", "rget_accumulate", "accumulate", "fetch_and_op", "put", "get",
              "rput", "rget"]
WINDOWS = ["create", "allocate", "dynamic"]
MODES = ["none", "progress", "offloaded"]


@pytest.fixture
def rma(build):
    """The budget keeps a run short on a loaded machine, and costs only samples."""
    def launch(flags, *more, ranks=2, **options):
        return build.mpirun(ranks, "overlap_rma", "-i", 1, "-x", 1, "--max-time", 1,
                            *flags.split(), *more, **options)
    return launch


def cells(rows, *columns):
    return sorted(tuple(row[column] for column in columns) for row in rows)


@pytest.mark.parametrize("ranks, link, side", [
    (2, False, "all"), (2, True, "all"), (3, False, "all"), (3, False, "receiver")])
def test_every_operation_on_every_window(build, rma, ranks, link, side):
    # Open MPI 5 shares an allocated window among a host's ranks, whatever its transport.
    bypassed = link and build.family == "openmpi" and build.mpi_version >= (5, 0)
    result = rma("--compute 100us --max-time 0.01 --format csv --ops-per-target 2", "--op",
                 ",".join(OPERATIONS), "--window", ",".join(WINDOWS), "--compute-on", side,
                 ranks=ranks, link=link, status=int(bypassed))
    rows = list(csv.DictReader(io.StringIO(result.stdout)))
    assert cells(rows, "operation", "window", "mode") == sorted(
        itertools.product(OPERATIONS, set(WINDOWS) - {"allocate" * bypassed}, MODES))
    assert set(cells(rows, "ranks", "compute_on", "ops_per_target")) == {(str(ranks), side, "2")}
    assert all(float(row["total_us"]) > 0 for row in rows)


@pytest.mark.parametrize("ranks, link, block", [(2, True, 1024), (3, False, 3)])
def test_strided_operations(build, rma, ranks, link, block):
    # MPICH 4.0.2 can complete a strided MPI_Rget before its data has arrived.
    chosen = set(OPERATIONS) - {"rget" * (build.family == "mpich")}
    document = json.loads(rma(f"--layout strided --block {block} -m {24 * block} --compute 100us "
                              "--format json --modes progress --ops-per-target 2 --op",
                              ",".join(chosen), ranks=ranks, link=link).stdout)
    ran = chosen - {"fetch_and_op"} if block % 8 == 0 else chosen & {"put", "get", "rput", "rget"}
    assert cells(document["results"], "operation", "layout", "block_bytes", "size_bytes") == [
        (name, "strided", block, 24 * block) for name in sorted(ran)]
    assert [bool(re.search("--block|--layout", each["reason"]))
            for each in document["meta"]["skipped"]] == [True] * len(chosen - ran)


def test_odd_and_large_sizes_run_or_are_skipped_with_a_reason(rma):
    result = rma("--op put,get,accumulate -m 65537:1M --window allocate --compute 50 -I 1 "
                 "--format json")
    document = json.loads(result.stdout)
    assert cells(document["results"], "operation", "size_bytes", "mode") == sorted(
        [("accumulate", 524296, "none"),
         *itertools.product(["put", "get"], [65537, 131074, 262148, 524296], ["none"])])
    assert ["multiple of 8" in each["reason"] for each in document["meta"]["skipped"]] == [True] * 3
    assert result.stderr.count("skipped accumulate") == 3


def test_the_default_table(rma):
    result = rma("")
    assert "\033" not in result.stderr, "a progress bar needs a terminal"
    lines = result.stdout.splitlines()
    rows = [line for line in lines if re.match(r" *\d+% ", line)]
    assert [row.split()[0] for row in rows] == [f"{pct}%" for pct in range(0, 151, 10)]
    assert len({len(row) for row in rows}) == 1, "the columns are not aligned"
    assert sum(bool(re.search(r"none +progress \(shared\) +offloaded \(", x)) for x in lines) == 1
    verdict = [line for line in lines if line.startswith("At 100% compute, ")]
    assert [line.split()[3] for line in verdict] == MODES


def test_a_terminal_gets_a_progress_bar(build):
    screen, terminal = os.openpty()
    try:
        result = run(["sh", "-c", 'exec "$@" 2>"$0"', os.ttyname(terminal), *build.launcher(2),
                      build.program("overlap_rma"), "-i", 1, "--compute", 100])
        os.set_blocking(screen, False)
        assert re.search(rb"\r\[#* *\] +\d+% get_accumulate", os.read(screen, 1 << 16))
        assert "\033" not in result.stdout
    finally:
        os.close(screen)
        os.close(terminal)


def test_the_uti_layout(rma):
    assert re.fullmatch(
        r"ndoubles=1,nproc=2\n#threads=1\nt_comm_ave: \d+ usec\n"
        r"calc,no prog,prog and no uti, prog and uti\n0(,\d+){3}\n(\d+(,\d+){3}\n){15}",
        rma("--format uti -p 2").stdout)


def test_every_figure_follows_from_the_samples(rma, tmp_path):
    folder = tmp_path / "new" / "a run"
    printed = rma("-i 7 --max-time 50 --compute 0,50 --format csv -o", folder).stdout
    assert printed == (folder / "results.csv").read_text()
    samples = read_csv(folder / "samples.csv")

    def times(column="time_us", **wanted):
        return [float(each[column]) for each in samples if wanted.items() <= each.items()]

    rows = read_csv(folder / "results.csv")
    assert cells(rows, "compute_pct", "mode") == sorted(itertools.product(["0", "50"], MODES))
    for row in rows:
        cell = {"kind": "total", "mode": row["mode"], "compute_pct": row["compute_pct"]}
        totals = times(**cell)
        comm, total = statistics.median(times(kind="comm")), statistics.median(totals)
        expected = {"samples": 7, "comm_us": comm, "total_us": total,
                    "total_ci_low_us": min(totals), "total_ci_high_us": max(totals)}
        expected |= {part: statistics.median(times(part, **cell))
                     for part in ("post_us", "wait_us")}
        expected |= {cost: statistics.mean(times(cost, **cell))
                     for cost in ("thread_cpu_us", "wakeups")}
        if row["compute_pct"] == "0":
            assert row["overlap_pct"] == row["overlap_ci_low_pct"] == row["slowdown"] == ""
        else:
            assert (float(row["overlap_ci_low_pct"]) < float(row["overlap_pct"])
                    < float(row["overlap_ci_high_pct"]))
            compute = statistics.median(times(kind="compute"))
            expected |= {"compute_us": compute,
                         "overlap_pct": 100 * (comm + compute - total) / min(comm, compute),
                         "slowdown": statistics.median(times("compute_phase_us", **cell)) / compute}
        assert {name: float(row[name]) for name in expected} == pytest.approx(expected, abs=1e-3)
        assert (row["placement"] == "") == (row["mode"] == "none")
        own = [each for each in read_csv(folder / "ranks.csv")
               if (each["mode"], each["compute_pct"]) == (row["mode"], row["compute_pct"])]
        assert [each["rank"] for each in own] == ["0", "1"]
        assert all(0 < float(each["compute_phase_us"]) < float(each["time_us"]) <= total
                   for each in own)


def test_the_metadata_describes_the_run(build, rma, tmp_path):
    result = rma("--compute 100 -p 8 --thread-level multiple --format json -o", tmp_path,
                 env={"PROGRESS_INTERVAL_US": "500", "UNRELATED": "private",
                      "FI_WORD": "private"})
    text = (tmp_path / "meta.json").read_text()
    meta = json.loads(text)
    assert json.loads(result.stdout)["meta"] == meta
    assert (meta["format_version"], meta["completed"], meta["ranks"]) == (1, True, 2)
    assert (meta["thread_level"], meta["emulated_link"]) == ("multiple", False)
    assert ("Open MPI" in meta["versions"]["mpi"]) == (build.family == "openmpi")
    assert [binding["rank"] for binding in meta["bindings"]] == [0, 1]
    assert meta["ranks_per_node"] == {"actual": 2, "declared": 8}
    assert result.stderr.count("-p ") == 1
    assert meta["environment"]["PROGRESS_INTERVAL_US"] == "500"
    assert meta["environment"]["FI_WORD"] is None
    assert "UNRELATED" not in text and "private" not in text
    if (Path(__file__).parents[3] / ".git").exists():
        assert re.fullmatch("[0-9a-f]{40}(-dirty)?", meta["versions"]["commit"])


def test_a_spent_budget_costs_samples_but_no_rows(rma):
    document = json.loads(rma("-i 1000 --max-time 0.001 --op get,put --format json").stdout)
    assert len(document["results"]) == 2 * 16 * 3
    assert set(cells(document["results"], "samples", "total_ci_low_us",
                     "overlap_ci_low_pct")) == {(1, None, None)}
    assert any("--max-time" in warning for warning in document["meta"]["warnings"])
