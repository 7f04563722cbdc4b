"""The mistakes of a first day: each is named, and none passes for a measurement."""

import json
import shutil
import sys

import pytest

from support.build import run
from support.tools import FORMAT_1, overlap

QUICK = "-m 8 -i 1 -x 0 --compute 100 --modes none".split()


@pytest.fixture
def tool(build, tmp_path):
    def tool(*words, prefix=build.root, status=0):
        return run([prefix / "bin/overlap", *words], {"OVERLAP_PYTHON": sys.executable},
                   cwd=tmp_path, timeout=120, status=status)
    return tool


def test_another_mpis_launcher_is_refused(build, tmp_path):
    foreign = ({"MPI_LOCALRANKID": 0, "MPI_LOCALNRANKS": 2} if build.family == "openmpi" else
               {"OMPI_COMM_WORLD_LOCAL_RANK": 0, "OMPI_COMM_WORLD_LOCAL_SIZE": 2})
    done = run([build.program("overlap_coll"), *QUICK, "-o", tmp_path], foreign, status=2)
    assert "did not join one job" in done.stderr and not (tmp_path / "results.csv").exists()
    assert "1 rank" in build.mpirun(1, "overlap_coll", *QUICK).stdout


def test_bind_before_the_launcher_is_refused(build):
    done = run([build.program("overlap_bind"), "/usr/bin/mpirun.mpich", "-n", 2, "true"], status=2)
    assert "put the launcher first" in done.stderr


def test_link_after_the_launcher_is_refused(build):
    done = build.mpirun(2, "overlap_link", "true", status="failure")
    assert "put the launcher after overlap_link" in done.stderr


def test_hosts_are_emulated_where_sys_is_read_only(build, tmp_path):
    container = ["unshare", "--map-root-user", "--mount", "sh", "-c",
                 'mount -o remount,bind,ro /sys && exec "$@"', "sh",
                 "unshare", "--map-user=1000", "--map-group=1000"]
    if run([*container, "true"], status=None).returncode != 0:
        pytest.skip("needs nested user namespaces")
    done = run([*container, build.program("overlap_link"), "--nodes", 2, "ls", "/sys/class/net"],
               {"TMPDIR": tmp_path})
    assert "eth0" in done.stdout.split()


def test_a_second_rank_count_is_refused(tool, tmp_path):
    assert "leave -np out" in tool("validate", "--launcher", "mpirun -np 2", status=2).stderr
    (tmp_path / "c.toml").write_text('[builds.a]\nlauncher = "mpirun -np 2"\n'
                                     '[[benchmark]]\nprogram = "overlap_rma"\n')
    assert "without -np" in tool("sweep", "c.toml", "--dry-run", status=2).stderr


def test_a_sweep_gives_overlap_transfer_one_rank(tool, tmp_path):
    (tmp_path / "c.toml").write_text('ranks = [2, 4]\n[[benchmark]]\nprogram = "overlap_transfer"')
    line, = tool("sweep", "c.toml", "--dry-run").stdout.splitlines()
    assert " -n 1 " in line


def test_validate_stops_at_once_in_a_partial_build(build, tool, tmp_path):
    prefix = tmp_path / "partial"
    shutil.copytree(build.root / "share", prefix / "share")
    (prefix / "bin").mkdir()
    shutil.copy(build.program("overlap"), prefix / "bin")
    done = tool("validate", prefix=prefix, status=1)
    assert "build or install stack_probe" in done.stderr and not done.stdout


def test_validate_says_whose_fault_an_unaligned_read_is(tool, tmp_path):
    tool("validate", "--only", "rma-unaligned", "--launcher", "sh -c 'echo wrong data'", status=1)
    record, = tmp_path.glob("validation/*/validate.json")
    assert "the MPI's fault" in json.loads(record.read_text())["steps"][0]["reason"]


def test_a_folder_of_runs_names_one_of_them():
    assert f"such as {FORMAT_1 / 'run'}" in overlap("compare", FORMAT_1, FORMAT_1, status=2).stderr
