"""The sweep on a real Slurm, with a real benchmark under srun."""

import json
import os
import re
import shutil
import sys
from pathlib import Path

from overlap_tools.sweep.folder import FINALIZE_S
from support.build import run
from support.tools import overlap, read_csv

SLURM = '[slurm]\nranks_per_node = 2\noptions = ["--overcommit", "-s", "-pshort"]\n'
RMA = '[[benchmark]]\nprogram = "overlap_rma"\nargs = "-i 1 -x 0 --compute 100 --modes none"\n'
HOSTILE = "a'b $(touch ran) `touch ran`; %j"
# With these, a plain squeue would list none of our jobs.
FILTERS = {"SQUEUE_STATES": "FAILED", "SQUEUE_PARTITION": "absent", "SINFO_PARTITION": "absent"}


def sweep(slurm, build, folder, *words, status=0):
    env = {"OVERLAP_PYTHON": sys.executable, "PATH": f"{folder}:{os.environ['PATH']}", **FILTERS}
    return slurm.run([build.program("overlap"), "sweep", "c.toml", "-o", HOSTILE, *words],
                     cwd=folder, env=env, timeout=120, status=status)


def test_a_campaign_is_submitted_collected_and_resumed(slurm, build, tmp_path):
    # The job waits for `go`, and its second run hangs until `mended` exists.
    stuck = "sh -c 'test -e mended || exec sleep 600; exec \\\"$@\\\"' sh " + " ".join(
        slurm.srun(build, 2)[:2])
    text = (f'{SLURM}setup = "until test -e go; do sleep 0.1; done"\n'
            f'[builds.usual]\n[builds.stuck]\nlauncher = "{stuck}"\n'
            f'[environments.e]\nvariables = {{ OMP_MARK = "{HOSTILE}" }}\n'
            f'{RMA}builds = "usual"\nenvironments = "e"\nlabel = "{HOSTILE}"\n'
            f'{RMA}builds = "stuck"\nenvironments = "default"\n')
    (tmp_path / "c.toml").write_text(text + "timeout_s = 0.2\n")
    out = tmp_path / HOSTILE
    # Only a Slurm with a database names the cluster itself.
    (tmp_path / "sbatch").write_text(
        f'#!/bin/sh\nid=$({shutil.which("sbatch")} "$@") && echo "$id;test"\n')
    (tmp_path / "sbatch").chmod(0o755)

    said = sweep(slurm, build, tmp_path, "--no-wait").stderr
    assert re.search(r"scancel \d+$", said) and "its partition allows 5" in said
    queue = slurm.run(["squeue", "--noheader", "--partition=short", "--format=%l"]).stdout
    assert queue == "5:00\n"
    (tmp_path / "go").touch()
    error = sweep(slurm, build, tmp_path, status=1).stderr
    assert "submitted" not in error and "timed out after 0.2 s" in error
    first, = read_csv(out / "results.csv")
    assert (first["label"], first["ranks"]) == (HOSTILE, "2")
    meta = json.loads((out / "runs" / first["run"] / "meta.json").read_text())
    assert meta["hosts"] == ["slurmnode"] and "OMP_MARK" in meta["environment"]
    assert "'OMP_MARK=<withheld>'" in (out / "slurm/nodes-1.sh").read_text()

    (tmp_path / "mended").touch()
    (tmp_path / "c.toml").write_text(text)
    sweep(slurm, build, tmp_path)
    rows = read_csv(out / "results.csv")
    assert len(rows) == 2 and first in rows
    assert not list(tmp_path.rglob("ran"))


def test_a_refused_job_gives_slurms_reason(slurm, build, tmp_path):
    (tmp_path / "c.toml").write_text(SLURM.replace("-pshort", "--partition=absent") + RMA)
    assert "invalid partition" in sweep(slurm, build, tmp_path, status=1).stderr


def test_each_node_count_is_one_job(campaign):
    lines = overlap("sweep", campaign("ranks = [2, 3, 4]\n" + SLURM + RMA),
                    "--dry-run").stdout.splitlines()
    assert [line.split()[4] for line in lines if line.startswith("# sbatch")] == [
        "--nodes=1", "--nodes=2"]
    assert sorted(line.split("--nodes=")[1][:6] for line in lines
                  if line.startswith("launch ")) == ["1 -n 2", "2 -n 3", "2 -n 4"]


def test_a_script_does_not_wait_for_a_hang_after_the_results(campaign):
    file = campaign(SLURM + RMA.replace("-i 1", "--linger"))
    file.write_text(file.read_text() + 'launcher = "./a\\\\ prefix/bin/start"\n')
    script = overlap("sweep", file, "-o", "out", "--dry-run").stdout
    folder = Path(script.split()[-1])
    folder.mkdir(parents=True)
    Path("trouble").touch()
    run(["bash", "-c", script.replace(f"sleep {FINALIZE_S}\n", "sleep 0\n")])
    assert "did not exit" in (folder / "problem.txt").read_text()
