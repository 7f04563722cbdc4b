"""The cells of the map, and their times over those of the plain program."""

from dataclasses import dataclass
from statistics import geometric_mean, median
from typing import NamedTuple

from ..formatting import count

PLAIN = "plain"
# The loops of micro/programs/loops/loops.cpp, with their headings.
LOOPS = {"exchange": "Isend, Irecv,\nWaitall", "allreduce": "Iallreduce,\nWait",
         "put": "Put,\nfence", "send": "Recv from a\ncomputing rank",
         "get": "Get from a\ncomputing rank"}


class Point(NamedTuple):
    loop: str
    size_bytes: int
    step_us: int

    def __str__(self) -> str:
        return ":".join(map(str, self))


# The microseconds of a step in one launch. One that was cut short lacks the later points.
Times = dict[Point, float]


class Ratio(NamedTuple):
    """Medians over the rounds, with the extremes of the ratio. Fields are the CSV's columns."""

    time_us: float
    plain_us: float
    ratio: float
    ratio_min: float
    ratio_max: float
    rounds: int


@dataclass
class Panel:
    """One variant on one layout."""

    layout: str
    variant: str
    ratios: dict[Point, Ratio]
    points: int

    def summary(self) -> str:
        if not (values := [each.ratio for each in self.ratios.values()]):
            return "did not run"
        lost = self.points - len(values)
        return (f"geometric mean {geometric_mean(values):.2f}, worst {max(values):.2f}, best "
                f"{min(values):.2f}" + (f"; {count(lost, 'cell')} did not finish" if lost else ""))


def panel(layout: str, variant: str, rounds: list[Times], plain: list[Times]) -> Panel:
    """Each launch is set against the plain one of its own round, which was close to it in time."""
    ratios = {}
    for point in plain[0]:
        if pairs := [(own[point], base[point]) for own, base in zip(rounds, plain) if point in own]:
            owns, bases = zip(*pairs)
            each = [own / base for own, base in pairs]
            ratios[point] = Ratio(median(owns), median(bases), median(each), min(each), max(each),
                                  len(each))
    return Panel(layout, variant, ratios, len(plain[0]))
