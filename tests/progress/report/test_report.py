"""PROGRESS_REPORT and PROGRESS_MODE=observe. In `stall`, rank 1 waits 0.4 s in MPI_Recv."""

import json

import pytest


@pytest.mark.parametrize("mode, placement", [("on", "shared"), ("observe", "none")])
def test_json_names_the_stall(preloaded, tmp_path, mode, placement):
    path = tmp_path / "a report.json"
    env = {"PROGRESS_REPORT": path, "PROGRESS_MODE": mode, "PROGRESS_PLACEMENT": "inherit"}
    assert preloaded("habits", "stall", tmp_path / "ready", env=env).stderr == ""
    report = json.loads(path.read_text())
    assert (report["format_version"], report["mode"], report["ranks"]) == (1, mode, 2)
    calls = {kind: total["calls"] for kind, total in report["waits"].items() if total["calls"]}
    assert calls == {"send": 1, "receive": 1, "collective": 2}
    stall = report["longest_stall"]
    assert (stall["call"], stall["rank"]) == ("MPI_Recv", 1)
    assert 0.2 < stall["seconds"] == report["waits"]["receive"]["max_s"] < report["wall_s"]
    assert [rank["placement"] for rank in report["per_rank"]] == [placement] * 2
    assert list(report["wakeups_by"]) == ["event", "doorbell", "timer"]
    assert sum(report["wakeups_by"].values()) == report["wakeups"]
    assert (report["wakeups"] > 0) == (report["thread_cpu_s"] > 0) == (mode == "on")


def test_thread_is_silent_with_nothing_in_flight(preloaded, tmp_path):
    """The tick for work in flight would come 30 times a second. The start, the end and each of
    the three calls may add a ring and two such ticks."""
    preloaded("habits", "long_stall", env={"PROGRESS_REPORT": tmp_path / "report"})
    report = json.loads((tmp_path / "report").read_text())
    idle, inside = (rank["wakeups"] - rank["wakeups_lent"] for rank in report["per_rank"])
    assert max(idle, inside) <= 5 * 3 + 8 * report["wall_s"]


@pytest.mark.parametrize("env", [{"PROGRESS_REPORT": 1}, {"PROGRESS_MODE": "observe"}], ids=str)
def test_summary_is_printed_once(preloaded, tmp_path, env):
    done = preloaded("habits", "stall", tmp_path / "ready", env=env)
    assert done.stdout == ""
    assert done.stderr.count("report for 2 ranks") == done.stderr.count("MPI_Recv on rank 1") == 1
    assert "no events" not in done.stderr  # One node needs none.


def test_relative_path_is_from_the_folder_at_the_start(preloaded, tmp_path):
    preloaded("habits", "chdir", env={"PROGRESS_REPORT": "report"}, cwd=tmp_path)
    assert (tmp_path / "report").exists()


def test_off_reports_nothing(preloaded):
    env = {"PROGRESS_REPORT": 1, "PROGRESS_MODE": "off"}
    assert preloaded("habits", "late", env=env).stderr == ""


def test_ranks_need_not_agree_on_it(build):
    command = [build.program("progress_run"), build.program("preload_habits"), "stall"]
    done = build.mpirun(1, *command, ":", "-np", 1, "/usr/bin/env", "PROGRESS_REPORT=1", *command,
                        bind="none")
    assert "report for 2 ranks" in done.stderr


def test_only_one_rank_loads_the_library(build, tmp_path):
    command = [build.program("preload_habits"), "stall"]
    build.mpirun(1, *command, ":", "-np", 1, build.program("progress_run"), *command, bind="none",
                 env={"PROGRESS_LOCAL": 1, "PROGRESS_REPORT": tmp_path / "report"})
    assert json.loads((tmp_path / "report.1").read_text())["ranks"] == 1


def test_covers_the_ranks_that_have_the_library_on_all_hosts(build, tmp_path):
    late = [build.program("preload_habits"), "late"]
    done = build.mpirun(1, *late, ":", "-np", 2, build.program("progress_run"), *late,
                        link="hosts", bind="none", env={"PROGRESS_REPORT": "r.json"}, cwd=tmp_path)
    assert done.stderr == "" and [path.name for path in tmp_path.iterdir()] == ["r.json"]
    assert [rank["rank"] for rank in json.loads((tmp_path / "r.json").read_text())["per_rank"]] == [
        1, 2]


def test_two_hosts_print_one_report(preloaded, tmp_path):
    done = preloaded("habits", "late", link="hosts", env={"PROGRESS_REPORT": 1}, cwd=tmp_path)
    assert done.stderr.count("report for") == done.stderr.count("report for 2 ranks") == 1
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("link", [False, "hosts"])
def test_unserved_time_is_the_targets_and_not_the_origins(preloaded, tmp_path, link):
    """The target stays out of MPI for 0.4 s while an operation waits for it."""
    if not link and preloaded.build.family == "openmpi" and not preloaded.needy:
        pytest.skip("this MPI needs no target on one node")
    env = {**preloaded.needy, "PROGRESS_MODE": "observe", "PROGRESS_REPORT": tmp_path / "r"}
    preloaded("habits", "neglect", link=link, env=env)
    origin, target = (rank["unserved_s"] for rank in json.loads((tmp_path / "r").read_text())[
        "per_rank"])
    assert target > 0.2 > origin


def test_unserved_time_includes_a_reduction_that_mpi_has_not_begun(preloaded, tmp_path):
    env = {"PROGRESS_MODE": "observe", "PROGRESS_REPORT": tmp_path / "r"}
    preloaded("habits", "postpone", link="hosts", env=env)
    report = json.loads((tmp_path / "r").read_text())
    assert 0.2 < max(rank["unserved_s"] for rank in report["per_rank"]) < report["wall_s"]


def test_lateness_is_not_unserved_time_and_a_barrier_is_no_stall(preloaded, tmp_path):
    env = {"PROGRESS_MODE": "observe", "PROGRESS_REPORT": tmp_path / "r"}
    preloaded("habits", "imbalance", env=env)
    report = json.loads((tmp_path / "r").read_text())
    assert report["waits"]["collective"]["max_s"] > report["waits"]["receive"]["max_s"] / 2 > 0.02
    assert report["longest_stall"]["call"] == "MPI_Recv"
    assert [rank["unserved_s"] for rank in report["per_rank"]] == [0, 0]
    assert report["starved"]["places"] == []
    assert report["waits"]["test"]["calls"] == 2 * 12345


def test_unserved_time_is_null_where_nothing_announces_work(preloaded, tmp_path):
    env = {"PROGRESS_WAKE": "timer", "PROGRESS_REPORT": tmp_path / "r"}
    preloaded("habits", "neglect", link="hosts", env=env)
    report = json.loads((tmp_path / "r").read_text())
    assert [(rank["unserved_s"], rank["events"]) for rank in report["per_rank"]] == [
        (None, False)] * 2
    assert report["wakeups_by"]["event"] == 0


def test_unwritable_path_stops_the_job_at_its_start(preloaded, tmp_path):
    env = {"PROGRESS_REPORT": tmp_path / "missing/report"}
    done = preloaded("starved", "nonblocking", env=env, status=2)
    assert done.stdout == ""
    assert done.stderr.count("missing/report', which cannot be written") == 1


def test_linked_program_reports_its_thread(build):
    done = build.mpirun(2, "overlap_rma", "-i", 1, "--compute", 100, env={"PROGRESS_REPORT": 1})
    assert done.stderr.count("2 ranks, mode linked") == done.stderr.count("wake-ups") == 1


@pytest.mark.parametrize("link", [False, "hosts"])
def test_covers_a_late_rank_where_finalize_does_not_wait(preloaded, tmp_path, link):
    env = {"PROGRESS_REPORT": 1, "OMPI_MCA_async_mpi_finalize": 1}
    if "ch4:ucx,ofi" in preloaded.build.banner:
        env["MPIR_CVAR_CH4_NETMOD"] = "ofi"
    done = preloaded("habits", "late", link=link, env=env, cwd=tmp_path)
    assert done.stderr.count("report for") == done.stderr.count("report for 2 ranks") == 1
    assert not list(tmp_path.iterdir())
