import csv
import io
import json

import pytest

from overlap_tools import compare
from support.build import run
from support.tools import FORMAT_1, overlap, sweep_row, write_csv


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
    overlap("compare", *sets, "--fail-on-regression", "--threshold", 50, "--only", "size_bytes=1")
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


@pytest.mark.parametrize("second, metas, cause", [
    ([sweep_row(200, None)], [], "no interval in 1 cell"), ([], [], "B lacks 1 cell of A"),
    ([sweep_row(150, compute_us=50)], [], "unequal work in 1 cell"),
    ([sweep_row(200)], [None, {"completed": False}], "b is incomplete"),
    ([sweep_row(200)], [{"completed": False}], "a is incomplete")])
def test_a_gate_passes_only_what_it_judged(pair, second, metas, cause):
    judged = sweep_row(200, size_bytes=1)
    sets = pair([judged, sweep_row(200)], [judged, *second], *metas)
    assert cause in overlap("compare", *sets, "--fail-on-regression", status=1).stderr


@pytest.mark.parametrize("cut, status", [(1, 0), (2, 1), (8, 1)])
def test_a_gate_notices_a_cut_in_the_last_value(pair, cut, status):
    rows = [sweep_row(200, size_bytes=size, overlap_pct="12.5000") for size in (1, 2)]
    a, b = pair(rows, rows)
    (b / "results.csv").write_text((a / "results.csv").read_text()[:-cut])
    overlap("compare", a, b, "--fail-on-regression", status=status)


def test_layouts_starts_and_strategies_are_cells_of_their_own(pair):
    old = sweep_row(200)
    a, b = pair([old], [old | {"total_us": total, "wakeups": 1.5} | more for total, more in (
        (100, {"layout": "contiguous", "start": "barrier"}), (300, {"start": "clock"}),
        (400, {"layout": "strided", "block_bytes": 4}), (500, {"mode": "Mine"}),
        (600, {"mode": "mine"}), (700, {"mode": "null"}),
        (800, {"benchmark": "overlap_pattern", "operation": "Halo3D"}))])
    assert [(cell["b"], cell["wakeups_a"], cell["wakeups_b"]) for cell in cells(a, b)["cells"]] == [
        (100, None, 1.5)]
    assert len(cells(b, b)["cells"]) == 7 and cells(a, a)["cells"][0]["layout"] is None
    for between, ratio in (("layout=contiguous,strided", 4), ("start=barrier,clock", 3),
                           ("mode=Mine,null", 1.4)):
        assert [cell["ratio"] for cell in cells(b, "--between", between)["cells"]] == [ratio]
    assert cells(b, b, "--only", "operation=Halo3D")["cells"][0]["b"] == 800


def test_labels_in_another_normal_form_are_the_same(pair):
    sets = pair(*([sweep_row(200, label=label), sweep_row(200, label="tea")]
                  for label in ("caf\xe9", "cafe\u0301")))
    assert len(cells(*sets, "--only", "label=cafe\u0301")["cells"]) == 1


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


def test_unequal_work_is_marked_and_gets_no_verdict(pair):
    sets = pair([sweep_row(200, size_bytes=size) for size in (1, 2)],
                [sweep_row(204, size_bytes=1, compute_us=104),
                 sweep_row(800, size_bytes=2, compute_us=400)])
    assert [(cell["unequal_work"], cell["compute_us_b"], cell["change"])
            for cell in cells(*sets)["cells"]] == [
        (False, 104, "no clear change"), (True, 400, "unequal work")]
    text = overlap("compare", *sets).stdout
    assert "100 and 400" in text and "Unequal work in 1 cell" in text


def test_an_older_file_pairs_with_the_same_kind_of_compute(pair):
    old = sweep_row(200, benchmark="overlap_coll")
    new = [old | {"compute_kind": kind, "persistent": persistent, "total_us": total}
           for kind, persistent, total in (("memory", "no", 400), ("arithmetic", "no", 100),
                                           ("arithmetic", "yes", 600))]
    assert [cell["ratio"] for cell in cells(*pair([old], new))["cells"]] == [0.5]


def test_fixed_times_pair_only_with_the_same_time(pair):
    def rows(*times):
        return [sweep_row(100 + time, compute_pct="", compute_asked_us=time) for time in times]

    sets = pair(rows(500, 2000) + [sweep_row(200)], rows(2000, 3000))
    assert [cell["a"] for cell in cells(*sets)["cells"]] == [2100]
    assert len(cells(sets[1], sets[1], "--only", "compute_asked_us=3ms")["cells"]) == 1


def test_two_environments_of_one_sweep():
    result = cells(FORMAT_1 / "sweep", "--between", "environment=default,mpich-thread")
    cell, = result["cells"]
    assert (cell["benchmark"], cell["mode"]) == ("overlap_passive", "none") and cell["ratio"] < 0.1
    # The sweep's other runs, some on an emulated link, gave no cell that is compared.
    assert [tuple(each.values()) for each in result["setup_differences"]] == [
        ("Thread level", "serialized", "multiple"), ("$MPIR_CVAR_ASYNC_PROGRESS", "(not set)", "1"),
        ("environment", "default", "mpich-thread")]


def test_two_modes_of_one_run(tmp_path):
    file = write_csv(tmp_path / "r.csv", [
        sweep_row(200), sweep_row(120, mode="test", overlap_ci_low_pct=77, overlap_ci_high_pct=84)])
    text = overlap("compare", file, "--between", "mode=none,test").stdout
    assert "0.600 [0.588, 0.612]" in text and "80 [77, 84]" in text


@pytest.mark.parametrize("words, cause", [
    ([], "name two inputs"), (["b", "--between", "build=a,b"], "name two inputs"),
    (["--between", "build=mpich"], "two different values"),
    (["--between", "biuld=a,b"], "the nearest is 'build'"),
    (["--between", "build=mpich,new"], "has no build 'new'; it has mpich")])
def test_a_bad_between_is_refused(words, cause):
    assert cause in overlap("compare", FORMAT_1 / "sweep", *words, status=2).stderr


def test_a_long_terminal_table_keeps_the_changes(pair, monkeypatch):
    monkeypatch.setattr(compare, "_MAX_TERMINAL_ROWS", 2)
    sets = pair([sweep_row(200, size_bytes=size) for size in (1, 2, 3)],
                [sweep_row(200 + 100 * (size == 3), size_bytes=size) for size in (1, 2, 3)])
    done = overlap("compare", *sets)
    assert "3 B" in done.stdout and "2 B" not in done.stdout and "2 of 3 cells" in done.stderr
    assert "2 B" in overlap("compare", *sets, "--format", "md").stdout


def test_a_bypassed_link_is_pointed_out(pair):
    a, b = pair([sweep_row(200)], [sweep_row(200)], {"link_bypassed": False},
                {"link_bypassed": True})
    assert overlap("compare", a, b).stderr.startswith(f"overlap: {b}: some traffic did not cross")
