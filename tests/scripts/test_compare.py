import csv
import io
import json

import pytest

from support.build import run
from support.tools import overlap, sweep_row, write_csv


@pytest.fixture
def pair(tmp_path):
    def write(a_rows, b_rows, a_meta=None, b_meta=None):
        for name, rows, meta in (("a", a_rows, a_meta), ("b", b_rows, b_meta)):
            (tmp_path / name).mkdir()
            write_csv(tmp_path / name / "results.csv", rows)
            if meta:
                (tmp_path / name / "meta.json").write_text(
                    json.dumps({"format_version": 1} | meta))
        return tmp_path / "a", tmp_path / "b"
    return write


def cells(*words):
    return json.loads(overlap("compare", *words, "--format", "json").stdout)


def test_each_cell_gets_a_ratio_and_a_change(pair):
    sets = pair([sweep_row(200, size_bytes=size) for size in (1, 2, 4, 8, 16, 32)],
                [sweep_row(300, size_bytes=1), sweep_row(100, size_bytes=2),
                 sweep_row(208, size_bytes=4), sweep_row(300, 0.4, size_bytes=8),
                 sweep_row(300, None, size_bytes=16)])
    result = cells(*sets)
    assert [(cell["ratio"], cell["change"]) for cell in result["cells"]] == [
        (1.5, "slower"), (0.5, "faster"), (1.04, "no clear change"), (1.5, "no clear change"),
        (1.5, "no interval")]
    assert result["cells"][0]["ratio_ci_low"] == pytest.approx(297 / 202)
    assert (result["only_in_a"], result["only_in_b"]) == (1, 0)
    assert "1.50 [1.47, 1.53]" in overlap("compare", *sets).stdout
    assert "regression in 1 cell" in overlap(
        "compare", *sets, "--fail-on-regression", status=1).stderr
    overlap("compare", *sets, "--fail-on-regression", "--threshold", "50")
    overlap("compare", *sets, "--fail-on-regression", "--only", "size_bytes=2,4")


def test_lower_bandwidth_is_slower(pair):
    def row(rate):
        return sweep_row(1e4 / rate, compute_pct="", operation="bandwidth", bandwidth_mbps=rate)

    cell, = cells(*pair([row(100)], [row(50)]))["cells"]
    assert (cell["metric"], cell["ratio"], cell["change"]) == ("bandwidth_mbps", 2, "slower")


def test_a_passive_cell_is_judged_by_its_mean(pair):
    def rows(mean):
        return [sweep_row(4e4, compute_pct="", benchmark="overlap_passive", latency_us=25,
                          latency_mean_us=mean + launch) for launch in range(6)]

    cell, = cells(*pair(rows(40), rows(2400)))["cells"]
    assert (cell["metric"], cell["b"], cell["change"]) == ("latency_mean_us", 2402.5, "slower")


@pytest.mark.parametrize("spread, meta, cause", [
    (None, None, "no cell has an interval"), (0.01, {"completed": False}, "is incomplete")])
def test_a_gate_that_cannot_judge_does_not_pass(pair, spread, meta, cause):
    sets = pair([sweep_row(200)], [sweep_row(200, spread)], None, meta)
    assert cause in overlap("compare", *sets, "--fail-on-regression", status=1).stderr


def test_what_differed_is_listed(pair):
    result = cells(*pair(
        [sweep_row(200, build="old")], [sweep_row(200, build="new")],
        {"governor": "performance", "turbo": True},
        {"governor": "powersave", "turbo": True, "environment": {"UCX_TLS": "tcp"}}))
    assert len(result["cells"]) == 1
    assert [tuple(each.values()) for each in result["setup_differences"]] == [
        ("Governor", "performance", "powersave"), ("$UCX_TLS", "(not set)", "tcp"),
        ("build", "old", "new")]


def test_unrelated_sets_are_refused(pair):
    sets = pair([sweep_row(200)], [sweep_row(200, operation="put")])
    assert "no case in common" in overlap("compare", *sets, status=2).stderr


def test_a_label_is_no_formula(pair):
    rows = [sweep_row(200, label="=1+1")]
    text = overlap("compare", *pair(rows, rows), "--format", "csv").stdout
    assert next(csv.DictReader(io.StringIO(text)))["label"] == "'=1+1"


def test_a_plain_locale_takes_the_output(build, pair):
    sets = pair([sweep_row(200)], [sweep_row(200)])
    plain = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert "total µs" in run([build.program("overlap"), "compare", *sets], plain).stdout
