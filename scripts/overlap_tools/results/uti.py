"""Reads McKernel's `uti` layout, which `overlap_rma --format uti` also prints."""

import csv
import re
from pathlib import Path

from ..errors import UsageError
from .model import CONTIGUOUS, LARGEST, Case, Cell, Values
from .prefixes import prefix_before
from .spreadsheet import MAYBE_GROUPED, column_name, parse_number

HEADER = re.compile(r"^(?=.*\bcalc\b)(.*\bno[ _]prog\b.*)", re.MULTILINE | re.IGNORECASE)
# As the test prints it. A spreadsheet's further column ends in its delimiter, and is no prefix.
_PRINTED_HEADER = re.compile(r"(?<![,\"])calc,no prog,")
_COLUMNS = ("calc", "no_prog", "prog_and_no_uti", "prog_and_uti")
_MODES = ("none", "progress", "offloaded")
# The layout does not print its percentages: rows are 10% apart, up to 100% or 150%.
_ROW_COUNTS = (11, 16)
_STEP_PCT = 10.0


def _last(pattern: str, text: str) -> str | None:
    found: list[str] = re.findall(pattern, text, re.IGNORECASE)
    return found[-1] if found else None


def _microseconds(cell: str) -> float:
    """They are whole, so a mark before three digits groups thousands."""
    comma_is_decimal = ("." if MAYBE_GROUPED.fullmatch(cell.strip()) else ",") in cell
    number = parse_number(cell, "," if comma_is_decimal else ".") or 0
    if not 0 <= number < LARGEST:
        raise ValueError("is not a time")
    return number


def _rows(path: Path, header: str, body: str) -> list[list[float]]:
    """Each row's compute time and its total in each mode, or 0."""
    delimiter = max(",;\t", key=header.count)

    def split(line: str) -> list[str]:
        return next(csv.reader([line[:csv.field_size_limit()]], delimiter=delimiter,
                               skipinitialspace=delimiter != "\t"))

    names = [column_name(cell) for cell in split(header)]
    if not set(_COLUMNS[:2]) <= set(names):
        raise UsageError(f"{path}: the uti header {header!r} lacks 'calc' or 'no prog'")
    if (lacking := set(_COLUMNS) - set(names)) and (other := set(names) - {"", *_COLUMNS}):
        raise UsageError(f"{path}: the uti header has the unknown column {min(other)!r}, and lacks "
                         f"{min(lacking).replace('_', ' ')!r}; rename or remove it")
    rows = []
    for line in body.split("\n"):
        cells = dict(zip(names, fields := split(line)))
        # Anything else is the next table's preamble, or the launcher's chatter.
        if not any(re.fullmatch(r"\d[\d.,eE+ ]*", cells.get(name, "")) for name in _COLUMNS):
            continue
        if len(fields) != len(names):
            raise UsageError(f"{path} is truncated or damaged at the row {line[:80]!r}")
        try:
            rows.append([_microseconds(cells.get(name, "")) for name in _COLUMNS])
        except ValueError as error:
            raise UsageError(f"{path}: a cell of the row {line[:80]!r} {error}") from None
    if len(rows) not in _ROW_COUNTS:
        raise UsageError(f"{path} is truncated, or was made with --compute: a uti table has 11 or "
                         f"16 rows, not {len(rows)}")
    return rows


def read_uti(path: Path, text: str) -> list[Cell]:
    if (found := _PRINTED_HEADER.search(text)) and (prefix := prefix_before(text, found.start())):
        text = prefix.sub("", text)
    cells = []
    parts = HEADER.split(text)
    for before, header, body in zip(parts[::2], parts[1::2], parts[2::2]):
        rows = _rows(path, header, body)
        doubles, ranks = _last(r"ndoubles=(\d+)", before), _last(r"nproc=(\d+)", before)
        stated = _last(r"t_comm_ave: *(\d+(?:\.\d+)?) *usec", before)
        comm = float(stated) if stated else rows[0][1]
        case = Case(benchmark="overlap_rma", operation="get_accumulate", memory="host",
                    layout=CONTIGUOUS, ranks=int(ranks) if ranks else None,
                    size_bytes=8 * int(doubles) if doubles else None)
        for step, (compute, *totals) in enumerate(rows):
            if step and not compute and any(row[0] for row in rows[:step]):
                raise UsageError(f"{path}: row {step + 1} of the uti table has no compute time")
            hideable = min(comm, compute)
            for mode, total in zip(_MODES, totals):
                if total:  # A mode that was not run has zeros.
                    overlap = 100 * (comm + compute - total) / hideable if hideable else None
                    cells.append(Cell(
                        case._replace(mode=mode, compute_pct=step * _STEP_PCT),
                        Values(comm, compute, total, overlap_pct=overlap)))
    return cells
