"""Reads the text that nccl-tests prints.

Out-of-place rows get our benchmark's name, and so pair with ours, if the output says which
collective ran on how many ranks. The others keep the name "nccl-tests".
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import compress

from .model import GPU, Case, Values
from .printout import Printout, labelled

START = (r"#[ \t]*(?:nccl-tests[ \t]+version|collective[ \t]+test[ \t]+starting|nthread[ \t]"
         r"|rank[ \t]+\d+[ \t]+(?:group|pid)[ \t]|size[ \t]+count[ \t]+type[ \t])")

# Each program's name here, and whether its size is all ranks' blocks together.
_OPERATIONS = {
    "all_reduce": ("allreduce", False), "broadcast": ("bcast", False), "reduce": ("reduce", False),
    "sendrecv": ("sendrecv", False), "all_gather": ("allgather", True),
    "alltoall": ("alltoall", True), "gather": ("gather", True), "scatter": ("scatter", True),
    "reduce_scatter": ("reduce_scatter", True),
}
PROGRAM = re.compile(r"\b([a-z_]{1,30})_perf(?:_mpi)?\b")
_RANK = re.compile(r"# ?rank (\d+) (?:group (\d+) )?pid \d+ on (\S+)(?: device [^]]*\] (.*))?")
_SETTING = re.compile(r"([a-z][a-z ]{0,30}):? (\d\S*)")
_DEBUG = re.compile(r":\d+:\d+ \[\d+\] (?:\S+ )?nccl (?:info|warn)")
# A host's name, or a container's, with the time that NCCL may put before it.
_HOST = re.compile(r"(?:\[\d{4}-[^]]*\] *)?(?:[0-9a-f]{12}|[a-z][\w.-]*)$")
_MEMORY = {"nccl": "cuda", "rccl": "rocm", "": GPU}
_TYPE_BYTES = {name: size for size, names in (
    (1, "int8 uint8 char f8e4m3 f8e5m2 fp8_e4m3 fp8_e5m2"), (2, "half bfloat16"),
    (4, "int32 uint32 int float"), (8, "int64 uint64 double")) for name in names.split()}
_VARIANTS = {"type": "{}", "redop": "{}", "root": "root {}"}
# Settings that make it another case, with their defaults. The others belong to the set-up.
_LABELS = {"agg iters": "1", "graph": "0", "unalign": "0", "blocking": "0", "average": "1",
           "local register": "0"}
_IN_THE_ROWS = ("minbytes", "maxbytes", "step")
# The header's words for the values of -z; any others mean 1.
_BLOCKING = {"no barrier": "2", "outer iteration": "3"}


@dataclass
class Launch:
    library: str  # Empty if the output does not say.
    program: str = ""
    hosts: dict[int, str] = field(default_factory=dict)  # By rank.
    groups: set[str] = field(default_factory=set)
    settings: dict[str, str] = field(default_factory=dict)

    def add_rank(self, out: Printout, rank: int, group: str, host: str, gpu: str) -> None:
        self.hosts[rank] = host
        self.groups.add(group)
        out.note("Hosts", host)
        out.note("GPU", gpu)

    def ranks(self, out: Printout, row: dict[str, str] | None) -> int | None:
        """People cut the list of ranks short. Where a row counts one rank's block, it tells too."""
        listed = max(self.hosts, default=-1) + 1
        block_bytes = out.count(row["count"]) * _TYPE_BYTES.get(row["type"], 0) if row else 0
        if row and block_bytes and _OPERATIONS.get(self.program, ("", False))[1]:
            return max(listed, out.count(row["size"]) // block_bytes)
        if listed > len(self.hosts):
            out.caution("nccl-tests' list of ranks has gaps; the highest is taken for the last")
        return listed or None

    def case(self, out: Printout, ranks: int | None, on_cpu: bool) -> tuple[Case, int]:
        """The case of its out-of-place rows, and the number of blocks in their sizes."""
        case = Case(benchmark="nccl-tests", operation=self.program or "collective", mode="none",
                    memory=_MEMORY[self.library], library=self.library, ranks=ranks,
                    nodes=len(set(self.hosts.values())) if ranks == len(self.hosts) else None)
        case = labelled(case, *(f"{name} {value}" for name, usual in _LABELS.items()
                                if (value := self.settings.get(name, usual)) != usual),
                        "CPU time" * on_cpu, f"{len(self.groups)} groups" * (len(self.groups) > 1))
        for name, value in self.settings.items():
            if name not in _IN_THE_ROWS:
                out.note(name, value)
        if not self.library:
            out.caution("this output says neither NCCL nor RCCL, so its library is left empty; "
                        "put a line such as '# NCCL' above it")
        if not self.program:
            out.caution("this nccl-tests output does not name its collective, so it is not paired "
                        "with ours; put a line such as '# all_reduce_perf' above it")
        elif self.program not in _OPERATIONS or not ranks or len(self.groups) > 1 or on_cpu:
            out.caution(f"nccl-tests' {self.program} is not paired with ours, which needs one of "
                        "our collectives, timed on the GPU, in one group whose ranks are listed")
        else:
            operation, whole = _OPERATIONS[self.program]
            if whole:
                out.caution(f"nccl-tests' {self.program} sizes are divided by the number of "
                            "ranks, since ours are one rank's block")
            return (case._replace(benchmark="overlap_coll", operation=operation, persistent="no"),
                    ranks if whole else 1)
        return case, 1


def _headings(out: Printout, line: str, above: str) -> list[str]:
    """The in-place half gets a + before each name. With one half, the line above says which."""
    names: dict[str, None] = {}
    for word in line.lstrip("# ").split():
        names["+" + word if word in names else word] = None
    if "algbw" in names and "+algbw" not in names:
        if ("in-place" in above) == ("out-of-place" in above):
            raise out.error(": nccl-tests' header is truncated, or has one half and no line above "
                            "it that says 'in-place' or 'out-of-place'")
        if "in-place" in above:
            names = {name if name in ("size", "count", "timestamp", *_VARIANTS) else "+" + name:
                     None for name in names}
    return [*names, "hour"] if "timestamp" in names else list(names)


class Table:
    def __init__(self, out: Printout, launch: Launch, headings: list[str]) -> None:
        self.out, self.launch, self.headings = out, launch, headings
        self.time = "cputime" if {"cputime", "+cputime"} & set(headings) else "time"
        self.halves = [half for half in ("", "+") if half + self.time in headings]
        if not self.halves or any(half + name not in headings for half in self.halves
                                  for name in ("algbw", "busbw")):
            raise out.error(": nccl-tests' table is truncated, or lacks time, algbw or busbw")
        self.first_row: dict[str, str] | None = None
        self.rows: list[tuple[tuple[str, ...], str, int, Values]] = []

    def read(self, line: str) -> None:
        headings = self.headings
        if "redop" in headings and line.count(" ") == len(headings) - 2 and (
                line.split()[3].lstrip("-").isdecimal()):
            headings = [name for name in headings if name != "redop"]  # Some leave it blank.
        if row := self.out.row(headings, line):
            self.add(row)

    def add(self, row: dict[str, str]) -> None:
        out = self.out
        variant = tuple([row.get(name, "") for name in _VARIANTS])
        size = out.count(row["size"])
        if not size:
            out.caution("nccl-tests' rows of size 0 are left out: it rounds small sizes down to "
                        "that, and then moves nothing")
            return
        self.first_row = self.first_row or row
        for half in self.halves:
            if row.get(half + "#wrong", "0") not in ("0", "n/a"):
                raise out.error(": nccl-tests' check found wrong data")
            tail = row.get(half + "i_p99")
            # A bandwidth of 0.00 was rounded away.
            self.rows.append((variant, half, size, Values(
                latency_us=out.number(row[half + self.time]),
                latency_p99_us=out.number(tail) if tail else None,
                bandwidth_mbps=1000 * out.number(row[half + "algbw"]) or None,
                bus_bandwidth_mbps=1000 * out.number(row[half + "busbw"]) or None)))

    def close(self, variants: set[tuple[str, ...]]) -> None:
        """Labels the rows with whichever of type, reduction and root varies among `variants`."""
        case, blocks = self.launch.case(self.out, self.launch.ranks(self.out, self.first_row),
                                        self.time == "cputime")
        halves = {"": case, "+": case._replace(benchmark="nccl-tests",
                                               operation=f"{case.operation} in place")}
        varies = [len(set(values) - {""}) > 1 for values in zip(*variants)]
        cases = {(variant, half): labelled(case, *compress(
            map(str.format, _VARIANTS.values(), variant), varies))
            for variant in variants for half, case in halves.items()}
        self.out.tables.append([(cases[variant, half], size // blocks, values)
                                for variant, half, size, values in self.rows])


def close(out: Printout, tables: list[Table]) -> None:
    out.caution("nccl-tests' figures are means of back-to-back calls, by default over all ranks, "
                "with no intervals; ours time each call from a barrier to its slowest rank")
    variants: dict[str, set[tuple[str, ...]]] = {}
    for table in tables:
        variants.setdefault(table.launch.program, set()).update(row[0] for row in table.rows)
    for variant in set().union(*variants.values()):
        for name, value in zip(_VARIANTS, variant):
            out.note(name, value)
    for table in tables:
        table.close(variants[table.launch.program])


def _row_before_debug(start: str, hosts: Iterable[str]) -> str:
    """The part of a row in the start of a line, which ends with the host that NCCL_DEBUG names."""
    if " " not in start:
        return ""
    start = next((start.removesuffix(host) + " host" for host in hosts if start.endswith(host)),
                 start)
    return _HOST.sub("", start).strip()


def _note_header(out: Printout, launch: Launch, line: str) -> None:
    if said := re.match(r"#? ?([nr]ccl)(?:$|-tests:? version ?(\S*))", line):
        launch.library = said[1]  # One log may hold runs of both.
        out.note(f"Version of {said[1]}-tests", said[2] or "")
        if library := re.search(r"nccl-library=(\d+)", line):
            out.note("NCCL library", library[1])
    elif re.match(r"# ?blocking enabled", line):
        launch.settings["blocking"] = next(
            (value for words, value in _BLOCKING.items() if words in line), "1")
    elif enabled := re.match(r"# ?(parallel init|per-iteration report)", line):
        launch.settings[enabled[1]] = "1"
    elif "concluded" not in line and (program := PROGRAM.search(line)):
        launch.program = program[1]


def read(out: Printout, text: str) -> None:
    # RCCL's output also speaks of NCCL.
    library = next((name for name in ("rccl", "nccl") if name in text), "")
    launch, table, begun, running = Launch(library), None, "", False
    tables, above = [], ""
    hosts: dict[str, None] = {}
    for line in out.lines(text):
        # NCCL_DEBUG's lines land in the middle of rows.
        if " nccl " in line and (debug := _DEBUG.search(line[:400])):
            piece = _row_before_debug(line[:debug.start()], hosts)
            begun += piece + " " if piece[:1].isdecimal() or begun and piece else ""
            if not table or begun.count(" ") < len(table.headings):
                continue
            line = ""
        if begun:
            line, begun = " ".join((begun + line).split()), ""
        if line[0].isdecimal() and table:
            table.read(line)
        elif re.match(r"# ?size count type ", line):
            tables.append(table := Table(out, launch, _headings(out, line, above)))
            launch, above = Launch(library), ""
        elif re.match(r"# ?(in|out-of)-place", line):
            above = line
        elif rank := _RANK.match(line):
            launch.add_rank(out, out.count(rank[1]), rank[2], rank[3], rank[4] or "")
            hosts[rank[3]] = None
        elif re.match(r"# ?nthread ", line):
            out.completed &= not running
            running = True
            launch.settings |= _SETTING.findall(line[:1000])
        elif re.match(r"# ?out of bounds values", line):
            if "failed" in line:
                raise out.error(": nccl-tests' check found wrong data")
            table, running = None, False
        else:
            _note_header(out, launch, line)
    out.completed &= not running
    close(out, tables)
