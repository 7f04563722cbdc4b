"""The preload leaves a program's behaviour as it was."""

import os
import signal
import stat
from contextlib import suppress
from pathlib import Path

import pytest

from support.build import finish, start


@pytest.mark.parametrize("asked", [[], [1], [3]])
def test_program_sees_the_level_that_it_asked_for(preloaded, asked):
    level = asked[0] if asked else 0
    for setting in ("auto", "multiple"):
        done = preloaded("habits", "level", *asked, ranks=1, env={"PROGRESS_THREAD_LEVEL": setting})
        assert done.stdout == f"{level} {level}\n"


def test_serialized_cannot_be_forced_on_a_threaded_program(preloaded):
    done = preloaded("habits", "level", 3, env={"PROGRESS_THREAD_LEVEL": "serialized"})
    assert done.stdout == "3 3\n"
    assert done.stderr.count("PROGRESS_THREAD_LEVEL is ignored") == 1


def test_mistakes_are_reported_as_without_it(preloaded, build):
    plain = build.mpirun(2, "preload_habits", "mistakes").stdout
    assert "handled 5" in plain
    assert preloaded("habits", "mistakes").stdout == plain


def test_mpi_io(preloaded, tmp_path):
    preloaded("habits", "io", tmp_path / "data")
    assert (tmp_path / "data").stat().st_size == 2 * 4096 * 4


def test_fork(preloaded):
    assert preloaded("habits", "fork", env={"PROGRESS_REPORT": 1}).stderr.count("libprogress") == 1


def test_abort_gives_the_programs_status(preloaded):
    done = preloaded("habits", "abort", status=7)
    assert "Segmentation" not in done.stdout + done.stderr


@pytest.mark.parametrize("link", [False, True])
def test_late_rank(preloaded, link):
    assert preloaded("habits", "late", link=link).stderr == ""


def test_a_callback_in_finalize_may_still_communicate(preloaded):
    assert preloaded("habits", "goodbye", timeout=20).stderr == ""


def test_a_second_thread_may_make_the_calls_that_are_always_safe(preloaded):
    assert preloaded("habits", "second_thread").stderr == ""


def test_return_without_finalize(preloaded):
    done = preloaded("habits", "no_finalize", ranks=1, env={"PROGRESS_REPORT": 1}, status=None)
    assert done.returncode in (0, 1)  # Open MPI's launcher objects.
    assert "without MPI_Finalize, so there is no report" in done.stderr


@pytest.mark.parametrize("tool_first", [False, True])
def test_second_tool_sees_the_calls(preloaded, build, tool_first):
    libraries = [preloaded.library, build.root / "tests/lib/libpreload_tool.so"]
    order = ":".join(map(str, reversed(libraries) if tool_first else libraries))
    done = build.mpirun(2, "/usr/bin/env", f"LD_PRELOAD={order}", build.program("preload_starved"),
                        "passive", "flush", env=preloaded.needy)
    assert done.stdout.count("tool: 1 init, 2 barriers") == 2


@pytest.mark.parametrize("child_preloaded", [False, True])
def test_spawned_child(preloaded, build, child_preloaded, tmp_path):
    habits = build.program("preload_habits")
    bind = "none" if build.family == "openmpi" else "unset"  # MPICH 5 cannot spawn under --bind-to.
    plain = build.mpirun(1, habits, "spawn", habits, "spawn", bind=bind, status=None)
    if "Error in spawn call" in plain.stderr:
        pytest.skip("this MPI cannot spawn, even without the preload")
    child = [build.program("progress_run")] * child_preloaded + [habits, "spawn"]
    preloaded("habits", "spawn", *child, ranks=1, bind=bind,
              env={"PROGRESS_REPORT": tmp_path / "report"})
    assert len(list(tmp_path.iterdir())) == 1 + child_preloaded


def test_sessions_only_program_is_untouched_with_one_notice(preloaded):
    done = preloaded("habits", "sessions")
    if "no sessions" in done.stdout:
        pytest.skip("this MPI has no sessions")
    assert done.stdout == "2 ranks\n"
    assert done.stderr.count("libprogress") == done.stderr.count("only MPI sessions") == 1


def test_warns_once_about_the_thread_of_mpich(preloaded, build):
    done = preloaded("habits", "late", env={"MPIR_CVAR_ASYNC_PROGRESS": 1})
    assert done.stderr.count("MPIR_CVAR_ASYNC_PROGRESS") == (build.family != "openmpi")


def test_many_more_ranks_than_cores(preloaded):
    ranks = int(os.environ.get("OVERLAP_TEST_RANKS", 8))
    assert preloaded("starved", "passive", "unlock", ranks=ranks, timeout=600).stdout == "done\n"


def test_memory_stays_flat(preloaded):
    # One entry left behind for each request, or each communicator, would add over 500 KiB.
    scale = int(os.environ.get("OVERLAP_TEST_CHURN", 1))
    done = preloaded("habits", "churn", 100_000 * scale, 10_000 * scale, timeout=120 * scale)
    assert int(done.stdout) < 300


def test_doorbell_is_private_and_has_no_name_that_could_outlive_the_job(build):
    job = start([*build.launcher(2), build.program("progress_run"),
                 build.program("preload_habits"), "wait"])
    ranks = [int(job.stdout.readline()) for _ in range(2)]
    handles = [os.pidfd_open(rank) for rank in ranks]
    try:
        for rank in ranks:
            process = Path(f"/proc/{rank}")
            mapped = [line for line in (process / "maps").read_text().splitlines()
                      if "progress-doorbell" in line]
            # It has no name in any folder, and no descriptor through which to open it.
            assert len(mapped) == 1 and mapped[0].endswith("/memfd:progress-doorbell (deleted)")
            assert not [fd for fd in (process / "fd").iterdir() if "doorbell" in os.readlink(fd)]
            if os.geteuid() == 0:
                mode = (process / "map_files" / mapped[0].split()[0]).stat().st_mode
                assert stat.S_IMODE(mode) == 0o600
    finally:
        for handle in handles:
            with suppress(ProcessLookupError):  # The launcher ends the others at the first death.
                signal.pidfd_send_signal(handle, signal.SIGKILL)
            os.close(handle)
        finish(job, status="failure")
