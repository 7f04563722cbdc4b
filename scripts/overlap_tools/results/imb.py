"""Reads the text that the Intel MPI Benchmarks print: IMB-MPI1, -NBC, -RMA and -P2P.

A test gets our benchmark's name, and so pairs with ours, only if it makes the same calls with the
same meaning of size. The others keep the name "imb".
"""

import re

from .. import harmless
from .model import CONTIGUOUS, GPU, Case, Values
from .printout import Printout, Row, labelled

START = (r"#[ \t]*(?:intel[ \t]*\(r\)[ \t]+mpi[ \t]+benchmark"
         r"|benchmarking[ \t]+\S+[ \t]*(?:\(.{0,80}\)[ \t]*)?$)")

# Reduce_scatter is not among them: its size was the whole vector up to IMB 2018.
_COLLECTIVES = {name: name for name in ("allreduce", "reduce", "bcast", "gather", "scatter",
                                        "allgather", "alltoall", "barrier", "sendrecv")}
_COLLECTIVES["reduce_scatter_block"] = "reduce_scatter"
_HEADER = re.compile(r"(group )?(#bytes )?#repetitions ")
_LEFT_OUT = re.compile(r"(?:\d+ )+(time-out|out-of-mem|int-overflow)")
_GROUPS = re.compile(r"# ?\( ?(\d{1,9}) groups of (\d{1,9}) processes")
_ITEM = re.compile(r"# ?(machine|system|release|mpi[ _][a-z_ ]{1,40}?) ?: ?(.+)")
_COMMAND = re.compile(r"# ?\S*\bimb-[\w.-]+(?: (.*))?$")
# By -mem_alloc_type, which the GPU programs take; without it they use the device's.
_MEMORY = {"cpu": "host", "host": "host", "shared": "managed"}


def _identify(out: Printout, name: str, memory: str) -> Case:
    case = Case(benchmark="imb", operation=name, memory=memory, mode="none")
    if name == "pingpong":
        return case._replace(benchmark="overlap_pt2pt", operation="latency", persistent="no",
                             layout=CONTIGUOUS)
    if operation := _COLLECTIVES.get(name.removeprefix("i")):
        return case._replace(benchmark="overlap_coll", operation=operation, library="mpi",
                             persistent="no")
    out.caution("IMB's tests that keep the name 'imb' make other calls than ours, or count size "
                "another way, and are not paired with ours")
    return case


def _rows(out: Printout, case: Case, row: dict[str, str]) -> list[Row]:
    def value(heading: str) -> float | None:
        return out.number(row[heading]) if heading in row else None

    if value("defects"):
        raise out.error(": IMB's check found wrong data")
    size = out.count(row.get("#bytes", "0"))
    if "group" in row and case.operation.startswith("multi-"):
        case = labelled(case, f"group {out.count(row['group'])}")
    if "t_cpu[usec]" in row:
        out.caution("IMB's overlap is a share of the longer of compute and communication, and "
                    "stops at 0%; ours is a share of the shorter")
        return [(case._replace(compute_pct=100.0), size,
                 Values(value("t_pure[usec]"), value("t_cpu[usec]"), value("t_ovrl[usec]"),
                        overlap_pct=value("overlap[%]")))]
    if "t_ovrl[usec]" in row:  # Truly_passive_put
        return [(labelled(case, f"target {doing}"), size, Values(latency_us=value(heading)))
                for doing, heading in (("waits", "t_pure[usec]"), ("computes", "t_ovrl[usec]"))]
    latency = value("t_max[usec]" if "t_max[usec]" in row else "t[usec]")
    # Sendrecv's counts both directions, where ours counts one.
    rate = None if case.benchmark == "overlap_coll" else value("mbytes/sec")
    if latency is rate is None:
        raise out.error(": IMB's table has none of the columns t, t_max, t_ovrl and Mbytes/sec")
    return [(case, size, Values(latency_us=latency, bandwidth_mbps=rate or None))]


def _note_header(out: Printout, line: str) -> None:
    if item := _ITEM.fullmatch(line):
        out.note(f"IMB's {item[1]}", item[2])
    elif command := _COMMAND.match(line):
        out.note("IMB's arguments", harmless.command_text(command[1] or "(none)"))
    elif idle := re.match(r"# ?\( ?(\d+) additional process", line):
        out.note("Idle ranks", idle[1])
    elif version := re.match(r"# ?intel ?\(r\) mpi benchmarks? ?([^,]*)", line):
        out.note("Version of IMB", version[1])


def read(out: Printout, text: str) -> None:
    out.caution("IMB's figures are the slowest rank's means, with no intervals")
    case, running, memory, part = Case(), False, "host", ""
    headings: list[str] = []
    for line in out.lines(text):
        if line[0] == "#":
            _note_header(out, line)
        if _HEADER.match(line) and case.benchmark:
            headings = line.split()
            out.tables.append([])
        elif not line.startswith("#"):
            if left_out := _LEFT_OUT.match(line[:100]):
                out.caution(f"IMB left out sizes of {case.operation} ({left_out[1]})")
            elif row := out.row(headings, line):
                out.tables[-1] += _rows(out, case, row)
        elif title := re.fullmatch(r"# ?benchmarking ([^\s(]+) ?(?:\((.*)\)|.*)", line):
            case, headings = _identify(out, part + title[1], memory), []
            case = case._replace(label=title[2] or "")
        elif re.search(r"\bimb-\w+-gpu\b", line) or "-mem_alloc_type" in line:
            chosen = re.search(r"-mem_alloc_type[ =](\w+)", line)
            memory = _MEMORY.get(chosen[1], GPU) if chosen else GPU
        elif ranks := re.match(r"# ?#processes ?= ?(\d+)", line):
            case = case._replace(ranks=out.count(ranks[1]))
        elif groups := _GROUPS.match(line):
            case = labelled(case, f"{groups[1]} groups")._replace(ranks=int(groups[2]))
        elif mode := re.match(r"# ?mode: ?(\S+)", line):
            case = labelled(case, mode[1])
        elif re.match(r"# ?intel ?\(r\) mpi benchmark", line):
            out.completed &= not running
            # IMB-P2P's tests have the names of IMB-MPI1's, but run on all pairs of ranks at once.
            running, part = True, "p2p-" if "p2p part" in line else ""
            memory = GPU if "(gpu)" in line else "host"
        elif "entering mpi_finalize" in line:
            headings, running = [], False
    out.completed &= not running
