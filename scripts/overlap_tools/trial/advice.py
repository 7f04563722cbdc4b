"""From a trial's measurements to its verdict and the next step. Pure."""

from dataclasses import dataclass

from ..formatting import number
from ..intervals import MIN_SAMPLES, Estimate, estimate_median, median
from .answers import Comparison
from .launch import Report

DIFFER = "answers differ"
# Launches differ by about this much for reasons that interleaving does not cancel.
_MARGIN = 0.01
# The preload's start and end can take this long, however short the program is.
_FIXED_COST_S = 0.25
# A gain below this share of the run is not worth a core, nor more rounds.
_WORTHWHILE = 0.05
_TOO_SHORT = "leave it off for a run this short, and try --timer or an input that runs longer."


@dataclass(frozen=True)
class Measurements:
    seconds: dict[str, list[float]]  # For "off" and "on", by round.
    reports: dict[str, Report]
    answers: Comparison
    own_timer: bool = False

    @property
    def speedup(self) -> Estimate:
        """Each round is set against itself, which cancels drift."""
        return estimate_median([off / on for off, on in zip(self.seconds["off"],
                                                            self.seconds["on"])])

    @property
    def verdict(self) -> str:
        if self.answers.launch:
            return DIFFER
        if not self.speedup.interval:
            return "too few rounds"
        return {1: "faster", -1: "slower", 0: "no clear difference"}[self.speedup.side(_MARGIN)]


def share(seconds: float, report: Report) -> float:
    return float(seconds / report["wall_s"]) if report["wall_s"] else 0.0


def unserved_s(report: Report) -> float | None:
    """The worst rank's, since one rank that leaves work lying holds up the others."""
    known = [rank.get("unserved_s") for rank in report.get("per_rank", [])]
    return max((seconds for seconds in known if seconds is not None), default=None)


def _stalled(report: Report) -> float:
    return share(max([report["wait_s"], *(rank["wait_s"] for rank in report.get("per_rank", []))]),
                 report)


def _without_a_gain(off: Report, on: Report) -> str:
    stalled, unserved = _stalled(off), unserved_s(off)
    if stalled < _WORTHWHILE:
        return (f"leave it off. No rank stalls in MPI for more than {stalled:.0%} of the run, so "
                "there is little to gain.")
    if unserved is not None:
        starved = share(unserved, off)
        evidence = f"work lay unserved for {starved:.0%} of the run"
        is_starved = starved >= _WORTHWHILE
    else:
        left = _stalled(on)
        evidence = f"the worst rank stalls for {stalled:.0%} of the run, and {left:.0%} with it on"
        # Each is one launch, so a smaller fall may be noise.
        is_starved = stalled - left >= max(_WORTHWHILE, left)
    if not is_starved:
        return ("leave it off. The ranks wait for the network or for each other's compute, which "
                f"progress cannot shorten: {evidence}.")
    if all(rank["placement"] == "dedicated" for rank in on["per_rank"]):
        return (f"leave it off. Although {evidence}, a thread with a core of its own did not make "
                "the program faster.")
    return ("reserve a core for the thread, and try again. There is time to gain, since "
            f"{evidence}, but the thread shares a core with the compute. Run fewer ranks or "
            "threads on each node, and end --launcher with: overlap_bind --progress core")


def next_step(found: Measurements) -> str:
    off, on = found.reports["off"], found.reports["on"]
    verdict, gain = found.verdict, found.speedup
    if verdict == DIFFER:
        return ("leave it off until the difference is explained. If those lines hold a time, or "
                "rounding that follows the order of messages, name the result with --answer and "
                "--tolerance. If not, look for a buffer that is used before its operation ends.")
    if verdict == "too few rounds":
        return f"run it again with --rounds {MIN_SAMPLES} or more, which an interval needs."
    if verdict == "faster":
        check = "" if found.answers.compared else "check the results, then "
        return (f"{check}switch it on, since it saves {1 - 1 / gain.value:.0%} of the time: put "
                "progress_run before the program.")
    launch_s = median(found.seconds["off"])
    added_s = median(found.seconds["on"]) - launch_s
    if not found.own_timer and verdict == "slower" and added_s < _FIXED_COST_S:
        return (f"{_TOO_SHORT} Progress adds {number(added_s)} s, which may be only the preload's "
                "start and end.")
    if verdict != "slower" and gain.value > 1 + _WORTHWHILE:
        return (f"leave it off for now, and run more --rounds. The median gain is "
                f"{gain.value - 1:.0%}, but the launches vary too much to trust it.")
    if not found.own_timer and off["wall_s"] < launch_s / 2:
        return (f"{_TOO_SHORT} Only {off['wall_s'] / launch_s:.0%} of a launch lies between "
                "MPI_Init and MPI_Finalize.")
    return _without_a_gain(off, on)
