"""Progress over real verbs, on UCX and on libfabric. `scripts/test --fabric` runs this."""

import json

import pytest


def test_random_mix(build, preloaded, stack):
    if stack.name == "ucx" and build.family == "mpich" and (4, 3) <= build.mpi_version <= (5, 0):
        pytest.skip("MPICH 4.3 and 5.0 hang in this on UCX, with or without the preload")
    if stack.name == "libfabric" and build.family == "openmpi":
        pytest.skip("Open MPI 4.1 and 5.0 hang in this on libfabric, with or without the preload")
    before = stack.packets()
    done = preloaded("mix", 1, 2, 1, env={**stack.env, "PROGRESS_LOCAL": 1}, timeout=240)
    steps = int(done.stdout.split()[0])
    assert steps >= 8 and stack.packets() - before > steps


@pytest.mark.parametrize("case", [["passive", "flush"], ["nonblocking"]], ids=" ".join)
def test_a_computing_rank_is_served(preloaded, stack, case):
    before = stack.packets()
    env = {**stack.env, "PROGRESS_LOCAL": 1}
    assert preloaded("starved", *case, env=env, timeout=240).stdout == "done\n"
    assert stack.packets() > before


def report_of_the_target(preloaded, tmp_path, env):
    env = {"PROGRESS_LOCAL": 1, "PROGRESS_REPORT": tmp_path / "report", **env}
    assert preloaded("starved", "passive", "flush", env=env, timeout=240).stdout == "done\n"
    return json.loads(max(tmp_path.glob("report*")).read_text())["per_rank"][-1]


def test_the_fabric_wakes_the_thread_by_default(preloaded, stack, tmp_path):
    report = report_of_the_target(preloaded, tmp_path, stack.env)
    assert stack.name in report["wake_sources"] and report["wakeups_by"]["event"] >= 5


def test_the_timer_serves_when_no_events_are_asked_for(preloaded, stack, tmp_path):
    report = report_of_the_target(preloaded, tmp_path, {**stack.env, "PROGRESS_WAKE": "timer"})
    assert report["wake_sources"] == ["timer"] and report["wakeups_by"]["event"] == 0
