"""The benchmarks' GPU paths, on the test device: the host faults if it touches that memory."""

import itertools
import re
import shutil

import pytest

from support.benchmarks import COLLECTIVES, MPI_COLLECTIVES, ONE_CELL, launch, measure, refusal

# Three slices of a staged transfer, of which the last is short.
SLICED = 600_008


class StandIn:
    """A prefix whose back ends, NCCL and RCCL are the test doubles."""

    def __init__(self, build, prefix):
        self.build, self.prefix = build, prefix
        (prefix / "bin").mkdir()
        (prefix / "lib").mkdir()
        (prefix / "lib/overlap").symlink_to(build.root / "tests/stand_in/lib/overlap")
        for name in ("libnccl.so.2", "librccl.so.1"):
            (prefix / "lib" / name).symlink_to(build.root / "tests/lib/libstand_in_nccl.so")
        for name in ("rma", "passive", "pt2pt", "coll", "transfer"):
            shutil.copy(build.program(f"overlap_{name}"), prefix / "bin")

    def call(self, runner, command, aware=0, env=(), **options):
        name, _, flags = command.partition(" ")
        variables = {"LD_PRELOAD": self.build.root / "tests/lib/libaware_mpi.so",
                     "LD_LIBRARY_PATH": self.prefix / "lib", "GPU_AWARE": aware, **dict(env)}
        return runner(self.build, self.prefix / "bin" / f"overlap_{name}", flags, env=variables,
                      **options)

    def run(self, command, **options):
        """The cases that ran with right data, and all else that the run found."""
        found = self.call(measure, command, **options)
        assert found.rows == [] and found.meta["verdict"] == []
        checked = re.findall(r"^Checked on a test device.*: (.*)\.$",
                             "\n".join(found.meta["warnings"]), re.MULTILINE)
        return checked, found


@pytest.fixture(scope="module")
def device(build, tmp_path_factory):
    return StandIn(build, tmp_path_factory.mktemp("prefix"))


def operations(cases):
    return [case.split(",")[0] for case in cases]


@pytest.mark.parametrize("memory, name", [("D D", "cuda"), ("-d rocm H D", "host-rocm"),
                                          ("-d managed D H", "managed-host")])
def test_messages_are_staged_for_an_mpi_that_is_not_gpu_aware(device, memory, name):
    names = ["exchange", "send", "latency", "bandwidth", "bibandwidth", "halo"]
    checked, found = device.run(f"pt2pt --op {','.join(names)} -m {SLICED} -W 2 {ONE_CELL} "
                                f"{memory}")
    mixed = "H" in memory
    assert operations(checked) == (names[:-1] if mixed else names)
    assert operations(found.skipped()) == ["halo"] * mixed
    assert all(f" {name} memory" in case and "transfer staged" in case for case in checked)
    assert found.meta["gpu_aware_mpi"] is False


@pytest.mark.parametrize("flags, aware", [("--block 179 D H", 0), ("--block 8 D D", 1)])
def test_strided_messages_on_the_device(device, flags, aware):
    checked, _ = device.run(f"pt2pt --op exchange,bandwidth -W 2 -m {SLICED} {ONE_CELL} "
                            f"--layout strided {flags}", aware=aware)
    assert operations(checked) == ["exchange", "bandwidth"]
    assert all("layout strided" in case and ("direct" in case) == aware for case in checked)


def test_collectives_are_staged_while_the_gpu_computes(device):
    checked, found = device.run(f"coll --op {','.join(MPI_COLLECTIVES)} -d cuda -m {SLICED} "
                                "--compute 200us --modes test,progress --compute-with gpu", ranks=3)
    assert operations(checked) == MPI_COLLECTIVES
    assert all("compute with gpu, transfer staged" in case for case in checked)
    assert [rank["gpu"] for rank in found.meta["bindings"]] == [
        "0000:00:00.0", "0000:01:00.0", "0000:00:00.0"]
    assert any("share a GPU" in warning for warning in found.meta["warnings"])


@pytest.mark.parametrize("mode, threads", [("none", set()), ("progress", {"0", "1"})])
def test_the_progress_thread_advances_the_pipeline_on_its_ranks_device(device, mode, threads):
    result = device.call(launch, f"pt2pt D D -m 4M --compute 300 --modes {mode}",
                         env={"AWAIT_THREAD": 1})
    assert set(re.findall(r"a thread on device (\S+) sends", result.stderr)) == threads


@pytest.mark.parametrize("command", [
    "pt2pt --op exchange,bibandwidth -W 2 -m 1K D D", "coll --op bcast --blocking -m 1K -d cuda"])
def test_a_gpu_aware_mpi_gets_device_pointers(device, command):
    checked, _ = device.run(f"{command} {ONE_CELL}", aware=1)
    assert checked and all("cuda memory" in case and "transfer direct" in case for case in checked)


@pytest.mark.parametrize("command", ["rma --compute 100", "passive -i 1"])
def test_windows_can_be_on_the_device_unless_mpi_allocates_them(device, command):
    checked, found = device.run(f"{command} --op get -d cuda --window allocate,create "
                                "--modes progress", aware=1)
    assert len(checked) == 1 and re.search("cuda memory, window create.*direct", checked[0])
    assert list(found.skipped().values()) == ["MPI_Win_allocate gives host memory only"]


@pytest.mark.parametrize("library, flags, ranks", [("nccl", "--blocking -m 16", 3),
                                                   ("rccl", f"-m 70000 {ONE_CELL}", 2)])
def test_the_vendors_collectives_deliver_their_data(device, library, flags, ranks):
    checked, found = device.run(f"coll --library {library} --op {','.join(COLLECTIVES)},barrier "
                                f"{flags}", ranks=ranks, env={"STAND_IN_DEVICES": 3})
    assert operations(checked) == COLLECTIVES
    assert all(f"library {library}" in case and "transfer" not in case for case in checked)
    assert operations(found.skipped()) == ["barrier"]
    assert found.meta["versions"]["gpu_library"] == f"{library.upper()} 2.28.9"


def test_a_network_failure_under_nccl_ends_the_run(device):
    result = device.call(launch, "coll --library nccl --blocking -m 16", status="failure",
                         env={"STAND_IN_NETWORK_FAILS": 1})
    assert re.search("is aborted.*ncclCommGetAsyncError failed: unhandled system error",
                     result.stderr, re.DOTALL)


def test_the_matrix_has_every_pair_and_skips_kernels_without_peer_access(device):
    checked, found = device.run("transfer -m 1001", ranks=1, env={"STAND_IN_NO_PEERS": 1})
    pattern = r"transfer (engine|kernel), source (\w+), destination (\w+), direction (\w+)"
    ran, skipped = (set(re.findall(pattern, "\n".join(cases)))
                    for cases in (checked, found.skipped()))
    ends = {source for _, source, _, _ in ran}
    ways = ("one_way", "both_ways")
    assert ends > {"gpu0", "gpu1"}
    assert ran | skipped == {case for case in itertools.product(
        ("engine", "kernel"), ends, ends, ways) if "gpu" in case[1] + case[2]}
    assert skipped == {("kernel", *pair, way)
                       for pair in itertools.permutations(("gpu0", "gpu1")) for way in ways}


@pytest.mark.parametrize("command, ranks", [("pt2pt D D", 2), ("transfer", 1)])
def test_a_byte_that_a_copy_corrupts_fails_the_run(device, command, ranks):
    result = device.call(launch, f"{command} -m 1001", ranks=ranks, status=1,
                         env={"STAND_IN_CORRUPT": 1001})
    assert re.search("wrong data.*byte 0 of 1001", result.stderr)


def test_local_rank_chooses_the_device(device):
    _, found = device.run("coll --blocking -m 8 -d cuda", ranks=1, env={"LOCAL_RANK": 3})
    assert found.meta["bindings"][0]["gpu"] == "0000:01:00.0"


@pytest.mark.parametrize("command, variables, cause", [
    ("pt2pt D D", {"STAND_IN_DEVICES": 0}, "no cuda device: the driver lists no device"),
    ("pt2pt D D --transfer direct", {}, "says that it is not GPU-aware for cuda"),
    ("pt2pt D D --persistent", {}, "a staged transfer has no persistent requests"),
    ("pt2pt D D", {"OVERLAP_GPU": 2}, "OVERLAP_GPU: '2' is not a whole number from 0 to 1"),
    ("pt2pt D D -m 300M", {"STAND_IN_DEVICES": 1}, "needs 1.2 GiB of memory on GPU"),
    ("rma -d cuda", {}, "a window on a GPU needs a GPU-aware MPI"),
    ("coll --library nccl", {"STAND_IN_DEVICES": 1}, "nccl needs a GPU for each rank"),
    ("coll --library nccl --persistent", {}, "--persistent needs --library mpi"),
    ("coll --library nccl -d rocm", {}, "nccl works on cuda memory, but -d says rocm"),
])
def test_what_cannot_be_done_is_refused_with_its_cause(device, command, variables, cause):
    assert cause in device.call(refusal, command, env=variables)
