"""A node's ranks form one group, whatever the system's limits."""

import pytest

from support.build import run


@pytest.mark.parametrize("ranks, limit", [
    (140, "echo 128 >/proc/sys/net/core/somaxconn"), (48, "ulimit -n 48"), (300, "ulimit -n 10")])
def test_all_ranks_meet(build, ranks, limit):
    # There the setting is the test's own, and root has to keep to the limits too.
    private = ["unshare", "--map-root-user", "--net", "sh", "-c"]
    if run([*private, limit], status=None).returncode != 0:
        pytest.skip("this system allows no such namespace")
    done = run([*private, f'{limit} && exec "$0" {ranks}', build.program("progress_meet")])
    assert done.stdout.split() == [str(ranks)] * ranks
