import os
import signal
import sys
from pathlib import Path

import pytest

from overlap_tools.results.load import load
from overlap_tools.sweep import local
from support.build import finish, start, wait_for
from support.tools import overlap, read_csv

ENTRY = Path(__file__).parents[3] / "scripts" / "overlap"
GOOD = '[[benchmark]]\nprogram = "overlap_rma"\nsizes = [1, 2]\n'
BAD = '[[benchmark]]\nprogram = "overlap_rma"\nsizes = 4\nargs = "{}"\n'


def launches():
    return Path("launches").read_text().splitlines()


def sizes():
    return sorted(int(row["size_bytes"]) for row in read_csv("out/results.csv"))


def test_runs_are_gathered_in_one_table(campaign):
    file = campaign('ranks = 3\nrepeats = 2\n[environments."=x; $(y)"]\n'
                    'variables = { MARK = "a \'$b" }\n' + GOOD + 'label = "4.1"')
    assert "left" in overlap("sweep", file, "-o", "out").stderr
    rows = read_csv("out/results.csv")
    assert {(row["label"], row["build"], row["environment"], row["ranks"]) for row in rows} == {
        ("'4.1", "one", "default", "3"), ("'4.1", "one", "'=x; $(y)", "3")}
    assert sorted((row["run"], row["time_us"], row["mark"]) for row in read_csv("out/samples.csv")
                  ) == sorted((row["run"], "1.5", row["size_bytes"] * ("x" in row["environment"]))
                              for row in rows)
    assert sum(line.endswith(" a '$b") for line in launches()) == 4
    assert {(cell.case.label, cell.case.environment, cell.launches)
            for cell in load(Path("out")).cells} == {("4.1", "default", 2), ("4.1", "=x; $(y)", 2)}


@pytest.mark.parametrize("fault, cause", [("--fail", "wrong data"), ("--hang", "timed out")])
def test_only_a_failed_run_is_repeated(campaign, fault, cause):
    Path("trouble").touch()
    file = campaign(GOOD + BAD.format(fault) + ("timeout_s = 0.5" if fault == "--hang" else ""))
    assert cause in overlap("sweep", file, "-o", "out", status=1).stderr
    assert sizes() == [1, 2] and not load(Path("out")).completed
    Path("trouble").unlink()
    Path("launches").unlink()
    overlap("sweep", campaign(GOOD + BAD.format(fault)), "-o", "out")
    assert sizes() == [1, 2, 4] and len(launches()) == 1 and load(Path("out")).completed
    assert len(list(Path("out/failed").glob("*/log.txt"))) == 1


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_extension_is_incomplete_and_resumes(campaign, number):
    Path("trouble").touch()
    overlap("sweep", campaign(GOOD), "-o", "out")
    file = campaign(GOOD + BAD.format("--hang"))
    sweep = start(["env", "--default-signal=INT", ENTRY, "sweep", file, "-o", "out"],
                  {"OVERLAP_PYTHON": sys.executable})
    try:
        wait_for(Path("pid").exists)
        assert "another sweep" in overlap("sweep", file, "-o", "out", status=1).stderr
    finally:
        os.kill(sweep.pid, number)
    assert "Traceback" not in finish(sweep, status="failure").stderr
    stuck = Path("/proc", Path("pid").read_text().strip(), "exe")
    wait_for(lambda: not os.path.exists(stuck))  # Path.exists can raise as the process goes.
    assert sizes() == [1, 2] and not load(Path("out")).completed
    Path("trouble").unlink()
    overlap("sweep", file, "-o", "out")
    assert sizes() == [1, 2, 4] and len(launches()) == 4


def test_a_hang_after_the_results_loses_nothing(campaign, monkeypatch):
    monkeypatch.setattr(local, "FINALIZE_S", 0)
    Path("trouble").touch()
    overlap("sweep", campaign(BAD.format("--linger")), "-o", "out")
    assert sizes() == [4] and "did not exit" in load(Path("out")).warnings[0]


def test_a_campaign_may_grow_but_not_drop_finished_runs(campaign):
    overlap("sweep", campaign(GOOD), "-o", "out")
    overlap("sweep", campaign("repeats = 2\n" + GOOD), "-o", "out")
    assert sizes() == [1, 1, 2, 2] and len(launches()) == 4
    assert "does not have" in overlap("sweep", campaign(GOOD), "-o", "out", status=2).stderr
    assert sizes() == [1, 1, 2, 2]


def test_unlike_arguments_do_not_pass_for_repeats(campaign):
    overlap("sweep", campaign(GOOD + BAD.format("-i 5") + BAD.format("-i 9")), "-o", "out")
    assert {(row["size_bytes"], row["label"]) for row in read_csv("out/results.csv")} == {
        ("1", ""), ("2", ""), ("4", "'-i 5"), ("4", "'-i 9")}


def test_the_network_is_what_the_benchmark_saw(campaign):
    file = campaign(GOOD + '[builds.two]\nprefix = "a prefix"\n'
                    'launcher = ["env", "OVERLAP_LINK_RATE=3gbit", "a prefix/bin/start"]')
    overlap("sweep", file, "-o", "out")
    assert {(row["build"], row["network"]) for row in read_csv("out/results.csv")} == {
        ("one", "native"), ("two", "3gbit")}


def test_a_missing_strategy_stops_the_sweep_at_once(campaign):
    file = campaign(GOOD + BAD.format("--modes none,mine=./libmine.so"))
    assert "libmine.so is not a file" in overlap("sweep", file, "-o", "out", status=2).stderr
    assert not Path("launches").exists()


def test_a_missing_pattern_stops_the_sweep_at_once(campaign):
    file = campaign(GOOD + BAD.format("./libhalo.so -i 3").replace("rma", "pattern"))
    assert "(./libhalo.so -i 3) is a file" in overlap("sweep", file, "-o", "out", status=2).stderr
    assert not Path("launches").exists()


def test_a_missing_program_stops_the_sweep_at_once(campaign):
    file = campaign(GOOD + GOOD.replace("rma", "coll"))
    assert "overlap_coll is missing" in overlap("sweep", file, "-o", "out", status=1).stderr
    assert not Path("launches").exists()
