"""The layouts are those of OSU, IMB and nccl-tests; the numbers are made up."""

import json

import pytest

from overlap_tools.errors import UsageError
from overlap_tools.results.load import load
from support.tools import overlap, sweep_row, write_csv

OSU_LATENCY = """\
# OSU MPI-CUDA Latency Test v5.9
# Send Buffer on DEVICE (D) and Receive Buffer on HOST (H)
# Size          Latency (us)
0                       0.25
8                       1.50
"""
OSU = f"""\
srun: job 7 queued and waiting for resources
{OSU_LATENCY}
# OSU MPI Bi-Directional Bandwidth Test v7.4
# Datatype: MPI_CHAR.
# Size      Bandwidth (MB/s)          Validation
1024                 2000.50                Pass
2 more processes have sent help message

# OSU MPI All-to-All Personalized Exchange Latency Test v7.4
# Size       Avg Latency(us)   Min Latency(us)   Max Latency(us)  Iterations
4                       3.00              2.00              4.00        1000

# OSU MPI Barrier Latency Test v5.9
# Avg Latency(us)
             0.75

# OSU MPI_Fetch_and_op latency Test v7.4
# Size          Latency (us)          Validation
8                       0.90              passed

# OSU MPI-MANAGED Non-blocking Barrier Latency Test v5.6
# Overall = Coll. Init + Compute + MPI_Test + MPI_Wait

       Overall(us)       Compute(us)    Pure Comm.(us)        Overlap(%)
             30.00             21.00             20.00             55.00
"""
IMB = """\
#    Intel(R) MPI Benchmarks 2021.10, MPI-1 part
# PingPong
#---------------------------------------------------
# Benchmarking PingPong
# #processes = 2
# ( 2 additional processes waiting in MPI_Barrier)
#---------------------------------------------------
       #bytes #repetitions      t[usec]   Mbytes/sec
            0         1000         0.30         0.00
         1024         1000         2.00       512.00
# Benchmarking Alltoall
# #processes = 2
       #bytes #repetitions  t_min[usec]  t_max[usec]  t_avg[usec]
            4         1000         1.00         5.00         3.00
         8192 time-out.; Time limit (secs_per_sample * msg_sizes_list_len) is over
# Benchmarking Multi-Barrier
# ( 2 groups of 3 processes each running simultaneous )
# Group  0:     0    1    2
        Group #repetitions  t_min[usec]  t_max[usec]  t_avg[usec]
            1         1000         0.10         0.70         0.40
# Benchmarking Ibcast
# #processes = 4
       #bytes #repetitions t_ovrl[usec] t_pure[usec]  t_CPU[usec]   overlap[%]
           64         1000        30.00        20.00        21.00        52.38
# Benchmarking Unidir_put
# #processes = 2
#    MODE: NON-AGGREGATE
       #bytes #repetitions      t[usec]   Mbytes/sec      defects
            8          100         4.00         2.00         0.00
# Benchmarking Truly_passive_put
# #processes = 2
       #bytes #repetitions t_pure[usec] t_ovrl[usec]
            8          100         1.10       900.00

# All processes entering MPI_Finalize
"""
NCCL = """\
# nccl-tests version 2.19.6
# Collective test starting: alltoall_perf
# nThread 1 nGpus 1 minBytes 8 maxBytes 4096 step: 512(factor) warmup iters: 1 iters: 20
# Using devices
#  Rank  0 Group  0 Pid     11 on         n1 device  0 [0000:07:00] A GPU
#  Rank  1 Group  0 Pid     12 on         n2 device  0 [0000:07:00] A GPU
#                                            out-of-place                  in-place
#  size  count   type  redop  root    time  algbw  busbw  #wrong    time  algbw  busbw  #wrong
#   (B)  (elements)                   (us) (GB/s) (GB/s)            (us) (GB/s) (GB/s)
      8      1  float   none    -1    6.00   0.00   0.00       0    7.00   0.00   0.00     N/A
   4096    512  float   none    -1    8.00   0.51   0.26       0    9.00   0.46   0.23     N/A
# Out of bounds values : 0 OK
# Collective test concluded: alltoall_perf
"""
SUITES = {"osu": OSU, "imb": IMB, "nccl": NCCL}


def save(tmp_path, text, name="theirs.txt"):
    (tmp_path / name).write_text(text, newline="\r\n")
    return tmp_path / name


def read(tmp_path, text):
    return load(save(tmp_path, text)).cells


def figures(cells, *columns):
    return [(*(getattr(cell.case, name) for name in ("benchmark", "operation", *columns)),
             cell.case.size_bytes, getattr(cell.values, cell.metric)) for cell in cells]


def test_osu(tmp_path):
    cells = read(tmp_path, OSU)
    assert figures(cells, "memory") == [
        ("overlap_pt2pt", "latency", "cuda-host", 0, 0.25),
        ("overlap_pt2pt", "latency", "cuda-host", 8, 1.5),
        ("overlap_pt2pt", "bibandwidth", "host", 1024, 2000.5),
        ("osu", "alltoall", "host", 4, 3), ("overlap_coll", "alltoall", "host", 4, 4),
        ("osu", "barrier", "host", 0, 0.75), ("osu", "mpi_fetch_and_op_latency", "host", 8, 0.9),
        ("osu", "barrier", "managed", 0, 30)]
    assert (cells[-1].values.comm_us, cells[-1].values.overlap_pct) == (20, 55)


def test_imb(tmp_path):
    results = load(save(tmp_path, IMB))
    assert figures(results.cells, "label", "ranks") == [
        ("overlap_pt2pt", "latency", "", 2, 0, 0.3), ("overlap_pt2pt", "latency", "", 2, 1024, 2),
        ("overlap_coll", "alltoall", "", 2, 4, 5),
        ("imb", "multi-barrier", "2 groups, group 1", 3, 0, 0.7),
        ("overlap_coll", "bcast", "", 4, 64, 30), ("imb", "unidir_put", "non-aggregate", 2, 8, 4),
        ("imb", "truly_passive_put", "target waits", 2, 8, 1.1),
        ("imb", "truly_passive_put", "target computes", 2, 8, 900)]
    assert results.cells[4].values[:3] == (20, 21, 30)
    assert results.completed and "IMB left out sizes of alltoall (time-out)" in results.cautions


def test_nccl_tests(tmp_path):
    cells = read(tmp_path, NCCL)
    assert figures(cells, "ranks", "nodes") == [
        ("overlap_coll", "alltoall", 2, 2, 4, 6), ("nccl-tests", "alltoall in place", 2, 2, 4, 7),
        ("overlap_coll", "alltoall", 2, 2, 2048, 8),
        ("nccl-tests", "alltoall in place", 2, 2, 2048, 9)]
    assert [cell.values.bus_bandwidth_mbps for cell in cells] == [None, None, 260, 230]


@pytest.mark.parametrize("text", [
    NCCL.replace("-1    8.00", "-1n1:11:11 [0] NCCL INFO Launch mode Parallel\n    8.00"),
    NCCL.replace("-1    8.00", "-17f3a9c01be22:11:11 [0] NCCL INFO Connected\n    8.00"),
    NCCL.replace("N/A\n", "N/An2:11:11 [0] NCCL INFO Connected\n\n"),
    *(NCCL.replace("   4096", f"{host}:11:11 [0] NCCL INFO Connected\n   4096")
      for host in ("7f3a9c01be22", "10-0-0-1", "[2026-01-05 10:00:00] n1")),
    NCCL.replace("      8 ", 2 * "0 0 float none -1 1.0 0.00 0.00 0 1.0 0.00 0.00 N/A\n" + "8 "),
    NCCL.replace("#wrong\n", "#wrong timestamp\n").replace("N/A", "N/A 2026-01-02 03:04:05"),
    NCCL.replace("  redop  root", "").replace("   none    -1", "").replace("#wrong", "error"),
    NCCL.replace("none", ""), NCCL.replace("Collective test starting:", "mpirun -n 2")])
def test_nccl_tests_other_layouts(tmp_path, text):
    assert read(tmp_path, text) == read(tmp_path, NCCL)


def test_nccl_tests_types_are_kept_apart(tmp_path):
    cells = read(tmp_path, NCCL.replace("512  float", "512  half"))
    assert [cell.case.label for cell in cells] == ["float", "float", "half", "half"]


@pytest.mark.parametrize("suite", SUITES)
@pytest.mark.parametrize("change", [
    lambda line: f"\x1b[32m{line.replace(' ', chr(0xa0))}\x1b[0m", lambda line: f" 0: {line}",
    lambda line: f"[1,0]<stdout>:{line}", lambda line: f"{1700000000 + len(line)} {line}",
    lambda line: f"{'Mon Jan  9' if '#' in line else 'Tue Feb 10'} 10:00:00[1,0]<stdout>:{line}",
    lambda line: f"#12 [{len(line) / 7:6.3f}] job-1 | {line}", lambda line: f"> rank0{line}",
    lambda line: f"2026-01-05T10:00:0{len(line) % 10}.123Z\t    {line}",
    lambda line: f"bench\tRun OSU and IMB\t10:00:0{len(line) % 10} {line}",
    lambda line: "\t".join(line.split()) + "\n", str.upper])
def test_a_copied_or_tagged_log_reads_the_same(tmp_path, suite, change):
    saved = "".join(change(line) + "\n" for line in SUITES[suite].splitlines())
    assert read(tmp_path, saved) == read(tmp_path, SUITES[suite])


def test_words_before_a_title_alone_are_no_prefix(tmp_path):
    assert read(tmp_path, "run " + OSU_LATENCY) == read(tmp_path, OSU_LATENCY)


def test_osu_without_its_hashes(tmp_path):
    assert read(tmp_path, OSU.replace("# ", "")) == read(tmp_path, OSU)


@pytest.mark.parametrize("program, unlisted, size", [
    ("alltoall", "Rank  0", 2048), ("alltoall", "Rank  1", 2048), ("alltoall", "Rank", 2048),
    ("all_reduce", "Rank  0", 4096)])
def test_a_shortened_list_of_ranks_changes_no_size(tmp_path, program, unlisted, size):
    case = read(tmp_path, NCCL.replace("alltoall", program).replace(unlisted, "..."))[2].case
    assert (case.benchmark, case.ranks, case.nodes, case.size_bytes) == (
        "overlap_coll", 2, None, size)


def test_the_library_is_the_one_that_the_log_names(tmp_path):
    unnamed = NCCL.partition("\n")[2]
    for text, expected in ((unnamed, [("", "gpu")]), (
            f"{NCCL}rccl-tests: Version x\n{unnamed}", [("nccl", "cuda"), ("rccl", "rocm")])):
        assert [(cell.case.library, cell.case.memory)
                for cell in read(tmp_path, text)[::4]] == expected


@pytest.mark.parametrize("opening, memory", [
    ("part (GPU)", "gpu"), ("part\n# ./IMB-MPI1-GPU PingPong", "gpu"),
    ("part (GPU)\n# IMB-MPI1-GPU -mem_alloc_type cpu", "host"),
    ("part (GPU)\n# IMB-MPI1-GPU -mem_alloc_type shared", "managed")])
def test_imb_on_a_gpu(tmp_path, opening, memory):
    cells = read(tmp_path, IMB.replace("part", opening) + IMB)
    assert [cell.case.memory for cell in cells] == 8 * [memory] + 8 * ["host"]


def test_imb_p2p(tmp_path):
    text = IMB.replace("MPI-1 part", "IMB-P2P part").replace("Alltoall", "Stencil2D (2 x 2)")
    assert figures(read(tmp_path, text), "label")[1:3] == [
        ("imb", "p2p-pingpong", "", 1024, 2), ("imb", "p2p-stencil2d", "2 x 2", 4, 5)]


def test_one_log_may_hold_several_suites(tmp_path):
    texts = (OSU_LATENCY, IMB, NCCL)
    assert read(tmp_path, "".join(texts)) == [c for text in texts for c in read(tmp_path, text)]
    with pytest.raises(UsageError, match="line 51: '8,00' is not a measurement"):
        read(tmp_path, "".join(texts).replace(" 8.00", " 8,00"))


def test_a_loops_tables_are_kept_apart(tmp_path):
    file = save(tmp_path, OSU_LATENCY + OSU_LATENCY.replace("1.50", "3.00"))
    assert [(cell.case.table, cell.values.latency_us) for cell in load(file).cells] == [
        (1, 0.25), (1, 1.5), (2, 0.25), (2, 3)]
    done = overlap("compare", file, "--between", "table=1,2", "--format", "json")
    assert [cell["ratio"] for cell in json.loads(done.stdout)["cells"]] == [1, 2]
    assert "2 tables of one test" in done.stderr


def ours(tmp_path, operation="alltoall"):
    return write_csv(tmp_path / "ours.csv", [sweep_row(
        12, compute_pct="", benchmark="overlap_coll", operation=operation, size_bytes=4,
        latency_us=12)])


@pytest.mark.parametrize("suite, ratio", [("osu", 3), ("imb", 2.4), ("nccl", 2)])
def test_like_is_paired_with_like(tmp_path, suite, ratio):
    theirs = save(tmp_path, SUITES[suite])
    done = overlap("compare", theirs, ours(tmp_path), "--format", "json")
    assert [cell["ratio"] for cell in json.loads(done.stdout)["cells"]] == [ratio]


@pytest.mark.parametrize("text, operation, cause", [
    (OSU.replace("Max Latency", "P50 Tail Lat"), "alltoall", "run OSU with -f"),
    (OSU.replace("All-to-All Personalized Exchange", "Reduce_scatter"), "reduce_scatter",
     "its size is the whole vector"),
    (IMB.replace("Alltoall", "Reduce_scatter"), "reduce_scatter", "count size another way"),
    (NCCL.replace("alltoall_perf", ""), "alltoall", "does not name its collective"),
], ids=lambda value: value[-20:])
def test_unlike_is_not_paired_and_says_why(tmp_path, text, operation, cause):
    done = overlap("compare", save(tmp_path, text), ours(tmp_path, operation), status=2)
    assert cause in done.stderr and "no case in common" in done.stderr


@pytest.mark.parametrize("suite", SUITES)
def test_each_suite_plots_and_reports(tmp_path, suite):
    file = save(tmp_path, SUITES[suite])
    overlap("plot", file, "-o", tmp_path, "--format", "md")
    overlap("report", file, "--max-figures", 1)
    assert list(tmp_path.glob("latency-*.md")) and "<img" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("text, cause", [
    (OSU[:-2], "truncated"), (OSU[:-19], "line 30 is truncated"),
    (OSU.replace("Pass", "Fail"), "line 11: OSU's validation"),
    (OSU.replace("passed", "failed"), "line 24: OSU's validation"),
    (OSU.replace("1.50", "-1.50"), "line 6: '-1.50' is not a measurement"),
    (OSU.replace("1024", "1,024"), "'1,024' is not a whole number"),
    (IMB.replace("2.00         0.00", "2.00 0.50"), "line 29: IMB's check found wrong data"),
    (IMB.replace("5.00 ", ""), "line 14 is truncated"), (IMB[:IMB.index("12.00")], "truncated"),
    (NCCL.replace("0.26       0", "0.26 17"), "line 11: nccl-tests' check found wrong data"),
    (NCCL.replace("0 OK", "1 FAILED"), "found wrong data"),
    (NCCL[:NCCL.index("9.00")], "line 11 is truncated"),
    ("hello\n", "OSU benchmarks, IMB .*, nccl-tests and the uti test"),
], ids=lambda value: value[-20:])
def test_a_damaged_file_is_refused(tmp_path, text, cause):
    with pytest.raises(UsageError, match=cause):
        read(tmp_path, text)


@pytest.mark.parametrize("text", [IMB[:IMB.index("# All")], NCCL[:NCCL.index("# Out of")]])
def test_a_run_with_no_last_line_is_incomplete(tmp_path, text):
    assert not load(save(tmp_path, text)).completed
