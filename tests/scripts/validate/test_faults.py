"""How overlap validate treats jobs that go wrong, with a fake launcher and no MPI."""

import json
import os
import re
import sys

import pytest

from support.build import finish, start, wait_for

TWO_STEPS = ["--only", "thread-levels,rma-unaligned"]


def is_gone(pid):
    return not os.path.exists(f"/proc/{pid}")


@pytest.mark.parametrize("fault, reason", [
    ("kill -SEGV $$", "killed by signal 11"),
    ("printf '\\033[1m\\377 no memory'; exit 3", "status 3"),
    ("trap '' TERM; sleep 300", "timed out"),
    ("echo 'rank 1: wrong data at byte 8'; echo fact ranks 2", "wrong data at byte 8"),
    ("true", "did not run to its end"),
    ("echo fact ranks 2", "incomplete or garbled"),
    ("echo fact ranks 1", "another MPI's"),
    ("echo fact thread_level funneled; echo fact ranks 2", "only funneled")])
def test_a_bad_step_fails_leaves_nothing_and_the_next_runs(
        validate, fake_launcher, tmp_path, fault, reason):
    stray = f"setsid sleep 300 & echo $! >{tmp_path}/stray"
    found = validate(*fake_launcher(f"*thread-serialized) {stray}; {fault} ;;"), *TWO_STEPS,
                     "--timeout", 2 if reason == "timed out" else 60, status=1)
    assert found.statuses == {"thread-levels": "FAILED", "rma-unaligned": "PASSED"}
    assert reason in found.reasons["thread-levels"]
    assert is_gone(int((tmp_path / "stray").read_text()))
    assert (found.junit.get("tests"), found.junit.get("failures")) == ("2", "1")
    assert reason in found.junit.find("testcase/failure").get("message")
    assert "stack_probe thread-serialized" in (found.folder / "thread-levels.log").read_text()
    assert "Failed: thread-levels" in found.done.stdout


def test_an_interrupted_run_keeps_its_steps_and_is_no_pass(build, fake_launcher, tmp_path):
    mark = tmp_path / "pid"
    launcher = fake_launcher(f"*unaligned) echo $$ >{mark}.new; mv {mark}.new {mark}; sleep 300 ;;")
    process = start([build.program("overlap"), "validate", *launcher, *TWO_STEPS, "-o", tmp_path],
                    {"OVERLAP_PYTHON": sys.executable})
    wait_for(lambda: mark.exists() or process.poll() is not None)
    process.terminate()
    finish(process, status=1)
    record = json.loads((tmp_path / "no-gpu/validate.json").read_text())
    assert not record["completed"] and [s["status"] for s in record["steps"]] == ["PASSED"]
    assert "<error" in (tmp_path / "no-gpu/junit.xml").read_text()
    assert is_gone(int(mark.read_text()))


def test_a_missing_gpu_is_skipped_unless_required(validate, fake_launcher):
    words = [*fake_launcher(), "--only", "gpu-*,*-device", "--skip", "gpu-query"]
    found = validate(*words)
    assert set(found.statuses.values()) == {"SKIPPED"} and "gpu-query" not in found.statuses
    assert len(found.junit.findall("testcase/skipped")) == len(found.statuses)
    required = validate(*words, "--require-gpu", status=1)
    assert {required.statuses[name] for name in found.statuses} == {"FAILED"}
    assert (found.folder.name, required.folder.name) == ("no-gpu", "no-gpu.2")
    validate(*fake_launcher(), *TWO_STEPS, "--require-gpu", status=1)


def test_a_gpu_that_cannot_be_asked_about_is_not_skipped(validate, fake_launcher):
    found = validate(*fake_launcher("*versions) exit 1 ;;"), "--only", "gpu-query", status=1)
    assert "cannot tell" in found.reasons["gpu-query"] and found.folder.name == "unknown-gpu"


def test_an_unaware_mpi_gets_its_own_hint(validate, fake_launcher):
    launcher = fake_launcher(gpu=True, mpi="MPI VERSION : CRAY MPICH version 8.1")
    found = validate(*launcher, "--only", "gpu-query", status=1)
    assert "MPICH_GPU_SUPPORT_ENABLED=1" in found.reasons["gpu-query"]
    assert "GTL" in found.reasons["gpu-query"] and found.folder.name == "some-gpu-64"


def test_device_steps_never_pass_by_staging(validate, fake_launcher):
    steps = ["--only", "pt2pt-device,coll-managed,rma-device,latency-h-d"]
    found = validate(*fake_launcher(gpu=True), *steps)
    assert set(found.statuses.values()) == {"SKIPPED"}
    assert "not GPU-aware" in found.reasons["rma-device"]
    # These benchmarks exit with 0 and write nothing.
    found = validate(*fake_launcher("*/overlap_*) ;;", gpu=True, aware="unknown"), *steps, status=1)
    for name, reason in found.reasons.items():
        assert "left no results" in reason
        assert "--transfer direct" in (found.folder / f"{name}.log").read_text()


def test_nccl_takes_fewer_ranks_where_gpus_are_too_few(validate, fake_launcher):
    refuse = "*/overlap_coll*) echo 'overlap_coll: rccl needs a GPU for each rank'; exit 2 ;;"
    found = validate(*fake_launcher(refuse, gpu=True), "--only=nccl-rccl", "--ranks=6", status=1)
    assert re.findall(r" -n (\d) ", (found.folder / "nccl-rccl.log").read_text()) == ["6", "4"]


@pytest.mark.parametrize("words, message", [
    (["--only", "rma-unalined"], "the nearest is 'rma-unaligned'"),
    (["--only", "versions", "--skip", "ver*"], "no step"),
    (["--timeout", "0"], "--timeout: needs a number from"),
    (["--ranks", "1"], "--ranks: needs a whole number from 2"),
    (["--launcher", "no-such-launcher"], "cannot find the launcher"),
    (["-o", __file__], "cannot make a folder"),
    (["--osu", "/no/such/folder"], "found no program")])
def test_bad_usage_runs_nothing(validate, tmp_path, words, message):
    assert message in validate(*words, status=2).stderr
    assert not (tmp_path / "out").exists()
