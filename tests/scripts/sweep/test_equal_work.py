from pathlib import Path

import pytest

from overlap_tools.results.load import load
from overlap_tools.sweep.campaign import read_campaign
from support.tools import overlap, read_csv

# Communication takes as many microseconds as it has bytes, and twice that under SLOW.
BENCHMARK = r"""#!/bin/sh
while [ $# -gt 0 ]; do
  case $1 in -m) sizes=$2 ;; -o) out=$2 ;; --compute) amounts=$2 ;; --fail) fault=1 ;; esac
  shift
done
echo "$out" >>launches
[ -n "$fault" ] && [ -e trouble ] && echo "wrong data" && exit 1
echo benchmark,operation,size_bytes,mode,compute_pct,compute_asked_us,comm_us,compute_us,total_us \
  >"$out/results.csv"
IFS=,:
for size in $sizes; do for amount in $amounts; do
  comm=$((size * ${SLOW:-1}))
  case $amount in
    *ns) pct= time=$((${amount%ns} / 1000)) compute=$time ;;
    *) pct=$amount time= compute=$((comm * amount / 100)) ;;
  esac
  echo "overlap_rma,get,$size,none,$pct,$time,$comm,$compute,$((comm + compute))"
done; done >>"$out/results.csv"
echo '{"format_version": 1, "completed": true}' >"$out/meta.json"
"""
RIVALS = """\
[environments.slow]
variables = { SLOW = 2 }
[[benchmark]]
program = "overlap_rma"
"""
SIZES = 'args = "--compute 50,100"\nsizes = "100:200"\n'


@pytest.fixture
def sweep(campaign):
    Path("a prefix/bin/overlap_rma").write_text(BENCHMARK)
    return lambda text, *words, **options: overlap("sweep", campaign(text), "-o", "out", *words,
                                                   **options)


def test_rivals_get_the_pilots_compute(sweep):
    text = "equal_work = true\nrepeats = 2\n" + RIVALS + SIZES
    assert sweep(text, "--dry-run").stdout.count("--compute TIMES") == 8
    sweep(text)
    assert {(cell.case.environment, cell.case.size_bytes, cell.case.compute_pct,
             cell.values.compute_us, cell.launches) for cell in load(Path("out")).cells} == {
        (name, size, pct, size * pct / 100, 2)
        for name in ("default", "slow") for size in (100, 200) for pct in (50, 100)}
    assert "nequal" not in overlap("compare", "out", "--between", "environment=default,slow").stdout
    sweep(text.replace("repeats = 2", "repeats = 3"))
    launches = Path("launches").read_text().splitlines()
    assert ["pilots" in each for each in launches] == 2 * [True] + 12 * [False]


def test_without_it_the_difference_is_pointed_out(sweep):
    sweep(RIVALS + SIZES)
    assert "Unequal work in 4 cells" in overlap(
        "compare", "out", "--between", "environment=default,slow").stdout


def test_a_failed_pilot_holds_back_only_its_own_runs(sweep):
    Path("trouble").touch()
    text = ("equal_work = true\n" + RIVALS + SIZES + '[[benchmark]]\nprogram = "overlap_rma"\n'
            'args = "--compute 100 --fail"\nsizes = 800\n')
    said = sweep(text, status=1).stderr
    assert "wrong data" in said and "[1/4]" in said and "[4/4]" in said
    assert {row["size_bytes"] for row in read_csv("out/results.csv")} == {"100", "200"}
    Path("trouble").unlink()
    sweep(text)
    assert [row["compute_us"] for row in read_csv("out/results.csv")].count("800") == 2


def test_each_launch_gets_one_case(campaign):
    runs = read_campaign(campaign(
        '[[benchmark]]\nprogram = "overlap_rma"\nequal_work = true\nsizes = ["512K:3m", 8]\n'
        'args = "--op=get,put --modes none,test -i 3"')).runs
    assert {(run.args[1], run.size) for run in runs} == {
        (op, size) for op in ("get", "put") for size in ("512K", "1M", "2M", "8")}
    assert {run.pilot.args[2:] for run in runs} == {("-i", "3", "--modes", "none")}


@pytest.mark.parametrize("text, cause", [
    (RIVALS + 'sizes = ":1M"', "sizes needs ranges that rise from a first size"),
    (RIVALS + 'args = "--compute 100 -m 100:200"', "equal_work needs one in each launch"),
    ('[environments.a]\nargs = "--compute 50"\n' + RIVALS, "not in an environment's")])
def test_what_cannot_be_held_equal_is_refused(sweep, text, cause):
    assert cause in sweep("equal_work = true\n" + text, status=2).stderr
