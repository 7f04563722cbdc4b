import shlex

import pytest

from overlap_tools.sweep.campaign import read_campaign
from support.tools import overlap

RMA = '[[benchmark]]\nprogram = "overlap_rma"\n'
AXES = """\
ranks = [2, 4]
sizes = [8, "1K:2M"]
repeats = 3
[environments.thread]
variables = { MPIR_CVAR_ASYNC_PROGRESS = 1 }
args = "--modes none"
preload = true
[environments.elsewhere]
mpi = "openmpi"
""" + RMA


def test_axes_are_crossed_and_each_repeat_is_shuffled(campaign):
    runs = read_campaign(campaign(AXES)).runs
    assert len({run.name for run in runs}) == len(runs) == 2 * 2 * 2 * 3
    rounds = [tuple(run.configuration for run in runs[start:start + 8]) for start in (0, 8, 16)]
    assert len(set(rounds)) == 3 and len({frozenset(each) for each in rounds}) == 1


def test_the_waits_have_sizes_of_their_own(campaign, tmp_path):
    waits = 'sizes = ["1K", "2K"]\nequal_work = true\n[[benchmark]]\nprogram = "overlap_waits"\n'
    run, = read_campaign(campaign(waits)).runs
    assert not run.size and not run.pilot
    refused = overlap("sweep", campaign(waits + 'sizes = "1K"\n'), "-o", tmp_path / "out", status=2)
    assert "overlap_waits takes no sizes" in refused.stderr


def test_a_dry_run_prints_commands_and_writes_nothing(campaign, tmp_path):
    file = campaign(AXES + 'ranks = 6\nsizes = "2M"\nrepeats = 1\nenvironments = "thread"\n'
                    'networks = "2gbit"\nargs = ["--op", "a $b"]')
    words = shlex.split(overlap("sweep", file, "-o", "out", "--dry-run").stdout)
    assert words[:-1] == [
        "./a prefix/bin/overlap_link", "--rate", "2gbit", str(tmp_path / "a prefix/bin/start"),
        "-n", "6", "env", "MPIR_CVAR_ASYNC_PROGRESS=1", "./a prefix/bin/progress_run",
        "./a prefix/bin/overlap_rma", "--op", "a $b", "--modes", "none", "-m", "2M", "-o"]
    assert not (tmp_path / "out").exists()


def test_hosts_apply_to_emulated_networks_and_never_outnumber_the_ranks(campaign):
    file = campaign('networks = ["native", "1gbit"]\nhosts = [1, 2, 3]\nranks = [2, 4]\n' + RMA)
    lines = map(shlex.split, overlap("sweep", file, "--dry-run").stdout.splitlines())
    assert sorted(" ".join(word for word in words if "/" not in word) for words in lines) == [
        "--rate 1gbit --nodes 2 -n 2 -o", "--rate 1gbit --nodes 2 -n 4 -o",
        "--rate 1gbit --nodes 3 -n 4 -o", "--rate 1gbit -n 2 -o", "--rate 1gbit -n 4 -o",
        "-n 2 -o", "-n 4 -o"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_from_windows_reads_the_same(campaign, encoding):
    file = campaign(AXES)
    clean = read_campaign(file).runs
    text = "# für\n" + file.read_text().replace("ranks", "Ranks").replace("bench", "BENCH")
    file.write_text(text, encoding=encoding, newline="\r\n")
    assert read_campaign(file).runs == clean


def test_names_match_in_any_normal_form_and_a_path_keeps_its_own(campaign):
    run, = read_campaign(campaign('[environments."z\u00e9ro"]\n' + RMA + 'args = "./e\u0301.so"\n'
                                  'environments = "ze\u0301ro"')).runs
    assert (run.environment.name, run.args) == ("z\u00e9ro", ("./e\u0301.so",))


@pytest.mark.parametrize("text, cause", [
    ('[environments."\u00e9"]\n[environments."e\u0301"]\n' + RMA, "is empty or taken"),
    ("repeat = 2\n" + RMA, "unknown key 'repeat'; the nearest is 'repeats'"),
    (RMA + "rnaks = 2", "benchmark 1: unknown key 'rnaks'; the nearest is 'ranks'"),
    (RMA.replace("rma", "rmma"), "the nearest is 'overlap_rma'"),
    (RMA + 'builds = "won"', "unknown build 'won'"),
    ("format_version = 2\nnew_key = 1\n" + RMA, "newer"),
    ("repeats = 999999999\nranks = [2, 3]\n" + RMA, "limit of 10000"),
    (RMA + "ranks = [2, 0]", "ranks needs a whole number from 1 up, not 0"),
    (RMA + "ranks = [2, 2]", "twice"),
    ("hosts = 2\n" + RMA, "needs a rate under networks"),
    (RMA + "hosts = 2", "benchmark 1: hosts counts emulated hosts"),
    (RMA + 'networks = "2gbit"\nhosts = 255', "hosts needs a whole number from 1 to 254"),
    (RMA + "sizes = []", "sizes is empty"),
    (RMA + "sizes = 1.5", "sizes needs a size"),
    (RMA + "timeout_s = nan", "timeout_s needs"),
    (RMA + "timeout_s = 1,5", "a decimal with a point"),
    (RMA + "label = “a”", "straight quotes"),
    (RMA + 'label = "a\\nb"', "no control characters"),
    (RMA + 'args = "-o here"', "without -o"),
    (RMA + '[environments.a]\npreload = "no"', "preload needs true or false"),
    (RMA + RMA, "repeats an earlier one"),
    ("My campaign\n" + RMA, "begin a comment with #"),
    ("ranks = 2", "no [[benchmark]]"),
    (RMA + 'networks = "2gbit"\n[slurm]\nranks_per_node = 2', "cannot be used with [slurm]"),
    (RMA + '[builds.two]\nprefix = "absent"', "absent is not an Overlap prefix"),
    ("#" * (1 << 20), "limit of 1 MiB"),
], ids=lambda value: value[-30:])
def test_a_bad_file_is_refused_with_the_cause(campaign, tmp_path, text, cause):
    assert cause in overlap("sweep", campaign(text), "-o", "out", status=2).stderr
    assert not (tmp_path / "out").exists()
