"""Joins the runs' own tables into the sweep's."""

import csv
import io
import shlex
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from .. import harmless
from ..errors import UsageError
from ..files import read_text
from ..results.load import MAX_RESULTS_BYTES
from ..results.model import Case
from ..results.spreadsheet import protect
from .campaign import Run
from .equal_work import Rows

SWEEP_COLUMNS = ("run", "repeat", "label", "build", "network", "environment")


def read_rows(path: Path) -> Rows:
    text = read_text(path, MAX_RESULTS_BYTES)
    rows = list(csv.DictReader(io.StringIO(text)))
    if not text.endswith("\n") or any(None in row or None in row.values() for row in rows):
        raise UsageError(f"{path} is truncated or was edited; remove its folder to repeat that run")
    return rows


@dataclass
class Finished:
    run: Run
    network: str  # As the benchmark saw it, whatever was asked for.
    rows: Rows
    percentages: dict[str, str]  # With equal_work: for each fixed time of compute.

    def named(self, row: dict[str, str]) -> dict[str, str]:
        pct = self.percentages.get(row.get("compute_asked_us", ""))
        return row | {"compute_pct": pct} if pct else row


def _labels(finished: list[Finished]) -> dict[str, str]:
    """Each run's label. Arguments that no column records, such as --thread-level, join it
    wherever two benchmarks would otherwise pass for repeats of one case."""
    arguments: dict[tuple[object, ...], set[tuple[str, tuple[str, ...]]]] = {}
    for each in finished:
        run = each.run
        for row in map(each.named, each.rows):
            fixed = {"compute_asked_us": ""} if row.get("compute_pct") else {}
            case = (run.label, run.build.name, each.network, run.environment.name,
                    *map((row | fixed).get, Case._fields))
            arguments.setdefault(case, set()).add((run.program, run.args))
    clashing = {entry for entries in arguments.values() if len(entries) > 1 for entry in entries}
    return {run.name: f"{run.label} {shlex.join(harmless.command(run.args))}".strip()
            if (run.program, run.args) in clashing else run.label
            for run in (each.run for each in finished)}


def joined(finished: list[Finished], rows_of: Callable[[Finished], Rows]) -> str:
    """One CSV table, or nothing if there are no rows. Only one run's rows are held at a time."""
    labels = _labels(finished)
    columns = dict.fromkeys(SWEEP_COLUMNS)
    # A later run may bring new columns, for which the earlier runs' lines are then padded.
    blocks: list[tuple[int, str]] = []
    for each in finished:
        run, rows = each.run, list(map(each.named, rows_of(each)))
        columns |= dict.fromkeys(name for row in rows for name in row)
        own = dict(zip(SWEEP_COLUMNS, (run.name, run.repeat, *map(protect, (
            labels[run.name], run.build.name, each.network, run.environment.name)))))
        block = io.StringIO()
        # read_text leaves no \r in a value, so this marks the ends of the rows alone.
        csv.DictWriter(block, columns, lineterminator="\r\n").writerows(row | own for row in rows)
        blocks.append((len(columns), block.getvalue()))
    body = "".join(block.replace("\r\n", "," * (len(columns) - width) + "\n")
                   for width, block in blocks)
    return body and ",".join(columns) + "\n" + body
