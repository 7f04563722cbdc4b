"""Reads the rows of a results.csv."""

import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cache, partial
from itertools import islice
from typing import Any

from ..errors import UsageError
from .model import (ARITHMETIC, BARRIER, CONTIGUOUS, DEFAULT_ENVIRONMENT, LARGEST, MODES, Case,
                    Cell, Values, is_passive, is_wait)
from .spreadsheet import REQUIRED, Sheet, parse_count, parse_number, unprotect

# The user chooses these, so their letter case stands.
_LABELS = ("label", "build", "environment", "run")
_AMOUNTS = ("compute_pct", "compute_asked_us")
_COUNTS = ("ranks", "nodes", "ops_per_target", "messages_in_flight", "size_bytes", "block_bytes",
           "partitions")
_COLUMNS = (*Case._fields, *Values._fields, "placement", "run", "needs_partner")
# Rows are parsed a column at a time, which is twice as fast, in blocks that fit the cache.
_BLOCK_ROWS = 512
_HAVE_A_LAYOUT = ("overlap_rma", "overlap_pt2pt")
# Cached, so that equal names share their memory.
_lower = cache(str.lower)


def _measurement(cell: str, mark: str, signed: bool) -> float | None:
    number = parse_number(cell, mark)
    if number and abs(number) > LARGEST:
        raise ValueError("is too large to be a measurement")
    if number and number < 0 and not signed:
        raise ValueError("is negative")
    return number


def _name(cell: str) -> str:
    """Of a benchmark, an operation or a mode. A strategy's or a pattern's is the user's choice."""
    name = unprotect(cell)
    if not name:
        raise ValueError("is empty")
    return name.lower() if name.lower() in MODES else name


def _keyword(cell: str) -> str:
    word = unprotect(cell).lower()
    return "" if word in ("na", "n/a", "#n/a", "nan", "null", "-") else word


def _answer(cell: str) -> bool | None:
    answers = {"yes": True, "no": False, "": None}
    if (word := _keyword(cell)) not in answers:
        raise ValueError("is neither yes nor no")
    return answers[word]


def _label(cell: str) -> str:
    text = "" if cell.strip() == "NA" else unprotect(cell)  # R's empty cell.
    return DEFAULT_ENVIRONMENT if text.lower() == DEFAULT_ENVIRONMENT else text


class _Column:
    def __init__(self, name: str, mark: str) -> None:
        self.name, self.mark, self.signed = name, mark, name.startswith("overlap_")
        self.measured = name in Values._fields
        self.parse: Callable[[str], Any]
        if self.measured or name in _AMOUNTS:
            self.parse = partial(_measurement, mark=mark, signed=self.signed)
        elif name in _COUNTS:
            self.parse = partial(parse_count, mark=mark)
        elif name in _LABELS:
            self.parse = _label
        elif name == "needs_partner":
            self.parse = _answer
        else:
            self.parse = _name if name in REQUIRED else _keyword
        if not self.measured:  # A case's columns repeat a few values.
            self.parse = cache(self.parse)

    def _plain_numbers(self, cells: Iterable[str]) -> list[float | None]:
        """The fast way, for cells with nothing unusual in them. Raises ValueError."""
        if self.mark == ",":
            cells = [cell.replace(".", "?").replace(",", ".") for cell in cells]
        numbers = [float(cell) if cell else None for cell in cells]
        known = list(filter(None, numbers))
        if known and not (math.hypot(*known) < LARGEST and (self.signed or min(known) > 0)):
            raise ValueError
        return numbers

    def read(self, sheet: Sheet, lines: Sequence[int], cells: Sequence[str]) -> list[Any]:
        with suppress(ValueError):
            if cells.count(cells[0]) == len(cells):
                return [self.parse(cells[0])] * len(cells)
            return self._plain_numbers(cells) if self.measured else list(map(self.parse, cells))
        values = []
        for line, cell in zip(lines, cells):
            try:
                values.append(self.parse(cell))
            except ValueError as error:
                shown = f" {cell[:40]!r}" if cell else ""
                raise UsageError(f"{sheet.path}, line {line}: {self.name}{shown} {error}") from None
        return values


def _normalise(fields: dict[str, list[Any]]) -> None:
    """Says what older files leave unsaid, so that their cases equal newer ones."""
    fields["benchmark"] = benchmarks = list(map(_lower, fields["benchmark"]))
    fields["operation"] = [name if benchmark == "overlap_pattern" else _lower(name)
                           for name, benchmark in zip(fields["operation"], benchmarks)]
    fields["layout"] = [said or (CONTIGUOUS if benchmark in _HAVE_A_LAYOUT else "")
                        for said, benchmark in zip(fields["layout"], benchmarks)]
    fields["start"] = [said or BARRIER for said in fields["start"]]
    amounts = list(zip(fields["compute_pct"], fields["compute_asked_us"]))
    fields["compute_kind"] = [kind or ("" if amount == (None, None) else ARITHMETIC)
                              for kind, amount in zip(fields["compute_kind"], amounts)]
    fields["persistent"] = [said or ("no" if benchmark == "overlap_coll" else "")
                            for said, benchmark in zip(fields["persistent"], benchmarks)]
    # With equal_work a row has both, and only the percentage recurs in another sweep.
    fields["compute_asked_us"] = [time if pct is None else None for pct, time in amounts]


def _spread(case: Case, values: Values) -> tuple[float, float] | None:
    total, low, high = values.total_us, values.total_ci_low_us, values.total_ci_high_us
    # In those two, the interval is that of the partner's compute.
    if total and low and high and not is_passive(case) and not is_wait(case):
        return min(low / total, 1.0), max(high / total, 1.0)
    return None


def read_rows(sheet: Sheet) -> list[Cell]:
    for name in _COLUMNS:
        if sheet.columns.count(name) > 1:
            raise UsageError(f"{sheet.path} has two columns named {name!r}; remove one")
    absent = len(sheet.columns)
    index = {name: sheet.columns.index(name) if name in sheet.columns else absent
             for name in _COLUMNS} | {"dataset": absent, "table": absent}
    mark = sheet.decimal_mark(index[name] for name in (*Values._fields, *_AMOUNTS, *_COUNTS))
    columns = [_Column(name, mark) for name in _COLUMNS]

    cells = []
    remaining = sheet.rows()
    while block := list(islice(remaining, _BLOCK_ROWS)):
        lines, rows = zip(*block)
        texts = list(zip(*rows))
        fields = {column.name: column.read(sheet, lines, texts[index[column.name]])
                  for column in columns}
        _normalise(fields)
        cases = map(Case._make, zip(*(fields[name] for name in Case._fields)))
        figures = map(Values._make, zip(*(fields[name] for name in Values._fields)))
        for line, case, values, placement, run, needs_partner in zip(
                lines, cases, figures, fields["placement"], fields["run"], fields["needs_partner"]):
            if values.total_us is values.latency_us is values.bandwidth_mbps is None:
                raise UsageError(f"{sheet.path}, line {line} has no total_us, latency_us or "
                                 "bandwidth_mbps; a column is missing or the row is truncated")
            cells.append(Cell(case, values, placement, _spread(case, values), 1, (run,),
                              needs_partner))
    return cells
