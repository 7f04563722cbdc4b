"""Reads the text that the OSU micro-benchmarks print.

A row gets our benchmark's name, and so pairs with ours, only if its size and its statistic mean
what ours do. The others keep the name "osu".
"""

import re
from functools import cache

from .model import Case, Values
from .printout import Printout, Row

START = r"#[ \t]*OSU[ \t]+\S[^\n]{0,200}?[ \t]Test\b"

_COLUMNS = {
    "size": "size", "latency(us)": "latency_us", "avglatency(us)": "latency_us",
    "maxlatency(us)": "slowest", "bandwidth(mb/s)": "bandwidth_mbps",
    "bi-bandwidth(mb/s)": "bandwidth_mbps", "mb/s": "bandwidth_mbps",
    "p99taillat(us)": "latency_p99_us", "overall(us)": "total_us", "compute(us)": "compute_us",
    "purecomm.(us)": "comm_us", "overlap(%)": "overlap_pct", "validation": "validation",
}
# A heading ends with its unit. Long ones can be a single space apart.
_HEADING = re.compile(r"(?:transmit )?size|validation|iterations|m\w+/s|[^\s(][^(]*\(.*?\)")
_HEADER = re.compile(r"(#|size|overall|avg).*(\(us\)|mb/s)")
_TITLE = re.compile(r"# ?osu (.*?) test\b")
_DEVICE = re.compile(r"-(?:cuda )?(managed)|-(cuda|rocm|openacc|sycl)")
_ENDS = re.compile(r"(?:buffer|memory) on (\w+) .* (?:buffer|memory) on (\w+) ")
_POINT_TO_POINT = {"latency": "latency", "bandwidth": "bandwidth",
                   "bi-directional bandwidth": "bibandwidth"}
_COLLECTIVE = re.compile(r"(?:non-blocking )?(neighborhood )?(broadcast|barrier|all-?to-?all\w?|"
                         r"\S*(?:reduce|gather|scatter)\S*)(?: personalized exchange)? latency")


@cache
def _identify(title: str) -> Case:
    device = _DEVICE.search(title)
    words = _DEVICE.sub("", title).split()
    library = words[0] if words[:1] in (["nccl"], ["rccl"]) else "mpi"
    name = " ".join(word for word in words if word not in (library, "persistent"))
    case = Case(benchmark="osu", memory=device[1] or device[2] if device else "host", mode="none",
                persistent="yes" if "persistent" in words else "no")
    if collective := _COLLECTIVE.fullmatch(name):
        operation = collective[2].replace("-", "").replace("broadcast", "bcast")
        return case._replace(operation="neighbor_" * bool(collective[1]) + operation,
                             library=library)
    if name in _POINT_TO_POINT and library == "mpi":
        return case._replace(benchmark="overlap_pt2pt", operation=_POINT_TO_POINT[name], ranks=2)
    return case._replace(operation=re.sub(r"\W+", "_", " ".join(words).removeprefix("mpi ")),
                         persistent="")


def _unlike_ours(case: Case, headings: list[str]) -> str:
    """Why a collective's table cannot be paired with ours, if so."""
    if "total_us" in headings:
        return ("OSU's nonblocking collectives are not paired with ours: their times are the "
                "ranks' average, where ours are the slowest rank's, and their compute watches the "
                "clock, which hides the time that a progress thread takes")
    if case.operation.startswith("reduce_scatter"):
        return ("OSU's reduce_scatter is not paired with ours: its size is the whole vector, where "
                "ours is one rank's block, and it does not print the number of ranks")
    if case.operation.startswith("neighbor_"):
        return ("OSU's neighbourhood collectives are not paired with ours: it does not print "
                "which neighbours a rank has")
    if "slowest" not in headings:
        return ("OSU's collectives are not paired with ours: their latency is the ranks' average, "
                "where ours is the slowest rank's; run OSU with -f, which prints that too")
    return ""


@cache
def _headings(header: str) -> list[str]:
    return [_COLUMNS.get(heading.replace(" ", ""), "")
            for heading in _HEADING.findall(header.lstrip("# ")[:1000])]


class _Table:
    def __init__(self, out: Printout, case: Case, header: str) -> None:
        self.out, self.headings = out, _headings(header)
        self.measured = [name for name in self.headings if name in Values._fields]
        self.case = case._replace(compute_pct=100.0 if "total_us" in self.headings else None)
        self.ours = self.case._replace(benchmark="overlap_coll")
        self.rows: list[Row] = []
        self.slowest: list[Row] | None = None
        out.tables.append(self.rows)
        if case.library and (reason := _unlike_ours(case, self.headings)):
            out.caution(reason)
        elif case.library:
            out.caution("OSU's Max Latency is paired with ours, and its average is kept as 'osu'")
            self.slowest = []
            out.tables.append(self.slowest)

    def read(self, line: str) -> None:
        out = self.out
        # Some tests print a verdict under no heading.
        line, _, verdict = line.rpartition(" ") if line.endswith("ed") else (line, "", "")
        row = out.row([name for name in self.headings if name != "validation"] if verdict
                      else self.headings, line) if line else None
        if not row or not self.measured:
            return
        if (verdict or row.get("validation", "")).startswith("fail"):
            raise out.error(": OSU's validation failed")
        size = out.count(row.get("size", "0"))  # Ours gives a barrier the size 0 too.
        self.rows.append(
            (self.case, size, Values(**{name: out.number(row[name]) for name in self.measured})))
        if self.slowest is not None:
            self.slowest.append((self.ours, size, Values(latency_us=out.number(row["slowest"]))))


def read(out: Printout, text: str) -> None:
    out.caution("OSU's figures are means, with no intervals")
    text = text.lower()
    several_types = len(set(re.findall(r"#\s*datatype:\s*(\w+)", text))) > 1
    case, table, header = Case(), None, ""
    for line in out.lines(text):
        if title := _TITLE.match(line):
            case, table, header = _identify(title[1]), None, ""
        elif datatype := re.match(r"# ?datatype: ?(\w+)", line):
            case, table = case._replace(label=datatype[1].upper() * several_types), None
        elif _HEADER.match(line):
            table, header = None, line
        elif line.startswith("#"):
            if ends := _ENDS.search(line[:200]):
                kinds = [end if end in ("host", "managed") else case.memory
                         for end in ends.groups()]
                case = case._replace(memory="-".join(dict.fromkeys(kinds)))
        elif line.startswith("data validation error"):
            raise out.error(": OSU's validation failed")
        elif header and case.benchmark:
            table = table or _Table(out, case, header)
            table.read(line)
