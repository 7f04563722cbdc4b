"""Careless and unusual programs neither crash nor hang. Races need repeats to show."""

import os
import re
from itertools import cycle, islice

import pytest

# A spinning thread is nearly always inside MPI, which makes a race with it far more likely.
VARIANTS = [(level, {"PROGRESS_WAIT": wait})
            for wait in ("spin", "auto") for level in ("serialized", "multiple")]
REPEATS = int(os.environ.get("OVERLAP_TEST_REPEATS", len(VARIANTS)))


def variants():
    """A thread level and an environment for each repeat."""
    return islice(cycle(VARIANTS), REPEATS)


@pytest.mark.parametrize("name, transport", [
    ("finalize_while_running", "shm"),
    ("late_rank", "shm"),
    ("late_rank", "link"),
    ("late_rank", "ucx"),
    ("start_on_some_ranks", "shm"),
    ("repeated_and_nested_init", "shm"),
    ("start_from_several_threads", "shm"),
    ("unreceived_messages", "shm"),
    ("unreceived_messages", "ucx"),
    ("fork_and_exit", "shm"),
])
def test_the_job_ends_well(scenario, name, transport):
    for level, env in variants():
        scenario(name, level, transport, env=env)


@pytest.mark.parametrize("name", ["abort", "exit_without_finalize"])
def test_one_rank_ends_the_job(scenario, name):
    for level, env in variants():
        # After a plain exit, MPICH's launcher reports how it killed the other rank.
        result = scenario(name, level, env=env, status=7 if name == "abort" else "failure")
        crash = "failed:|Segmentation|Assertion|Aborted|terminate called|Sanitizer|runtime error"
        assert not re.search(crash, result.stdout + result.stderr)


@pytest.mark.parametrize("others", [[], ["env", "PROGRESS_MODE=off"]], ids=["all", "one"])
def test_a_rank_may_poll_long_after_another_has_begun_to_finalize(build, others):
    """MPICH 4.0 over TCP then hangs by itself. In the second case, only the late rank has us."""
    if build.family != "mpich":
        pytest.skip("only MPICH hangs on a late poll")
    late = [build.program("progress_run"), build.program("preload_habits"), "late_poll"]
    done = build.mpirun(1, "/usr/bin/env", *others, *late, ":", "-np", 1, *late, link=True,
                        bind="none", timeout=30)
    assert (done.stdout, done.stderr) == ("", "")
