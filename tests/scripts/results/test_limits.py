"""An overlap that the terminal withholds is in no figure, table or report."""

import json
from pathlib import Path

import pytest

from overlap_tools import outputs
from overlap_tools.results.limits import shows_overlap
from overlap_tools.results.load import load
from overlap_tools.results.model import Values
from support.tools import FORMAT_1, overlap, read_csv, sweep_row, write_csv

# Real output of the third release. Never regenerate it.
RELEASE_3 = FORMAT_1.with_name("release-3")


@pytest.mark.parametrize("row", read_csv(Path(__file__).parents[2] / "support/shown_overlaps.csv"))
def test_the_rule_is_that_of_the_benchmarks(row):
    shown, compute_us, pct, half, crowded = map(float, row.values())
    values = Values(1000, compute_us, overlap_pct=pct, overlap_ci_low_pct=pct - half,
                    overlap_ci_high_pct=pct + half)
    assert shows_overlap(values, bool(crowded)) == shown


def test_a_noisy_overlap_appears_nowhere(tmp_path):
    rows = [sweep_row(150, pct=pct, size_bytes=size, mode=mode, thread_cpu_us=5, wakeups=1,
                      overlap_pct=value, overlap_ci_low_pct=value - half,
                      overlap_ci_high_pct=value + half)
            for pct in (50, 100) for size in (8, 16)
            for mode, value, half in (("none", 37, 2), ("mine", -777, 900))]
    file = write_csv(tmp_path / "r.csv", rows)
    overlap("plot", file, "-o", tmp_path / "out", "--format", "tex,md")
    overlap("plot", file, "-o", tmp_path / "out", "--format", "svg", "--only", "compute_pct=100",
            "--only", "size_bytes=8")
    overlap("report", file, "-o", tmp_path / "out", "--max-figures", 0)
    texts = {path.name: path.read_text() for path in (tmp_path / "out").iterdir()}
    for name, text in texts.items():
        assert not any(sign + "777" in text for sign in (">−", "$-$", " -", "(-", ">-")), name
    assert "37 " in texts["summary.tex"] and "n/a" in texts["summary.tex"]
    cost, = (text for name, text in texts.items() if name.startswith("cost") and "svg" in name)
    assert "1 point of mine" in cost and "−600" not in cost
    assert "-777" not in overlap("compare", file, file).stdout


def test_oversubscription_is_known_from_the_metadata(tmp_path):
    write_csv(tmp_path / "results.csv", [sweep_row(150)])
    for crowded in (False, True):
        (tmp_path / "meta.json").write_text(
            json.dumps({"format_version": 1, "oversubscribed": crowded}))
        cell, = load(tmp_path).cells
        assert (cell.withheld, cell.values.overlap_pct) == (crowded, 50)


def test_a_run_of_the_third_release_opens_whole():
    results, rows = load(RELEASE_3 / "rma"), read_csv(RELEASE_3 / "rma/results.csv")
    assert len(rows) == len(results.cells) == 4 and results.completed and not results.cautions
    for row, cell in zip(rows, results.cells):
        assert cell.values == tuple(float(row[name]) if row[name] else None
                                    for name in Values._fields)
        assert cell.needs_partner is None
        assert cell.withheld == (cell.case.compute_asked_us == 5)
    assert outputs.KINDS["tex"](RELEASE_3 / "summary.tex")
