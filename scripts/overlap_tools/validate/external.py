"""Steps that run installed copies of other test suites."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path

from ..errors import Failure, UsageError
from .step import Context, Skipped, Step

# Ranks, and the words after the program's name.
Run = tuple[int, list[str]]


@dataclass(frozen=True)
class Suite:
    name: str  # Of its step and its flag.
    summary: str
    programs: tuple[str, ...]  # Those that are found are run.
    runs: Callable[[Context, str], Iterator[Run]]
    # Some suites exit with 0 after an error, or after running nothing.
    wrong: str
    right: str

    def find(self, path: Path) -> list[Path]:
        """Its programs at or under a path."""
        below = [path] if path.is_file() else sorted(path.rglob("*"))
        found = {each.name: each.absolute() for each in reversed(below)
                 if each.name in self.programs and each.is_file() and os.access(each, os.X_OK)}
        if not found:
            raise UsageError(f"--{self.name}: found no program such as {self.programs[0]} "
                             f"in {path}")
        return [found[name] for name in self.programs if name in found]


def _largest_bytes(context: Context) -> int:
    return 1 << (16 if context.settings.quick else 25)


def _osu(context: Context, program: str) -> Iterator[Run]:
    pair = program in ("osu_latency", "osu_bw", "osu_bibw")
    # Validation (-c) refills the buffers in every iteration, so there are few.
    words = ["-c", "-i", "10", "-x", "2", "-m", f"4:{_largest_bytes(context)}"]
    ranks = 2 if pair else context.settings.ranks
    yield ranks, words
    if vendor := context.facts.get("gpu_vendor"):
        yield ranks, [*words, "-d", vendor, *(["D", "D"] if pair else [])]


def _nccl_tests(context: Context, _program: str) -> Iterator[Run]:
    context.gpu_vendor()
    yield 1, ["-b", "8", "-e", str(_largest_bytes(context)), "-f", "2", "-c", "1",
              "-g", context.facts["gpu_count"]]


def _transferbench(context: Context, _program: str) -> Iterator[Run]:
    context.gpu_vendor()
    yield 1, ["p2p", str(_largest_bytes(context))]


def _hip_mpi(context: Context, program: str) -> Iterator[Run]:
    context.gpu_vendor()
    ranks = 2 if program.startswith(("hip_pt2pt", "hip_osc")) else context.settings.ranks
    for send, receive in product("D" if context.settings.quick else "DH", repeat=2):
        if send == receive or "reduce" not in program:
            yield ranks, ["-s", send, "-r", receive, "-n", "1024"]


def _gtest(pattern: str) -> Run:
    """Whole suites run for hours, so a part is chosen unless the caller has done so."""
    return 1, [f"--gtest_filter={os.environ.get('GTEST_FILTER', pattern)}"]


def _ucx(context: Context, _program: str) -> Iterator[Run]:
    vendor = context.facts.get("gpu_vendor")
    yield _gtest(f"*{vendor}*" if vendor else "*test_ucp_tag_match.*")


def _rccl(context: Context, _program: str) -> Iterator[Run]:
    context.gpu_vendor()
    yield _gtest("AllReduce.*" if context.settings.quick else "*.OutOfPlace")


def _named(pattern: str, names: str) -> tuple[str, ...]:
    return tuple(pattern.format(name) for name in names.split())


_PERF_PROGRAMS = _named(
    "{}_perf", "all_reduce all_gather broadcast reduce reduce_scatter alltoall gather scatter")
_PERF_SIGNS = (r"Out of bounds values.*FAILED|Test \w+ failure", r"Out of bounds values : 0 OK")
_GTEST_SIGNS = (r"\[  FAILED  \]", r"\[  PASSED  \] [1-9]")

SUITES = [
    Suite("osu", "the OSU benchmarks, with validation",
          _named("osu_{}", "latency bw bibw bcast reduce allreduce gather scatter allgather "
                 "alltoall"), _osu, r"DATA VALIDATION ERROR|\bFail\b", r"\d\s+Pass\b"),
    Suite("nccl-tests", "nccl-tests on all of a node's GPUs", _PERF_PROGRAMS, _nccl_tests,
          *_PERF_SIGNS),
    Suite("rccl-tests", "rccl-tests on all of a node's GPUs", _PERF_PROGRAMS, _nccl_tests,
          *_PERF_SIGNS),
    Suite("transferbench", "TransferBench's p2p preset", ("TransferBench",), _transferbench,
          r"\[ERROR\]", r"GB/s"),
    Suite("hip-mpi-testsuite", "hip-mpi-testsuite on device and host buffers",
          _named("hip_{}", "pt2pt_bl pt2pt_nb pt2pt_persistent osc_put_fence osc_get_fence "
                 "osc_acc_lock osc_rget_lock allreduce reduce gather scatter allgather alltoall"),
          _hip_mpi, r"\[FAILED\]", r"\[SUCCESS\]"),
    Suite("ucx-gtest", "UCX's unit tests", ("gtest",), _ucx, *_GTEST_SIGNS),
    Suite("rccl-unittests", "RCCL's unit tests", ("rccl-UnitTests",), _rccl, *_GTEST_SIGNS),
]


def _run_suite(suite: Suite, programs: list[Path], context: Context) -> str:
    if not programs:
        raise Skipped(f"no copy was named with --{suite.name}")
    runs = [(program, run) for program in programs for run in suite.runs(context, program.name)]
    failures = []
    for program, (ranks, words) in runs:
        try:
            if not re.search(suite.right, context.launch(ranks, [program, *words], suite.wrong)):
                raise Failure("it printed no passing result")
        except Failure as error:
            failures.append(f"{program.name}: {str(error).removeprefix(program.name).strip()}")
    if failures:
        raise Failure(f"{len(failures)} of {len(runs)} runs failed, first {failures[0]}")
    return f"{len(runs)} run(s) of {len(programs)} program(s) passed"


def external_steps(paths: Mapping[str, Path | None]) -> list[Step]:
    """`paths` says where each suite is installed, by its name."""
    return [Step(suite.name, suite.summary, partial(
        _run_suite, suite, suite.find(path) if (path := paths[suite.name]) else []))
        for suite in SUITES]
