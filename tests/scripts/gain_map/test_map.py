import itertools
import sys

import pytest
from matplotlib.image import imread

from overlap_tools.gain_map import grid, launch
from overlap_tools.errors import Failure
from support.build import run
from support.tools import read_csv

ONE, OTHER = grid.Point("get", 8, 20), grid.Point("put", 8, 20)


def overlap_map(build, folder, *words, status=0):
    return run([build.program("overlap"), "map", "-o", folder, *words],
               {"OVERLAP_PYTHON": sys.executable}, timeout=300, status=status)


def test_every_loop_runs_in_every_variant_on_both_layouts(build, tmp_path):
    overlap_map(build, tmp_path, "--sizes", "16K", "--steps", "300us", "--rounds", 1,
                "--cell-ms", 0.1)
    rows = read_csv(tmp_path / "map.csv")
    assert {(row["layout"], row["loop"]) for row in rows if row["variant"] == "the preload"} == set(
        itertools.product(("one node", "two emulated hosts"), grid.LOOPS))
    assert "the MPI's own thread" in {row["variant"] for row in rows}
    assert min(float(row[column]) for row in rows for column in ("time_us", "plain_us")) >= 300
    assert imread(tmp_path / "map.png").std() > 0


def test_a_launch_is_set_against_the_plain_one_of_its_round():
    plain = [{ONE: time, OTHER: 1.0} for time in (10.0, 100.0, 40.0)]
    found = grid.panel("a", "b", [{ONE: 20.0}, {ONE: 50.0}, {ONE: 60.0}], plain)
    assert found.ratios == {ONE: (50, 40, 1.5, 0.5, 2, 3)}
    assert found.summary() == "geometric mean 1.50, worst 1.50, best 1.50; 1 cell did not finish"


def test_only_the_mpis_own_thread_may_leave_a_gap(tmp_path):
    loops = launch.Loops(tmp_path, [ONE, OTHER], 0.001)
    dying = ["sh", "-c", f"echo cell {ONE} 5.5; echo wrong data >&2; exit 1"]
    plain, rival = launch.variants({}, "mpich", on_hosts=False)
    assert loops.launch(dying, rival) == {ONE: 5.5}
    with pytest.raises(Failure, match="after 1 of 2 cells:\n *wrong data"):
        loops.launch(dying, plain)


def test_the_preloads_notice_is_passed_on(tmp_path, capsys):
    idle = ["sh", "-c", f"echo cell {ONE} 5.5; echo '[0] libprogress: it stays off' >&2"]
    assert launch.Loops(tmp_path, [ONE], 0.001).launch(idle, launch.Variant("ours")) == {ONE: 5.5}
    assert "'ours', libprogress: it stays off" in capsys.readouterr().err


@pytest.mark.parametrize("words, cause", [
    (["--steps", "20"], "such as 20us,2ms"), (["--against", "/usr"], "NAME=PREFIX"),
    ([], "map.csv exists")])
def test_bad_usage_is_refused_before_any_launch(build, tmp_path, words, cause):
    (tmp_path / "map.csv").write_text("precious")
    assert cause in overlap_map(build, tmp_path, *words, status=2).stderr
