"""Reads McKernel's `uti` layout, which `overlap_rma --format uti` also prints."""

import re
from pathlib import Path

from ..errors import UsageError
from .model import MODES, Case, Cell, Values

HEADER = re.compile(r"^[ \t]*calc([,;\t]) *no prog\1.*\n?", re.MULTILINE | re.IGNORECASE)
# The layout does not print its percentages: rows are 10% apart, up to 100% or 150%.
_ROW_COUNTS = (11, 16)
_STEP_PCT = 10.0


def _last(pattern: str, text: str) -> str | None:
    found: list[str] = re.findall(pattern, text, re.IGNORECASE)
    return found[-1] if found else None


def _rows(path: Path, body: str, delimiter: str) -> list[list[float]]:
    rows: list[list[float]] = []
    for line in re.finditer(r"^[ \t]*\d[\d.,; \t]*$", body, re.MULTILINE):
        try:
            row = [float(cell.strip().replace(",", ".") or 0) for cell in line[0].split(delimiter)]
        except ValueError:
            raise UsageError(f"{path}: {line[0]!r} is not a row of numbers") from None
        if len(row) < 2 or (rows and len(row) != len(rows[0])):
            raise UsageError(f"{path} is truncated or damaged at the row {line[0]!r}")
        rows.append(row)
    if len(rows) not in _ROW_COUNTS:
        raise UsageError(f"{path} is truncated: a uti table has 11 or 16 rows, not {len(rows)}")
    return rows


def read_uti(path: Path, text: str) -> list[Cell]:
    cells = []
    parts = HEADER.split(text)
    for before, delimiter, body in zip(parts[::2], parts[1::2], parts[2::2]):
        rows = _rows(path, body, delimiter)
        doubles, ranks = _last(r"ndoubles=(\d+)", before), _last(r"nproc=(\d+)", before)
        stated = _last(r"t_comm_ave: *(\d+(?:\.\d+)?) *usec", before)
        comm = float(stated) if stated else rows[0][1]
        case = Case(benchmark="overlap_rma", operation="get_accumulate", memory="host",
                    ranks=int(ranks) if ranks else None,
                    size_bytes=8 * int(doubles) if doubles else None)
        for step, (compute, *totals) in enumerate(rows):
            hideable = min(comm, compute)
            for mode, total in zip(MODES, totals):
                if total:  # A mode that was not run has zeros.
                    overlap = 100 * (comm + compute - total) / hideable if hideable else None
                    cells.append(Cell(
                        case._replace(mode=mode, compute_pct=step * _STEP_PCT),
                        Values(comm, compute, total, overlap_pct=overlap)))
    return cells
