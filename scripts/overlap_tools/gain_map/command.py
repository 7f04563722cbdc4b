"""Maps where the preload speeds an unmodified MPI program up, and where it slows it down.

It times five two-rank loops over a grid of message sizes and step lengths: plain, under this
build's progress_run, and with the MPI's own progress thread. DIR gets map.csv and map.png.
"""

import argparse
import csv
import io
import itertools
import re
from collections.abc import Callable
from pathlib import Path

from .. import outputs
from ..errors import UsageError, notice
from ..installation import Installation
from ..launchers import family_behind
from ..options import between
from ..results.spreadsheet import printable, protect
from . import figure
from .grid import LOOPS, PLAIN, Panel, Point, Ratio, Times, panel
from .launch import Loops, Variant, variants

_COLUMNS = ("layout", "variant", *Point._fields, *Ratio._fields)
_LAYOUTS = {"node": "one node", "hosts": "two emulated hosts"}
_MAX_VALUES = 12  # On each axis of the figure.


def _amounts(units: dict[str, int], most: int, wanted: str) -> Callable[[str], list[int]]:
    def parse(text: str) -> list[int]:
        found = [re.fullmatch(rf"(\d{{1,10}})({'|'.join(units)})", word.strip().lower())
                 for word in text.split(",")]
        values = sorted({int(each[1]) * units[each[2]] if each else 0 for each in found})
        if not 0 < values[0] <= values[-1] <= most or len(values) > _MAX_VALUES:
            raise argparse.ArgumentTypeError(f"needs up to {_MAX_VALUES} {wanted}, not {text!r}")
        return values

    return parse


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR")
    parser.add_argument("--against", action="append", default=[], metavar="NAME=PREFIX",
                        help="also time the preload of another Overlap for this MPI; may be "
                        "repeated")
    parser.add_argument("--sizes", default="8,16K,256K", metavar="A,B", help="default: %(default)s",
                        type=_amounts({"": 1, "k": 1 << 10, "m": 1 << 20}, 16 << 20,
                                      "sizes from 1 to 16M, such as 8,16K"))
    parser.add_argument("--steps", default="20us,200us,2ms", metavar="A,B",
                        help="the compute in one step; default: %(default)s",
                        type=_amounts({"us": 1, "ms": 1000}, 1_000_000,
                                      "times from 1us to 1000ms, such as 20us,2ms"))
    parser.add_argument("--layout", choices=_LAYOUTS,
                        help="only one node, or only two emulated hosts; default: both")
    parser.add_argument("--rate", default="2gbit", help="of the hosts' link; default: %(default)s")
    parser.add_argument("--rounds", type=between(1, 1000), default=3, metavar="N",
                        help="launches of each variant; default: %(default)s")
    parser.add_argument("--cell-ms", type=between(0.1, 60000.0), default=200.0, metavar="MS",
                        help="how long a launch runs each cell; default: %(default)g")
    parser.add_argument("--launcher", metavar="COMMAND",
                        help="with no rank count; default: the MPI's, binding each rank to a core")


def _builds(own: Installation, options: list[str]) -> dict[str, Installation]:
    builds = {"this build's preload" if options else "the preload": own}
    for option in options:
        name, _, prefix = option.partition("=")
        if not name.strip() or not prefix or name in (PLAIN, *builds):
            raise UsageError(f"--against takes NAME=PREFIX, with a new NAME, not {option!r}")
        builds[printable(name)] = build = Installation.at(Path(prefix).expanduser())
        if build.mpi_family != own.mpi_family:
            raise UsageError(f"{prefix} is built for {build.mpi_family}, and this Overlap for "
                             f"{own.mpi_family}")
    return builds


def _measure(loops: Loops, layouts: dict[str, tuple[list[str], list[Variant]]],
             rounds: int) -> list[Panel]:
    times: dict[tuple[str, str], list[Times]] = {}
    for number in range(rounds):
        notice(f"round {number + 1} of {rounds}")
        # The hosts come first, so that a machine which cannot emulate them fails at once.
        for layout, (launcher, chosen) in reversed(layouts.items()):
            first = number % len(chosen)  # No variant always follows the same pause.
            for variant in (*chosen[first:], *chosen[:first]):
                times.setdefault((layout, variant.name), []).append(loops.launch(launcher, variant))
    return [panel(layout, variant.name, times[layout, variant.name], times[layout, PLAIN])
            for layout, (_, chosen) in layouts.items() for variant in chosen[1:]]


def _csv(panels: list[Panel]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([_COLUMNS, *(
        (each.layout, protect(each.variant), *point, *(round(value, 4) for value in ratio))
        for each in panels for point, ratio in each.ratios.items())])
    return text.getvalue()


def run(args: argparse.Namespace) -> int:
    own = Installation.own()
    builds = _builds(own, args.against)
    table, image = args.output / "map.csv", args.output / "map.png"
    outputs.check(table, outputs.csv_with(*_COLUMNS))
    outputs.check(image, outputs.KINDS["png"])
    link = [str(own.program("overlap_link")), "--nodes", "2", "--rate", args.rate]
    family = family_behind(own.mpiexec, own.mpi_family)
    layouts = {name: ([*(link if key == "hosts" else ()), *own.launcher(2, args.launcher)],
                      variants(builds, family, key == "hosts"))
               for key, name in _LAYOUTS.items() if args.layout in (key, None)}
    points = list(map(Point._make, itertools.product(LOOPS, args.sizes, args.steps)))
    loops = Loops(own.program("loops", "libexec/overlap"), points, args.cell_ms / 1000)
    panels = _measure(loops, layouts, args.rounds)
    outputs.write(table, _csv(panels))
    title = (f"The time of one step, over that with no progress ({family}, two ranks"
             + ("" if args.layout == "node" else f", hosts at {args.rate}/s") + ")")
    outputs.write(image, figure.render(panels, args.sizes, args.steps, title))
    for each in panels:
        print(f"{each.layout}, {each.variant}: {each.summary()}")
    print(table, image, sep="\n")
    return 0
