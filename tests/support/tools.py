"""Runs the `overlap` tools inside the test process, which saves starting Python each time."""

import contextlib
import csv
import io
import signal
import subprocess
from pathlib import Path

from overlap_tools.cli import main

# Real output of the first release. Never regenerate it: later releases must still open it.
FORMAT_1 = Path(__file__).parent.parent / "scripts" / "results" / "format-1"
# The same, of the second release.
RELEASE_2 = FORMAT_1.with_name("release-2")
# The first reports with `starved`, and the first logs, of a program that starves in two places.
STARVED_1 = FORMAT_1.parent.parent / "starved" / "format-1"

COLUMNS = ("benchmark", "operation", "size_bytes", "memory", "ranks", "compute_pct", "mode",
           "comm_us", "compute_us", "total_us", "total_ci_low_us", "total_ci_high_us",
           "overlap_pct")


def overlap(*words, status=0):
    out, err = io.StringIO(), io.StringIO()
    handlers = {number: signal.getsignal(number) for number in (signal.SIGTERM, signal.SIGHUP)}
    try:
        with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
            code = main([str(word) for word in words])
    except SystemExit as exit:
        code = exit.code
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    assert status in (None, code), f"{words} gave status {code}\n{out.getvalue()}\n{err.getvalue()}"
    return subprocess.CompletedProcess(words, code, out.getvalue(), err.getvalue())


def read_csv(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def write_csv(path, rows):
    with open(path, "w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list({key: None for row in rows for key in row}),
                                lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
    return path


def sweep_row(total, spread=0.01, pct=100, **others):
    """A made-up row in which communication alone takes 100 us."""
    ends = (total * (1 - spread), total * (1 + spread)) if spread else ("", "")
    overlap_pct = 100 * (100 + pct - total) / min(100, pct) if pct else ""
    values = ("overlap_rma", "get", 8, "host", 2, pct, "none", 100, pct, total, *ends, overlap_pct)
    return dict(zip(COLUMNS, values)) | others
