"""Reads the text that the OSU micro-benchmarks print.

A row gets our benchmark's name, and so pairs with ours, only if its size and its statistic mean
what ours do. The others keep the name "osu".
"""

import re
from functools import cache, lru_cache

from .model import CONTIGUOUS, Case, Values
from .printout import Printout, Row

# It begins at a line's last "osu", since a log's prefix may name the suite too.
_NAME = r"osu[ \t]+(?:(?!osu[ \t]).){1,200}?[ \t]test"
# A page in Markdown swallows each #. A title is then told from prose by its version.
START = rf"#[ \t]*{_NAME}\b|\b{_NAME}[ \t]+v\d"

_COLUMNS = {
    "size": "size", "latency(us)": "latency_us", "avglatency(us)": "latency_us",
    "maxlatency(us)": "slowest", "bandwidth(mb/s)": "bandwidth_mbps",
    "bi-bandwidth(mb/s)": "bandwidth_mbps", "mb/s": "bandwidth_mbps",
    "p99taillat(us)": "latency_p99_us", "overall(us)": "total_us", "compute(us)": "compute_us",
    "purecomm.(us)": "comm_us", "overlap(%)": "overlap_pct", "validation": "validation",
}
# A heading ends with its unit. Long ones can be a single space apart.
_HEADING = re.compile(r"(?:transmit )?size|validation|iterations|m\w+/s|[^\s(][^(]*\(.*?\)")
_is_header = lru_cache(re.compile(r"(#|size|overall|avg).*(\(us\)|mb/s)").match)
_TITLE = re.compile(r"(?:# ?|(?=.{0,220} test v\d))osu (.*?) test\b")
_DATATYPE = re.compile(r"#? ?datatype: ?(\w+)")
_DEVICE = re.compile(r"-(?:cuda )?(managed)|-(cuda|rocm|openacc|sycl)")
_ENDS = re.compile(r"(?:buffer|memory) on (\w+) .* (?:buffer|memory) on (\w+) ")
_POINT_TO_POINT = {"latency": "latency", "bandwidth": "bandwidth",
                   "bi-directional bandwidth": "bibandwidth"}
_COLLECTIVE = re.compile(r"(?:non-blocking )?(neighborhood )?(broadcast|barrier|all-?to-?all\w?|"
                         r"\S*(?:reduce|gather|scatter)\S*)(?: personalized exchange)? latency")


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
        return case._replace(benchmark="overlap_pt2pt", operation=_POINT_TO_POINT[name], ranks=2,
                             layout=CONTIGUOUS)
    return case._replace(operation=re.sub(r"\W+", "_", " ".join(words).removeprefix("mpi ")),
                         persistent="")


@lru_cache
def _titled(line: str) -> Case | None:
    return _identify(title[1]) if (title := _TITLE.match(line)) else None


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


class _Layout:
    """What a title and a header say of the rows below. A shell loop repeats them many times."""

    def __init__(self, case: Case, header: str) -> None:
        self.headings = [_COLUMNS.get(heading.replace(" ", ""), "")
                         for heading in _HEADING.findall(header.lstrip("# ")[:1000])]
        self.measured = [name for name in self.headings if name in Values._fields]
        self.case = case._replace(compute_pct=100.0 if "total_us" in self.headings else None)
        self.caution = _unlike_ours(case, self.headings) if case.library else ""
        self.ours = None
        if case.library and not self.caution:
            self.ours = self.case._replace(benchmark="overlap_coll")
            self.caution = "OSU's Max Latency is paired with ours, and its average is kept as 'osu'"


_layout = cache(_Layout)


class _Table:
    def __init__(self, out: Printout, layout: _Layout) -> None:
        self.out, self.layout = out, layout
        self.rows: list[Row] = []
        self.slowest: list[Row] = []
        out.tables += self.rows, self.slowest
        if layout.caution:
            out.caution(layout.caution)

    def read(self, line: str) -> None:
        out, layout = self.out, self.layout
        # Some tests print a verdict under no heading.
        line, _, verdict = line.rpartition(" ") if line.endswith("ed") else (line, "", "")
        row = out.row([name for name in layout.headings if name != "validation"] if verdict
                      else layout.headings, line) if line else None
        if not row or not layout.measured:
            return
        if (verdict or row.get("validation", "")).startswith("fail"):
            raise out.error(": OSU's validation failed")
        size = out.count(row.get("size", "0"))  # Ours gives a barrier the size 0 too.
        self.rows.append((layout.case, size,
                          Values(**{name: out.number(row[name]) for name in layout.measured})))
        if layout.ours:
            self.slowest.append((layout.ours, size, Values(latency_us=out.number(row["slowest"]))))


def read(out: Printout, text: str) -> None:
    out.caution("OSU's figures are means, with no intervals")
    several_types = len(set(re.findall(r"datatype:\s*(\w+)", text))) > 1
    case, table, header = Case(), None, ""
    for line in out.lines(text):
        if line[0] in "0123456789+-.,":
            if header and case.benchmark:
                table = table or _Table(out, _layout(case, header))
                table.read(line)
        elif titled := _titled(line):
            case, table, header = titled, None, ""
        elif _is_header(line):
            table, header = None, line
        elif datatype := _DATATYPE.match(line):
            case = case._replace(label=datatype[1].upper()) if several_types else case
            table = None
        elif line.startswith(("#", "send buffer", "rank 0 memory")):
            if ends := _ENDS.search(line[:200]):
                kinds = [end if end in ("host", "managed") else case.memory
                         for end in ends.groups()]
                case = case._replace(memory="-".join(dict.fromkeys(kinds)))
        elif line.startswith("data validation error"):
            raise out.error(": OSU's validation failed")
