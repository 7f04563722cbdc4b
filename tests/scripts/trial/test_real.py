"""overlap try with the real launcher and preload."""

import json
import os
import shlex
from pathlib import Path

import pytest

from overlap_tools import installation
from support.build import ENVIRONMENT
from support.tools import overlap

# Each rank of a launch notes how it was started, and then runs a real MPI program.
NOTE = ["sh", "-c", 'echo "$PROGRESS_MODE ${LD_PRELOAD:+preloaded}" >>launches; '
        'echo "sum 3"; exec "$@" >/dev/null 2>&1', "sh"]
QUICK = "-m 8 -i 1 -x 0 --compute 100 --modes none".split()


@pytest.fixture
def attempt(build, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(installation, "_OWN_PREFIX", build.root)
    for name, value in ENVIRONMENT.items():
        monkeypatch.setenv(name, value)

    def attempt(*words, ranks=2, link=False, status=0):
        launcher = shlex.join(map(str, build.launcher(ranks, link)))
        return overlap("try", "--launcher", launcher, "--timeout", 120, *words, status=status)
    return attempt


def launches():
    return Path("launches").read_text().splitlines()[::2]


def test_launches_alternate_and_stalls_are_measured(build, attempt):
    done = attempt("--rounds", 2, "-o", "out", "--", *NOTE, build.program("overlap_rma"), *QUICK)
    assert launches() == [
        "observe preloaded", "on preloaded", "off ", "on preloaded", "on preloaded", "off "]
    result = json.loads(Path("out/try.json").read_text())
    off, on = result["seconds"]["off"], result["seconds"]["on"]
    assert result["speedup"] == pytest.approx((off[0] / on[0] + off[1] / on[1]) / 2)
    assert [(report["mode"], report["ranks"], report["wait_s"] > 0)
            for report in result["reports"].values()] == [("observe", 2, True), ("on", 2, True)]
    assert "Stalled in MPI" in done.stdout and "Answers agree on 2 lines" in done.stdout
    assert done.stdout.endswith(f"Next step: {result['next_step']}\n")


def test_on_the_link_the_baseline_is_the_plain_program(build, attempt):
    done = attempt("--rounds", 1, "--", *NOTE, build.program("overlap_coll"), *QUICK, link=True)
    assert set(launches()[2:-1]) == {"off "} and "Answers agree" in done.stdout


def test_a_job_of_one_rank_gets_no_verdict(build, attempt):
    done = attempt("--", build.program("overlap_coll"), *QUICK, ranks=1, status=1)
    assert "a job of one rank" in done.stderr and not done.stdout


@pytest.mark.parametrize("words, cause", [
    (["--", "true"], "wrote no progress report"),
    (["--", "sh", "-c", "echo no input deck; exit 3"], "no input deck"),
    (["--timeout", "0.2", "--", "sleep", "600"], "timed out")])
def test_a_failed_launch_gives_the_cause_and_leaves_nothing(attempt, words, cause):
    assert cause in attempt(*words, status=1).stderr
    assert not os.listdir()
