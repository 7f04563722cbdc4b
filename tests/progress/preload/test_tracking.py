"""Progress goes on after calls that could leave the wrappers' records wrong."""

import pytest


@pytest.mark.parametrize("case", ["testing", "handler"])
@pytest.mark.parametrize("env", [{}, {"PROGRESS_REPORT": 1}], ids=["plain", "recorded"])
def test_progress_goes_on(preloaded, case, env):
    assert preloaded("tracking", case, env=env).stdout == "done\n"


def test_a_reused_datatype_handle_is_measured_again(preloaded):
    # With a nap this long, a message between hosts that is taken for a small one starves.
    env = {"PROGRESS_INTERVAL_US": 10_000_000, "PATIENCE_MS": 8000}
    assert preloaded("tracking", "datatype", env=env, link="hosts").stdout == "done\n"


def test_the_thread_goes_on_beside_a_threaded_session(preloaded):
    done = preloaded("tracking", "session")
    if "no sessions" in done.stdout:
        pytest.skip("this MPI has no sessions")
    assert (done.stdout, done.stderr) == ("done\n", "")
