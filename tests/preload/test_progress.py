"""The preload gives progress: these programs cannot end without it."""

import os

import pytest

LEVELS = ["auto", "multiple"]
# With a nap this long, only the doorbell can wake a target before it gives up.
NO_TIMER = {"PROGRESS_INTERVAL_US": 10_000_000, "PATIENCE_MS": 8000}


@pytest.mark.parametrize("case", [["passive", "flush"], ["nonblocking"]])
@pytest.mark.parametrize("mode", ["off", "observe"])
def test_programs_starve_without_a_thread(preloaded, case, mode):
    env = {**preloaded.needy, "PROGRESS_MODE": mode, "PATIENCE_MS": 200}
    assert "starved" in preloaded("starved", *case, env=env, status="failure").stderr


def test_doorbell_wakes_the_target_for_every_kind_of_completion(preloaded):
    if preloaded.build.family == "openmpi" and not preloaded.needy:
        pytest.skip("this MPI waits inside the operation, where ringing is learnt from a timer")
    done = preloaded("starved", "passive_every_way", env={**preloaded.needy, **NO_TIMER})
    assert (done.stdout, done.stderr) == ("done\n", "")


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("case", ["passive_every_way", "nonblocking", "user_op"])
def test_progress(preloaded, case, level):
    done = preloaded("starved", case, env={"PROGRESS_THREAD_LEVEL": level})
    assert (done.stdout, done.stderr) == ("done\n", "")


@pytest.mark.parametrize("case", ["passive_every_way", "nonblocking"])
def test_progress_over_tcp(preloaded, case):
    assert preloaded("starved", case, link=True).stdout == "done\n"


@pytest.mark.parametrize("env", [{"PROGRESS_LOCAL": 1}, {"PROGRESS_WAIT": "spin"}], ids=str)
def test_progress_with_other_settings(preloaded, env):
    done = preloaded("starved", "passive", "flush", env={**preloaded.needy, **env})
    assert done.stdout == "done\n"


def test_progress_resumes_after_a_wait_inside_a_callback(preloaded):
    assert preloaded("starved", "user_op", "callback", env=preloaded.needy).stdout == "done\n"


def test_progress_beside_a_thread_that_is_blocked_in_a_receive(preloaded):
    assert preloaded("starved", "threads").stdout == "done\n"


@pytest.mark.parametrize("first_call", ["init", "start"])
def test_a_program_that_calls_the_library_takes_control(preloaded, first_call):
    assert preloaded("controller", first_call).stderr == ""


@pytest.mark.parametrize(
    "ranks, level, threads", [(2, "auto", 1), (3, "auto", 1), (2, "multiple", 1), (2, "auto", 2)])
def test_random_mix(preloaded, ranks, level, threads):
    seconds = float(os.environ.get("OVERLAP_TEST_MIX_SECONDS", 0.7))
    seed = os.environ.get("OVERLAP_TEST_SEED", 1)
    done = preloaded("mix", seed, seconds, threads, ranks=ranks, timeout=seconds + 90,
                     env={"PROGRESS_THREAD_LEVEL": level})
    assert int(done.stdout.split()[0]) >= 8
