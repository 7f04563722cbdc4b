"""Progress goes on after calls that could leave the wrappers' records wrong."""

import pytest


@pytest.mark.parametrize("case", ["testing", "handler"])
@pytest.mark.parametrize("timed", [False, True])
def test_progress_goes_on(preloaded, case, timed):
    # Timed calls never take the fast path.
    env = {"PROGRESS_REPORT": 1} if timed else {}
    assert preloaded("tracking", case, env=env).stdout == "done\n"


def test_a_reused_datatype_handle_is_measured_again(preloaded):
    # With a nap this long, a message that is taken for a small one starves.
    env = {"PROGRESS_INTERVAL_US": 10_000_000, "PATIENCE_MS": 8000}
    assert preloaded("tracking", "datatype", env=env).stdout == "done\n"


def test_a_threaded_session_ends_the_thread_and_the_notice_names_the_cure(preloaded):
    kept = preloaded("tracking", "session", env={"PROGRESS_THREAD_LEVEL": "multiple"})
    if "no sessions" in kept.stdout:
        pytest.skip("this MPI has no sessions")
    assert (kept.stdout, kept.stderr) == ("done\n", "")
    stopped = preloaded("tracking", "session", env={"PATIENCE_MS": 200}, status=None)
    if "not threaded" in stopped.stdout:
        pytest.skip("this MPI gives a session no higher level than MPI_Init got")
    assert "starved" in stopped.stderr
    assert stopped.stderr.count("PROGRESS_THREAD_LEVEL=multiple") == 1
