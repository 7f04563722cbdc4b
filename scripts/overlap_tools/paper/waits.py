"""Arranges a chart of overlap_waits in rows and columns, for its figure, table and verdict."""

from dataclasses import dataclass
from itertools import groupby

from ..results.model import Cell
from .charts import Chart
from .series import Series

_FAMILIES = ("One-sided", "Two-sided", "Collective")


def _family(cell: Cell) -> int:
    return 0 if cell.case.window else 2 if cell.case.library else 1


def families(chart: Chart) -> dict[str, list[str]]:
    """The names of the waits, under their headings."""
    rows = sorted({(_family(cell), cell.case.operation) for cell in chart.cells})
    return {_FAMILIES[family]: [name for _, name in members]
            for family, members in groupby(rows, lambda row: row[0])}


@dataclass
class Column:
    label: str
    cells: dict[str, Cell]  # By the name of the wait.
    is_idle: bool = False

    def wait_us(self, name: str) -> float | None:
        if name not in self.cells:
            return None
        values = self.cells[name].values
        return values.comm_us if self.is_idle else values.latency_us

    def needs_partner(self, name: str) -> bool:
        return not self.is_idle and name in self.cells and bool(self.cells[name].needs_partner)

    def tally(self) -> str:
        """How many complete without the partner."""
        served = sum(not cell.needs_partner for cell in self.cells.values())
        return "" if self.is_idle else f"{served} of {len(self.cells)}"


def _mpi(series: Series) -> tuple[object, ...]:
    case = series.cells[0].case
    return case.dataset, case.build


def columns(chart: Chart) -> list[list[Column]]:
    """For each input and build, the wait beside an idle partner, and then its series."""
    found = []
    for _, alike in groupby(chart.series, _mpi):
        modes = [Column(series.label, {cell.case.operation: cell for cell in series.cells})
                 for series in alike]
        found.append([Column("idle partner", modes[0].cells, is_idle=True), *modes])
    return found
