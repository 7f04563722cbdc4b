"""What a result set holds. Field names are the columns of results.csv."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Any, NamedTuple

from ..intervals import Estimate

MODES = ("none", "test", "progress", "offloaded")
DEFAULT_ENVIRONMENT = "default"
NATIVE_NETWORK = "native"
ARITHMETIC = "arithmetic"
CONTIGUOUS = "contiguous"
STRIDED = "strided"
BARRIER = "barrier"
# Device memory, in another suite's output that does not say whose.
GPU = "gpu"
# Far beyond any measurement, and small enough that sums and axis limits stay finite.
LARGEST = 1e18
_SORTS_AS: dict[object, object] = {
    None: -1, **{name: f" {index}" for index, name in enumerate(
        (*MODES, DEFAULT_ENVIRONMENT, NATIVE_NETWORK, "host", "create", CONTIGUOUS, BARRIER))}}


class Case(NamedTuple):
    """All that tells one cell from another. What is unknown or does not apply is "" or None."""

    dataset: str = ""  # Not a column: which input this is, when several are plotted together.
    benchmark: str = ""
    operation: str = ""
    label: str = ""
    build: str = ""
    network: str = ""
    environment: str = ""
    memory: str = ""
    window: str = ""
    compute_on: str = ""
    compute_with: str = ""
    compute_kind: str = ""
    layout: str = ""
    start: str = ""
    transfer: str = ""
    library: str = ""
    persistent: str = ""
    direction: str = ""
    source: str = ""
    destination: str = ""
    mode: str = ""
    ranks: int | None = None
    nodes: int | None = None
    ops_per_target: int | None = None
    messages_in_flight: int | None = None
    block_bytes: int | None = None
    partitions: int | None = None
    table: int | None = None  # Not a column: which of a printout's tables of one test this is.
    size_bytes: int | None = None
    compute_pct: float | None = None
    compute_asked_us: float | None = None  # A fixed time, where there is no percentage.

    @property
    def computes(self) -> bool:
        return self.compute_pct is not None or self.compute_asked_us is not None


_NUMBERS = Case._fields.index("ranks")


class Values(NamedTuple):
    comm_us: float | None = None
    compute_us: float | None = None
    total_us: float | None = None
    total_ci_low_us: float | None = None
    total_ci_high_us: float | None = None
    overlap_pct: float | None = None
    overlap_ci_low_pct: float | None = None
    overlap_ci_high_pct: float | None = None
    post_us: float | None = None
    wait_us: float | None = None
    slowdown: float | None = None
    latency_us: float | None = None
    latency_mean_us: float | None = None
    latency_p99_us: float | None = None
    bandwidth_mbps: float | None = None
    bus_bandwidth_mbps: float | None = None
    thread_cpu_us: float | None = None
    wakeups: float | None = None
    start_error_us: float | None = None
    late_samples: float | None = None


class Cell(NamedTuple):
    """A row of a file or, once summarised, all launches of one case."""

    case: Case
    values: Values
    placement: str = ""
    # The interval of the cell's time, as factors of its median. Latency and bandwidth derive from
    # that time, so it serves them too.
    spread: tuple[float, float] | None = None
    launches: int = 1
    runs: tuple[str, ...] = ()  # Their names, in a sweep.
    needs_partner: bool | None = None  # Only overlap_waits has it.
    withheld: bool = False  # Its overlap means nothing, and so has no estimate.

    @property
    def metric(self) -> str | None:
        """The column by which this cell is judged."""
        case, values = self.case, self.values
        if is_passive(case):  # Its median would hide the stalls that it is there to find.
            return "latency_mean_us" if values.latency_mean_us else None
        if is_wait(case):
            return "latency_us" if values.latency_us else None
        if case.computes and values.total_us:
            return "total_us"
        by_rate = case.operation.endswith("bandwidth") or case.source or not values.latency_us
        if values.bandwidth_mbps and by_rate:
            return "bandwidth_mbps"
        return "latency_us" if values.latency_us else "total_us" if values.total_us else None

    def estimate(self, column: str) -> Estimate | None:
        value: float | None = getattr(self.values, column)
        if value is None:
            return None
        if column == "overlap_pct":
            if self.withheld:
                return None
            low, high = self.values.overlap_ci_low_pct, self.values.overlap_ci_high_pct
            return Estimate(value, None if low is None or high is None else (low, high))
        if not self.spread:
            return Estimate(value)
        low, high = self.spread
        if column.endswith("_mbps"):
            low, high = 1 / high, 1 / low
        return Estimate(value, (value * low, value * high))


def is_passive(case: Case) -> bool:
    return case.benchmark == "overlap_passive"


def is_wait(case: Case) -> bool:
    return case.benchmark == "overlap_waits"


@dataclass
class ResultSet:
    name: str
    cells: list[Cell]
    setup: dict[str, list[str]] = field(default_factory=dict)  # Each item's distinct values.
    verdict: list[str] = field(default_factory=list)  # As the benchmarks printed it.
    warnings: list[str] = field(default_factory=list)  # As the benchmarks printed them.
    cautions: list[str] = field(default_factory=list)  # About the files themselves.
    completed: bool = True
    # Newer columns that the file lacks. Its cases hold what their absence means.
    absent: frozenset[str] = frozenset()
    metas: dict[str, dict[str, Any]] = field(default_factory=dict)  # Of a sweep's runs, by name.


def group(cells: Iterable[Cell], columns: Iterable[str]) -> dict[tuple[Any, ...], list[Cell]]:
    """Cells by their values in two or more columns, in order of first appearance."""
    key = itemgetter(*map(Case._fields.index, columns))
    groups: dict[tuple[Any, ...], list[Cell]] = {}
    for cell in cells:
        groups.setdefault(key(cell.case), []).append(cell)
    return groups


def all_but(*columns: str) -> list[str]:
    return [column for column in Case._fields if column not in columns]


def distinct(cells: Iterable[Cell]) -> dict[str, set[Any]]:
    """Each column's values."""
    cases = [cell.case for cell in cells]
    if not cases:
        return {}
    # Most cases differ only in the last columns, which are numbers, so few heads are distinct.
    heads = set(map(itemgetter(slice(_NUMBERS)), cases))
    return {name: set(map(itemgetter(index), heads if index < _NUMBERS else cases))
            for index, name in enumerate(Case._fields)}


def order(case: Case) -> tuple[Any, ...]:
    """A sort key that ignores the order of the rows, and puts the plain choice first."""
    return tuple(map(_SORTS_AS.get, case, case))
