"""overlap_link as a wrapper, with no MPI."""

import os
import signal
import socket
from pathlib import Path

import pytest

from support.build import finish, run, start

either_layout = pytest.mark.parametrize("layout", [[], ["--nodes=2"]])


@pytest.fixture
def link(build):
    return build.program("overlap_link")


@either_layout
def test_arguments_status_and_rate_pass_through(link, layout):
    words = ["a b", "'q'", "$HOME", "", "*", "--rate"]
    script = 'printf "%s\\n" "$OVERLAP_LINK_RATE" "$@"; exit 7'
    done = run([link, "--rate=1.5Gbit", *layout, "sh", "-c", script, "sh", *words], status=7)
    assert done.stdout.splitlines() == ["1.5gbit", *words]


@either_layout
def test_a_signal_reaches_the_command(link, layout):
    process = start([link, *layout, "sh", "-c",
                     'trap "exit 9" TERM; echo ready; while sleep 0.05; do :; done'])
    assert process.stdout.readline() == "ready\n"
    process.send_signal(signal.SIGTERM)
    finish(process, status=9)


@either_layout
def test_the_real_machine_is_untouched(link, layout):
    def machine():
        return (socket.gethostname(), socket.if_nameindex(), Path("/etc/hosts").read_text(),
                Path("/proc/self/mounts").read_text())
    before = machine()
    inside = run([link, *layout, "readlink", "/proc/self/ns/net"]).stdout.strip()
    assert inside != os.readlink("/proc/self/ns/net") and machine() == before


@pytest.mark.parametrize("layout, expected", [([], "ofi tcp fork"),
                                              (["--nodes=2"], "shm:ofi tcp rsh")])
def test_a_sites_settings_for_intel_mpi_are_overridden(link, layout, expected):
    site = {"I_MPI_FABRICS": "shm", "I_MPI_OFI_PROVIDER": "mlx", "I_MPI_HYDRA_BOOTSTRAP": "slurm"}
    assert run([link, *layout, "printenv", *site], site).stdout.split() == expected.split()


def test_hosts_have_the_same_boot_id_exactly_when_they_share_cpus(link):
    show = "echo $(hostname) $(cat /sys/devices/system/cpu/online /proc/sys/kernel/random/boot_id)"
    cpus = ",".join(map(str, sorted(os.sched_getaffinity(0))[:2]))
    done = run(["taskset", "-c", cpus, link, "--nodes", 3, "sh", "-c",
                'for n in 0 1 2; do "$HYDRA_LAUNCHER_EXEC" node$n "$0"; done', show])
    names, shares, boots = zip(*map(str.split, done.stdout.splitlines()))
    assert names == ("node0", "node1", "node2") and shares[0] == shares[2]
    assert len(set(shares)) == len(set(boots)) == len(set(zip(shares, boots)))


@pytest.mark.parametrize("words, message", [
    ([], "no command"),
    (["--rate"], "--rate needs a value"),
    (["--rate", "2", "true"], "--rate is '2'"),
    (["--rate", "0gbit", "true"], "--rate is '0gbit'"),
    (["--rate", "7bit", "true"], "8bit to 1000gbit"),
    (["--rate", "1000.5gbit", "true"], "8bit to 1000gbit"),
    (["--rate", f"{2 ** 64 + 1000}bit", "true"], "8bit to 1000gbit"),
    (["--latency", "5", "true"], "--latency is '5'"),
    (["--latency=0ms", "true"], "1us to 10s"),
    (["--latency", "11s", "true"], "1us to 10s"),
    (["--nodes", f"{2 ** 64 + 2}", "true"], "from 1 to 254"),
    (["--nodes", "0", "true"], "--nodes is '0'"),
    (["--nodes", "255", "true"], "--nodes is '255'"),
    (["--speed", "1", "true"], "unknown option '--speed'"),
    (["no-such-program"], "cannot run 'no-such-program'")])
def test_bad_usage_gets_one_message(link, words, message):
    done = run([link, *words], status=2)
    assert message in done.stderr and done.stderr.count("\n") == 1


def test_help_and_version(link, build):
    assert "--nodes" in run([link, "--help"]).stdout
    assert run([link, "--version"]).stdout == f"overlap_link {build.info['version']}\n"
