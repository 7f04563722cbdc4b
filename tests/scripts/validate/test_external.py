"""Other suites, as scripts that print their signs of success and failure and always exit 0."""

import pytest

GTEST = ("[  PASSED  ] 3 tests.", "[  FAILED  ] 1 test", "[  PASSED  ] 0 tests.")
PERF = ("# Out of bounds values : 0 OK", "# Out of bounds values : 2 FAILED", "")
SUITES = {
    "osu": ("osu_bw", "4  1.5  Pass", "8  1.5  Fail", "# OSU MPI Bandwidth Test"),
    "nccl-tests": ("all_reduce_perf", *PERF),
    "rccl-tests": ("gather_perf", *PERF),
    "transferbench": ("TransferBench", "Bandwidth GB/s", "[ERROR] Mismatch", ""),
    "hip-mpi-testsuite": ("hip_pt2pt_nb", "D D : [SUCCESS]", "D H : [FAILED]", ""),
    "ucx-gtest": ("gtest", *GTEST),
    "rccl-unittests": ("rccl-UnitTests", *GTEST),
}


def install(tmp_path, output_of):
    words = ["--only", ",".join(SUITES)]
    for suite, (program, *signs) in SUITES.items():
        path = tmp_path / suite / "a folder" / program
        path.parent.mkdir(parents=True)
        path.write_text(f"#!/bin/sh\necho '{output_of(*signs)}'\n")
        path.chmod(0o755)
        words += [f"--{suite}", tmp_path / suite]
    return words


@pytest.mark.parametrize("output_of, status", [
    (lambda right, wrong, empty: right, "PASSED"),
    (lambda right, wrong, empty: f"{right}\n{wrong}", "FAILED"),
    (lambda right, wrong, empty: empty, "FAILED")])
def test_output_decides(validate, fake_launcher, tmp_path, output_of, status):
    found = validate(*fake_launcher(gpu=True), *install(tmp_path, output_of),
                     status=int(status == "FAILED"))
    assert found.statuses == dict.fromkeys(SUITES, status)
    assert "-d rocm D D" in (found.folder / "osu.log").read_text()


def test_without_a_gpu_only_host_suites_run(validate, fake_launcher, tmp_path):
    found = validate(*fake_launcher(), *install(tmp_path, lambda right, *_: right))
    assert {name for name, status in found.statuses.items() if status != "SKIPPED"} == {
        "osu", "ucx-gtest"}
