"""Tells times from answers, by what moves when a plain launch is slowed down.

A slowed launch counts only for its numbers. If it prints an error, or stops early, that excuses
nothing in the launches with progress on.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from decimal import Decimal
from functools import reduce
from itertools import groupby
from operator import and_
from typing import NamedTuple

from .fields import Template, grouped, split, without_numbers

TIME = "<time>"
# Not the digits inside a name such as mp_waitall_1.
_NUMBER = re.compile(r"(?<![\w.])(\d{1,30}(?:\.\d{0,30})?(?:[eE][-+]?\d{1,2})?)(?!\.?\d)")
_WORDS = re.compile(r"\w[\w .:/-]*")
# A slowed launch takes several times as long, and rounding never moves an answer this far.
_STRETCH = Decimal("1.5")
# An entry is too small to show that it is a time if it is within this share of its column's largest
# or this many steps of its last digit.
_SMALL_SHARE, _SMALL_STEPS = Decimal("0.05"), 2
# Fewer rows are a table by chance, and sorted by chance.
_TABLE_ROWS, _RANKING_ROWS = 3, 4

Label = tuple[str, ...]  # What stands around a line's numbers.


class _Row(NamedTuple):
    label: Label
    parts: list[str]  # Text and numbers in turn.

    def entry(self, column: int) -> Decimal:
        return Decimal(self.parts[2 * column + 1])


def _row(line: str) -> _Row:
    parts = _NUMBER.split(line)
    return _Row(tuple(" ".join(text.split()) for text in parts[::2]), parts)


def _layout(row: _Row) -> Label:
    """What the rows of one table share."""
    return tuple(_WORDS.sub("w", text).replace(" ", "") for text in row.label)


def _runs(rows: list[_Row]) -> Iterator[list[_Row]]:
    return (list(run) for _, run in groupby(rows, _layout))


def _table_of(labels: frozenset[Label], runs: list[list[_Row]]) -> list[_Row]:
    holding = [run for run in runs if any(row.label in labels for row in run)]
    return max(holding, key=len) if holding else []


def _step(entry: Decimal) -> Decimal:
    return Decimal(1).scaleb(int(entry.as_tuple().exponent))


class _Output:
    """One stream of every launch. Launches are numbered: plain, then slowed, then the others."""

    def __init__(self, plain: list[list[str]], slowed: list[list[str]],
                 on: list[list[str]]) -> None:
        self.launches = [list(map(_row, lines)) for lines in (*plain, *slowed, *on)]
        self.runs = [[run for run in _runs(rows) if len(run) >= _TABLE_ROWS]
                     for rows in self.launches]
        self.slowed = slice(len(plain), len(plain) + len(slowed))
        self.off = slice(self.slowed.stop)
        self.rows: dict[Label, list[list[_Row]]] = defaultdict(
            lambda: [[] for _ in self.launches])
        for launch, rows in enumerate(self.launches):
            for row in rows:
                self.rows[row.label][launch].append(row)

    def _entries(self, label: Label, column: int) -> list[list[Decimal]]:
        """By launch. They are sorted, since ranks print in any order."""
        return [sorted(row.entry(column) for row in rows) for rows in self.rows[label]]

    def _stretched(self, label: Label, column: int) -> int:
        entries = self._entries(label, column)
        return max((sum(max(pair) > _STRETCH * min(pair) for pair in zip(entries[0], slowed))
                    for slowed in entries[self.slowed] if len(slowed) == len(entries[0])),
                   default=0)

    def time_columns(self, labels: frozenset[Label]) -> Iterator[int]:
        """Those in which the slowing stretched at least half of the entries that are not 0."""
        for column in range(len(next(iter(labels))) - 1):
            stretched = sum(self._stretched(label, column) for label in labels)
            filled = sum(bool(row.entry(column)) for label in labels for row in self.rows[label][0])
            if stretched >= min(len(labels), 2) and 2 * stretched >= filled:
                yield column

    def times_among(self, labels: frozenset[Label], column: int) -> Iterator[Label]:
        """The rows whose entries in a column of times either moved, or are too small to."""
        largest = max(row.entry(column) for label in labels for row in self.rows[label][0])

        def is_small(entry: Decimal) -> bool:
            return entry <= max(_SMALL_SHARE * largest, _SMALL_STEPS * _step(entry))

        for label in labels:
            entries = self._entries(label, column)
            if self._stretched(label, column):
                steady: Counter[Decimal] = reduce(and_, [Counter(e) for e in entries[self.off]])
                is_time = all(map(is_small, steady))
            else:  # Only its neighbours speak for it, and "errors 0" may stand among times.
                is_time = all(is_small(entry) and _step(entry) < 1
                              for launch in entries for entry in launch)
            if is_time:
                yield label

    def passing_rows(self, labels: frozenset[Label], columns: list[int]) -> set[Label]:
        """A profile lists the longest times, so its last rows come and go with the timing."""
        tables = [_table_of(labels, runs) for runs in self.runs]
        names = [{row.label for row in table} for table in tables]
        lasting = set.intersection(*names)
        if len(lasting) < _TABLE_ROWS or any(len(a) != len(b) for a, b in zip(names, tables)):
            return set()
        for column in columns:
            entries = [[row.entry(column) for row in table] for table in tables]
            is_ranked = all(len(each) >= _RANKING_ROWS and each == sorted(each, reverse=True)
                            for each in entries)
            if is_ranked or any(each != names[0] for each in names[self.off]):
                return {row.label for table in tables for row in table
                        if row.label not in lasting and _step(row.entry(column)) < 1}
        return set()


def _with_numbers_of(slowed: list[str], plain: list[str]) -> list[str]:
    """A plain launch's lines, each replaced by the slowed launch's if only numbers differ."""
    def shape(line: str) -> Template:
        return without_numbers(split(line))

    theirs = grouped(slowed, shape)
    return [line for key, lines in grouped(plain, shape).items()
            for line in (theirs[key] if len(theirs[key]) == len(lines) else lines)]


class Untimed(NamedTuple):
    off: list[list[str]]  # The plain launches, and then the slowed ones.
    on: list[list[str]]
    times: list[str]  # The first plain launch's lines that have lost a time.


def without_times(plain: list[list[str]], slowed: list[list[str]], on: list[list[str]]) -> Untimed:
    """Each launch's lines on one stream, with TIME for a time and without the passing rows."""
    if not slowed:
        return Untimed(plain, on, [])
    output = _Output(plain, slowed, on)
    first = output.launches[0]
    tables = {labels for run in output.runs[0]
              if len(labels := frozenset(row.label for row in run)) >= _TABLE_ROWS}
    times: dict[Label, set[int]] = defaultdict(set)
    passing: set[Label] = set()
    # Rows with one label, such as one for each step, are a table wherever they stand.
    for labels in tables | {frozenset([row.label]) for row in first}:
        columns = list(output.time_columns(labels))
        for column in columns:
            for label in output.times_among(labels, column):
                times[label].add(column)
        if columns and len(labels) > 1:
            passing |= output.passing_rows(labels, columns)

    def text(row: _Row) -> str:
        if row.label not in times:
            return "".join(row.parts)
        parts = row.parts.copy()
        for column in times[row.label]:
            parts[2 * column + 1] = TIME
        return " ".join("".join(parts).split())  # A longer time leaves less padding.

    lines = [[text(row) for row in rows if row.label not in passing] for rows in output.launches]
    return Untimed(
        [*lines[:len(plain)], *(_with_numbers_of(each, lines[0]) for each in lines[output.slowed])],
        lines[output.off.stop:],
        ["".join(row.parts) for row in first if row.label in times or row.label in passing])
