"""What one real node cannot show of Slurm: other clusters, and every way to write an option."""

import os

import pytest

from overlap_tools.errors import Failure
from overlap_tools.sweep import slurm_client
from support.tools import overlap


@pytest.fixture(autouse=True)
def answers(tmp_path, monkeypatch):
    """Puts a stand-in for one of Slurm's commands on a PATH that has no real one."""
    for name in list(os.environ):
        if name.startswith(("SBATCH_", "SLURM_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("PATH", str(tmp_path))
    slurm_client._own_cluster.cache_clear()

    def answers(command, text):
        (tmp_path / command).write_text(f'#!/bin/sh\necho "$*" >"$0.words"\necho "{text}"\n')
        (tmp_path / command).chmod(0o755)
    return answers


@pytest.mark.parametrize("options, env, expected", [
    ("", {}, "--exclusive --time=11"), ("--overcommit -J s", {}, "--exclusive --time=11"),
    ("--oversubscribe", {}, "--time=11"), ("-s", {}, "--time=11"), ("-Os", {}, "--time=11"),
    ("--overs", {}, "--time=11"), ("--exclusive=user", {}, "--time=11"),
    ("-t 5", {}, "--exclusive"), ("--time-min=5", {}, "--exclusive --time=11"),
    ("", {"SBATCH_TIMELIMIT": "5"}, "--exclusive")])
def test_defaults_give_way_to_the_users_wishes(campaign, monkeypatch, options, env, expected):
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    file = campaign(f'[slurm]\nranks_per_node = 2\noptions = {options.split()}\n'
                    '[[benchmark]]\nprogram = "overlap_rma"\n')
    sbatch = overlap("sweep", file, "--dry-run").stdout.splitlines()[0]
    assert sbatch.split("--no-requeue")[1].split()[:-1] == f"{expected} {options}".split()


@pytest.mark.parametrize("options, minutes", [
    ("", 120), ("-p debug", 30), ("--partition=long", 2 * 1440 + 61), ("-pfree", None),
    ("--part long,debug,free", 30), ("-p absent", None)])
def test_the_time_limit_is_the_least_of_the_chosen_partitions(answers, options, minutes):
    answers("sinfo", "batch* 2:00:00\ndebug 30:00\nlong 2-01:01:00\nfree infinite")
    assert slurm_client.most_minutes(options.split()) == minutes


def test_a_job_on_another_cluster_is_followed_and_cancelled_there(answers, tmp_path):
    answers("scontrol", "ClusterName             = near")
    answers("sbatch", "Welcome to rack 7\n42;far\nBudget left: 900")
    answers("squeue", "CLUSTER: far\n42 RUNNING None")
    job = slurm_client.submit(["sbatch"], tmp_path)
    assert slurm_client.active([job]) == ["job 42 RUNNING"]
    assert "--clusters=far --jobs 42 " in (tmp_path / "squeue.words").read_text()
    assert slurm_client.cancel_command([job, "7;near"]) == "scancel --clusters=far 42; scancel 7"
    answers("squeue", "CLUSTER: far")
    assert not slurm_client.active([job])


def test_an_answer_without_a_job_id_is_an_error(answers, tmp_path):
    answers("sbatch", "")
    with pytest.raises(Failure, match="no job id"):
        slurm_client.submit(["sbatch"], tmp_path)
