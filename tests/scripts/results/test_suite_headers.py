"""What other suites' headers say about a case is kept or shown. The numbers are made up."""

import json

import pytest

from overlap_tools.errors import UsageError
from overlap_tools.results.load import load
from support.tools import overlap

TITLE = "# OSU MPI Latency Test v7.4\n"
ROWS = "# Size  Latency (us)\n1024  3.00\n"
DERIVED = "# Size  Latency (us)  Transmit Size\n"
VECTOR = "# Set Derived DataTypes block_length to 16, stride to {}\n"
RATES = ("# OSU MPI Multiple Bandwidth / Message Rate Test v7.4\n"
         "# [ pairs: {} ] [ window size: {} ]\n")
MBW = "# Size  MB/s  Messages/s\n1024  500.00  488281.25\n"
WINDOWS = ("#   1   4\n64  10.00  30.00\n128  20.00  60.00\n\n# Message Rate Profile\n"
           "#   1   4\n64  156250.00  468750.00\n128  156250.00  468750.00\n")
NCCL = """\
# nccl-tests version 2.19.6 nccl-headers=23007 nccl-library=23007
# Collective test starting: all_gather_perf
# nThread 1 nGpus 2 minBytes 64 maxBytes 64 step: 2(factor) warmup iters: 1 iters: 20 \
agg iters: 1 validation: 1 graph: 0
# Using devices
#  Rank  0 Group  0 Pid     11 on         n1 device  0 [0000:07:00] A GPU
#  Rank  1 Group  0 Pid     11 on         n1 device  1 [0000:08:00] A GPU
#                                            out-of-place                  in-place
#  size  count   type  redop  root    time  algbw  busbw  #wrong    time  algbw  busbw  #wrong
     64      8  float   none    -1    6.00   0.50   0.25       0    7.00   0.50   0.25       0
# Out of bounds values : 0 OK
"""
HALF = {"time": 6.0, "alg_bw": 0.5, "bus_bw": 0.25, "nwrong": 0.0}
RESULT = {"size": 64, "count": 8, "type": "float", "redop": "none", "root": "    -1",
          "out_of_place": HALF, "in_place": HALF | {"time": 7.0, "nwrong": None}}
JSON = {"version": 3, "args": ["build/all_gather_perf", "-g", "2"], "env": ["TOKEN=hunter2"],
        "nccl_version": 23007, "results": [RESULT], "out_of_bounds": {"count": 0, "okay": "true"},
        "config": {"nthreads": 1, "ngpus": 2, "graph": 0, "blocking_collectives": "false",
                   "devices": [{"rank": 0, "group": 0, "hostname": "n1", "device_info": "A GPU"}]}}


@pytest.fixture
def saved(tmp_path):
    def saved(content, name="theirs.txt"):
        (tmp_path / name).write_text(content if isinstance(content, str) else json.dumps(content))
        return tmp_path / name
    return saved


def columns(file, *names):
    return [tuple(getattr(cell.case, name) for name in names) for cell in load(file).cells]


@pytest.mark.parametrize("opening, rows, expected", [
    (VECTOR.format(32) + TITLE, "16 1.00 0\n1024 3.00 512\n", ("strided", 16, 512, "")),
    (TITLE + VECTOR.format(64), "1024 3.00 256\n", ("strided", 16, 256, "stride 64 B")),
    (VECTOR.format(32) + TITLE + "# Datatype: MPI_INT.\n", "1024 3.00 512\n",
     ("strided", 64, 512, "")),
    (TITLE, "1024 3.00 256\n", ("strided", None, 256, "moves 1/4 of its buffer")),
    (TITLE, "1024 3.00 1024\n", ("contiguous", None, 1024, "derived datatype"))])
def test_a_derived_datatypes_size_is_the_bytes_that_moved(saved, opening, rows, expected):
    assert columns(saved(opening + DERIVED + rows + TITLE + ROWS), "layout", "block_bytes",
                   "size_bytes", "label") == [expected, ("contiguous", None, 1024, "")]


def test_a_collective_with_gaps_is_not_paired_with_ours(saved):
    text = ("# OSU MPI Broadcast Latency Test v7.4\n# Size  Avg Latency(us)  Min Latency(us)  "
            "Max Latency(us)  Iterations  Transmit Size\n64  2.00  1.00  3.00  100  32\n")
    assert columns(saved(text), "benchmark", "layout", "size_bytes") == [("osu", "strided", 32)]


@pytest.mark.parametrize("text, expected", [
    (RATES.format(4, 16) + MBW, ("4 pairs", "", 16)),
    (TITLE + "# Window creation: MPI_Win_create_dynamic\n# Synchronization: MPI_Win_lock/unlock\n"
     + ROWS, ("lock/unlock", "dynamic", None)),
    (TITLE + "# Number of Sender threads: 1 \n# Number of Receiver threads: 4\n" + ROWS,
     ("sender threads 1, receiver threads 4", "", None)),
    (TITLE + "# Number of forked processes in sender: 2\n" + ROWS,
     ("sender processes 2", "", None))])
@pytest.mark.parametrize("hashes", ["# ", ""])
def test_osus_header_names_the_case(saved, text, expected, hashes):
    assert columns(saved(text.replace("# ", hashes)), "label", "window",
                   "messages_in_flight") == [expected]


@pytest.mark.parametrize("hashes", ["#", ""])
def test_varied_windows_are_a_case_each(saved, hashes):
    text = RATES.format(1, "varied") + "\n# Uni-directional Bandwidth (MB/sec)\n" + "".join(
        f"# Datatype: {name}.\n{WINDOWS}" for name in ("MPI_CHAR", "MPI_INT"))
    assert [(cell.case.label, cell.case.size_bytes, cell.case.messages_in_flight,
             cell.values.bandwidth_mbps) for cell in load(saved(text.replace("#", hashes))).cells
            ] == [(f"1 pair, {name}", *row) for name in ("MPI_CHAR", "MPI_INT")
                  for row in ((64, 1, 10), (64, 4, 30), (128, 1, 20), (128, 4, 60))]


IMB = """\
#    Intel(R) MPI Benchmarks 2021.10, MPI-1 part
# IMB-MPI1 PingPong
# MPI_Datatype                   :   MPI_BYTE
# Benchmarking PingPong
# #processes = 2
       #bytes #repetitions      t[usec]   Mbytes/sec
         1024         1000         2.00       512.00
# All processes entering MPI_Finalize
"""


@pytest.mark.parametrize("text, old, new, shown", [
    (RATES.format(2, 64) + MBW, "pairs: 2", "pairs: 8", ["Pairs", "2", "8"]),
    (TITLE + "# Datatype: MPI_CHAR.\n" + ROWS, "CHAR", "INT", ["Datatype", "MPI_CHAR", "MPI_INT"]),
    (TITLE + "# Some new option: 1\n" + ROWS, ": 1", ": 2", ["Some new option", "1", "2"]),
    (IMB, "MPI_BYTE", "MPI_INT", ["IMB's mpi_datatype", "mpi_byte", "mpi_int"]),
    (IMB, "MPI1 PingPong", "MPI1 PingPong -off_cache 8",
     ["IMB's arguments", "pingpong", "pingpong -off_cache 8"]),
    (NCCL, "8  float", "16  half", ["Type", "float", "half"]),
    (NCCL, "graph: 0", "graph: 10", ["Graph", "0", "10"]),
    (NCCL, "A GPU", "B GPU", ["GPU", "a gpu", "b gpu"]),
    (NCCL, "# Using", "# Blocking Enabled: wait after each one, no barrier\n# Using",
     ["Blocking", "(not set)", "2"])], ids=lambda value: str(value)[-16:])
def test_a_comparison_shows_how_two_headers_differ(saved, text, old, new, shown):
    done = overlap("compare", saved(text), saved(text.replace(old, new), "b"), "--format", "json")
    assert shown in [list(row.values()) for row in json.loads(done.stdout)["setup_differences"]]


def test_runs_in_one_log_are_labelled_with_what_makes_them_other_cases(saved):
    text = NCCL + NCCL.replace("agg iters: 1", "agg iters: 8").replace("8  float", "16  half")
    assert columns(saved(text), "label")[::2] == [("float",), ("agg iters 8, half",)]


@pytest.mark.parametrize("half, expected", [("in-place", ("nccl-tests", "allgather in place")),
                                            ("out-of-place", ("overlap_coll", "allgather"))])
def test_a_table_with_one_half(saved, half, expected):
    text = (NCCL.replace("out-of-place                  in-place", half)
            .replace("    time  algbw  busbw  #wrong", "", 1).replace("7.00   0.50   0.25   ", "")
            .replace("0        0\n", "0\n"))
    cell, = load(saved(text)).cells
    assert (cell.case.benchmark, cell.case.operation, cell.values.latency_us) == (*expected, 6)
    with pytest.raises(UsageError, match="has one half and no line above it"):
        load(saved(text.replace(half, "")))


def test_the_json_reads_as_the_printed_table_does(saved):
    results = load(saved(JSON))
    assert results.cells == load(saved(NCCL)).cells and results.completed
    assert not load(saved({key: JSON[key] for key in JSON if key != "out_of_bounds"})).completed


def test_the_jsons_flags_and_tails_are_kept(saved):
    content = JSON | {"args": ["all_gather_perf", "-a3", "--local_register=2"], "results": [
        RESULT | {"out_of_place": None, "in_place_per_iter": {"p99_us": 9.5}}]}
    cell, = load(saved(content)).cells
    assert (cell.case.label, cell.values.latency_p99_us) == ("average 3, local register 2", 9.5)


def test_the_jobs_environment_reaches_no_output(saved, tmp_path):
    file, other = saved(JSON), saved(JSON | {"env": ["TOKEN=hunter3"]}, "other")
    done = overlap("compare", file, other, "--format", "json")
    overlap("report", file, "--max-figures", 1)
    page = (tmp_path / "report.html").read_text()
    assert "a gpu" in page and "hunter2" not in page + done.stdout + done.stderr


@pytest.mark.parametrize("content, cause", [
    (JSON | {"results": [RESULT, RESULT | {"in_place": HALF | {"nwrong": 2.0}}]},
     "result 2: nccl-tests' check found wrong data"),
    (JSON | {"out_of_bounds": {"count": 1}}, "check found wrong data"),
    (JSON | {"results": [RESULT | {"in_place": HALF | {"time": "nan"}}]}, "not a measurement"),
    (JSON | {"results": [3]}, "has no valid 'size'"), (JSON | {"config": []}, "no valid 'config'"),
    (json.dumps(JSON)[:-30], "truncated"),
    ('{"numCycle":0,"name":"AllReduce"}\n' * 2, "CSV or JSON of rccl-tests")],
    ids=lambda value: str(value)[-16:])
def test_other_json_is_refused_for_the_true_reason(saved, content, cause):
    with pytest.raises(UsageError, match=cause):
        load(saved(content))
