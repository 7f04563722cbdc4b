"""The link's rate and latency, with no MPI. Load cannot break a lower bound."""

import os
import sys
from pathlib import Path

import pytest

from support.build import run

pytestmark = pytest.mark.parametrize("layout", [[], ["--nodes=2"]], ids=["loopback", "hosts"])


@pytest.fixture
def link(build, layout):
    return [build.program("overlap_link"), *layout]


def round_trips_s(link, options, sizes):
    done = run([*link, *options, sys.executable, Path(__file__).with_name("round_trips.py"),
                *sizes], timeout=180)
    return list(map(float, done.stdout.split()))


def has_netem():
    script = "PATH=$PATH:/usr/sbin:/sbin; tc qdisc add dev lo root netem"
    as_root = ["--user", "--map-root-user"] if os.geteuid() else []
    return run(["unshare", *as_root, "--net", "sh", "-c", script], status=None).returncode == 0


def test_no_size_is_faster_than_the_rate_after_a_pause(link):
    sizes = [1 << 10, 4 << 10, 16 << 10, 32 << 10, 60 << 10, 128 << 10, 256 << 10]
    times = round_trips_s(link, ["--rate", "50mbit"], sizes)
    assert [size for size, seconds in zip(sizes, times, strict=True)
            if seconds < 0.85 * size * 8 / 50e6] == []


def test_the_latency_is_added_once_each_way(link):
    if not has_netem():
        pytest.skip("the kernel has no netem")
    seconds, = round_trips_s(link, ["--latency", "300ms"], [1])
    assert 0.6 <= seconds < 1.2  # Twice each way could not take less.
    assert run([*link, "--latency=50µS", "printenv", "OVERLAP_LINK_LATENCY"]).stdout == "50us\n"


def test_a_latency_is_refused_without_netem(link):
    if has_netem():
        pytest.skip("the kernel has netem")
    done = run([*link, "--latency", "1ms", "echo", "ran"], status=1)
    assert "--latency needs the kernel's netem" in done.stderr and not done.stdout
