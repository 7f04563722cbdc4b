import signal
import subprocess
from pathlib import Path

import pytest

from overlap_tools import jobs
from overlap_tools.jobs import log_tail, run_job
from support.build import wait_for

# An orphan in a session of its own that ignores SIGTERM, as a stuck rank can be.
ORPHAN = "trap '' TERM; (setsid sleep 600 & echo $!); "


def test_status_streams_and_environment(tmp_path):
    log, out = tmp_path / "log", tmp_path / "out"
    outcome = run_job(["sh", "-c", 'echo "$A"; echo bad >&2; exit 3'], log=log, stdout=out,
                      timeout_s=30, env={"A": "a $b"})
    assert (outcome.ok, outcome.describe()) == (False, "exited with status 3")
    assert (out.read_text(), log_tail(log)) == ("a $b\n", "bad")


@pytest.fixture
def run_with_orphan(tmp_path, monkeypatch):
    """Runs a job whose start returns only once it has an orphan, which must be gone at the end."""
    # The shell may report a killed child on standard error, so the number is kept apart.
    orphan, popen = tmp_path / "orphan", subprocess.Popen

    def run(ending, timeout_s, at_start=lambda: None):
        def start(*words, **options):
            process = popen(*words, **options)
            wait_for(orphan.read_text)
            at_start()
            return process

        monkeypatch.setattr(jobs, "_GRACE_S", 0.1)
        monkeypatch.setattr(subprocess, "Popen", start)
        try:
            return run_job(["sh", "-c", ORPHAN + ending], log=tmp_path / "log", stdout=orphan,
                           timeout_s=timeout_s)
        finally:
            assert not Path("/proc", str(int(orphan.read_text()))).exists()
    return run


@pytest.mark.parametrize("ending, timed_out", [("exit 0", False), ("sleep 600", True)])
def test_no_process_outlives_the_job(run_with_orphan, ending, timed_out):
    with subprocess.Popen(["sleep", "600"]) as bystander:
        try:
            outcome = run_with_orphan(ending, 0.1 if timed_out else 30)
            assert outcome.timed_out == timed_out and bystander.poll() is None
        finally:
            bystander.kill()


def test_no_process_outlives_an_interruption_during_the_start(run_with_orphan):
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            run_with_orphan("sleep 600", 30, lambda: signal.raise_signal(signal.SIGTERM))
    finally:
        signal.signal(signal.SIGTERM, before)


def test_a_job_has_its_callers_signal_mask(tmp_path):
    command = ["grep", "SigBlk", "/proc/self/status"]
    usual = subprocess.check_output(command)
    run_job(command, log=tmp_path / "log", timeout_s=30)
    assert (tmp_path / "log").read_bytes() == usual == subprocess.check_output(command)


def test_a_missing_program_is_a_failed_job(tmp_path):
    assert run_job([tmp_path / "absent"], log=tmp_path / "log", timeout_s=30).status == 127
    assert "cannot start" in log_tail(tmp_path / "log")
