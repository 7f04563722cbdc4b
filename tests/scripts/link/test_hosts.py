"""What one node hides: the benchmarks and the library on several emulated hosts."""

import json
import os

import pytest

from support.build import run

BRIEF = ["--compute", 100, "-i", 2, "-x", 0, "--ops-per-target", 1, "--format", "json"]


def on_two_hosts(build, ranks, program, *words, **options):
    return run([build.program("overlap_link"), "--nodes", 2, *build.launcher(ranks),
                build.program(program), *words], **options)


@pytest.mark.parametrize("declared", [2, 3])
def test_ranks_per_node_is_checked_against_the_layout(build, declared):
    done = on_two_hosts(build, 3, "overlap_rma", "-p", declared, "--modes", "none", *BRIEF)
    meta = json.loads(done.stdout)["meta"]
    assert meta["hosts"] == ["node0", "node1"] and meta["emulated_link"]
    assert meta["ranks_per_node"] == {"actual": 2, "declared": declared}
    assert sum("-p says" in warning for warning in meta["warnings"]) == (declared != 2)


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two CPUs")
def test_a_thread_is_not_offloaded_to_another_hosts_cpu(build):
    done = run([build.program("overlap_link"), "--nodes", 2, *build.launcher(2, bind="none"),
                build.program("overlap_rma"), "--modes", "offloaded", *BRIEF])
    found = json.loads(done.stdout)
    assert len({binding["cpus"] for binding in found["meta"]["bindings"]}) == 2
    assert not found["meta"]["oversubscribed"]
    assert [row["placement"] for row in found["results"]] == ["shared"]


@pytest.mark.parametrize("mode, seconds, served", [("on", 40, 3), ("observe", 0.3, 0)])
def test_the_preload_serves_peers_on_and_off_the_host_at_once(build, mode, seconds, served):
    """Rank 2 shares rank 0's host and can ring its doorbell; ranks 1 and 3 cannot."""
    done = on_two_hosts(build, 4, "progress_run", build.program("peers_probe"), seconds,
                        env={"PROGRESS_MODE": mode})
    assert done.stdout == f"{served} served\n"
    assert "doorbell" not in done.stderr
