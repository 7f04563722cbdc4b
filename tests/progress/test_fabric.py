"""Progress over real verbs, on UCX and on libfabric. `scripts/test --fabric` runs this."""

import pytest


def test_random_mix(build, preloaded, stack):
    if stack.name == "ucx" and build.family == "mpich" and (4, 3) <= build.mpi_version <= (5, 0):
        pytest.skip("MPICH 4.3 and 5.0 hang in this on UCX, with or without the preload")
    before = stack.packets()
    done = preloaded("mix", 1, 2, 1, env={**stack.env, "PROGRESS_LOCAL": 1}, timeout=240)
    steps = int(done.stdout.split()[0])
    assert steps >= 8 and stack.packets() - before > steps


@pytest.mark.parametrize("case", [["passive", "flush"], ["nonblocking"]], ids=" ".join)
def test_a_computing_rank_is_served(preloaded, stack, case):
    before = stack.packets()
    env = {**stack.env, "PROGRESS_LOCAL": 1}
    assert preloaded("starved", *case, env=env, timeout=240).stdout == "done\n"
    assert stack.packets() > before
