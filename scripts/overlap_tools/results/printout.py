"""What the readers of other suites' printed tables share."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from ..errors import UsageError
from .model import LARGEST, Case, Cell, Values
from .spreadsheet import printable

_NUMBER = re.compile(r"[-+]?[\d.,]*\d([eE][-+]?\d+)?")
_LETTERS = re.compile(r"[a-zA-Z]{2}")
_LONGEST_NOTE = 300
_TABLE, _SIZE = map(Case._fields.index, ("table", "size_bytes"))
assert _SIZE == _TABLE + 1
# A case with no size, which many rows share, then the size in bytes and the figures.
Row = tuple[Case, int, Values]


def labelled(case: Case, *words: str) -> Case:
    return case._replace(label=", ".join(filter(None, (case.label, *words))))


@dataclass
class Printout:
    """A file that is being read: the line reached, and the tables found so far."""

    path: Path
    unit: str = "line"  # What `line` counts.
    line: int = 0
    tables: list[list[Row]] = field(default_factory=list)
    cautions: dict[str, None] = field(default_factory=dict)  # In order, each once.
    setup: dict[str, dict[str, None]] = field(default_factory=dict)  # Each item's values.
    completed: bool = True

    def lines(self, text: str) -> Iterator[str]:
        """The next part of the file, with single spaces between words."""
        for line in text.removesuffix("\n").split("\n"):
            self.line += 1
            if words := line.split():
                yield " ".join(words)

    def error(self, problem: str) -> UsageError:
        place = f", {self.unit} {self.line}" if self.line else ""
        return UsageError(f"{self.path}{place}{problem}")

    def note(self, item: str, value: str) -> None:
        """Keeps what a header says beside the case, for a report or a comparison to show."""
        if value := printable(value[:_LONGEST_NOTE]).strip():
            self.setup.setdefault(printable(item[0].upper() + item[1:]), {})[value] = None

    def caution(self, text: str) -> None:
        self.cautions[text] = None

    def row(self, headings: list[str], line: str) -> dict[str, str] | None:
        """A row's words by heading. None for a launcher's or a scheduler's chatter."""
        words = line.split()
        if not headings or not (words[0].isdecimal() or _NUMBER.fullmatch(words[0])):
            return None
        if len(words) != len(headings) or _LETTERS.match(words[:2][-1]):
            if 2 * sum(1 for word in words if _LETTERS.match(word)) > len(words):
                return None  # Such as "2 more processes have sent help message".
            if len(words) != len(headings):
                raise self.error(f" is truncated or does not fit the {len(headings)} headings "
                                 "above it")
        return dict(zip(headings, words))

    def number(self, word: str) -> float:
        try:
            if 0 <= (value := float(word)) < LARGEST:
                return value
        except ValueError:
            pass
        hint = "; write it with a decimal point and no grouping" if "," in word else ""
        raise self.error(f": {word[:40]!r} is not a measurement{hint}")

    def count(self, word: str) -> int:
        if not (word.isdecimal() and len(word) < 19):
            raise self.error(f": {word[:40]!r} is not a whole number in plain digits")
        return int(word)

    def cells(self) -> list[Cell]:
        """All rows. Tables of one test are numbered, since nothing says what was changed."""
        counters: dict[Case, Iterator[int]] = defaultdict(lambda: count(1))
        numbered = [(next(counters[table[0][0]]), table) for table in self.tables if table]
        most = max((number for number, _ in numbered), default=1)
        if most > 1:
            self.caution(f"it has up to {most} tables of one test, which are kept apart; choose "
                         "one with --only table=N")
        # Case._replace would take several times as long.
        return [Cell(Case._make(case[:_TABLE] + (number if most > 1 else None, size)
                                + case[_SIZE + 1:]), values)
                for number, table in numbered for case, size, values in table]
