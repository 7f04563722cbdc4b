"""What the MPI gets from libfabric, with a stand-in that is built from libfabric's own headers."""

import json
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(not Path("/usr/include/rdma/fabric.h").exists(),
                                reason="libfabric's headers are not installed")


def queue(provider, version=206, fault="none", symbol="1.1", threading="domain"):
    return f"{provider} {version} {fault} FABRIC_{symbol} {threading}"


@pytest.fixture
def opened(preloaded, compiled, tmp_path):
    """Gives what the stand-in saw for each queue, and rank 0's report."""
    def launch(*queues, user="mca_user.so", **env):
        def source(name):
            return Path(__file__).with_name(f"libfabric_{name}.c").read_text()
        (tmp_path / "versions").write_text("FABRIC_1.0 {}; FABRIC_1.1 {} FABRIC_1.0;")
        library = compiled("libstand_in.so", source("stand_in"), "-Wl,--version-script=versions")
        done = preloaded(
            compiled("main", source("main"), "-ldl", mpi=True), library,
            compiled(user, source("user"), "-ldl"), *queues, timeout=20,
            env={"PROGRESS_LOCAL": 1, "PROGRESS_INTERVAL_US": 10_000_000, "UCX_TLS": "self,sm",
                 "PROGRESS_REPORT": tmp_path / "report", **env})
        report = json.loads(min(tmp_path.glob("report*")).read_text())
        return done.stdout.splitlines(), report["per_rank"][0]
    return launch


def test_known_providers_wake_the_thread_through_any_version_of_the_symbol(opened):
    seen, report = opened(queue("cxi"), queue("efa"), queue("verbs;ofi_rxm", 104, symbol="1.0"),
                          queue("verbs;ofi_rxm"))
    assert seen == ["polls copy 1.1", "polls copy 1.1", "waits copy 1.0", "waits copy 1.1"]
    assert "libfabric" in report["wake_sources"] and report["wakeups_by"]["event"] >= 2


def test_cxi_and_efa_are_asked_on_request(opened):
    seen, report = opened(queue("cxi", 203), queue("efa", 205), PROGRESS_WAKE="events")
    assert seen == ["waits near copy 1.1", "waits copy 1.1"]
    assert "libfabric" in report["wake_sources"]


def test_other_providers_and_failures_get_the_queue_that_was_asked_for(opened):
    queues = [queue("psm3"), queue("opx"), queue("tcp"), queue("verbs;ofi_rxd"), queue("cxi", 202),
              queue("efa", 204), queue("efa", fault="refuses"), queue("cxi", fault="no_descriptor")]
    seen, report = opened(*queues, queue("tcp", threading="completion"), PROGRESS_WAKE="events")
    assert seen == ["polls copy 1.1"] * len(queues) + ["polls own 1.1"]
    assert "libfabric" not in report["wake_sources"]


@pytest.mark.parametrize("options, expected", [
    ({"user": "libuser.so"}, "polls own 1.1"), ({"PROGRESS_WAKE": "timer"}, "polls copy 1.1")],
    ids=["the program's own", "timer"])
def test_no_descriptor_is_asked_for(opened, options, expected):
    seen, report = opened(queue("verbs;ofi_rxm"), **options)
    assert seen == [expected] and "libfabric" not in report["wake_sources"]
