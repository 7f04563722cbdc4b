"""Reads the text that the OSU micro-benchmarks print.

A row gets our benchmark's name, and so pairs with ours, only if its size and its statistic mean
what ours do. The others keep the name "osu".
"""

import re
from copy import copy
from functools import cache, lru_cache

from .model import CONTIGUOUS, Case, Values
from .osu_header import Header
from .printout import Printout, Row

# It begins at a line's last "osu", since a log's prefix may name the suite too.
_NAME = r"osu[ \t]+(?:(?!osu[ \t]).){1,200}?[ \t]test"
# A page in Markdown swallows each #. A title is then told from prose by its version.
START = rf"#[ \t]*(?:{_NAME}\b|set[ \t]+derived[ \t]+datatypes)|\b{_NAME}[ \t]+v\d"

_COLUMNS = {
    "size": "size", "latency(us)": "latency_us", "avglatency(us)": "latency_us",
    "maxlatency(us)": "slowest", "bandwidth(mb/s)": "bandwidth_mbps",
    "bi-bandwidth(mb/s)": "bandwidth_mbps", "mb/s": "bandwidth_mbps",
    "p99taillat(us)": "latency_p99_us", "overall(us)": "total_us", "compute(us)": "compute_us",
    "purecomm.(us)": "comm_us", "overlap(%)": "overlap_pct", "validation": "validation",
    "transmitsize": "moved",
}
# A heading ends with its unit. Long ones can be a single space apart.
_HEADING = re.compile(r"(?:transmit )?size|validation|iterations|m\w+/s|[^\s(][^(]*\(.*?\)")
_is_header = lru_cache(re.compile(r"(#|size|overall|avg).*(\(us\)|mb/s)").match)
_TITLE = re.compile(r"(?:# ?|(?=.{0,220} test v\d))osu (.*?) test\b")
_VECTOR = re.compile(r"#? ?set derived datatypes block_length to (\d+), stride to (\d+)")
_DEVICE = re.compile(r"-(?:cuda )?(managed)|-(cuda|rocm|openacc|sycl)")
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
                persistent="yes" if "persistent" in words else "no", layout=CONTIGUOUS)
    if collective := _COLLECTIVE.fullmatch(name):
        operation = collective[2].replace("-", "").replace("broadcast", "bcast")
        return case._replace(operation="neighbor_" * bool(collective[1]) + operation,
                             library=library)
    if name in _POINT_TO_POINT and library == "mpi":
        return case._replace(benchmark="overlap_pt2pt", operation=_POINT_TO_POINT[name], ranks=2)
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
    if "moved" in headings:
        return "OSU's collectives on derived datatypes are not paired with ours, which have none"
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
            self.ours = self.case._replace(benchmark="overlap_coll", layout="")
            self.caution = "OSU's Max Latency is paired with ours, and its average is kept as 'osu'"


_layout = cache(_Layout)


class _Table:
    def __init__(self, out: Printout, header: Header, headings: str) -> None:
        self.out, self.header, self.layout = out, header, _layout(header.case, headings)
        self.rows: list[Row] = []
        self.slowest: list[Row] = []
        out.tables += self.rows, self.slowest
        if self.layout.caution:
            out.caution(self.layout.caution)
        self._derived: list[tuple[int, int, Values]] = []  # Bytes spanned, and bytes moved.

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
        values = Values(**{name: out.number(row[name]) for name in layout.measured})
        if "moved" in row:
            self._derived.append((size, out.count(row["moved"]), values))
            return
        self.rows.append((layout.case, size, values))
        if layout.ours:
            self.slowest.append((layout.ours, size, Values(latency_us=out.number(row["slowest"]))))

    def close(self) -> None:
        """With a derived datatype, OSU's size includes the gaps, and ours never does."""
        if not self._derived:
            return
        if any(span and not moved for span, moved, _ in self._derived):
            self.out.caution("OSU's rows that are shorter than one stride move nothing, and are "
                             "left out")
        case = self.header.derived(self.layout.case, [row[:2] for row in self._derived])
        self.rows += [(case, moved, values) for span, moved, values in self._derived
                      if moved or not span]


class _Windows:
    """The tables of osu_mbw_mr -V, whose first line gives each column's window."""

    def __init__(self, out: Printout, header: Header) -> None:
        self.out, self.case = out, header.case
        self.cases: dict[str, Case] = {}
        self.rows: list[Row] = []
        out.tables.append(self.rows)

    def read(self, line: str) -> None:
        out = self.out
        if not self.cases:
            if (words := line.lstrip("# ").split()) and all(map(str.isdecimal, words)):
                self.cases = {word: self.case._replace(messages_in_flight=out.count(word))
                              for word in words}
        elif row := out.row(["size", *self.cases], line):
            self.rows += [(case, out.count(row["size"]),
                           Values(bandwidth_mbps=out.number(row[window])))
                          for window, case in self.cases.items()]


def read(out: Printout, text: str) -> None:
    out.caution("OSU's figures are means, with no intervals")
    several_types = len(set(re.findall(r"datatype:\s*(\w+)", text))) > 1
    header, headings = Header(out, Case(), several_types), ""
    table: _Table | _Windows | None = None
    tables = []
    vector = None
    for line in out.lines(text):
        if line[0] in "0123456789+-.," or header.windows_vary and re.match(r"# ?\d", line):
            if not table and header.case.benchmark and (headings or header.windows_vary):
                header.vector, vector = header.vector or vector, None
                if headings:
                    tables.append(table := _Table(out, copy(header), headings))
                elif not header.rates_follow:  # They repeat the bandwidths, in other units.
                    table = _Windows(out, header)
            if table:
                table.read(line)
        elif titled := _titled(line):
            header, table, headings = Header(out, titled, several_types), None, ""
            if version := re.search(r" v(\d\S*)", line):
                out.note("Version of OSU", version[1])
        elif _is_header(line) and not header.windows_vary:
            table, headings = None, line
        elif said := _VECTOR.match(line):  # It comes before the title.
            vector = out.count(said[1]), out.count(said[2])
        elif line.startswith("data validation error"):
            raise out.error(": OSU's validation failed")
        elif header.read(line, bool(headings or table)):
            table = None
    for each in tables:
        each.close()
