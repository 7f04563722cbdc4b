"""overlap_bind under real launchers."""

import json
import os

import pytest

from support.build import run

CPUS = sorted(os.sched_getaffinity(0))
REPORT = ["--report", "--format", "json"]

pytestmark = pytest.mark.skipif(len(CPUS) < 2, reason="needs two CPUs")


def reports(done):
    return sorted(map(json.loads, done.stdout.splitlines()), key=lambda report: report["rank"])


def expect_apart(first, second):
    assert (first["local_rank"], second["local_rank"]) == (0, 1)
    assert first["cpus"] and second["cpus"] and not set(first["cpus"]) & set(second["cpus"])


@pytest.mark.parametrize("bind", ["core", "none"])
def test_ranks_get_separate_cores_and_gpus(build, bind):
    first, second = reports(build.mpirun(
        2, "overlap_bind", *REPORT, "--gpu-vendor", "nvidia", "--gpu-numa", "0,0", bind=bind))
    expect_apart(first, second)
    assert (first["visible_gpus"], second["visible_gpus"]) == ("0", "1")


def test_a_rank_widens_past_the_launchers_binding_through_a_wrapper(build):
    wrapper = ["/bin/sh", "-c", '"$@"; exit', "sh", build.program("overlap_bind")]
    (only,) = reports(build.mpirun(1, *wrapper, *REPORT, "--threads", 2))
    assert len(only["cpus"]) >= 2


def test_a_confined_job_is_refused_once_or_shares_when_asked(build, tmp_path):
    job = ["taskset", "-c", CPUS[-1], *build.launcher(2, bind="none"),
           build.program("overlap_bind")]
    refused = run([*job, "touch", tmp_path / "ran"], status="failure")
    assert refused.stderr.count("at most 1 rank(s) would fit") == 1
    assert not (tmp_path / "ran").exists()
    assert [r["cpus"] for r in reports(run([*job, "--oversubscribe", *REPORT]))] == [CPUS[-1:]] * 2


def test_each_host_is_planned_on_its_own(build):
    found = reports(run([build.program("overlap_link"), "--nodes", 2,
                         *build.launcher(4), build.program("overlap_bind"), *REPORT,
                         "--oversubscribe"]))
    assert [(r["host"], r["local_rank"]) for r in found] == [
        ("node0", 0), ("node1", 0), ("node0", 1), ("node1", 1)]
    assert not set(found[0]["cpus"] + found[2]["cpus"]) & set(found[1]["cpus"] + found[3]["cpus"])


def test_two_names_for_one_machine_are_planned_together(build):
    if "HYDRA" not in build.banner:
        pytest.skip("only Hydra takes them for two hosts")
    wrapper = ["/bin/sh", "-c", '"$@"; exit', "sh", build.program("overlap_bind")]
    expect_apart(*reports(run([*build.launcher(2), "-hosts", "127.0.0.1,localhost", *wrapper,
                               *REPORT])))


def test_two_names_for_one_of_several_machines_get_a_notice(build, tmp_path):
    if "HYDRA" not in build.banner:
        pytest.skip("only Hydra takes them for two hosts")
    # No rank ends before all are placed, as in an MPI program.
    meet = "touch $PMI_RANK; until [ -e 0 -a -e 1 -a -e 2 ]; do sleep 0.02; done"
    done = run([*build.launcher(3, link="hosts"), "-hosts", "node0,10.77.0.1,node1",
                build.program("overlap_bind"), "sh", "-c", meet], cwd=tmp_path)
    assert done.stderr.count("several names for this machine") == 1


def test_under_srun(build, slurm):
    bind = [build.program("overlap_bind"), *REPORT]
    expect_apart(*reports(slurm.run(["srun", "-n", 2, *bind])))
    (wide,) = reports(slurm.run(["srun", "-n", 1, "-c", 2, *bind]))
    assert len({*wide["cpus"], *wide["progress_cpus"]}) >= 2


def test_a_slurm_step_is_not_left_even_without_cgroups(build, slurm):
    refused = slurm.run(["srun", "-n", 1, "--cpu-bind=cores", build.program("overlap_bind"),
                         "--threads", 2, "true"], status=1)
    assert "do not fit in this job's 1 core(s)" in refused.stderr
