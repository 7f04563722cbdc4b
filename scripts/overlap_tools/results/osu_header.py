"""What the lines between an OSU test's title and its table say about the case."""

import re
from dataclasses import dataclass
from fractions import Fraction

from ..formatting import count
from .model import STRIDED, Case
from .printout import Printout, labelled

_ENDS = re.compile(r"#? ?(?:send|rank 0) (?:buffer|memory) on (\w+) (\S+) .* on (\w+) (\S+)")
_PAIRS = re.compile(r"#? ?\[? ?pairs: (\d+)(?: ?\] ?\[ ?window size: (\w+))?")
_ITEM = re.compile(r"(# ?)?([a-z][\w -]{0,60}): ?(\S.*?)\.?")
_WORKERS = re.compile(r"number of (?:(\w+) (thread)s|forked (process)es in (\w+))")
_WINDOWS = {"mpi_win_create": "create", "mpi_win_allocate": "allocate",
            "mpi_win_create_dynamic": "dynamic"}
_TYPE_BYTES = {"mpi_char": 1, "mpi_int": 4, "mpi_float": 4}


@dataclass
class Header:
    out: Printout
    case: Case
    several_types: bool  # In the file.
    datatype: str = "mpi_char"
    vector: tuple[int, int] | None = None  # A block and the stride, in elements.
    windows_vary: bool = False
    rates_follow: bool = False

    def read(self, line: str, below_headings: bool) -> bool:
        """Whether the line ends the table above it."""
        line = line[:400]
        if ends := _ENDS.match(line):
            kinds = [end if end in ("host", "managed") else self.case.memory
                     for end in (ends[1], ends[3])]
            self.case = self.case._replace(memory="-".join(dict.fromkeys(kinds)))
            self.out.note("Buffers", "{} {} and {} {}".format(*ends.groups()))
        elif pairs := _PAIRS.match(line):
            self._label("Pairs", pairs[1], count(self.out.count(pairs[1]), "pair"))
            self.windows_vary = pairs[2] == "varied"
            if pairs[2] and not self.windows_vary:
                self.case = self.case._replace(messages_in_flight=self.out.count(pairs[2]))
        elif "message rate profile" in line:
            self.rates_follow = True
            return True
        elif item := _ITEM.fullmatch(line):
            if item[2] == "datatype":
                self._set_datatype(item[3])
                return True
            if self.case.benchmark and not below_headings:
                self._item(item[2], item[3], is_comment=bool(item[1]))
        return False

    def _label(self, item: str, value: str, words: str) -> None:
        self.out.note(item, value)
        if words not in self.case.label.split(", "):  # Several ranks may print the header.
            self.case = labelled(self.case, words)

    def _set_datatype(self, name: str) -> None:
        if self.several_types:
            others = [word for word in self.case.label.split(", ") if word != self.datatype.upper()]
            self.case = labelled(self.case._replace(label=""), *others, name.upper())
        self.datatype, self.rates_follow = name, False
        self.out.note("Datatype", name.upper())

    def _item(self, name: str, value: str, is_comment: bool) -> None:
        if name in ("window creation", "window"):
            self.case = self.case._replace(window=_WINDOWS.get(value, value))
        elif name == "synchronization":
            self._label(name, value, value.removeprefix("mpi_win_"))
        elif workers := _WORKERS.fullmatch(name):
            self._label(name, value, f"{workers[1] or workers[4]} "
                        f"{'threads' if workers[2] else 'processes'} {self.out.count(value)}")
        elif is_comment:  # Otherwise it may be a launcher's message.
            self.out.note(name, value)

    def derived(self, case: Case, sizes: list[tuple[int, int]]) -> Case:
        """The case of rows that have a derived datatype, from the bytes spanned and moved."""
        self.out.note("Derived datatype", "yes")
        if all(span == moved for span, moved in sizes):
            return labelled(case, "derived datatype")
        case = case._replace(layout=STRIDED)
        if self.vector and (element_bytes := _TYPE_BYTES.get(self.datatype)):
            block, stride = (element_bytes * length for length in self.vector)
            self.out.note("Stride in bytes", str(stride))
            # Our gap is as long as the block.
            return labelled(case._replace(block_bytes=block),
                            f"stride {stride} B" * (stride != 2 * block))
        self.out.caution("this OSU output has a datatype with gaps, but does not give its blocks, "
                         "so it pairs with strided rows of any block")
        span, moved = max(sizes)
        share = str(Fraction(moved, span or 1).limit_denominator(1000))
        self.out.note("Share of the buffer that moves", share)
        return labelled(case, f"moves {share} of its buffer")
