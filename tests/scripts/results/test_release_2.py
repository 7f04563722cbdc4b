"""Files that the second release wrote still open, and are still known as ours."""

import pytest

from overlap_tools import outputs
from overlap_tools.files import read_versioned_json
from overlap_tools.results.load import load
from overlap_tools.trial.advice import Measurements
from overlap_tools.trial.answers import Comparison
from overlap_tools.trial.command import as_text
from support.tools import RELEASE_2, read_csv


def test_every_figure_of_a_run_is_read():
    results = load(RELEASE_2 / "run")
    rows = read_csv(RELEASE_2 / "run/results.csv")
    assert len(rows) == len(results.cells) == 4 and results.completed and not results.cautions
    for row, cell in zip(rows, results.cells):
        assert cell.values._asdict() == {name: float(row[name]) if row.get(name) else None
                                         for name in cell.values._fields}
    assert results.setup["$UCX_TLS"] == ["sm,self"] and "hunter2" not in repr(results)


def test_a_report_without_the_newer_keys_gives_advice():
    report = read_versioned_json(RELEASE_2 / "report.json")
    text = as_text(Measurements({"off": [1] * 6, "on": [2] * 6}, {"off": report, "on": report},
                                Comparison(1, ""), own_timer=True))
    assert report["longest_stall"]["call"] in text and "Verdict: slower" in text


@pytest.mark.parametrize("name", ["summary.tex", "summary.md", "report.html"])
def test_its_outputs_may_be_replaced(name):
    assert [form for form, is_ours in outputs.KINDS.items() if is_ours(RELEASE_2 / name)] == [
        name.partition(".")[2]]
