import json
import os
import shlex
import sys

import pytest

from overlap_tools import trial
from support.build import run

# Each rank of a launch notes how it was started, and then runs a real MPI program.
NOTE = 'echo "$PROGRESS_MODE ${LD_PRELOAD:+preloaded}" >>launches; exec "$@"'
QUICK = "-i 1 -x 0 --compute 100 --modes none".split()


def attempt(build, folder, *words, status=0):
    launcher = shlex.join(map(str, build.launcher(2)))
    return run([build.program("overlap"), "try", "--launcher", launcher, *words],
               {"OVERLAP_PYTHON": sys.executable}, cwd=folder, timeout=120, status=status)


@pytest.mark.parametrize("on, gain, answer", [
    ([5] * 9, 2, "faster"), ([20] * 9, 0.5, "slower"), ([5] * 8 + [50], 2, "faster"),
    ([8] * 6 + [11] * 3, 1.25, "no clear difference"), ([9.95] * 9, 1.005, "no clear difference"),
    ([5] * 5, 2, "too few rounds")])
def test_the_verdict_follows_the_interval(on, gain, answer):
    found = trial.speedup([10] * len(on), on)
    assert (found.value, trial.verdict(found)) == (pytest.approx(gain, abs=1e-3), answer)


def test_launches_alternate_and_stalls_are_measured(build, tmp_path):
    done = attempt(build, tmp_path, "--rounds", 2, "-o", "out", "--", "sh", "-c", NOTE, "sh",
                   build.program("overlap_rma"), *QUICK)
    assert (tmp_path / "launches").read_text().splitlines()[::2] == [
        "observe preloaded", "on preloaded", "off ", "on preloaded", "on preloaded", "off "]
    result = json.loads((tmp_path / "out/try.json").read_text())
    off, on = result["seconds"]["off"], result["seconds"]["on"]
    assert result["speedup"] == pytest.approx((off[0] / on[0] + off[1] / on[1]) / 2)
    assert [(report["mode"], report["ranks"], report["wait_s"] > 0)
            for report in result["reports"].values()] == [("observe", 2, True), ("on", 2, True)]
    assert "Stalled in MPI" in done.stdout and "No verdict" in done.stdout


@pytest.mark.parametrize("words, cause", [
    (["--", "true"], "wrote no progress report"),
    (["--", "sh", "-c", "echo no input deck; exit 3"], "no input deck"),
    (["--timeout", "0.2", "--", "sleep", "600"], "timed out")])
def test_a_failed_launch_gives_the_cause_and_leaves_nothing(build, tmp_path, words, cause):
    assert cause in attempt(build, tmp_path, *words, status=1).stderr
    assert not os.listdir(tmp_path)
