"""Real MPI traffic on the link. Times are only ever lower bounds, which load cannot break."""

import json
import os
import shutil
import tempfile
from pathlib import Path

import pytest

from support.build import run

# One MiB at 100 Mbit/s takes 84 ms; unshaped it takes about one.
SHAPED_S = 0.08


def probe(prefix, build, ranks, options, as_user=()):
    with tempfile.TemporaryDirectory() as folder:
        if as_user:
            os.chown(folder, 65534, 65534)
        done = run([*as_user, prefix / "bin/overlap_link", "--rate", "100mbit", *options,
                    *build.launcher(ranks, bind="none"), prefix / "tests/bin/link_probe", folder],
                   cwd=prefix)
    found = sorted(map(json.loads, done.stdout.splitlines()), key=lambda line: line["rank"])
    # Open MPI 5 shares an allocated window among a host's ranks, whatever its transport.
    shares = build.family == "openmpi" and build.mpi_version >= (5, 0) and not options
    for transfer in ("send", "created") if shares else ("send", "created", "allocated"):
        assert found[0][f"{transfer}_s"] > SHAPED_S and found[0][f"{transfer}_bytes"] > 1 << 20
    return [(line["host"], line["neighbours"]) for line in found]


def test_messages_and_rma_cross_the_loopback(build):
    assert len(probe(build.root, build, 2, [])) == 2


def test_the_mpi_sees_separate_hosts(build):
    assert probe(build.root, build, 4, ["--nodes", 2]) == [("node0", 2), ("node1", 2)] * 2


@pytest.mark.parametrize("options", [[], ["--nodes", 2]])
def test_an_ordinary_user_needs_no_root_and_does_not_look_like_it(build, options):
    if os.geteuid() != 0:
        pytest.skip("the other tests already run as an ordinary user")
    nobody = ["setpriv", "--reuid", 65534, "--regid", 65534, "--clear-groups"]
    if run([*nobody, "unshare", "--user", "--net", "true"], status=None).returncode != 0:
        pytest.skip("user namespaces are not allowed here")
    if run([*nobody, "test", "-x", build.info["mpiexec"]], status=None).returncode != 0:
        pytest.skip("this MPI is in a private folder")
    with tempfile.TemporaryDirectory() as folder:
        for name in ("bin/overlap_link", "tests/bin/link_probe"):
            Path(folder, name).parent.mkdir(parents=True)
            shutil.copy(build.root / name, Path(folder, name))
        os.chown(folder, 65534, 65534)
        plain = ["env", "-i", "PATH=/usr/bin:/bin", f"HOME={folder}", f"TMPDIR={folder}",
                 "OMPI_MCA_rmaps_base_oversubscribe=1"]
        assert len(probe(Path(folder), build, 2, options, [*nobody, *plain])) == 2
