"""Launches the loops in each variant, round after round."""

import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

from ..errors import Failure, notice
from ..installation import Installation
from ..jobs import PRELOAD_NOTICE, log_tail, run_job
from .grid import PLAIN, Point, Times

_MPIS_THREAD = "the MPI's own thread"
# Beside a spinning thread on its core, a step can wait for a few of the scheduler's time slices.
_SLOWEST_STEP_S = 0.2
_START_S = 30


@dataclass(frozen=True)
class Variant:
    name: str
    wrapper: tuple[str, ...] = ()  # The words before the program.


class _Lingering(Exception):
    pass


def variants(builds: dict[str, Installation], family: str, on_hosts: bool) -> list[Variant]:
    found = [Variant(PLAIN), *(
        Variant(name, ("env", "PROGRESS_MODE=on", str(build.program("progress_run"))))
        for name, build in builds.items())]
    if family == "mpich":  # Intel MPI and MVAPICH are of this family, and have their own names.
        found.append(Variant(_MPIS_THREAD, ("env", *(
            f"{prefix}_ASYNC_PROGRESS=1" for prefix in ("MPIR_CVAR", "I_MPI", "MVP")))))
    elif family == "openmpi" and on_hosts:  # Only its TCP transport has a thread.
        found.append(Variant(_MPIS_THREAD, ("env", "OMPI_MCA_btl_tcp_progress_thread=1")))
    return found


@dataclass
class Loops:
    program: Path
    points: list[Point]
    cell_s: float

    def _times(self, output: Path) -> Times:
        printed = dict(re.findall(r"^cell (\S+) ([\d.]+)\n", output.read_text(errors="replace"),
                                  re.MULTILINE))
        return {point: float(printed[str(point)]) for point in self.points if str(point) in printed}

    def launch(self, launcher: list[str], variant: Variant) -> Times:
        """The MPI's own thread may fail, and leave a gap in the map. Nothing else may."""
        timeout_s = _START_S + sum(4 * (self.cell_s + _SLOWEST_STEP_S + 2e-6 * point.step_us)
                                   for point in self.points)
        with tempfile.TemporaryDirectory() as folder:
            output, errors = Path(folder, "output"), Path(folder, "errors")
            seen_complete = 0

            def tick() -> None:
                """Over TCP, MPICH can hang in MPI_Finalize."""
                nonlocal seen_complete
                seen_complete += len(self._times(output)) == len(self.points)
                if seen_complete > 2:
                    raise _Lingering

            try:
                # A preload that the user's shell already has must not reach the other variants.
                outcome = run_job([*launcher, *variant.wrapper, self.program,
                                   f"{1e6 * self.cell_s:.0f}", *map(str, self.points)],
                                  log=errors, stdout=output, timeout_s=timeout_s, tick=tick,
                                  env={"PROGRESS_MODE": "off"})
            except _Lingering:
                outcome = None
            times = self._times(output)
            # A thread that stays off would pass for one that costs nothing.
            if said := PRELOAD_NOTICE.search(errors.read_text(errors="replace")):
                notice(f"in the launch {variant.name!r}, {said[1]}")
            if outcome and (not outcome.ok or len(times) < len(self.points)):
                message = (f"the launch {variant.name!r} {outcome.describe()} after {len(times)} "
                           f"of {len(self.points)} cells:\n{log_tail(errors)}")
                if variant.name != _MPIS_THREAD:
                    raise Failure(message)
                notice(message)
            return times
