"""Reads the text that nccl-tests prints.

Out-of-place rows get our benchmark's name, and so pair with ours, if the output says which
collective ran on how many ranks. The others keep the name "nccl-tests".
"""

import re
from dataclasses import dataclass, field
from itertools import compress

from .model import Case, Values
from .printout import Printout

START = (r"#[ \t]*(?:nccl-tests[ \t]+version|Collective[ \t]+test[ \t]+starting|nThread[ \t]"
         r"|size[ \t]+count[ \t]+type[ \t])")

# Each program's name here, and whether its size is all ranks' blocks together.
_OPERATIONS = {
    "all_reduce": ("allreduce", False), "broadcast": ("bcast", False), "reduce": ("reduce", False),
    "sendrecv": ("sendrecv", False), "all_gather": ("allgather", True),
    "alltoall": ("alltoall", True), "gather": ("gather", True), "scatter": ("scatter", True),
    "reduce_scatter": ("reduce_scatter", True),
}
_PROGRAM = re.compile(r"\b([a-z_]{1,30})_perf(?:_mpi)?\b")
_RANK = re.compile(r"# ?rank (\d+) (?:group (\d+) )?pid \d+ on (\S+)")
_DEBUG = re.compile(r"[a-z][\w.-]{0,63}:\d+:\d+ \[\d+\] nccl (info|warn)")
_VARIANTS = ("type", "redop", "root")


@dataclass
class _Launch:
    library: str
    program: str = ""
    hosts: dict[str, str] = field(default_factory=dict)  # By rank.
    groups: set[str] = field(default_factory=set)

    def case(self, out: Printout, headings: list[str]) -> tuple[Case, int]:
        """The case of its out-of-place rows, and the number of blocks in their sizes."""
        case = Case(benchmark="nccl-tests", operation=self.program or "collective", mode="none",
                    memory="cuda" if self.library == "nccl" else "rocm", library=self.library,
                    ranks=len(self.hosts) or None, nodes=len(set(self.hosts.values())) or None)
        if not self.program:
            out.caution("this nccl-tests output does not name its collective, so it is not paired "
                        "with ours; put a line such as '# all_reduce_perf' above it")
        elif (self.program not in _OPERATIONS or not self.hosts or len(self.groups) > 1
              or "cputime" in headings):
            out.caution(f"nccl-tests' {self.program} is not paired with ours, which needs one of "
                        "our collectives, timed on the GPU, in one group whose ranks are listed")
        else:
            operation, whole = _OPERATIONS[self.program]
            if whole:
                out.caution(f"nccl-tests' {self.program} sizes are divided by the number of "
                            "ranks, since ours are one rank's block")
            return (case._replace(benchmark="overlap_coll", operation=operation, persistent="no"),
                    len(self.hosts) if whole else 1)
        return case, 1


def _headings(line: str) -> list[str]:
    """The in-place half repeats the names, and gets a + before each."""
    names: dict[str, None] = {}
    for word in line.lstrip("# ").split():
        names["+" + word if word in names else word] = None
    return [*names, "hour"] if "timestamp" in names else list(names)


class _Table:
    def __init__(self, out: Printout, launch: _Launch, header: str) -> None:
        self.out, self.headings = out, _headings(header)
        self.time = "cputime" if "cputime" in self.headings else "time"
        if not {half + name for half in ("", "+") for name in (self.time, "algbw", "busbw")
                } <= set(self.headings):
            raise out.error(": nccl-tests' header is truncated, or lacks time, algbw or busbw")
        case, self.blocks = launch.case(out, self.headings)
        self.cases = {"": case, "+": case._replace(benchmark="nccl-tests",
                                                   operation=f"{case.operation} in place")}
        self.rows: list[tuple[tuple[str | None, ...], str, int, Values]] = []

    def read(self, line: str) -> None:
        out, headings = self.out, self.headings
        if "redop" in headings and line.count(" ") == len(headings) - 2 and (
                line.split()[3].lstrip("-").isdecimal()):
            headings = [name for name in headings if name != "redop"]  # Some leave it blank.
        if not (row := out.row(headings, line)):
            return
        variant = tuple(map(row.get, _VARIANTS))
        size = out.count(row["size"]) // self.blocks
        for half in self.cases:
            if row.get(half + "#wrong", "0") not in ("0", "n/a"):
                raise out.error(": nccl-tests' check found wrong data")
            # A bandwidth of 0.00 was rounded away.
            self.rows.append((variant, half, size, Values(
                latency_us=out.number(row[half + self.time]),
                bandwidth_mbps=1000 * out.number(row[half + "algbw"]) or None,
                bus_bandwidth_mbps=1000 * out.number(row[half + "busbw"]) or None)))

    def close(self) -> None:
        """Labels the rows with whichever of type, reduction and root varies."""
        variants = {variant for variant, *_ in self.rows}
        varies = [len(set(values)) > 1 for values in zip(*variants)]
        cases: dict[tuple[object, str], Case] = {}
        for variant in variants:
            label = ", ".join(compress(map(str.format, ("{}", "{}", "root {}"), variant), varies))
            cases |= {(variant, half): case._replace(label=label)
                      for half, case in self.cases.items()}
        self.out.tables.append([(cases[variant, half], size, values)
                                for variant, half, size, values in self.rows])


def read(out: Printout, text: str) -> None:
    out.caution("nccl-tests' figures are means of back-to-back calls, by default over all ranks, "
                "with no intervals; ours time each call from a barrier to its slowest rank")
    text = text.lower()
    library = "rccl" if "rccl" in text else "nccl"
    launch, table, begun, running = _Launch(library), None, "", False
    tables = []
    for line in out.lines(text):
        # NCCL_DEBUG's lines land in the middle of rows.
        if " nccl " in line and (debug := _DEBUG.search(line[:400])):
            begun += line[:debug.start()] + " "
            continue
        if begun:
            line, begun = " ".join((begun + line).split()), ""
        if line[0].isdecimal() and table:
            table.read(line)
        elif re.match(r"# ?size count type ", line):
            tables.append(table := _Table(out, launch, line))
            launch = _Launch(library)
        elif rank := _RANK.match(line):
            launch.hosts[rank[1]] = rank[3]
            launch.groups.add(rank[2])
        elif re.match(r"# ?nthread ", line):
            out.completed &= not running
            running = True
        elif re.match(r"# ?out of bounds values", line):
            if "failed" in line:
                raise out.error(": nccl-tests' check found wrong data")
            table, running = None, False
        elif "concluded" not in line and (program := _PROGRAM.search(line)):
            launch.program = program[1]
    out.completed &= not running
    for each in tables:
        each.close()
