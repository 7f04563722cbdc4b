"""Reads the text that the OSU micro-benchmarks print: any number of tests, one after another."""

import re
from collections.abc import Iterator
from pathlib import Path

from ..errors import UsageError
from .model import Case, Cell, Values

TITLE = re.compile(r"^[ \t]*#[ \t]*OSU (.*?) Test\b.*$", re.MULTILINE)
CAUTION = ("OSU's figures are means, with no intervals, and its overlap comes from compute that "
           "watches the clock, which hides the time that a progress thread takes")

_COLUMNS = {
    "size": "size_bytes", "latency(us)": "latency_us", "avglatency(us)": "latency_us",
    "bandwidth(mb/s)": "bandwidth_mbps", "bi-bandwidth(mb/s)": "bandwidth_mbps",
    "mb/s": "bandwidth_mbps", "p99taillat(us)": "latency_p99_us", "overall(us)": "total_us",
    "compute(us)": "compute_us", "purecomm.(us)": "comm_us", "overlap(%)": "overlap_pct",
}
# A heading ends with its unit. Long ones can be a single space apart.
_HEADING = re.compile(r"(?:Transmit )?Size|Validation|Iterations|M\w+/s|[^\s(][^(]*\(.*?\)")
_POINT_TO_POINT = {"latency": "latency", "bandwidth": "bandwidth",
                   "bi-directional bandwidth": "bibandwidth"}
_COLLECTIVE = re.compile(r"(non-blocking )?(broadcast|barrier|\S*(?:reduce|gather|scatter)\S*|"
                         r"all-to-all\w?)( personalized exchange)? latency")


def _identify(title: str, body: str) -> Case:
    device = re.search(r"-(CUDA|ROCM|OPENACC|SYCL)", title)
    name = re.sub(r"^mpi ", "", title.replace(device[0] if device else "", "").lower())
    memory = device[1].lower() if device else "host"
    if ends := re.search(r"(?:Buffer|Memory) on (\w+) .* (?:Buffer|Memory) on (\w+) ", body):
        kinds = [{"HOST": "host", "MANAGED": "managed"}.get(end, memory) for end in ends.groups()]
        memory = "-".join(dict.fromkeys(kinds))
    case = Case(memory=memory, mode="none")
    if name in _POINT_TO_POINT:
        return case._replace(benchmark="overlap_pt2pt", operation=_POINT_TO_POINT[name], ranks=2)
    if collective := _COLLECTIVE.fullmatch(name):
        operation = collective[2].replace("-", "").replace("broadcast", "bcast")
        return case._replace(benchmark="overlap_coll", operation=operation)
    return case._replace(benchmark="osu", operation=re.sub(r"\W+", "_", name))


def _table(path: Path, case: Case, body: str, first_line: int) -> Iterator[Cell]:
    headings: list[str] = []
    several_types = len(set(re.findall(r"# Datatype: (\w+)", body))) > 1
    for number, line in enumerate(body.split("\n"), first_line):
        words = line.split()
        if datatype := re.match(r"\s*# Datatype: (\w+)", line):
            case = case._replace(label=datatype[1] if several_types else "")
        elif line.lstrip().startswith("#"):
            if re.search(r"\(us\)|MB/s", line):
                headings = [_COLUMNS.get(heading.lower().replace(" ", ""), "")
                            for heading in _HEADING.findall(line.lstrip("# \t"))]
        # Anything else is the launcher's or the scheduler's chatter.
        elif headings and words and all(re.fullmatch(r"[\d.]+|Pass|Fail", w) for w in words):
            if "Fail" in words:
                raise UsageError(f"{path}, line {number}: OSU's validation failed")
            try:
                row = {name: float(word)
                       for name, word in zip(headings, words, strict=True) if name}
            except ValueError:
                raise UsageError(f"{path}, line {number} is truncated or does not fit the "
                                 f"{len(headings)} headings above it") from None
            size = row.pop("size_bytes", None)
            if row:
                yield Cell(case._replace(size_bytes=None if size is None else int(size),
                                         compute_pct=100.0 if "total_us" in row else None),
                           Values(**row))


def read_osu(path: Path, text: str) -> list[Cell]:
    if re.search(r"(^|\s)\d+(\.\d?)?$(?!\n)", text[-40:]):
        raise UsageError(f"{path} is truncated in its last number")
    cells: list[Cell] = []
    parts, line = TITLE.split(text), 1
    for before, title, body in zip(parts[::2], parts[1::2], parts[2::2]):
        line += before.count("\n")
        cells += _table(path, _identify(title, body), body, line)
    return cells
