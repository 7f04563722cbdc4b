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
    assert (report["wakeups"] > 0) == (report["thread_cpu_s"] > 0) == (mode == "on")


def test_thread_backs_off_when_idle_and_sleeps_while_the_program_is_inside_mpi(preloaded, tmp_path):
    preloaded("habits", "stall", env={"PROGRESS_REPORT": tmp_path / "report"})
    report = json.loads((tmp_path / "report").read_text())
    idle, inside = (rank["wakeups"] for rank in report["per_rank"])
    assert idle < 10 + report["wall_s"] / 0.003
    assert inside < 10 + (report["wall_s"] - report["longest_stall"]["seconds"]) / 0.003


@pytest.mark.parametrize("env", [{"PROGRESS_REPORT": 1}, {"PROGRESS_MODE": "observe"}], ids=str)
def test_summary_is_printed_once(preloaded, tmp_path, env):
    done = preloaded("habits", "stall", tmp_path / "ready", env=env)
    assert done.stdout == ""
    assert done.stderr.count("report for 2 ranks") == done.stderr.count("MPI_Recv on rank 1") == 1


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


def test_unwritable_path_stops_the_job_at_its_start(preloaded, tmp_path):
    env = {"PROGRESS_REPORT": tmp_path / "missing/report"}
    done = preloaded("starved", "nonblocking", env=env, status=2)
    assert done.stdout == ""
    assert done.stderr.count("missing/report', which cannot be written") == 1


def test_linked_program_reports_its_thread(build):
    done = build.mpirun(2, "overlap_rma", "-i", 1, "--compute", 100, env={"PROGRESS_REPORT": 1})
    assert done.stderr.count("2 ranks, mode linked") == done.stderr.count("wake-ups") == 1
