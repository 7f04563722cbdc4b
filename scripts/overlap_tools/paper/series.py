"""Splits a figure's cells into series, and names them."""

import argparse
from collections.abc import Iterable
from dataclasses import dataclass

from .. import formatting
from ..errors import UsageError, unknown
from ..intervals import Estimate
from ..results.model import DEFAULT_ENVIRONMENT, Case, Cell, distinct, group, order
from ..results.spreadsheet import printable
from ..results.work import imbalance


def is_plain(case: Case) -> bool:
    """Whether a case has no progress of any kind."""
    return case.mode == "none" and case.environment in ("", DEFAULT_ENVIRONMENT)


@dataclass
class Series:
    name: str  # What sets it apart from the others.
    label: str  # As it is shown.
    cells: list[Cell]
    look: int = 0  # Which colour and marker it has.


class Baselines:
    """For each cell, the same case with no progress."""

    def __init__(self, cells: Iterable[Cell]) -> None:
        self._cells = {cell.case: cell for cell in cells if cell.case.mode == "none"}

    def of(self, cell: Cell) -> Cell | None:
        """In the default environment, so that the MPI's own thread has one too, or else its own."""
        cases = (cell.case._replace(mode="none", environment=environment)
                 for environment in (DEFAULT_ENVIRONMENT, "", cell.case.environment))
        return next((self._cells[case] for case in cases if case in self._cells), None)

    def speedup(self, cell: Cell) -> Estimate | None:
        """None for a baseline itself, and where the two did not do the same work."""
        baseline, total = self.of(cell), cell.estimate("total_us")
        if not (baseline and total and total.value) or baseline.case == cell.case:
            return None
        plain = baseline.estimate("total_us")
        return plain.over(total) if plain and not imbalance((cell, baseline)) else None


class Names:
    """The values of --rename. OLD is a whole label, or one of its parts between commas."""

    def __init__(self, options: Iterable[str] = ()) -> None:
        self._new: dict[str, str] = {}
        self._seen: set[str] = set()
        for option in options:
            old, _, new = (" ".join(part.split()) for part in printable(option).partition("="))
            if not old or not new or old in self._new:
                raise UsageError(f"--rename takes OLD=NEW, once for each OLD, not {option!r}")
            self._new[old] = new

    def label(self, name: str, placements: set[str]) -> str:
        """The mode says where the thread was asked to run, and the label where it did."""
        where = f" ({'/'.join(sorted(placements))})" if placements else ""
        parts = name.split(", ")
        self._seen |= {name + where, name, *parts}
        if name + where in self._new:
            return self._new[name + where]
        new = self._new.get(name) or ", ".join(self._new.get(part, part) for part in parts)
        # A new name does not hide that the thread took another rank's CPU.
        return new + where if new == name or "contended" in placements else new

    def check_used(self) -> None:
        for old in self._new:
            if old not in self._seen:
                raise UsageError(f"--rename: {unknown('series', old, sorted(self._seen))}")


def add_rename_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--rename", action="append", default=[], metavar="OLD=NEW",
                        help="a series' name in legends and tables, such as progress=Ours; may be "
                        "repeated")


def split_series(cells: list[Cell], across: tuple[str, ...],
                 names: Names) -> tuple[list[Series], list[str]]:
    """The series, each named by what sets it apart, and the columns that all of them share."""
    parts = sorted(group(cells, across).values(), key=lambda part: order(
        Case(**{column: getattr(part[0].case, column) for column in across})))
    values = distinct(part[0] for part in parts)
    varying = [column for column in across
               if len(values[column] - {"", None}) > 1
               or column == "mode" and values["mode"] != {"none"}]
    if len(values["environment"]) > 1:  # One of them may be unknown.
        varying.append("environment")
    threaded = {part[0].case.environment for part in parts if part[0].case.mode != "none"}
    series: list[Series] = []
    for part in parts:
        case = part[0].case
        # Under an environment such as the MPI's own thread, "none" would mislead.
        named = case.environment not in threaded and formatting.describe(
            case, {"environment"} & set(varying))
        name = (formatting.describe(case, set(varying) - ({"mode"} if named else set()))
                or " ".join(str(getattr(case, column) or "") for column in varying[:1])
                or case.mode)
        series.append(Series(name, names.label(name, {cell.placement for cell in part} - {""}),
                             part))
    labelled: dict[str, str] = {}
    for each in series:
        if (other := labelled.setdefault(each.label, each.name)) != each.name:
            raise UsageError(f"{other!r} and {each.name!r} would both be called {each.label!r}")
    return series, [column for column in across if column not in (*varying, "mode")]
