"""overlap_bind on its own, with no launcher."""

import json
import os
import shlex
import sys
from pathlib import Path

import pytest

from support.build import run

FOUR_NODES = ["--topology", "numa:4 core:8 pu:1", "--gpu-numa", "2,3,0,1"]
SHOW = [sys.executable, "-c", "import json, os, sys; print(json.dumps("
        "[sys.argv[1:], dict(os.environ), sorted(os.sched_getaffinity(0))]))"]


@pytest.fixture
def bind(build, monkeypatch):
    for name in list(os.environ):
        if name.endswith("_VISIBLE_DEVICES") or name.startswith(("OMP_", "SLURM_")):
            monkeypatch.delenv(name)
    return lambda *words, **options: run([build.program("overlap_bind"), *words], **options)


def plan(bind, *words, env=None):
    return json.loads(bind("--plan", "--format", "json", *words, env=env).stdout)


def test_plan_as_json_and_as_a_table(bind):
    assert plan(bind, "--ranks", 4, "--threads", 2, *FOUR_NODES)[0] == {
        "rank": 0, "cpus": [16, 17], "progress_cpus": [18], "numa": 2, "gpu": 0}
    assert plan(bind, "--ranks", 1, "--topology", "core:1 pu:1") == [
        {"rank": 0, "cpus": [0], "progress_cpus": [], "numa": 0, "gpu": None}]
    assert bind("--plan", "--ranks", 2, *FOUR_NODES).stdout == (
        "rank  cpus  progress  numa  gpu\n"
        "0     16    17        2     0\n"
        "1     24    25        3     1\n")


def test_a_gpu_on_a_node_with_no_cpus_takes_the_nearest(bind):
    topology = ["--ranks", 2, "--topology", Path(__file__).with_name("memory_only_node.xml")]
    assert [(r["gpu"], r["numa"]) for r in plan(bind, *topology)] == [(0, 0), (1, 1)]
    assert "no CPU in NUMA node 2" in bind("--plan", *topology).stderr
    assert [r["numa"] for r in plan(bind, *topology, "--gpu-numa", "2,0")] == [1, 0]


def test_memory_is_not_bound_for_cores_that_have_none(bind, tmp_path):
    def part(kind, index, cpus, nodes, inside=""):
        return (f'<object type="{kind}" os_index="{index}" cpuset="{cpus:#x}" '
                f'complete_cpuset="{cpus:#x}" nodeset="{nodes:#x}" complete_nodeset="{nodes:#x}">'
                f'{inside}</object>')

    def die(index, nodes):
        memory = part("NUMANode", index, 3 << 2 * index, nodes) if nodes else ""
        cpus = "".join(part("PU", cpu, 1 << cpu, nodes) for cpu in (2 * index, 2 * index + 1))
        return part("Package", index, 3 << 2 * index, nodes, memory + cpus)

    path = tmp_path / "node.xml"
    path.write_text('<?xml version="1.0" encoding="UTF-8"?>\n<topology version="2.0">\n'
                    + part("Machine", 0, 255, 5, "".join(map(die, range(4), (1, 0, 4, 0))))
                    + "</topology>\n")
    assert [r["numa"] for r in plan(bind, "--ranks", 2, "--topology", path)] == [0, 2]
    assert bind("--plan", "--ranks", 4, "--threads", 2, "--topology", path).stdout.split()[5:] == (
        "0 0-1 - 0 -  1 4-5 - 2 -  2 2-3 - - -  3 6-7 - - -".split())


def test_flux_is_asked_how_many_ranks_share_the_node(bind, tmp_path):
    task = {"PATH": tmp_path, "FLUX_JOB_ID": "f2", "FLUX_JOB_SIZE": 4, "FLUX_JOB_NNODES": 2,
            "FLUX_TASK_RANK": 1, "FLUX_TASK_LOCAL_ID": 0}
    assert "add --ranks" in bind("--plan", *FOUR_NODES, env=task, status=2).stderr
    (tmp_path / "flux").write_text("""#!/bin/sh
        case $* in
          "job taskmap --nodeid=1 f2") echo 1 ;;
          "job taskmap --ntasks=1 f2") echo 3 ;;
          *) exit 1 ;;
        esac""")
    (tmp_path / "flux").chmod(0o755)
    assert len(plan(bind, *FOUR_NODES, env=task)) == 3


def hybrid_xml(folder, version):
    """Cores 0 and 1 are slow, and 2 and 3 fast."""
    def part(kind, index, cpus, inside=""):
        return (f'<object type="{kind}" os_index="{index}" cpuset="{cpus:#x}" '
                f'complete_cpuset="{cpus:#x}" nodeset="0x1" complete_nodeset="0x1">'
                f'{inside}</object>')
    cores = "".join(part("Core", cpu, 1 << cpu, part("PU", cpu, 1 << cpu)) for cpu in range(4))
    path = folder / "Ann's node.xml"
    path.write_text(f'<?xml version="1.0" encoding="UTF-8"?>\n<topology version="{version}">\n'
                    + part("Machine", 0, 15, part("NUMANode", 0, 15) + cores)
                    + '<cpukind cpuset="0x3" forced_efficiency="0"/>'
                    '<cpukind cpuset="0xc" forced_efficiency="1"/></topology>\n')
    return path


def test_kinds_of_core_come_from_the_topology(bind, tmp_path):
    ranks = plan(bind, "--ranks", 2, "--topology", hybrid_xml(tmp_path, "2.0"))
    assert [(r["cpus"], r["progress_cpus"]) for r in ranks] == [([2], [1]), ([3], [0])]


@pytest.mark.parametrize("libxml", [0, 1])
def test_a_newer_xml_format_is_refused_with_the_command_that_converts_it(bind, tmp_path, libxml):
    path = hybrid_xml(tmp_path, "9.0")
    error = bind("--plan", "--topology", path, env={"HWLOC_LIBXML": libxml}, status=2).stderr
    assert "XML format 9, which is newer" in error
    assert shlex.split(error.rpartition(": ")[2])[:4] == [
        "lstopo", "-i", str(path), "--export-xml-flags"]


@pytest.mark.parametrize("variable, flag", [
    ("NUM_GPUS", "--num-gpus"), ("GPU_START", "--gpu-start"), ("GPU_STRIDE", "--gpu-stride"),
    ("RANK_STRIDE", "--rank-stride"), ("OMP_STRIDE", "--omp-stride"), ("CPU_SHIFT", "--cpu-shift"),
    ("CPU_FOR_OS", "--cpu-for-os"), ("OMP_NUM_THREADS", "--threads")])
def test_variables_equal_flags_and_flags_win(bind, variable, flag):
    job = ["--ranks", 8, "--topology", "numa:4 core:64 pu:1", "--gpu-numa", "2,3,0,1"]
    base = {"OMP_NUM_THREADS": 4} if variable == "OMP_STRIDE" else {}
    by_variable = plan(bind, *job, env={**base, variable: 3})
    assert by_variable == plan(bind, *job, flag, 3, env={**base, variable: 1})
    assert by_variable != plan(bind, *job, env=base)
    assert variable in bind("--plan", *job, env={variable: "3x"}, status=2).stderr


def test_picks_inside_an_inherited_gpu_list(bind):
    def gpus(listed):
        return [(r["gpu"], r["numa"]) for r in plan(
            bind, "--ranks", 2, *FOUR_NODES, env={"CUDA_VISIBLE_DEVICES": listed})]
    assert gpus("3,1") == [(3, 1), (1, 3)]
    assert gpus("") == [(None, 0), (None, 1)]


def test_arguments_arrive_unchanged(bind, tmp_path):
    words = ["a b", "'q'", '"d"', "$HOME", "$(touch x)", "", "*", "--plan", "--", "-h", "a\nb"]
    assert json.loads(bind(*SHOW, *words, cwd=tmp_path).stdout)[0] == words
    assert not list(tmp_path.iterdir())
    bind("--", "sh", "-c", "exit 7", status=7)


def test_the_program_gets_what_the_report_says(bind):
    done = bind("--report", "--format", "json", "--gpu-vendor", "amd", "--gpu-numa", "0,0",
                "--progress", "none", *SHOW,
                env={"HIP_VISIBLE_DEVICES": 1, "PROGRESS_CPUS": 0, "KMP_AFFINITY": "compact"})
    _, env, cpus = json.loads(done.stdout)
    report = json.loads(done.stderr)
    assert (report["cpus"], report["visible_gpus"]) == (cpus, "1")
    assert env["OMP_PLACES"] == "{" + ",".join(map(str, cpus)) + "}"
    assert (env["ROCR_VISIBLE_DEVICES"], env["MVP_ENABLE_AFFINITY"]) == ("1", "0")
    assert not {"HIP_VISIBLE_DEVICES", "PROGRESS_CPUS", "HWLOC_PLUGINS_PATH", "KMP_AFFINITY",
                "GOMP_CPU_AFFINITY"} & set(env)


@pytest.mark.parametrize("profiler, tool, output", [
    ("perf", "perf", "{}/perf.rank5.data"), ("nsys", "nsys", "{}/nsys.rank5"),
    ("rocprof", "rocprofv3", "rocprof.rank5"), ("rocprof", "rocprof", "{}/rocprof.rank5.csv")])
def test_each_rank_names_its_own_profile(bind, tmp_path, profiler, tool, output):
    (tmp_path / tool).write_text('#!/bin/sh\nprintf "%s\\n" "$@"\n')
    (tmp_path / tool).chmod(0o755)
    folder = tmp_path / "new folder"
    env = {"PATH": tmp_path, "MPI_LOCALRANKID": 0, "MPI_LOCALNRANKS": 1, "PMI_RANK": 5}
    words = bind("--profile", profiler, "--profile-dir", folder, "solver", "a b",
                 env=env).stdout.splitlines()
    assert words[words.index("-o") + 1] == output.format(folder) and folder.is_dir()
    assert words[-2:] == ["solver", "a b"]


@pytest.mark.parametrize("words, status, message", [
    ([], 2, "no program"),
    (["--frobnicate", "true"], 2, "unknown option '--frobnicate'"),
    (["--threads"], 2, "--threads needs a value"),
    (["--threads", 0, "true"], 2, "--threads is '0'"),
    (["--progress", "yes", "true"], 2, "one of auto, core, smt, none"),
    (["--gpu-numa", "0,,1", "true"], 2, "--gpu-numa is '0,,1'"),
    (["--gpu-numa", "999", "true"], 2, "NUMA node 999"),
    (["--cpus", "8000", "true"], 2, "this job may use only"),
    (["--ranks", 2 ** 32 + 1, "true"], 2, "from 1 to 8192"),
    (["--threads", "2," + "9" * 30, "true"], 2, "from 1 to 8192"),
    (["--cpus", "0-8192", "true"], 2, "from 0 to 8191"),
    (["--gpu-numa", 2 ** 32, "true"], 2, "from 0 to 1023"),
    (["--plan", "--topology", "pack:4096 [numa] core:4096 2"], 2, "the limit of 8192"),
    (["--ranks", 2, "true"], 2, "no known launcher"),
    (["--topology", "core:2 pu:1", "true"], 2, "needs --plan"),
    (["--plan", "--topology", "missing.xml"], 2, "neither a file nor"),
    (["--plan", "--topology", __file__], 2, "--topology"),
    (["--plan", *FOUR_NODES, "--gpu-start", 4], 2, "this job sees 4"),
    (["--plan", *FOUR_NODES, "--ranks", 9, "--threads", 3], 1, "at most 8 rank(s) would fit"),
    (["no-such-program"], 2, "cannot run 'no-such-program'")])
def test_bad_input_gets_one_message(bind, words, status, message):
    done = bind(*words, status=status)
    # A newer hwloc first says itself why it cannot read a file.
    ours, = (line for line in done.stderr.splitlines() if not line.startswith("hwloc/"))
    assert message in ours and not done.stdout


def test_help_and_version(bind, build):
    assert "--keep-gpus-visible" in bind("--help").stdout
    assert bind("--version").stdout == f"overlap_bind {build.info['version']}\n"
