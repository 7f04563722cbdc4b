"""Times the reading of large results and the drawing of figures, for docs/reading-results.md.

    time_tools.py [ROWS ...]

The rows are made up. Each time is of a whole `overlap plot`, Python's start included.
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


def measure(name, *words):
    start = time.perf_counter()
    process = subprocess.Popen([HERE / "../../scripts/overlap", "plot", *words],
                               env=os.environ | {"OVERLAP_PYTHON": sys.executable},
                               stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, words
    print(f"{name}: {time.perf_counter() - start:.2f} s, {usage.ru_maxrss * 1024 / 1e6:.0f} MB",
          flush=True)


with tempfile.TemporaryDirectory() as scratch:
    rows = Path(scratch, "rows.csv")
    for count in map(int, sys.argv[1:] or (100_000, 1_000_000)):
        for launches in (1, 10):
            write_rows(rows, count, launches)
            measure(f"tables of {count} rows, {launches} to a cell", rows, "-o", scratch,
                    "--format", "md")
    for only in FIGURES:
        measure(f"one figure in every format ({only})", REAL, "-o", scratch, "--only", only,
                "--max-figures", "1")
