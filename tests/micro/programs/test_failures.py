"""Bad input, wrong data and interruptions."""

import json
import os
import signal
import time

import pytest

from support.build import finish, start
from support.tools import read_csv


def assert_refused(result, cause):
    assert result.stdout == ""
    messages = [line for line in result.stderr.splitlines()
                if line.startswith(("overlap_rma:", "libprogress:"))]
    assert len(messages) == 1 and cause in messages[0], result.stderr


@pytest.mark.parametrize("ranks, flags, env, cause", [
    (1, "", {}, "at least 2 ranks"),
    (2, "-m 1024:8", {}, "minimum is above the maximum"),
    (2, "-m 8G --ops-per-target 100000", {}, "GiB is available"),
    (2, "--op fetch_and_op -m 16", {}, "one double"),
    (2, "--layout strided -m 1K --block 48", {}, "--block is 48 B, which does not divide"),
    (2, "--format uti -m 8:16", {}, "one case"),
    (2, "--format uti --modes test", {}, "no column for the mode test"),
    (2, "", {"PROGRESS_CPUS": "4000"}, "CPU 4000, but this job may use only"),
])
def test_a_job_gets_one_message_and_leaves_no_files(build, tmp_path, ranks, flags, env, cause):
    result = build.mpirun(ranks, "overlap_rma", *flags.split(), "-o", tmp_path, env=env, status=2)
    assert_refused(result, cause)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("folder, cause", [(".", "already holds a run"),
                                           ("results.csv/run", "cannot write")])
def test_an_unusable_folder_is_refused_and_left_alone(build, tmp_path, folder, cause):
    (tmp_path / "results.csv").write_text("earlier")
    assert_refused(build.mpirun(2, "overlap_rma", "-o", tmp_path / folder, status=2), cause)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_help_is_printed_once(build):
    text = build.mpirun(2, "overlap_rma", "--help").stdout
    assert text.count("Usage:") == 1 and "fetch_and_op" in text


def completed(folder):
    return json.loads((folder / "meta.json").read_text())["completed"]


@pytest.mark.parametrize("operation", ["get_accumulate", "rget_accumulate", "accumulate",
                                       "fetch_and_op", "put", "get", "rput", "rget"])
def test_one_lost_operation_fails_the_run(build, tmp_path, operation):
    # The third of five in a sample, after earlier samples have filled every buffer.
    result = build.mpirun(
        2, "/usr/bin/env", f"LD_PRELOAD={build.root}/tests/lib/libdropping_mpi.so",
        "DROP_OPERATION=13", build.program("overlap_rma"), "--op", operation, "-o", tmp_path,
        status=1)
    assert result.stderr.count("wrong data") == 1
    assert completed(tmp_path) is False


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_run_keeps_its_rows(build, tmp_path, number):
    folder, pid_file = tmp_path / "run", tmp_path / "pids"
    job = start([*build.launcher(2), "sh", "-c", 'echo $$ >>"$0" && exec "$@"', pid_file,
                 build.program("overlap_rma"), "-i", 10_000_000, "--compute", 100,
                 "--max-time", 50, "-o", folder])
    try:
        results = folder / "results.csv"
        while not (results.exists() and len(read_csv(results)) == 3):
            assert job.poll() is None
            time.sleep(0.05)
    finally:
        # One rank is enough; a launcher would pass its signal to all, and soon kill them.
        os.kill(int(pid_file.read_text().split()[-1]), number)
        result = finish(job, status="failure" if number == signal.SIGKILL else 1)
    assert completed(folder) is False
    assert [float(row["total_us"]) > 0 for row in read_csv(results)] == [True] * 3
    assert all(float(sample["time_us"]) > 0 for sample in read_csv(folder / "samples.csv"))
    if number != signal.SIGKILL:
        assert result.stderr.count("interrupted; the run is incomplete") == 1
        assert "At 100% compute" in result.stdout
