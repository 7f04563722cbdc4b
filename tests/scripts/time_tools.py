"""Times the reading of large results and the drawing of figures, for docs/reading-results.md.

    time_tools.py [ROWS ...]

The rows are made up. Each time is of a whole command, Python's start included.
"""

import csv
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).parent
REAL = HERE / "results" / "format-1" / "sweep"
MODES = ("none", "progress", "offloaded")
FIGURES = ("benchmark=overlap_rma", "benchmark=overlap_passive", "operation=latency",
           "benchmark=overlap_transfer")


def write_rows(path, count, launches):
    with (REAL / "results.csv").open() as file:
        model = next(row for row in csv.DictReader(file) if row["overlap_pct"])
    with path.open("w") as file:
        writer = csv.DictWriter(file, list(model), lineterminator="\n")
        writer.writeheader()
        for index in range(count):
            case = index // launches
            comm, compute, total = (random.uniform(100, 200) for _ in range(3))
            figures = {"comm_us": comm, "compute_us": compute, "total_us": total,
                       "total_ci_low_us": total * 0.99, "total_ci_high_us": total * 1.01,
                       "overlap_pct": comm + compute - total, "slowdown": total / compute}
            writer.writerow(model | {name: f"{value:.3f}" for name, value in figures.items()} | {
                "mode": MODES[case % 3], "compute_pct": case // 3 % 16 * 10,
                "size_bytes": 8 << case // 48 % 20, "ranks": 2 + case // 960})


# Each suite's opening lines and one row, for a size and a time.
SUITES = {
    "OSU": ("# OSU MPI Allreduce Latency Test v7.4\n# Size Avg Latency(us)\n", "{0} {1:.2f}\n"),
    "IMB": ("# Benchmarking Allreduce\n# #processes = 2\n"
            "#bytes #repetitions t_min[usec] t_max[usec] t_avg[usec]\n",
            "{0} 1000 {1:.2f} {1:.2f} {1:.2f}\n"),
    "nccl-tests": ("# Collective test starting: all_reduce_perf\n# Rank 0 Pid 1 on a device 0\n"
                   "# size count type redop root" + 2 * " time algbw busbw #wrong" + "\n",
                   "{0} {0} int8 sum -1" + 2 * " {1:.2f} {1:.2f} {1:.2f} 0" + "\n"),
}


def write_suite(path, suite, count, sizes=20):
    """A shell loop's output: tables of so many sizes."""
    head, row = SUITES[suite]
    path.write_text("".join(
        head * (index % sizes == 0) + row.format(8 << index % sizes, random.uniform(100, 200))
        for index in range(count)))


def measure(name, *words):
    start = time.perf_counter()
    process = subprocess.Popen([HERE / "../../scripts/overlap", *words],
                               env=os.environ | {"OVERLAP_PYTHON": sys.executable},
                               stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, words
    print(f"{name}: {time.perf_counter() - start:.2f} s ({usage.ru_utime + usage.ru_stime:.2f} s "
          f"of CPU), {usage.ru_maxrss * 1024 / 1e6:.0f} MB", flush=True)


with tempfile.TemporaryDirectory() as scratch:
    rows = Path(scratch, "rows.csv")
    for count in map(int, sys.argv[1:] or (100_000, 1_000_000)):
        for launches in (1, 10):
            write_rows(rows, count, launches)
            measure(f"tables of {count} rows, {launches} to a cell", "plot", rows,
                    "-o", scratch, "--format", "md")
        measure(f"two files of {count} rows compared", "compare", rows, rows)
        for suite in SUITES:
            write_suite(rows, suite, count)
            measure(f"tables of {count} rows of {suite}", "plot", rows, "-o", scratch,
                    "--format", "md")
        write_suite(rows, "OSU", count, sizes=1)
        measure(f"tables of {count} one-row tables of OSU", "plot", rows, "-o", scratch,
                "--format", "md")
    for only in FIGURES:
        measure(f"one figure in every format ({only})", "plot", REAL, "-o", scratch,
                "--only", only, "--max-figures", "1")
