"""The preload gives progress: these programs cannot end without it."""

import json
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


def wakeups_of_the_target(preloaded, tmp_path, env, **options):
    # A rare tick, since the thread learns of a new connection only when it polls.
    env = {"PROGRESS_INTERVAL_US": 100_000, "PROGRESS_REPORT": tmp_path / "report", **env}
    assert preloaded("starved", "passive", "flush", env=env, **options).stdout == "done\n"
    return json.loads(max(tmp_path.glob("report*")).read_text())["per_rank"][-1]["wakeups_by"]


def test_events_wake_a_target_on_another_host(preloaded, tmp_path):
    assert wakeups_of_the_target(preloaded, tmp_path, {}, link="hosts")["event"] >= 10


def test_ucx_wakes_a_target_on_a_transport_that_mpi_does_not_poll(preloaded, tmp_path):
    """UCX's shared memory stands in for a fabric, and PROGRESS_LOCAL takes the doorbell away."""
    if not preloaded.has_ucx:
        pytest.skip("this MPI does not use UCX")
    env = {"PROGRESS_WAKE": "events", "PROGRESS_LOCAL": 1, "UCX_TLS": "self,posix",
           "MPIR_CVAR_NOLOCAL": 1, "MPIR_CVAR_CH4_NETMOD": "ucx", "OMPI_MCA_pml": "ucx",
           "OMPI_MCA_osc": "ucx", "OMPI_MCA_pml_ucx_tls": "any", "OMPI_MCA_pml_ucx_devices": "any"}
    assert wakeups_of_the_target(preloaded, tmp_path, env)["event"] >= 10


@pytest.mark.parametrize("env", [
    {"PROGRESS_LOCAL": 1}, {"PROGRESS_WAIT": "spin"}, {"PROGRESS_WAKE": "timer"}], ids=str)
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


@pytest.mark.parametrize("ranks, level, threads, link", [
    (2, "auto", 1, False), (3, "auto", 1, False), (2, "multiple", 1, False), (2, "auto", 2, False),
    (2, "auto", 1, "hosts"), (2, "auto", 2, "hosts")])
def test_random_mix(preloaded, ranks, level, threads, link):
    if link and threads > 1 and preloaded.needy:
        pytest.skip("Open MPI 4.1 has no threaded one-sided operations over TCP")
    build = preloaded.build
    if link and build.family != "openmpi" and (4, 3) <= build.mpi_version <= (5, 0):
        pytest.skip("MPICH 4.3 and 5.0 hang in this over TCP, with or without the preload")
    seconds = float(os.environ.get("OVERLAP_TEST_MIX_SECONDS", 0.7))
    seed = os.environ.get("OVERLAP_TEST_SEED", 1)
    done = preloaded("mix", seed, seconds, threads, ranks=ranks, link=link, timeout=seconds + 90,
                     env={"PROGRESS_THREAD_LEVEL": level})
    assert int(done.stdout.split()[0]) >= 8
