"""Every way of waiting completes while the partner stays out of MPI."""

import json
import os

import pytest

from support.build import run

# With a nap this long, only the doorbell or an event can serve a wait before it gives up.
NO_TIMER = {"PROGRESS_INTERVAL_US": 10_000_000}


@pytest.fixture
def waits(preloaded, tmp_path):
    """Gives the ranks' figures."""
    def launch(*args, env=None, **options):
        env = {"PROGRESS_REPORT": tmp_path / "report", **(env or {})}
        done = preloaded("waits", tmp_path / "board", *args, env=env, **options)
        assert (done.stdout, done.stderr) == ("done\n", "")
        return json.loads((tmp_path / "report").read_text())["per_rank"]
    return launch


def test_they_starve_without_a_thread(preloaded, tmp_path):
    env = {**preloaded.needy, "PROGRESS_MODE": "off", "PATIENCE_MS": 200}
    done = preloaded("waits", tmp_path / "board", "pair", env=env, status="failure")
    assert "starved" in done.stderr


def test_the_waiting_rank_lends_its_core(preloaded, waits):
    _, target = waits("pair", env={**preloaded.needy, **NO_TIMER})
    assert target["wakeups_lent"] > 0


def test_a_second_thread_of_the_program_waits(waits):
    waits("pair", "threads", env=NO_TIMER)


def test_without_loans_the_thread_is_rung(preloaded, waits):
    ranks = waits("pair", env={**preloaded.needy, "PROGRESS_LEND": 0})
    assert [rank["wakeups_lent"] for rank in ranks] == [0, 0]
    assert ranks[1]["wakeups_by"]["doorbell"] > 0


def test_a_thread_id_from_another_pid_namespace_is_not_used(build, tmp_path):
    inside = ["/usr/bin/unshare", "--pid", "--fork", "--mount-proc"]
    if os.geteuid() != 0 or run([*inside, "true"], status=None).returncode != 0:
        pytest.skip("this user may make no PID namespace")
    if build.family != "openmpi":
        pytest.skip("Hydra's ranks find their job through its process")
    # Open MPI's own shared memory tells ranks apart by their process ids.
    env = {"PROGRESS_REPORT": tmp_path / "r", "OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "tcp,self",
           "OMPI_MCA_btl_tcp_if_include": "lo", "OMPI_MCA_osc": "^rdma,ucx"}
    done = build.mpirun(2, *inside, build.program("progress_run"), build.program("preload_starved"),
                        "nonblocking", env=env)
    report = json.loads((tmp_path / "r").read_text())
    assert done.stdout == "done\n" and report["wakeups_by"]["doorbell"] > 0
    assert [rank["wakeups_lent"] for rank in report["per_rank"]] == [0, 0]


def test_between_two_hosts(preloaded, waits):
    waits("pair", env=preloaded.needy, link="hosts")


def test_the_timer_sends_a_first_message_to_another_host(preloaded, waits):
    waits("first", env=preloaded.needy, link="hosts")


@pytest.mark.parametrize("group, ranks", [("crowd", 5), ("stopped", 3)])
def test_many_unbound_ranks(preloaded, waits, group, ranks):
    waits(group, ranks=ranks, env={**preloaded.needy, **NO_TIMER})


def test_an_rget_returns_before_its_target_answers(preloaded, tmp_path):
    if preloaded.build.family != "openmpi" or preloaded.needy:
        pytest.skip("only Open MPI 5 completes it by a flush of UCX's worker")
    env = {"OMPI_MCA_pml": "ucx", "OMPI_MCA_osc": "ucx", "OMPI_MCA_pml_ucx_tls": "any",
           "OMPI_MCA_pml_ucx_devices": "any", "UCX_TLS": "self,tcp", "PROGRESS_MODE": "observe"}
    assert preloaded("waits", tmp_path / "board", "rget", env=env).stdout == "done\n"
