import subprocess
from pathlib import Path

import pytest

from overlap_tools import jobs
from overlap_tools.jobs import log_tail, run_job

# An orphan in a session of its own that ignores SIGTERM, as a stuck rank can be.
ORPHAN = "trap '' TERM; (setsid sleep 600 & echo $!); "


def test_status_streams_and_environment(tmp_path):
    log, out = tmp_path / "log", tmp_path / "out"
    outcome = run_job(["sh", "-c", 'echo "$A"; echo bad >&2; exit 3'], log=log, stdout=out,
                      timeout_s=30, env={"A": "a $b"})
    assert (outcome.ok, outcome.describe()) == (False, "exited with status 3")
    assert (out.read_text(), log_tail(log)) == ("a $b\n", "bad")


@pytest.mark.parametrize("ending, timed_out", [("exit 0", False), ("sleep 600", True)])
def test_no_process_outlives_the_job(tmp_path, monkeypatch, ending, timed_out):
    monkeypatch.setattr(jobs, "_GRACE_S", 0.1)
    with subprocess.Popen(["sleep", "600"]) as bystander:
        # The shell may report a killed child on standard error, so the number is kept apart.
        outcome = run_job(["sh", "-c", ORPHAN + ending], log=tmp_path / "log",
                          stdout=tmp_path / "orphan", timeout_s=1 if timed_out else 30)
        survived = bystander.poll() is None
        bystander.kill()
    assert outcome.timed_out == timed_out and survived
    assert not Path("/proc", str(int((tmp_path / "orphan").read_text()))).exists()


def test_a_missing_program_is_a_failed_job(tmp_path):
    assert run_job([tmp_path / "absent"], log=tmp_path / "log", timeout_s=30).status == 127
    assert "cannot start" in log_tail(tmp_path / "log")
