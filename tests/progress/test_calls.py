"""The API's promises, and that the thread really moves communication on."""

import json
import os
import re

import pytest

DEFAULT, AUTO, INHERIT, OFFLOAD = range(4)
DEDICATED, SMT, SHARED, CONTENDED = range(1, 5)


@pytest.mark.parametrize("name", ["calls_out_of_order", "hook_and_scope", "rests_after_stop"])
def test_calls(scenario, name):
    scenario(name)


def test_a_hook_runs_while_a_threaded_program_is_blocked(scenario):
    scenario("hook_beside_a_blocked_program", "multiple")


@pytest.mark.parametrize("level", ["single", "funneled"])
def test_too_low_a_thread_level_is_an_error(scenario, level):
    scenario("thread_level_too_low", level)


@pytest.mark.parametrize("name, env, message", [
    ("bad_variable", {"PROGRESS_WAIT": "nap"}, "PROGRESS_WAIT is 'nap'"),
    ("bad_option_on_one_rank", {}, "interval_us is '-1'"),
])
def test_a_bad_setting_fails_every_rank_with_one_message(scenario, name, env, message):
    assert scenario(name, env=env).stderr.count(message) == 1


@pytest.mark.parametrize("transport, level, wait", [
    ("shm", "serialized", "sleep"),
    ("shm", "multiple", "spin"),
    ("link", "serialized", "sleep"),
    ("ucx", "serialized", "sleep"),
    ("ucx", "multiple", "sleep"),
])
def test_the_thread_completes_what_would_otherwise_wait(scenario, transport, level, wait):
    output = scenario("traffic", level, transport, env={"PROGRESS_WAIT": wait}).stdout
    waited = set(re.findall(r"(\w+) waited for the thread", output))
    # On shared memory, an MPI may read the target's memory without its help.
    assert waited >= {"send", "allreduce"} | ({"rma"} if transport == "link" else set())


def test_a_linked_program_may_call_mpi_and_its_own_code_stays_on_its_thread(scenario):
    scenario("own_code", env={"PROGRESS_WAIT": "spin"})


def test_a_linked_program_is_woken_by_events_too(scenario, tmp_path):
    # On one node the doorbell may come first, and on a fast link the thread may never rest.
    scenario("traffic", transport="slow hosts", env={"PROGRESS_REPORT": tmp_path / "report"})
    report = json.loads((tmp_path / "report").read_text())
    assert (report["mode"], report["ranks"]) == ("linked", 2)
    assert report["wakeups_by"]["event"] > 0


def placements(result):
    return {int(asked): int(got)
            for asked, got in re.findall(r"rank 0 asked (\d) got (\d)", result.stdout)}


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs a second CPU")
def test_a_spare_cpu_is_used_unless_disable_uti_is_set(scenario):
    got = placements(scenario("placements", ranks=1, env={"DISABLE_UTI": "1"}))
    assert got[INHERIT] == got[DEFAULT] == SHARED
    assert got[OFFLOAD] == got[AUTO]
    assert got[AUTO] in (DEDICATED, SMT)


def test_unbound_ranks_leave_no_cpu_spare(scenario):
    got = placements(scenario("placements", ranks=3))
    assert got[AUTO] == got[INHERIT] == SHARED
    assert got[OFFLOAD] in (SHARED, CONTENDED)
