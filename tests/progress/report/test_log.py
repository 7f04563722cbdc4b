"""PROGRESS_LOG, and what is left of a job that does not end well."""

import json
import os
import signal
import stat

import pytest

from support.build import finish, run, start, wait_for
from support.tools import STARVED_1, overlap

# A thread creates the log, so this waits for it.
ABORTS = """#include <mpi.h>
#include <stdlib.h>
int main(void) {
  MPI_Init(0, 0);
  while (system("grep -qrs log_version logs") != 0) continue;
  return MPI_Abort(MPI_COMM_WORLD, 7);
}"""


def survey(folder):
    return json.loads(overlap("survey", folder, "--format", "json", status=None).stdout or "[]")


def test_a_killed_job_is_logged_and_leaves_no_earlier_report(build, tmp_path):
    (logs := tmp_path / "logs").mkdir()
    (report := tmp_path / "report.json").write_text((STARVED_1 / "one-node.json").read_text())
    job = start([*build.launcher(2), build.program("progress_run"),
                 build.program("preload_habits"), "wait"],
                {"PROGRESS_LOG": logs, "PROGRESS_REPORT": report})
    try:
        wait_for(lambda: any(row["wall_s"] >= 1 for row in survey(logs)))
        os.kill(int(job.stdout.readline()), signal.SIGKILL)
    finally:
        finish(job, status="failure")
    assert [(row["program"], row["completed"]) for row in survey(logs)] == [
        ("preload_habits", "no")]
    assert "was killed" in overlap("where", report, status=2).stderr


def test_an_aborted_job_is_logged_in_private(preloaded, compiled, tmp_path):
    (logs := tmp_path / "logs").mkdir()
    preloaded(compiled("aborts", ABORTS, mpi=True), "secret-argument", status="failure",
              cwd=tmp_path, env={"PROGRESS_LOG": logs, "TOKEN": "secret", "PBS_JOBID": "42.head"})
    [log] = logs.iterdir()
    assert stat.S_IMODE(log.stat().st_mode) == 0o600 and "secret" not in log.read_text()
    [row] = survey(logs)
    assert (row["job_id"], row["mode"], row["ranks"], row["completed"]) == (
        "42.head", "on", 2, "no")


def test_observe_prints_no_report_beside_a_log(preloaded, build, tmp_path):
    done = preloaded(build.program("preload_habits"), "chdir",
                     env={"PROGRESS_LOG": tmp_path, "PROGRESS_MODE": "observe"})
    assert done.stderr == "" and [row["mode"] for row in survey(tmp_path)] == ["observe"]


@pytest.mark.parametrize("prepare, cause", [
    ("rmdir logs", "No such file"),
    ("mount -t tmpfs -o ro none logs", "Read-only"),
    ("mount -t tmpfs -o size=1 none logs && ! cat /dev/zero >logs/rest 2>&-", "No space")],
    ids=["missing", "read-only", "full"])
def test_a_folder_that_cannot_be_written_gives_one_notice(build, tmp_path, prepare, cause):
    private = ["unshare", "--map-root-user", "--mount"] if "mount" in prepare else []
    if private and run([*private, "true"], status=None).returncode != 0:
        pytest.skip("this kernel allows no user namespaces")
    (tmp_path / "logs").mkdir()
    done = run([*private, "sh", "-c", f'{prepare} && exec "$@"', "sh", *build.launcher(2),
                build.program("progress_run"), build.program("preload_habits"), "chdir"],
               {"PROGRESS_LOG": "logs"}, cwd=tmp_path)
    assert done.stderr.count("libprogress:") == 1
    assert "the job is not logged" in done.stderr and cause in done.stderr
